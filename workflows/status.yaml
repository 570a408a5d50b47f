description: Show the active changes, their tasks, and an order in which to archive them.

steps:
  roots:
    tool: openspec.roots
    report: false

  list:
    tool: openspec.list

  audit:
    tool: openspec.audit
    report: false

outputs:
  status: "{% include 'specloom/status.md.j2' %}"
