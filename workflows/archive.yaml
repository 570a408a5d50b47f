description: Merge a finished change into the specs, and move it to the archive.

inputs:
  change: { type: string, description: The change's id }
  allow_open_tasks: { type: boolean, default: false, description: Archive it although some tasks are not ticked }
  replace: { type: boolean, default: false, description: Overwrite text that is newer than the change }

steps:
  archive:
    tool: openspec.archive
    with: "{{ inputs }}"

outputs:
  archived: |
    {% for spec in steps.archive.output.specs -%}
    {{ spec.path }}: {{ spec.action }}
    {%- for operation in ['added', 'modified', 'removed', 'renamed'] if spec[operation] -%}
    , {{ spec[operation] }} {{ operation }}
    {%- endfor %}
    {% endfor -%}
    {{ steps.archive.output.change }} goes to {{ steps.archive.output.path }}
    {%- for other in steps.archive.output.stale %}
    {{ other.change }} is now stale in "{{ other.requirements | join('", "') }}"; {{ other.fix }}
    {%- endfor %}
