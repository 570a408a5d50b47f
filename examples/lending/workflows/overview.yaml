description: Check the project and bring its index up to date, then have a model sum up each spec.

steps:
  check:
    tool: workflow.check

  index:
    tool: workflow.index

  specs:
    tool: fs.discover
    with: { glob: "openspec/specs/**/spec.md", content: true }

  summaries:
    description: Sum up each spec
    if: model is not none
    for_each: steps.specs.output
    llm:
      prompt: |
        {{ item.content }}
        In one sentence, what does the spec above promise?
      temperature: 0

outputs:
  overview: "{% include 'overview.md.j2' %}"
