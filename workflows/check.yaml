description: Check specs, changes and decision records. It needs no model.

inputs:
  strict: { type: boolean, default: false, description: Count OpenSpec's warnings as errors }
  change: { type: string, default: null, description: Only this change }
  spec: { type: string, default: null, description: Only this spec }
  archived: { type: boolean, default: false, description: Compare every archived change with the specs }

steps:
  # `validate` reports the same findings.
  roots:
    description: Find the OpenSpec roots
    tool: openspec.roots
    report: false

  validate:
    description: Apply OpenSpec's own rules
    tool: openspec.validate
    with: { strict: "{{ inputs.strict }}", change: "{{ inputs.change }}", spec: "{{ inputs.spec }}" }

  audit:
    description: Try each archive, and compare the changes with each other
    tool: openspec.audit
    with: { after_validate: true, findings_only: true, change: "{{ inputs.change }}", spec: "{{ inputs.spec }}" }

  archive:
    description: Check that what was archived has reached the specs
    if: inputs.change is none and inputs.spec is none
    tool: openspec.audit_archive
    with: { all: "{{ inputs.archived }}" }

  lint:
    description: Check the decision records
    if: inputs.change is none and inputs.spec is none
    tool: adr.lint

  coverage:
    description: Say so if there was nothing to check
    tool: core.report
    with:
      findings: >-
        {{ [] if steps.validate.output.items or steps.lint.output.records
        or steps.lint.output.findings | selectattr('rule', 'in', ['adr/unreadable', 'adr/unread-folder']) | list
        or steps.validate.output.findings else [{
          'rule': 'check/nothing-found',
          'level': 'warning',
          'message': 'there are no specs, changes or decision records here, so nothing was checked',
          'hint': 'looked in **/openspec/specs, **/openspec/changes, ' ~ steps.lint.output.searched | join(', ')
            ~ '\nwhat git ignores is left out; `-C DIR` names another project',
        }] }}

outputs:
  specs: "{{ steps.validate.output.items | selectattr('type', 'eq', 'spec') | length }}"
  changes: "{{ steps.validate.output.items | selectattr('type', 'eq', 'change') | length }}"
  decisions: "{{ steps.lint.output.records if steps.lint.output else 0 }}"
  roots: "{{ steps.roots.output | map(attribute='path') | list }}"
  folders: "{{ steps.lint.output.folders if steps.lint.output else [] }}"

summary: >-
  {% macro some(number, noun) %}{{ number }} {{ noun }}{{ 's' if number != 1 }}{% endmacro -%}
  read {{ some(steps.validate.output.items | selectattr('type', 'eq', 'spec') | length, 'spec') }}
  and {{ some(steps.validate.output.items | selectattr('type', 'eq', 'change') | length, 'change') }}
  {%- if steps.lint.output %}
  in {{ some(steps.roots.output | length, 'root') }},
  and {{ some(steps.lint.output.records, 'record') }}
  in {{ some(steps.lint.output.folders | length, 'folder') }}
  {%- endif %}
