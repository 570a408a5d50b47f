description: Check the accepted links between requirements and tests, and with a JUnit report, which scenarios passed.

inputs:
  junit: { type: array, items: { type: string }, default: [], description: JUnit XML reports }

let:
  statuses: "{{ steps.check.output.scenarios | rejectattr('change') | groupby('status') }}"

steps:
  check:
    tool: trace.check
    with: "{{ inputs }}"

outputs:
  links: "{{ steps.check.output.links }}"
  scenarios: "{{ steps.check.output.scenarios }}"

print:
  text: |
    {% for status, scenarios in statuses -%}
    {{ status | replace('_', ' ') }}: {{ scenarios | length }}
    {% endfor %}

summary: "{{ steps.check.output.links }} accepted or tagged {{ 'link' if steps.check.output.links == 1 else 'links' }}"
