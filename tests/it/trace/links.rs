//! Suggesting, keeping and checking links.

use serde_json::json;

use super::*;
use crate::support::McpServer;

const LINKS: &str = "openspec/links/loans.jsonl";
const DUE: &str = "test_loan_is_due_after_seven_days";

fn best(project: &Project, entry: usize, kind: &str) -> Value {
    let entries = project.call("trace.suggest", json!({"limit": 1})).exits(0).json();
    let mut candidates = entries[entry]["candidates"].as_array().unwrap().iter();
    candidates.find(|one| one["kind"] == kind).cloned().unwrap_or_default()
}

fn link(project: &Project, more: Value) {
    let mut arguments = json!({"spec": "loans", "requirement": "Loan period", "scenario": "Due date", "path": TESTS, "name": DUE});
    arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    project.call("trace.link", arguments).exits(0);
}

fn linked() -> Project {
    let project = library();
    link(&project, json!({}));
    project.commit();
    project
}

#[track_caller]
fn assert_reports(project: &Project, rules: &[&str]) {
    for flags in ["", " --since HEAD"] {
        assert_eq!(
            column(&project.report(&format!("trace{flags}"), 0)["findings"], "rule"),
            rules,
            "{flags}"
        );
    }
}

#[test]
fn each_requirement_and_scenario_gets_its_test_and_its_code() {
    let project = library();
    let entries = project.call("trace.suggest", json!({})).exits(0).json();
    let scenarios =
        Vec::from_iter(entries.as_array().unwrap().iter().map(|one| one["scenario"].as_str()));
    assert_eq!(scenarios, [None, Some("Due date"), None, Some("Overdue fee")]);
    let test = best(&project, 3, "test");
    assert_eq!(
        (&test["name"], &test["line"], &test["end_line"]),
        (&json!("test_fee_for_overdue_days"), &json!(5), &json!(6))
    );
    assert_eq!(best(&project, 0, "code")["name"], "due_date");
    project.call("trace.suggest", json!({"spec": "laons"})).exits(3).says("loans");
}

#[test]
fn each_kind_of_tag_is_read() {
    for tag in [
        "spec:loans/late-fee/overdue-fee",
        "@spec loans #Overdue fee",
        "spec:loans § Overdue fee",
        "Scenario: Overdue fee",
    ] {
        let project = library().file("a.test.ts", &format!("// {tag}\nit('x', () => {{}});"));
        let test = best(&project, 3, "test");
        assert_eq!(
            (&test["path"], &test["how"]),
            (&json!("a.test.ts"), &json!("written")),
            "{tag}"
        );
    }
}

#[test]
fn the_commit_of_a_change_decides_between_two_alike() {
    let project = library().file("src/a.py", "def overdue_fee(member):\n    pass");
    project.remove(CODE);
    project.commit();
    let delta = "## MODIFIED Requirements\n### Requirement: Late fee\nIt SHALL cost.\n";
    let project =
        project.file("openspec/changes/archive/2020-01-01-fees/specs/loans/spec.md", delta);
    let project = project.file("src/b.py", "def overdue_fee(member):\n    pass");
    project.commit();
    let code = best(&project, 2, "code");
    assert_eq!((&code["path"], &code["how"]), (&json!("src/b.py"), &json!("history")));
    project.run("why src/b.py").exits(0).prints("fees (archived on 2020-01-01)");
}

#[test]
fn a_verdict_is_stored_replaced_and_forgotten() {
    let project = linked();
    assert!(project.read(LINKS).starts_with("{\"version\":1}\n{\"requirement\":\"Loan period\""));
    assert_eq!(best(&project, 1, "test")["how"], "accepted");
    link(&project, json!({"action": "reject"}));
    assert_ne!(best(&project, 1, "test")["name"], DUE);
    link(&project, json!({"action": "forget"}));
    assert!(!project.has(LINKS));
    project.write(LINKS, "{\"version\":2}\n");
    project.run("trace").exits(3).says("newer specloom");
}

#[test]
fn formatting_moves_and_renames_are_no_change() {
    let project = linked();
    project.edit(
        TESTS,
        "assert due_date(1) == 8",
        "# Why.\n    assert due_date(\n        1,\n    )==8",
    );
    project.edit(SPEC, "due seven days", "due\nseven days");
    project.edit(SPEC, "Requirement: Loan period", "Requirement: Length of a loan");
    project.rename(TESTS, "tests/test_loans.py");
    assert_reports(&project, &[]);
    project.edit("tests/test_loans.py", DUE, "test_week");
    assert_reports(&project, &[]);
    assert_eq!(best(&project, 1, "test")["name"], "test_week");
}

