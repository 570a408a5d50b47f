description: Show what a change, or a branch under `--since`, does to each requirement and scenario, word by word.

inputs:
  change: { type: string, default: null, description: "The change's id; without it, the specs are compared with git" }

steps:
  diff:
    tool: openspec.diff
    with: "{{ inputs }}"

outputs:
  specs: "{{ steps.diff.output }}"

print:
  text: "{% set specs = steps.diff.output %}{% include 'specloom/diff.txt.j2' %}"
  markdown: "{% set specs = steps.diff.output %}{% include 'specloom/diff.md.j2' %}"
