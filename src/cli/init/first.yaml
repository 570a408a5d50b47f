# `specloom run house` runs this, and `specloom watch house` does so on every save.
description: Check the specs and decision records, and apply this project's own rules.

steps:
  check:
    tool: workflow.check

  # A rule of your own needs no model.
  vague:
    tool: fs.search
    with:
      glob: GLOBS
      exclude: "**/openspec/changes/archive"
      pattern: '\b(TBD|as appropriate|and so on)\b'

  report:
    for_each: steps.vague.output
    tool: core.report
    with:
      findings:
        - rule: house/vague
          level: warning
          message: this leaves something open
          path: "{{ item.path }}"
          line: "{{ item.line }}"
          key: "house/vague:{{ item.path }}:{{ item.text | trim }}"

  # Take out the comment marks to have a model review the specs too. Each answer is paid for once.
  # review:
  #   tool: workflow.review
