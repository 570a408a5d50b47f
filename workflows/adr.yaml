description: Start a decision record in the style of its folder.

inputs:
  title: { type: string, minLength: 1, description: What was decided }
  supersedes: { type: string, default: null, description: The number or path of a record that it replaces }
  status: { type: string, default: null, description: Such as proposed or accepted }
  dir: { type: string, default: null, description: "The folder, if the project has several" }

steps:
  new:
    tool: adr.new
    with: "{{ inputs }}"

outputs:
  path: "{{ steps.new.output.path }}"

print:
  text: |
    {{ steps.new.output.path }}
    {%- for citation in steps.new.output.cited_by | default([]) %}
    {{ citation.path }}:{{ citation.line }} still cites {{ citation.record }}
    {%- endfor %}
