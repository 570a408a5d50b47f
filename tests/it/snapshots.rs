//! Whole diagnostics and reports, as people and programs read them. After a change that is meant,
//! `INSTA_UPDATE=always cargo test --test it snapshots::` rewrites the files in `snapshots/`.

use insta::assert_snapshot;
use regex::Regex;

use crate::support::Project;

/// All that a command shows, without what varies: times, the version, and the lines for steps that
/// succeed, as steps that run together may end in any order.
fn shown(project: &Project, line: &str) -> String {
    let output = project.run(line);
    let (code, stdout, stderr) = (output.code.unwrap(), output.stdout, output.stderr);
    let all = format!("$ specloom {line}\nexit {code}\n--- stdout\n{stdout}--- stderr\n{stderr}");
    let all = Regex::new(r"(?m)^ +ok .*\n").unwrap().replace_all(&all, "");
    let all = Regex::new(r"\([0-9.]+ m?s\)").unwrap().replace_all(&all, "(TIME)");
    all.replace(&format!("\"{}\"", env!("CARGO_PKG_VERSION")), "\"VERSION\"")
}

fn compiled(workflow: &str) -> String {
    shown(&Project::with(workflow), "compile")
}

#[test]
fn yaml_that_does_not_parse() {
    assert_snapshot!(compiled("steps:\n  a:\n    tool: core.value\n    with: { value: [1, 2 }\n"));
}

#[test]
fn unknown_keys_and_wrong_values() {
    let workflow = "
        steps:
          find:
            tool: fs.discover
            whith: { glob: '*.md' }
            retry: often
    ";
    assert_snapshot!(compiled(workflow));
}

#[test]
fn unknown_tools_arguments_and_fields() {
    let workflow = r#"
        steps:
          find: { tool: fs.discover, with: { glob: "*.md" } }
          list: { tool: fs.list_file }
          read:
            for_each: steps.find.output
            tool: fs.read_file
            with: { path: "{{ item.pth }}", start: 2 }
        outputs:
          all: "{{ steps.reed.output | lenght }}"
    "#;
    assert_snapshot!(compiled(workflow));
}

#[test]
fn steps_in_a_cycle() {
    let workflow = r#"
        steps:
          a: { tool: core.value, with: { value: "{{ steps.b.output }}" } }
          b: { needs: a, tool: core.value, with: { value: 1 } }
    "#;
    assert_snapshot!(compiled(workflow));
}

#[test]
fn a_config_with_mistakes() {
    let project =
        Project::new().config("permisions: { write: [docs] }\nrules: { adr/dead-lnk: off }");
    assert_snapshot!(shown(&project, "run check"));
}

#[test]
fn a_template_that_fails_as_it_runs() {
    let workflow = r#"
        steps:
          read: { tool: core.value, with: { value: "{{ 'absent.md' | read }}" } }
          after: { needs: read, tool: core.value, with: { value: 1 } }
    "#;
    assert_snapshot!(shown(&Project::with(workflow), "run w"));
}

/// The report of `check` on a project with an error, a warning and a note.
fn checked(flags: &str) -> String {
    let spec = "
        # Lamp

        ## Purpose

        The lamp lights the desk whenever someone is sitting at it.

        ## Requirements

        ### Requirement: Switch on

        The lamp SHALL light when its button is pressed.

        #### Scenario: Button

        - **WHEN** the button is pressed
        - **THEN** the lamp lights
    ";
    let delta = "
        ## ADDED Requirements

        ### Requirement: Dim

        The lamp gets darker.
    ";
    let project = Project::new()
        .file("openspec/specs/lamp/spec.md", spec)
        .file("openspec/changes/dim/specs/lamp/spec.md", delta)
        .file("openspec/changes/dim/tasks.md", "- [x] 1.1 Add a dimmer\n")
        .file(
            "docs/adr/0001-leds.md",
            "# 1. Use LEDs\n\n- Status: Accepted\n\nSee [this](gone.md).\n",
        );
    shown(&project, &format!("run check {flags}"))
}

#[test]
fn findings_as_text() {
    assert_snapshot!(checked("--format text"));
}

#[test]
fn findings_as_json() {
    assert_snapshot!(checked("--format json"));
}

#[test]
fn findings_as_sarif() {
    assert_snapshot!(checked("--format sarif"));
}

#[test]
fn findings_for_github() {
    assert_snapshot!(checked("--format github"));
}

#[test]
fn findings_as_junit() {
    assert_snapshot!(checked("--format junit"));
}

#[test]
fn a_failed_step_and_a_pending_write_in_each_format() {
    let workflow = "
        steps:
          write: { tool: fs.write_file, with: { path: docs/a.md, content: \"new\\n\" } }
          stop: { needs: write, tool: core.fail, with: { message: not today } }
    ";
    let project = Project::with(workflow).file("docs/a.md", "old\n");
    for format in ["text", "json", "sarif", "github", "junit"] {
        let report = shown(&project, &format!("run w --check --format {format}"));
        assert_snapshot!(format!("failed_step_as_{format}"), report);
    }
}