#[test]
fn a_change_to_one_end_alone_is_reported_until_the_link_is_accepted_again() {
    for (path, old, new, rule) in [
        (SPEC, "after seven", "after ten", "trace/requirement-changed"),
        (TESTS, "== 8", "== 11", "trace/test-changed"),
    ] {
        let project = linked();
        project.edit(path, old, new);
        assert_reports(&project, &[rule]);
        project.commit();
        assert_eq!(
            project.report("trace --since HEAD", 0)["findings"],
            json!([]),
            "it is not the work at hand"
        );
        link(&project, json!({}));
        assert_reports(&project, &[]);
    }
    let project = linked();
    project.edit(SPEC, "after seven", "after ten");
    project.edit(TESTS, "== 8", "== 11");
    assert_reports(&project, &[]);
}

#[test]
fn an_end_that_is_gone_is_reported() {
    for (path, text) in [(TESTS, "def test_other():\n    pass\n"), (SPEC, "## Requirements\n")] {
        let project = linked();
        project.write(path, text);
        assert_reports(&project, &["trace/gone"]);
    }
}

#[test]
fn a_link_to_a_change_s_requirement_outlasts_the_archive() {
    let delta = "## ADDED Requirements\n\n### Requirement: Banner\nIt SHALL greet.\n\n#### Scenario: Hello\n- **THEN** it greets\n";
    let project = library().file("openspec/changes/greet/specs/loans/spec.md", delta);
    link(
        &project,
        json!({"requirement": "Banner", "scenario": null, "path": CODE, "name": null, "line": 10}),
    );
    project.run("archive greet").exits(0);
    assert_reports(&project, &[]);
    project.run("why Banner").exits(0).prints("banner (accepted)");
}

#[test]
fn links_from_two_branches_merge() {
    let project = library();
    project.git("tag start");
    for (branch, more) in [("a", json!({})), ("b", json!({"scenario": null}))] {
        project.git(&format!("checkout -q -b {branch} start"));
        link(&project, more);
        project.commit();
    }
    project.try_git("merge a");
    project.run("trace").exits(3).says("conflict markers");
    project.run("check --fix").exits(0);
    assert_eq!(project.report("trace", 0)["outputs"]["links"], 2);
}

#[test]
fn a_junit_report_says_what_became_of_each_scenario() {
    let project = linked();
    let report = |inner: &str, name: &str| {
        let case =
            format!(r#"<testcase classname="tests.test_desk" name="{name}">{inner}</testcase>"#);
        project
            .write("junit.xml", format!("<testsuites><testsuite>{case}</testsuite></testsuites>"));
    };
    for (inner, name, status, code) in [
        ("", format!("{DUE}[1-2]"), "passed", 0),
        ("<failure/>", DUE.into(), "failed", 1),
        ("<skipped/>", DUE.into(), "never_ran", 0),
        ("", "test_other".into(), "never_ran", 0),
    ] {
        report(inner, &name);
        let scenarios = &project.report("trace junit=junit.xml", code)["outputs"]["scenarios"];
        assert_eq!(column(scenarios, "status"), [status, "unlinked"]);
    }
    report("", DUE);
    let file = std::fs::File::options().write(true).open(project.path("junit.xml")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    project.run("trace junit=junit.xml").exits(0).says("is older than").prints("never ran: 1");
    project.write("junit.xml", "<testsuite>");
    project.run("trace junit=junit.xml").exits(3).says("is not XML");
}

#[test]
fn a_project_s_own_server_called_trace_wins() {
    let project = Project::with("steps: { a: { tool: trace.suggest } }");
    let server = McpServer::new(&project);
    project
        .config(&server.config("trace", ""))
        .run("run w")
        .exits(2)
        .says("there is no tool `trace.suggest`");
}

#[test]
fn a_namesake_in_another_module_does_not_pass_for_a_test() {
    let project = linked();
    project.write(
        "junit.xml",
        format!(r#"<testsuite><testcase classname="tests.test_other" name="{DUE}"/></testsuite>"#),
    );
    project.run("trace junit=junit.xml").exits(0).prints("never ran: 1");
}

#[test]
fn work_that_breaks_a_tagged_link_is_reported() {
    for (path, old, new) in
        [(TESTS, "# Scenario: Due date", ""), (SPEC, "Scenario: Due date", "Scenario: Deadline")]
    {
        let project = library();
        project.edit(TESTS, "def test_loan", "# Scenario: Due date\ndef test_loan");
        project.commit();
        project.edit(path, old, new);
        assert_eq!(
            column(&project.report("trace --since HEAD", 0)["findings"], "rule"),
            ["trace/gone"],
            "{path}"
        );
    }
}
