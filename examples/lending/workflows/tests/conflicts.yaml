# yaml-language-server: $schema=../../../../schemas/test.json
workflow: conflicts
cases:
  a-conflict-is-an-error-whatever-the-model-calls-it:
    stubs:
      # One for each spec: holds, loans and notices.
      review:
        - output: { findings: [] }
        - output: { findings: [] }
        - output:
            findings:
              - { path: openspec/specs/notices/spec.md, level: note, message: ADR 3 allows only email }
    expect:
      status: findings
      findings:
        - { rule: house/against-decision, level: error, path: openspec/specs/notices/spec.md }
