description: Write an index of the specs and decision records. Text outside its two markers is kept.

inputs:
  path: { type: string, default: docs/spec-index.md, description: The file to keep the index in }

steps:
  specs:
    tool: openspec.list
    with: { every_root: true }

  decisions:
    tool: adr.list

  # The index's links start from this path, which is the input in its plain form.
  file:
    tool: fs.get_file_info
    with: { path: "{{ inputs.path }}" }

  write:
    tool: fs.write_section
    with:
      path: "{{ inputs.path }}"
      name: specloom:index
      heading: "# Specs and decisions"
      content: "{% include 'specloom/index.md.j2' %}"

outputs:
  path: "{{ steps.write.output.path }}"
