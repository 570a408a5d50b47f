description: Have a model do a change's open tasks in order, and tick each when the tests pass.

inputs:
  change: { type: string, description: The change's id }
  test:
    type: [string, array]
    items: { type: string }
    description: The command that runs the tests, as in test="cargo test"; `permissions.commands` must allow it
  test_timeout: { type: string, default: 10m, description: How long the tests may take }

steps:
  tasks:
    tool: openspec.tasks
    with: { change: "{{ inputs.change }}" }

  planned:
    if: not steps.tasks.output
    tool: core.fail
    with: { message: "`{{ inputs.change }}` has no tasks; write them, or have `propose` draft them" }

  apply:
    description: Do each open task
    for_each: steps.tasks.output | rejectattr('done') | map(attribute='key')
    sequential: true
    tool: workflow.apply-task
    with:
      change: "{{ inputs.change }}"
      task: "{{ item }}"
      test: "{{ inputs.test | split if inputs.test is string else inputs.test }}"
      test_timeout: "{{ inputs.test_timeout }}"

outputs:
  applied: |
    {% for result in steps.apply.output -%}
    {{ result.applied }}
    {% else -%}
    {{ inputs.change }} has no open task
    {% endfor -%}
