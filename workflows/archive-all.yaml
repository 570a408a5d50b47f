description: Archive every finished change in a safe order, merging as it goes, and say why the others are left.

steps:
  archive:
    tool: openspec.archive_all

  refused:
    description: Warn of each finished change that is left
    for_each: steps.archive.output.left | selectattr('finished') | list
    tool: core.report
    with:
      findings:
        - rule: archive-all/refused
          level: warning
          key: "archive-all/refused:{{ item.change }}"
          message: "`{{ item.change }}` is finished, but was not archived"
          hint: "{{ item.reason }}"

outputs:
  archived: "{{ steps.archive.output.archived }}"
  merged: "{{ steps.archive.output.merged }}"
  left: "{{ steps.archive.output.left }}"

print:
  text: |
    {% for one in steps.archive.output.archived -%}
    {{ one.change }} goes to {{ one.path }}
    {{- ', with newer text of the specs merged in' if one.change in steps.archive.output.merged }}
    {% for other in one.stale -%}
    {{ other.change }} is now stale in "{{ other.requirements | join('", "') }}"; {{ other.fix }}
    {% endfor -%}
    {% endfor -%}
    {% for one in steps.archive.output.left -%}
    {{ one.change }} is left: {{ one.reason | lines | first }}
    {% endfor %}

summary: "archived {{ steps.archive.output.archived | length }}, left {{ steps.archive.output.left | length }}"
