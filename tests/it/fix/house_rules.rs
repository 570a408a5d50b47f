//! Fixes that a workflow gives to `core.report`.

use super::*;

const NOTE: &str = "docs/note.md";

/// A rule against `colour`, with these edits as its fix. `more` are more steps.
fn house(edits: &str, more: &str) -> Project {
    let workflow = dedent(&format!(
        "
        steps:
          found:
            tool: fs.search
            with: {{ pattern: colour, glob: 'docs/*.md' }}
          report:
            for_each: steps.found.output
            tool: core.report
            with:
              findings:
                - rule: house/spelling
                  message: write color
                  path: '{{{{ item.path }}}}'
                  line: '{{{{ item.line }}}}'
                  fix: {{ message: respell it, safety: safe, edits: {edits} }}
          {more}"
    ));
    Project::with(&workflow)
        .config("permissions: { write: [docs], commands: [sh] }")
        .file(NOTE, "One colour.\r\nÉ, colour, colour.\r\n")
}

#[test]
fn a_house_rule_is_fixed_by_the_text_to_replace() {
    let project = house("[{ old: colour, text: color }]", "");
    project.run("w --fix").exits(0).prints("fixed docs/note.md: respell it (2 findings)");
    assert_eq!(project.read(NOTE), "One color.\r\nÉ, color, color.\r\n");
}

#[test]
fn a_fix_that_does_not_work_or_may_not_write_changes_nothing() {
    for (edits, reason) in [
        ("[{ text: more }]", "does not make the finding go away"),
        ("[{ old: colour, text: color }, { path: src/a, text: x }]", "permissions.write"),
    ] {
        let project = house(edits, "");
        let before = project.read(NOTE);
        project.run("w --fix").exits(1).says(reason);
        assert_eq!(project.read(NOTE), before);
    }
    house("[{ old: hue, text: color }]", "")
        .run("w")
        .exits(3)
        .says("`hue`, is not in `docs/note.md`");
}

#[cfg(unix)]
#[test]
fn later_passes_pay_for_nothing_and_lose_no_finding() {
    let finding = json!({"findings": [{"rule": "tone", "level": "error", "message": "Too curt", "path": NOTE}]});
    let provider = Provider::new(move |_| Reply::text(&finding));
    let more = "ask: { llm: { prompt: \"{{ 'docs/note.md' | read }}\", output: findings } }
          log: { tool: shell.run, with: { command: [sh, -c, 'echo ran >> log'] } }";
    let project = house("[{ old: colour, text: color }]", more);
    project.write("specloom.yaml", project.read("specloom.yaml") + "\n" + &provider.config());
    let report = project.report("w --fix", 1);
    assert_eq!(report["findings"].as_array().unwrap().len(), 1);
    assert_eq!(report["findings"][0]["message"], "Too curt");
    assert_eq!((provider.count(), project.read("log")), (1, "ran\n".to_owned()));
    assert!(!project.read(NOTE).contains("colour"));
}
