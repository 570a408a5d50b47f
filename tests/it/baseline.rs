//! The baseline hides what it lists, and nothing else.

mod documents;

use serde_json::{Value, json};

use crate::support::{Project, Provider, Reply};

const FILE: &str = ".specloom-baseline.json";
const SEARCH: &str = r#"
    inputs: { level: { type: string, default: error } }
    steps:
      files: { tool: git.changed, with: { glob: "docs/*" } }
      report:
        for_each: steps.files.output | map(attribute='path') | map('read') | map('lines') | flatten | select
        tool: core.report
        with: { findings: [{ message: "{{ item }}", key: "{{ item[0] }}", level: "{{ inputs.level }}" }] }
"#;

/// Each line of a file is a finding, whose key is its first letter.
fn accepted(lines: &str) -> Project {
    let project = Project::with(SEARCH).file("docs/a", lines);
    project.run("run w --update-baseline").exits(0).says("wrote `.specloom-baseline.json`");
    project
}

fn messages(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|one| one["message"].as_str().unwrap()).collect()
}

#[test]
fn a_failing_repository_can_adopt_the_hook_and_lines_may_move() {
    let spec = |names: &[&str]| {
        let requirements =
            names.iter().map(|name| format!("### Requirement: {name}\nIt SHALL be.\n\n"));
        format!(
            "# S\n\n## Purpose\n{}\n\n## Requirements\n\n{}",
            "Why. ".repeat(12),
            requirements.collect::<String>()
        )
    };
    let project = Project::new();
    (0..21).for_each(|number| {
        project.write(&format!("openspec/specs/s{number}/spec.md"), spec(&["Old"]))
    });
    let project = project.committed();
    project.run("hook install --all").exits(0);
    project.try_git("commit --allow-empty -m x").exits(1);
    project.run("run --update-baseline").exits(0);
    project.try_git("commit --allow-empty -m x").exits(1);
    project.commit();

    project.write(
        "openspec/specs/s0/spec.md",
        spec(&["Old"]).replace("## Purpose", "\n\n\n## Purpose"),
    );
    project.commit();
    project.write("openspec/specs/s0/spec.md", spec(&["New"]));
    let refused = project
        .try_git("commit -a -m x")
        .exits(1)
        .says("specs/s0/spec.md")
        .says("fixed, and still in the baseline");
    assert!(!refused.stderr.contains("specs/s1/"));
}

#[test]
fn each_entry_hides_one_finding_and_a_fixed_one_is_reported() {
    let project = accepted("a one\na two\nb one\n");
    project.write("docs/a", "a three\na two\na one\nb reworded\n");
    assert_eq!(messages(&project.report("run w", 1)["findings"]), ["a three"]);
    assert_eq!(messages(&project.report("run w --no-baseline", 1)["findings"]).len(), 4);

    project.write("docs/a", "a two\n");
    let report = project.report("run w", 0);
    assert_eq!(
        (messages(&report["baseline"]["fixed"]), &report["baseline"]["hidden"]),
        (vec!["a one", "b one"], &json!(1))
    );
    project
        .run("run w -q")
        .exits(0)
        .prints("b: b one")
        .says("2 fixed, which `--update-baseline` drops");
    project.run("run w --update-baseline").exits(0);
    project.write("docs/a", "a two\nb one\n");
    project.run("run w").exits(1);
}

#[test]
fn a_finding_that_has_become_graver_is_not_hidden() {
    let project =
        Project::with(&SEARCH.replace("default: error", "default: warning")).file("docs/a", "a");
    project.run("run w --update-baseline").exits(0);
    project.run("run w --fail-on warning").exits(0);
    project.run("run w level=error").exits(1);
    project.write("specloom.yaml", "rules: { core/report: error }");
    assert_eq!(project.report("run w", 1)["baseline"]["fixed"], json!([]));
}

