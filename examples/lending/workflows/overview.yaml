description: Print the specs and decisions at a glance, with a model's summary if there is a model.

steps:
  specs:
    tool: fs.discover
    with: { glob: "openspec/specs/**/spec.md", content: true }

  decisions:
    tool: fs.discover
    with: { glob: "docs/adr/*.md", content: true }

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
