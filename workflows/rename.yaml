description: Rename a requirement or a spec, in the specs and in every active change.

inputs:
  spec: { type: string, description: The spec's id }
  from: { type: string, default: null, description: "The requirement's name; without it, the spec is renamed" }
  to: { type: string, description: The new name }

steps:
  rename:
    tool: openspec.rename
    with: "{{ inputs }}"

outputs:
  renamed: "{{ steps.rename.output.from }} is now {{ steps.rename.output.to }}"
