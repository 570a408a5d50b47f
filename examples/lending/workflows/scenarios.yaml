description: A house rule with no model. Every scenario's name appears in some test file.

steps:
  requirements:
    tool: openspec.requirements

  tests:
    tool: fs.discover
    with: { glob: "tests/**", content: true }

  pairs:
    description: Pair each requirement with each of its scenarios
    for_each: steps.requirements.output
    tool: core.value
    with: { value: "{{ [item] | product(item.scenarios) }}" }

  untested:
    for_each: steps.pairs.output | flatten(1)
    if: item[1].name not in steps.tests.output | join(' ', attribute='content')
    tool: core.report
    with:
      findings:
        - rule: house/untested-scenario
          message: no test mentions "{{ item[1].name }}"
          path: "{{ item[0].path }}"
          line: "{{ item[1].line }}"
          key: "{{ item[0].spec }}/{{ item[1].name }}"
          hint: use the scenario's name in a file under tests/
