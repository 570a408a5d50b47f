# The schema of a change that names no other. To change it, copy this folder to
# openspec/schemas/spec-driven/.
name: spec-driven
version: 1
description: A proposal, then spec deltas and a design, then tasks.

artifacts:
  - id: proposal
    generates: proposal.md
    description: Why the change is wanted, and what it touches
    template: proposal.md
    instruction: |
      Make the case for the change on one page, for a reader who must decide whether it is worth doing.

      Under Why, give the problem and who has it. Under What Changes, list what a user or operator
      will notice, and flag whatever breaks existing use. Leave out how it will be built.

      Under Capabilities, name every spec that the change touches, as each needs a delta later. Look
      in openspec/specs first, and use an existing name exactly. A new name is lower-case words
      joined by hyphens.

  - id: specs
    generates: specs/**/*.md
    description: What the system must do once the change is made
    template: spec.md
    requires: [proposal]
    instruction: |
      For each capability in the proposal, write specs/CAPABILITY/spec.md. It says only what differs
      from openspec/specs/CAPABILITY/spec.md, in these sections; leave out those you do not need.

      - `## ADDED Requirements`: new behaviour.
      - `## MODIFIED Requirements`: each block takes the place of the whole requirement. Start from a
        copy of the present text, keep its name exactly, and keep every scenario.
      - `## REMOVED Requirements`: the header, then why it goes and what users should do instead.
      - `## RENAMED Requirements`: a `- FROM:` line and a `- TO:` line, each with the header in backticks.

      A requirement starts with `### Requirement: NAME`, and its first paragraph says SHALL or MUST.
      It has at least one `#### Scenario: NAME`, with WHEN and THEN lines that a test could check. Use
      no other `###` heading. Describe what can be observed, with numbers where they matter.

      A capability that has no spec yet also needs `## Purpose`, of a sentence or two.

  - id: design
    generates: design.md
    description: How it will be built, and why that way
    template: design.md
    requires: [proposal]
    instruction: |
      Record the choices that the code will not explain. For each, give what was chosen, what else was
      considered, and why. Follow the project's decision records, and say so if one must be superseded.

      Name what could go wrong and what limits the harm, and how existing data and users move over. A
      small change may need only a few lines; drop the sections that do not apply.

  - id: tasks
    generates: tasks.md
    description: The work, as a checklist
    template: tasks.md
    requires: [specs, design]
    instruction: |
      Break the work into tasks that can each be finished and checked in one sitting, in the order in
      which they can be done. Every scenario in the deltas is covered by a task that tests it.

      Group them under `## 1. NAME`, `## 2. NAME` and so on. Write each as `- [ ] 1.1 What to do`,
      numbered within its group. Only checkboxes are counted, and every checkbox is, so put none in an example.

apply:
  requires: [tasks]
  tracks: tasks.md
  instruction: |
    Read the change's files, then do the open tasks in order. Tick a task only when it is done and its
    tests pass. If the work shows that a spec or the design is wrong, stop and say so.
