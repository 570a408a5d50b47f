description: Sum up the last week, or the time since `--since`, by author and with the decisions that wait.

steps:
  activity:
    tool: openspec.activity
    with: { since: 7d }

  records:
    tool: adr.list

outputs:
  active: "{{ steps.activity.output.active }}"
  opened: "{{ steps.activity.output.opened }}"
  finished: "{{ steps.activity.output.finished }}"
  archived: "{{ steps.activity.output.archived }}"
  stalled: "{{ steps.activity.output.stalled }}"
  waiting: "{{ steps.records.output | selectattr('status', 'eq', 'proposed') | list }}"

print:
  text: "{% include 'specloom/digest.md.j2' %}"
  markdown: "{% include 'specloom/digest.md.j2' %}"
