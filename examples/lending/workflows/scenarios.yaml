description: A house rule with no model. Every scenario's name appears in some test file.

steps:
  requirements:
    tool: openspec.requirements

  tests:
    tool: fs.discover
    with: { glob: "tests/**", content: true }

  untested:
    for_each:
      requirement: steps.requirements.output
      scenario: requirement.scenarios
    let:
      tests: "{{ steps.tests.output | join(' ', attribute='content') }}"
    if: scenario.name not in tests
    tool: core.report
    with:
      findings:
        - rule: house/untested-scenario
          message: no test mentions "{{ scenario.name }}"
          path: "{{ requirement.path }}"
          line: "{{ scenario.line }}"
          key: "{{ requirement.spec }}/{{ scenario.name }}"
          hint: use the scenario's name in a file under tests/
