description: Write docs/catalog.md. With --check, fail if it is out of date.

steps:
  specs:
    tool: fs.discover
    with: { glob: "openspec/specs/**/spec.md", content: true }

  decisions:
    tool: fs.discover
    with: { glob: "docs/adr/*.md", content: true }

  write:
    tool: fs.write_file
    with:
      path: docs/catalog.md
      content: |-
        # Catalog

        {% include 'tables.md.j2' %}
