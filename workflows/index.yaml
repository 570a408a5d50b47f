description: Write an index of the specs and decision records. Text outside its two markers is kept.

inputs:
  path: { type: string, default: docs/spec-index.md, description: The file to keep the index in }

steps:
  specs:
    tool: openspec.list
    with: { every_root: true }

  decisions:
    tool: adr.list

  file:
    tool: fs.get_file_info
    with: { path: "{{ inputs.path }}" }

  # The text before, between and after the markers; just one part if there are none yet.
  parts:
    tool: core.value
    with:
      value: >-
        {{ ((inputs.path | read) if steps.file.output.exists else '# Specs and decisions\n')
          | regex_split('(?m)^[ \t]*<!-- specloom:index:(start|end) -->[ \t]*$') }}

  write:
    tool: fs.write_file
    with:
      path: "{{ inputs.path }}"
      content: |-
        {%- set parts = steps.parts.output -%}
        {%- if parts | length > 1 and (parts | length != 5 or parts[1] != 'start' or parts[3] != 'end') -%}
          {{ fail(inputs.path ~ ' must have one `<!-- specloom:index:start -->` line and then one `<!-- specloom:index:end -->` line') }}
        {%- endif -%}
        {{ parts[0] }}
        {%- if parts | length == 1 and parts[0] %}{{ '\n' if parts[0] is endingwith('\n') else '\n\n' }}{% endif -%}
        <!-- specloom:index:start -->
        {% include 'specloom/index.md.j2' -%}
        <!-- specloom:index:end -->{{ parts[4] | default('\n') }}

outputs:
  path: "{{ steps.write.output.path }}"
