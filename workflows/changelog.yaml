description: Write release notes from the changes archived and the decisions made, all of them or those since `--since`.

steps:
  changes:
    tool: openspec.archived

  decisions:
    tool: adr.decided

outputs:
  changes: "{{ steps.changes.output }}"
  decisions: "{{ steps.decisions.output }}"

print:
  text: "{% include 'specloom/changelog.md.j2' %}"
  markdown: "{% include 'specloom/changelog.md.j2' %}"
