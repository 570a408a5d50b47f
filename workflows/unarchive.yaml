description: Move an archived change back, and take its edits out of the specs.

inputs:
  change: { type: string, description: "The change's id, or its folder in the archive" }

steps:
  unarchive:
    tool: openspec.unarchive
    with: "{{ inputs }}"

outputs:
  change: "{{ steps.unarchive.output.change }}"
  path: "{{ steps.unarchive.output.path }}"
  specs: "{{ steps.unarchive.output.specs }}"

print:
  text: |
    {% for spec in steps.unarchive.output.specs -%}
    {{ spec }}: {{ 'its edits are taken out' if spec is file else 'deleted, as this change had made it' }}
    {% endfor -%}
    {{ steps.unarchive.output.change }} goes back to {{ steps.unarchive.output.path }}
