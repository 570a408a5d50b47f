description: Show the requirements and decisions that a branch touches, the tests to run, and code that changed with no spec change. It needs no model.

inputs:
  since: { type: string, default: null, description: "The branch to compare with, such as `main`. Without it or `--since`, what is not committed" }

let:
  impact: "{{ steps.impact.output }}"

steps:
  impact:
    tool: trace.impact
    with: "{{ inputs }}"

outputs:
  requirements: "{{ impact.requirements }}"
  decisions: "{{ impact.decisions }}"
  tests: "{{ impact.tests }}"
  unspecified: "{{ impact.unspecified }}"
  other_files: "{{ impact.other_files }}"

print:
  text: "{% include 'specloom/impact.md.j2' %}"
  markdown: "{% include 'specloom/impact.md.j2' %}"
