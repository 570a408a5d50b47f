description: Show the requirements, decisions and changes behind a place in the code, or the code and tests of a requirement or a decision.

inputs:
  target: { type: string, minLength: 1, description: "`PATH`, `PATH:LINE`, a requirement's name, or a decision as `ADR-7`" }

let:
  answer: "{{ steps.why.output }}"

steps:
  why:
    tool: trace.why
    with: "{{ inputs }}"

outputs:
  about: "{{ answer.about }}"
  requirements: "{{ answer.requirements }}"
  decisions: "{{ answer.decisions }}"
  changes: "{{ answer.changes }}"
  code: "{{ answer.code }}"
  tests: "{{ answer.tests }}"
  files: "{{ answer.files }}"

print:
  text: "{% include 'specloom/why.md.j2' %}"
  markdown: "{% include 'specloom/why.md.j2' %}"
