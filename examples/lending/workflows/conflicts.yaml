description: Have a model that can call tools check each spec against the decisions in force.

steps:
  specs:
    tool: fs.discover
    with: { glob: "openspec/specs/**/spec.md" }

  review:
    description: Compare each spec with the decisions
    for_each: steps.specs.output
    llm:
      system: |
        You check a spec against the decision records in docs/adr. List that folder and read the
        records. A superseded record no longer binds. Report a finding only where the spec
        contradicts a record that is in force: quote the spec, and name the record in the message.
      prompt: |
        The spec is {{ item.path }}:

        {{ item.path | read }}
      tools: [fs.list_files, fs.read_file]
      output: findings
      rules: { house/against-decision: error }
