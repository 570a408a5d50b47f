//! Git's conflict markers, in each kind of document.

use crate::support::Project;

const CONFLICT: &str = "<<<<<<< HEAD\nOne.\n||||||| base\nNone.\n=======\nTwo.\n>>>>>>> topic\n";

fn with_conflict(path: &str) -> Project {
    let project = Project::fixture("archive-order");
    let text = if project.has(path) { project.read(path) } else { String::new() };
    project.file(path, &format!("{text}\n{CONFLICT}").replace('\n', "\r\n"))
}

#[track_caller]
fn assert_reported_once(project: &Project, rule: &str, path: &str) {
    let report = project.report("run", 1);
    let findings = report["findings"].as_array().unwrap().iter();
    let found: Vec<_> =
        findings.filter(|one| one["rule"] == rule).map(|one| &one["path"]).collect();
    assert_eq!(found, [path]);
}

#[test]
fn they_are_an_error_that_stops_an_archive() {
    for file in [
        "specs/lamp/spec.md",
        "config.yaml",
        "changes/a/specs/lamp/spec.md",
        "changes/a/proposal.md",
        "changes/a/design.md",
        "changes/a/tasks.md",
        "changes/a/.openspec.yaml",
    ] {
        let path = format!("openspec/{file}");
        let project = with_conflict(&path);
        assert_reported_once(&project, "audit/conflict-marker", &path);
        project.run("run archive change=a replace=true").exits(3).says("audit/conflict-marker");
    }
}

#[test]
fn they_are_an_error_in_documents_that_no_archive_touches() {
    for (path, rule) in [
        ("openspec/schemas/own/schema.yaml", "audit/conflict-marker"),
        ("openspec/specs/lamp/context.md", "audit/conflict-marker"),
        ("docs/adr/0001-queues.md", "adr/conflict-marker"),
        ("docs/adr/README.md", "adr/conflict-marker"),
    ] {
        assert_reported_once(&with_conflict(path), rule, path);
    }
}

#[test]
fn they_leave_the_clis_verdicts_alone() {
    let project = with_conflict("openspec/specs/lamp/spec.md");
    let verdicts = project.run("tools call openspec.validate spec=lamp").exits(0).json();
    assert_eq!(verdicts["items"][0]["valid"], true);
}

#[test]
fn a_code_fence_does_not_excuse_them() {
    let path = "openspec/changes/a/specs/lamp/spec.md";
    let project = Project::fixture("archive-order");
    let text = project.read(path);
    project.write(path, format!("{text}\nIt prints:\n\n```\n{CONFLICT}```\n"));
    assert_reported_once(&project, "audit/conflict-marker", path);
    project.run("run archive change=a replace=true").exits(3).says("audit/conflict-marker");
}
