description: Read each spec through an MCP server, ask a model about it, and write docs/digest.md.

inputs:
  lines: { type: integer, minimum: 1, default: 40, description: How much of each spec to read }

steps:
  specs:
    tool: fs.discover
    with: { glob: "openspec/specs/**/spec.md" }

  texts:
    description: Read the specs through the filesystem server
    for_each: steps.specs.output
    tool: files.read_text_file
    with: { path: "{{ item.path }}", head: "{{ inputs.lines }}" }

  digests:
    description: Ask for checked JSON about each spec
    for_each: steps.specs.output
    llm:
      prompt: |
        {{ steps.texts.output[index].content }}

        Give the topic of the spec above in a few words, and say whom it affects most.
      temperature: 0
      output:
        type: object
        properties:
          topic: { type: string, minLength: 1, maxLength: 60 }
          affects: { enum: [users, operators, developers] }
        required: [topic, affects]
        additionalProperties: false

  report:
    tool: fs.write_file
    with:
      path: docs/digest.md
      content: "{% include 'digest.md.j2' %}"

outputs:
  specs: "{{ steps.specs.output | length }}"