#[test]
fn workflows_keep_their_own_entries_and_a_caller_uses_them() {
    let project = accepted("a").file("workflows/outer.yaml", "steps: { w: { tool: workflow.w } }");
    let project = project.file("workflows/twin.yaml", SEARCH);
    project.run("run outer").exits(0);
    project.run("run twin").exits(1);
    project.run("run twin --update-baseline").exits(0);
    project.run("run w").exits(0);
}

#[test]
fn a_run_that_did_not_look_at_everything_fixes_and_drops_nothing() {
    let project = accepted("a").committed();
    project.write("docs/b", "b");
    assert_eq!(project.report("run w --since main", 1)["baseline"]["fixed"], json!([]));
    project.run("run w --since main --update-baseline").exits(0);
    assert_eq!(project.report("run w", 0)["baseline"]["hidden"], 2);

    let before = project.read(FILE);
    project.write("docs/c", [0]);
    project.run("run w --update-baseline").exits(3);
    assert_eq!(project.read(FILE), before);

    let provider =
        Provider::new(|_| Reply::text(r#"{"findings": [{"level": "error", "message": "m"}]}"#));
    let project = Project::with("steps: { a: { llm: { prompt: p, output: findings } } }")
        .config(&provider.config());
    project.run("run w --update-baseline").exits(0);
    project.remove(".specloom");
    assert_eq!(project.report("run w --frozen=skip", 0)["baseline"]["fixed"], json!([]));
}

#[test]
fn the_stored_form_opens_and_a_damaged_or_newer_one_is_left_alone() {
    let project = Project::with(SEARCH).file("docs/a", "a one");
    project.write(FILE, include_str!("../fixtures/stored/baseline-1.json").replace('\n', "\r\n"));
    project.run("run w --update-baseline").exits(0).says("1 in the baseline");
    for (text, error) in [("<<<<<<< ours", "is damaged"), (r#"{"version": 2}"#, "newer specloom")] {
        project.write(FILE, text);
        project.run("run w").exits(2).says(error);
        project.run("run w --update-baseline").exits(2);
        assert_eq!(project.read(FILE), text);
    }
    let project = project.config("permissions: { write: ['**'] }");
    project
        .call("fs.write_file", json!({"path": FILE, "content": ""}))
        .exits(3)
        .says("the baseline");
}

#[test]
fn a_finding_that_has_grown_is_new() {
    let project = Project::example();
    let (spec, heading) = ("openspec/specs/loans/spec.md", "### Requirement: Limit open loans");
    let whole = project.read(spec);
    let at = whole.find(heading).unwrap();
    let at = at + whole[at..].find("#### Scenario").unwrap();
    let with = |names: &[&str]| {
        let scenarios = names
            .iter()
            .map(|name| format!("#### Scenario: {name}\n- **WHEN** a\n- **THEN** b\n\n"));
        project.write(spec, [&whole[..at], &scenarios.collect::<String>(), &whole[at..]].concat());
    };
    with(&["One"]);
    project.run("run --update-baseline").exits(0);
    with(&["One", "Two"]);
    project.run("run").exits(1).prints("lacks 2 scenarios");

    with(&[]);
    project.run("run --update-baseline").exits(0);
    for (path, bytes) in project.snapshot().into_iter().filter(|(path, _)| path.contains("exempt-"))
    {
        project.write(&path.replace("exempt-", "another-"), bytes);
    }
    project.run("run --fail-on warning").exits(1).prints("audit/overlap");
}

#[test]
fn a_models_finding_with_no_quote_hides_no_other() {
    let provider = Provider::new(|asked| {
        let (path, message) = asked.prompt().split_once(' ').unwrap();
        Reply::text(
            json!({"findings": [{"level": "error", "message": message, "path": path.strip_prefix('/')}]}),
        )
    });
    let yaml = "steps: { a: { for_each: \"['list' | read]\", llm: { prompt: '{{ item }}', \
        output: findings } } }";
    for (before, after) in [("/a one", "/a two"), ("first same", "second same")] {
        let project = Project::with(yaml).config(&provider.config()).file("list", before);
        project.run("run w --update-baseline").exits(0);
        project.write("list", after);
        project.run("run w").exits(1);
    }
}
