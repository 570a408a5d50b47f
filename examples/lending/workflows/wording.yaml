description: A house rule with no model. Warn of words that no test could check.

inputs:
  words:
    type: array
    items: { type: string }
    default: [promptly, quickly, appropriate, user-friendly]
    description: The words to look for

steps:
  vague:
    tool: fs.search
    with:
      glob: "openspec/specs/**/spec.md"
      pattern: '\b({{ inputs.words | join("|") }})\b'
      ignore_case: true

  report:
    for_each: steps.vague.output
    as: hit
    tool: core.report
    with:
      findings:
        - rule: house/vague-word
          level: warning
          message: no test could check this sentence
          path: "{{ hit.path }}"
          line: "{{ hit.line }}"
          hint: give a number or a deadline
