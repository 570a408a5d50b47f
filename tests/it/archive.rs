//! Archiving, and knowing what a change was written against.

mod bases;
mod missing_history;
mod random_histories;

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use serde_json::{Value, json};

use crate::support::{Output, Project};

const SPEC: &str = "openspec/specs/lamp/spec.md";
const SECOND: &str = "openspec/changes/b/specs/lamp/spec.md";
const LOCKED: &str = "turn on only when the child lock is off.";

fn archive(project: &Project, arguments: &str) -> Output {
    project.run(&format!("tools call openspec.archive change={arguments}"))
}

fn audit(project: &Project) -> Value {
    project.run("tools call openspec.audit").exits(0).json()
}

fn delta(project: &Project, change: &str, operation: &str, name: &str) {
    let block = format!(
        "### Requirement: {name}\nIt SHALL do as {change} says.\n\n#### Scenario: S\n- x\n"
    );
    project.write(
        &format!("openspec/changes/{change}/specs/lamp/spec.md"),
        format!("## {operation} Requirements\n\n{block}"),
    );
}

#[cfg(unix)]
#[test]
fn the_preview_is_what_lands_and_the_whole_folder_moves() {
    let project = Project::fixture("archive-order").file(".gitignore", "*.log\n");
    let project = project
        .file("openspec/changes/a/deep/run.sh", "x")
        .file("openspec/changes/a/.env", "secret")
        .file("openspec/changes/a/x.log", "x");
    fs::set_permissions(
        project.path("openspec/changes/a/deep/run.sh"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    let before = project.snapshot();
    let preview = project.report("run archive change=a --dry-run", 0);
    assert_eq!(project.snapshot(), before);
    assert!(!preview.to_string().contains("secret"));
    assert_eq!(project.report("run archive change=a", 0)["writes"], preview["writes"]);

    let said = preview["outputs"]["archived"].as_str().unwrap();
    assert!(
        said.starts_with(&format!("{SPEC}: updated, 1 added, 1 modified, 1 removed, 1 renamed\n")),
        "{said}"
    );
    let moved = said.trim_end().rsplit(' ').next().unwrap();
    assert!(
        !project.has("openspec/changes/a")
            && project.has(&format!("{moved}/.env"))
            && project.has(&format!("{moved}/x.log"))
    );
    assert_eq!(
        project.path(&format!("{moved}/deep/run.sh")).metadata().unwrap().mode() & 0o777,
        0o755
    );
    let spec = project.read(SPEC);
    let names: Vec<&str> =
        spec.lines().filter_map(|line| line.strip_prefix("### Requirement: ")).collect();
    assert_eq!(names, ["Up", "Dim", "New"]);

    // The same id on the same day would land on it.
    delta(&project, "a", "ADDED", "Other");
    archive(&project, "a").exits(3).says("audit/unmovable");
}

#[test]
fn line_ends_are_kept_and_a_retired_spec_takes_its_folder_along() {
    let project = Project::fixture("archive-order");
    project.write(SPEC, format!("\u{feff}{}", project.read(SPEC).replace('\n', "\r\n")));
    archive(&project, "a").exits(0);
    let spec = project.read(SPEC);
    assert!(
        spec.starts_with("# lamp") && spec.matches('\n').count() == spec.matches("\r\n").count()
    );

    let project = Project::fixture("archive-retire");
    assert_eq!(archive(&project, "a").exits(0).json()["specs"][0]["action"], "retired");
    assert!(project.has("openspec/specs") && !project.has("openspec/specs/lamp"));
}

#[test]
fn open_tasks_and_a_section_that_would_be_lost_stop_it() {
    let project =
        Project::fixture("archive-diff").file("openspec/changes/a/tasks.md", "- [ ] 1.1 Open");
    archive(&project, "a").exits(3).says("`allow_open_tasks=true`");
    project.edit(
        SPEC,
        "### Requirement: Timer",
        "# Wiring notes\nKeep this.\n\n### Requirement: Timer",
    );
    archive(&project, "a allow_open_tasks=true")
        .exits(3)
        .says("audit/lost-section")
        .says("Wiring notes");
}

#[test]
fn the_second_of_two_overlapping_changes_waits_for_its_author() {
    let overlapping = || {
        let project = Project::fixture("parallel-clobber-text");
        archive(&project, "a").exits(0);
        project
    };
    let project = overlapping();
    archive(&project, "b")
        .exits(3)
        .says("audit/stale-base")
        .says(&format!("-The lamp SHALL {LOCKED}"));
    project.run("run").exits(1).prints("audit/stale-base");
    project.edit(SECOND, "100 ms", "50 ms");
    archive(&project, "b").exits(3).says("audit/stale-base");
    project.edit(SECOND, "turn on.", &LOCKED.replace("turn on", "turn on at once"));
    project.run("run").exits(0);
    archive(&project, "b").exits(0);
    assert!(project.read(SPEC).contains("child lock") && project.read(SPEC).contains("50 ms"));

    archive(&overlapping(), "b replace=true").exits(0);
    let project = overlapping();
    project.run("tools call openspec.rebase change=b").exits(0);
    archive(&project, "b").exits(0);
    assert!(!project.read(SPEC).contains("child lock"));
}

#[test]
fn the_record_of_a_base_has_a_fixed_form_and_is_never_passed_over() {
    let (project, record) =
        (Project::fixture("parallel-clobber-text"), "openspec/changes/b/.specloom-base.json");
    archive(&project, "a").exits(0);
    let text = "The lamp SHALL turn on.\n\n#### Scenario: Switch\n\
        - **WHEN** the switch is pressed\n- **THEN** it lights";
    assert_eq!(
        serde_json::from_str::<Value>(&project.read(record)).unwrap(),
        json!({"version": 1, "specs": {"lamp": {"Power": text}}})
    );
    project.write(record, "<<<<<<<");
    archive(&project, "b").exits(3).says("is damaged");
    project.write(record, r#"{"version": 2}"#);
    project.run("tools call openspec.rebase change=b").exits(3).says("newer specloom");
}

#[test]
fn a_removal_does_not_take_newer_text_along_unseen() {
    let project = Project::fixture("parallel-clobber-text");
    project.write(
        SECOND,
        "## REMOVED Requirements\n### Requirement: Power\n## ADDED Requirements\n\
        ### Requirement: X\nIt SHALL.\n#### S\nx\n",
    );
    archive(&project, "a").exits(0);
    archive(&project, "b").exits(3).says("audit/stale-base");
}

#[test]
fn git_tells_the_base_when_the_spec_changed_some_other_way() {
    let project = Project::fixture("parallel-clobber-text");
    fs::remove_dir_all(project.path("openspec/changes/a")).unwrap();
    // The project lies below the repository's root.
    project.git("-C .. init --quiet");
    project.git("add .");
    project.git("commit --quiet -m one");
    project.edit(SPEC, "turn on.", LOCKED);
    archive(&project, "b --dry-run").exits(3).says("audit/stale-base");

    project.git("commit --quiet -am two");
    project.edit(SECOND, "100 ms", "50 ms");
    project.git("commit --quiet -am typo");
    archive(&project, "b --dry-run").exits(3).says("audit/stale-base");

    // A change written after the edit may undo it on purpose.
    project.write("openspec/changes/c/specs/lamp/spec.md", project.read(SECOND));
    archive(&project, "c --dry-run").exits(0);
    project.git("add .");
    project.git("commit --quiet -m three");
    archive(&project, "c --dry-run").exits(0);
}

/// Merges `a` as the OpenSpec CLI would, leaving no record.
fn archive_by_hand(project: &Project) {
    project.edit(SPEC, "turn on.", LOCKED);
    fs::create_dir(project.path("openspec/changes/archive")).unwrap();
    fs::rename(
        project.path("openspec/changes/a"),
        project.path("openspec/changes/archive/2026-03-01-a"),
    )
    .unwrap();
}

#[test]
fn the_dates_of_archived_changes_tell_with_or_without_git() {
    let project = Project::fixture("parallel-clobber-text");
    let written = fs::File::options().write(true).open(project.path(SECOND)).unwrap();
    written.set_modified(std::time::UNIX_EPOCH).unwrap();
    archive_by_hand(&project);
    let created = |day: &str| {
        project.write(
            "openspec/changes/b/.openspec.yaml",
            format!("schema: spec-driven\ncreated: {day}\n"),
        );
        archive(&project, "b --dry-run").code
    };
    assert_eq!(
        ["2026-02-01", "2026-03-01", "2026-04-01"].map(created),
        [Some(3), Some(3), Some(0)]
    );
    for line in ["init --quiet", "add .", "commit --quiet -m all"] {
        project.git(line);
    }
    assert_eq!(["2026-02-01", "2026-04-01"].map(created), [Some(3), Some(0)]);
}

#[test]
fn a_block_that_arrives_late_by_a_rebase_or_a_squash_is_still_caught() {
    for by_specloom in [true, false] {
        let project = Project::fixture("parallel-clobber-text");
        let second = project.read(SECOND);
        fs::remove_dir_all(project.path("openspec/changes/b")).unwrap();
        let commit = || ["add .", "commit --quiet -m next"].map(|line| project.git(line));
        project.git("init --quiet");
        commit();
        if by_specloom {
            drop(archive(&project, "a").exits(0))
        } else {
            archive_by_hand(&project)
        }
        commit();
        project.write(SECOND, &second);
        commit();
        archive(&project, "b --dry-run").exits(3).says("audit/stale-base");

        // One that was written on top of the edit may change it again.
        project.edit(SECOND, "turn on.", &LOCKED.replace("off", "released"));
        archive(&project, "b --dry-run").exits(0);
    }
}

#[test]
fn a_change_written_after_an_archive_may_reword_it() {
    let project = Project::fixture("parallel-clobber-text");
    let second =
        project.read(SECOND).replace("turn on.", "turn on only when the lock is released.");
    fs::remove_dir_all(project.path("openspec/changes/b")).unwrap();
    for line in ["init --quiet", "add .", "commit --quiet -m all"] {
        project.git(line);
    }
    archive(&project, "a").exits(0);
    project.write(SECOND, second);
    archive(&project, "b").exits(0);
}

#[test]
fn of_two_additions_the_second_must_take_in_the_first() {
    let project = Project::fixture("archive-diff");
    delta(&project, "x", "ADDED", "Hum");
    delta(&project, "y", "ADDED", "Hum");
    project.run("run status").prints("reconcile with y");
    archive(&project, "x").exits(0);
    archive(&project, "y").exits(3).says("audit/existing-requirement");
    delta(&project, "y", "MODIFIED", "Hum");
    archive(&project, "y").exits(3).says("audit/stale-base").says("-It SHALL do as x says.");
}

#[test]
fn a_change_may_refine_what_was_merged_from_it_by_hand() {
    let project = Project::fixture("parallel-clobber-text");
    for line in ["init --quiet", "add .", "commit --quiet -m all"] {
        project.git(line);
    }
    project.edit(SPEC, "it lights", "it lights within 100 ms");
    project.git("commit --quiet -am sync");
    project.edit(SECOND, "100 ms", "50 ms");
    archive(&project, "b").exits(0);
}

#[test]
fn changes_that_need_each_other_get_an_order_that_works() {
    let project = Project::fixture("archive-diff");
    fs::remove_dir_all(project.path("openspec/changes/a")).unwrap();
    delta(&project, "z-adds", "ADDED", "Colour");
    let rename = "## RENAMED Requirements\n- FROM: `### Requirement: Colour`\n- TO: `### Requirement: Hue`\n";
    project.write("openspec/changes/m-renames/specs/lamp/spec.md", rename);
    delta(&project, "a-modifies", "MODIFIED", "Hue");
    let audit = audit(&project);
    assert_eq!(
        audit["changes"][2],
        json!({"id": "a-modifies", "needs": ["z-adds", "m-renames"], "overlaps": [], "refused_by": []})
    );
    assert_eq!(
        audit["findings"][0]["hint"],
        "archive them in this order: `z-adds`, `m-renames`, `a-modifies`"
    );
    archive(&project, "m-renames").exits(3).says("audit/archive-order");
    project
        .run("run status")
        .exits(0)
        .prints("|   3 | a-modifies |    none | archive z-adds, m-renames first |");

    // In one run, and in a preview too, each sees what the last one left.
    let all = r#"
        steps:
          audit: { tool: openspec.audit, report: false }
          archive: { for_each: steps.audit.output.changes, sequential: true, tool: openspec.archive, with: { change: "{{ item.id }}" } }
          left: { needs: archive, tool: openspec.list }
        outputs: { left: "{{ steps.left.output.changes }}" }
    "#;
    let project = project.file("workflows/w.yaml", all);
    for line in ["run w --dry-run", "run w"] {
        assert_eq!(project.report(line, 0)["outputs"]["left"], json!([]));
    }
    assert!(project.read(SPEC).contains("### Requirement: Hue\nIt SHALL do as a-modifies says."));
}

#[test]
fn a_removal_waits_for_the_change_that_adds_its_requirement() {
    let project = Project::fixture("archive-diff");
    delta(&project, "adds", "ADDED", "Colour");
    delta(&project, "drops", "REMOVED", "Colour");
    archive(&project, "drops").exits(3).says("must wait for `adds`");
    fs::remove_dir_all(project.path("openspec/changes/adds")).unwrap();
    assert_eq!(
        archive(&project, "drops").exits(0).json()["findings"][0]["rule"],
        "audit/already-removed"
    );
}

#[test]
fn a_change_built_on_another_goes_after_it() {
    let project = Project::fixture("parallel-clobber-text");
    project.edit("openspec/changes/a/specs/lamp/spec.md", "it lights", "it lights within 100 ms");
    assert_eq!(audit(&project)["changes"][0]["id"], "b");
    archive(&project, "b").exits(0);
    archive(&project, "a").exits(0);
}

#[test]
fn a_refusal_warns_people_that_a_rebase_overwrites_the_newer_text() {
    let (project, warning) =
        (Project::example(), "lets the archive overwrite the spec's newer text");
    assert!(!project.run("archive limit-power-tools").exits(3).stderr.contains(warning));
    project.run("archive exempt-volunteers").exits(0);
    project.run("archive limit-power-tools").exits(3).says(warning);
    assert!(!project.report("archive limit-power-tools", 3).to_string().contains(warning));
}

#[test]
fn a_second_archive_says_where_the_change_went() {
    let project = Project::example();
    project.run("archive exempt-volunteers").exits(0);
    project
        .run("archive exempt-volunteers")
        .exits(3)
        .says("`exempt-volunteers` is already archived, in `openspec/changes/archive/");
    project.run("archive volunteers").exits(3).says("there is no change `volunteers`");
}
