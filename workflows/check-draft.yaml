description: Check some of a change's files strictly. `propose` holds each of its drafts to this.

inputs:
  change: { type: string, description: The change's id }
  files: { type: string, description: A glob of the files to judge }
  deltas: { type: boolean, default: false, description: Whether they should be the change's spec deltas }

steps:
  files:
    tool: fs.discover
    with: { glob: "{{ inputs.files }}" }

  validate:
    tool: openspec.validate
    with: { change: "{{ inputs.change }}" }
    report: false

  audit:
    tool: openspec.audit
    with: { change: "{{ inputs.change }}", after_validate: true }
    report: false

  # How a change stands to other changes is not a fault of its draft.
  faults:
    for_each: >-
      (steps.validate.output.findings + steps.audit.output.findings)
      | rejectattr('level', 'eq', 'note')
      | rejectattr('rule', 'in', ['audit/overlap', 'audit/archive-order', 'audit/unmovable'])
    if: >-
      inputs.deltas if item.rule == 'openspec/no-deltas'
      else item.path in steps.files.output | map(attribute='path')
    tool: core.report
    with: { findings: ["{{ dict(item, level='error') }}"] }
