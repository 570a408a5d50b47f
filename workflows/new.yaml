description: Start a change. It can begin with a copy of the requirements that it will modify.

inputs:
  change: { type: string, description: "Its id, such as `add-fees`" }
  spec: { type: string, default: null, description: The spec that has the requirement to modify }
  modify: { type: [string, array], items: { type: string }, default: null, description: "The requirement's name; give it again for another" }
  schema: { type: string, default: null, description: "Its schema, if not the project's" }

steps:
  new:
    tool: openspec.new
    with: "{{ inputs }}"

outputs:
  started: "{{ steps.new.output.path }}"
