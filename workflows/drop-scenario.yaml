description: Record in a change that a scenario goes on purpose.

inputs:
  change: { type: string, description: The change's id }
  scenario: { type: string, description: The scenario's name in the spec }
  requirement: { type: string, default: null, description: "Its requirement, if several have such a scenario" }
  spec: { type: string, default: null, description: That requirement's spec }

steps:
  drop:
    tool: openspec.drop_scenario
    with: "{{ inputs }}"

outputs:
  dropped: "{{ steps.drop.output }}"

print:
  text: |
    {{ steps.drop.output.path }}: "{{ steps.drop.output.scenario }}" of "{{ steps.drop.output.requirement }}" goes on purpose
    archive this change with specloom, as the OpenSpec CLI will object
