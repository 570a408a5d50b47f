# yaml-language-server: $schema=../../../../schemas/test.json
workflow: issues
# A project of its own, so that new tasks in the real one break no case.
committed:
  openspec/changes/add-fees/tasks.md: |
    - [x] 1.1 Agree on the fee
    - [ ] 1.2 Charge the fee
    - [ ] 1.3 Tell the members
cases:
  opens-one-for-each-open-task:
    inputs: { repo: library/lending }
    stubs:
      open: { output: { number: 1 } }
    expect:
      outputs: { issues: 2 }

  fails-when-the-tracker-refuses:
    inputs: { repo: library/lending }
    stubs:
      open: [{ output: { number: 1 } }, { error: rate limited }]
    expect:
      steps:
        open: { status: failed, error: rate limited }
