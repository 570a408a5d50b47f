//! Files that look like a spec or a delta, and are not read.

use std::ffi::OsStr;
#[cfg(unix)]
use std::os::unix::ffi::OsStrExt;
#[cfg(unix)]
use std::os::unix::fs::symlink;

use crate::support::{Project, Watcher};

const BLOCK: &str = "### Requirement: Hum\nIt SHALL hum.\n\n#### Scenario: On\n- it hums\n";

fn project() -> Project {
    Project::fixture("archive-order").file(".gitignore", "logs\n")
}

fn spec() -> String {
    format!("## Purpose\nTo hum.\n\n## Requirements\n\n{BLOCK}")
}

fn delta() -> String {
    format!("## ADDED Requirements\n\n{BLOCK}")
}

/// Each warning as `PATH: MESSAGE`.
fn warnings(project: &Project) -> Vec<String> {
    let audit = project.run("tools call openspec.audit").exits(0).json();
    let findings = audit["findings"].as_array().unwrap().iter();
    let unread = findings.filter(|one| one["rule"] == "audit/unread-file");
    unread.map(|one| format!("{}: {}", one["path"], one["message"])).collect()
}

#[track_caller]
fn assert_warns(project: &Project, path: &str, why: &str) {
    let found = warnings(project);
    assert!(matches!(&found[..], [one] if one.contains(path) && one.contains(why)), "{found:?}");
}

#[test]
fn each_gets_a_warning_that_says_why() {
    for (path, why) in [
        ("specs/hum/Spec.md", "letter case"),
        ("specs/hum/specs.md", "not `spec.md`"),
        ("specs/lamp/more.markdown", "not `spec.md`"),
        ("specs/hum.md", "not in a folder below `openspec/specs`"),
        ("specs/spec.md", "not in a folder below"),
        ("Specs/hum/spec.md", "not in a folder below"),
        ("specs/.draft/spec.md", "starts with a dot"),
        ("specs/hum.key/spec.md", "named like a secret"),
        ("specs/logs/spec.md", "ignored by git"),
        ("changes/logs/specs/hum/spec.md", "ignored by git"),
        ("changes/loose.md", "not in a folder below"),
    ] {
        // Where names ignore case, such a file is read.
        if cfg!(target_os = "linux") || !path.contains("Spec") {
            assert_warns(&project().file(&format!("openspec/{path}"), &spec()), path, why);
        }
    }
}

#[cfg(unix)]
#[test]
fn links_and_names_that_are_not_utf8_are_named() {
    let linked = project().file("shared/hum/spec.md", &spec());
    symlink("../../shared/hum", linked.path("openspec/specs/hum")).unwrap();
    symlink(".", linked.path("shared/hum/loop")).unwrap();
    assert_warns(&linked, "specs/hum/spec.md", "is a link");

    let broken = project();
    symlink("../../nowhere", broken.path("openspec/changes/gone")).unwrap();
    assert_warns(&broken, "changes/gone", "a link that is broken");

    let latin = project();
    let folder = latin.path("openspec/changes/a/specs").join(OsStr::from_bytes(b"caf\xe9"));
    // Some file systems take no such name.
    if std::fs::create_dir(&folder).is_ok() {
        std::fs::write(folder.join("spec.md"), delta()).unwrap();
        assert_warns(&latin, "specs/caf", "not UTF-8");
        latin.run("run archive change=a").exits(3).says("audit/unread-file");
    }
}

#[test]
fn an_archive_never_moves_away_a_delta_that_it_did_not_merge() {
    for path in ["spec/hum/spec.md", "spec.md", "specs/logs/spec.md", "specs/hum/spec.txt"] {
        let project = project().file(&format!("openspec/changes/a/{path}"), &delta());
        assert_warns(&project, path, "looks like a delta");
        let before = project.snapshot();
        project.run("run archive change=a replace=true").exits(3).says("audit/unread-file");
        assert_eq!(project.snapshot(), before);
    }
}

#[cfg(unix)]
#[test]
fn notes_examples_backups_and_second_names_raise_no_alarm() {
    let project = project()
        .file("openspec/AGENTS.md", &delta())
        .file("openspec/specs/README.md", &format!("Write:\n```\n{}```\n", spec()))
        .file("openspec/specs/lamp/context.md", &format!("This explains:\n\n{BLOCK}"))
        .file("openspec/specs/lamp/spec.md.orig", &spec())
        .file("openspec/specs/logs/run.log", "x")
        .file("openspec/schemas/own/templates/spec.md", &delta())
        .file("openspec/changes/archive/2020-01-01-old/spec.md", &delta())
        .file("openspec/changes/a/design.md", &delta())
        .file("openspec/changes/a/research.md", "## Requirements\n- It is fast.\n");
    symlink("lamp", project.path("openspec/specs/light")).unwrap();
    assert_eq!(warnings(&project), [""; 0]);
    project.run("run archive change=a").exits(0);
}

#[test]
fn a_watcher_notices_one_that_appears_in_an_ignored_folder() {
    let project = project().file("openspec/specs/logs/run.log", "x").committed();
    let mut watcher = Watcher::start(&project, "watch --format json");
    assert!(!watcher.next().to_string().contains("audit/unread-file"));
    project.save("openspec/specs/logs/spec.md", &spec());
    watcher.wait_for("audit/unread-file", 1);
}
