//! Generates `docs/rules.md` from the registry.

use super::{Rule, adr, audit, example_file, openspec, steps, trace, workflows};
use crate::text::generated::{assert_current, table};

const INTRODUCTION: &str = r#"# Rules

<!-- Generated from src/finding/rules/ by `UPDATE_GENERATED=1 cargo test --lib`. -->

`specloom run` reports by these rules. Errors fail the run, warnings do with `--fail-on warning`, and
notes are shown with `--verbose`. Past ten findings, each rule's first is shown in full and the next
few a line each; `--verbose` and `--format json` give them all. `specloom explain RULE` prints a rule's
section of this page, and `specloom explain` lists the rules.

`rules` in `specloom.yaml` sets a `level` (`off`, `note`, `warning` or `error`), and can `exclude`
folders and globs. It applies to your own rules too. A rule's own entry wins over a pattern.

```yaml
# specloom.yaml
rules:
  audit/overlap: error
  "adr/missing-*": warning
  adr/dead-link: off
  adr/duplicate-number: { level: warning, exclude: ["docs/adr/old/**"] }
```

A name under `openspec/`, `audit/` or `adr/` must be one of the rules below. Any other name may be a rule
of your own. Errors under `config/`, `workflow/`, `usage/` and `run/` say why a run could not do its work,
and are not listed here.

The examples add their files to a project that has this spec:
"#;

const SPEC_PATH: &str = "openspec/specs/loans/spec.md";
const SPEC: &str = "\
## Purpose
Members borrow tools for a fixed time, so that everyone gets a turn.
## Requirements
### Requirement: Loan period
A loan SHALL last a week.
#### Scenario: Due
- THEN the tool is due after seven days
";

/// The title, the opening words and the rules of each section.
const SECTIONS: [(&str, &str, &[Rule]); 6] = [
    (
        "OpenSpec validation",
        "An item is `valid` as the OpenSpec CLI judges it, whatever `rules` says: with no error, or under\n\
         `strict` with no warning either.",
        openspec::ALL,
    ),
    (
        "Audit",
        "These are what the CLI's validation misses. An error in a change, or in a spec that it touches, also\n\
         [stops its archive](openspec.md#archiving), and so do `audit/archive-order`, `audit/unknown-base` and\n\
         `audit/unread-file` for the change that they concern.",
        audit::ALL,
    ),
    ("Decision records", "`adr.lint` reports these, for [decision records](adrs.md).", adr::ALL),
    (
        "Links",
        "`trace.check` reports these, for [the links between requirements and tests](trace.md).",
        trace::ALL,
    ),
    ("Steps", "The steps of any workflow can report these.", steps::ALL),
    (
        "Bundled workflows",
        "Each of these is named after the workflow that reports it. The workflow gives a model's finding\n\
         the level of its rule, unless `rules` in the config sets another.",
        workflows::ALL,
    ),
];

#[test]
fn the_manual_is_current() {
    let mut manual = INTRODUCTION.to_owned() + &example_file(SPEC_PATH, SPEC);
    for (title, opening, rules) in SECTIONS {
        let rows = rules.iter().map(|rule| {
            let link = format!("[`{}`](#{})", rule.name, rule.name.replace('/', ""));
            [link, rule.default_name().into(), rule.summary().into()]
        });
        manual += &format!("\n## {title}\n\n{opening}\n");
        manual += &table(["Rule", "Default", "Meaning"], rows);
        for rule in rules {
            manual += &format!("\n### `{}`\n\n{}", rule.name, rule.help());
            for link in rule.see {
                manual += &format!("See {link}.\n");
            }
        }
    }
    for rule in super::all() {
        assert_eq!(manual.matches(&format!("### `{}`", rule.name)).count(), 1, "{}", rule.name);
    }
    assert_current("docs/rules.md", &manual);
}
