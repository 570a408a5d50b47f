description: Open one tracker issue for each open task.

inputs:
  repo: { type: string, pattern: "^[^/]+/[^/]+$", description: "The repository, as OWNER/NAME" }

steps:
  tasks:
    tool: openspec.tasks

  open:
    for_each: steps.tasks.output | rejectattr('done')
    as: task
    # A task's key survives renumbering. For a team, track the folder that `answers` names.
    once: "{{ inputs.repo }} {{ task.key }}"
    tool: tracker.create_issue
    with:
      owner: "{{ inputs.repo | split('/') | first }}"
      repo: "{{ inputs.repo | split('/') | last }}"
      title: "{{ task.text }}"
      body: "From the change `{{ task.change }}`, in `{{ task.path }}`."

outputs:
  issues: "{{ steps.open.output | length }}"
