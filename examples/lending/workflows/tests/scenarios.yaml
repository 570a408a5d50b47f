# yaml-language-server: $schema=../../../../schemas/test.json
workflow: scenarios
cases:
  finds-the-untested-scenario:
    expect:
      status: findings
      findings:
        - { rule: house/untested-scenario, path: openspec/specs/loans/spec.md, message: Damaged tool comes back }

  passes-once-a-test-names-it:
    files:
      tests/returns.py: "# Damaged tool comes back"
    expect: { status: ok, findings: [] }
