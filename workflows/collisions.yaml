description: Name the changes on other branches that touch our requirements, and the decision numbers taken twice.

inputs:
  branches: { type: string, default: null, description: "Only the branches that match, such as feature/*" }

steps:
  compare:
    tool: openspec.collisions
    with: "{{ inputs }}"

outputs:
  requirements: "{{ steps.compare.output.requirements }}"
  decisions: "{{ steps.compare.output.decisions }}"

print:
  text: "{% include 'specloom/collisions.md.j2' %}"
  markdown: "{% include 'specloom/collisions.md.j2' %}"
