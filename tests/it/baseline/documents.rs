//! A baselined fault of a spec, a change or a decision record hides no other fault of that file.

use crate::support::Project;

const SPEC: &str = "openspec/specs/lamp/spec.md";
const DELTA: &str = "openspec/changes/a/specs/lamp/spec.md";
const METADATA: &str = "openspec/changes/a/.openspec.yaml";
const RECORD: &str = "docs/adr/0001-queues.md";
const PURPOSE: &str = "## Purpose\nDescribes when the lamp is lit, and what puts it out again.\n";
const SOUND: &str = "### Requirement: A\nIt SHALL be.\n#### Scenario: S\nx\n";
const BARE: &str = "### Requirement: B\nIt SHALL be.\n";

fn sound_project() -> Project {
    Project::new()
        .file(SPEC, &format!("{PURPOSE}## Requirements\n{SOUND}"))
        .file(DELTA, &format!("## MODIFIED Requirements\n{SOUND}"))
}

#[track_caller]
fn assert_new(project: &Project, path: &str, text: impl AsRef<[u8]>, rule: &str) {
    project.run("run --fail-on warning").exits(1);
    project.run("run --update-baseline").exits(0);
    project.run("run --fail-on warning").exits(0);
    project.write(path, text);
    let report = project.report("run --fail-on warning", 1);
    let findings = report["findings"].as_array().unwrap();
    assert!(findings.iter().any(|one| one["rule"] == rule), "{rule} in {report}");
}

#[test]
fn a_missing_section_does_not_end_the_checking_of_a_file() {
    for (path, text) in [
        (SPEC, format!("## Requirements\n{SOUND}")),
        (SPEC, format!("{PURPOSE}## Rules\n{SOUND}")),
        (SPEC, format!("## ADDED Requirements\n{SOUND}")),
        (DELTA, SOUND.to_owned()),
    ] {
        let project = sound_project().file(path, &text);
        assert_new(&project, path, text + BARE, "openspec/missing-scenario");
    }
}

#[test]
fn a_file_in_utf16_is_still_checked() {
    let wide = |more: &str| -> Vec<u8> {
        let text = format!("\u{feff}{PURPOSE}## Requirements\n{SOUND}{more}");
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let project = sound_project();
    project.write(SPEC, wide(""));
    assert_new(&project, SPEC, wide(BARE), "openspec/missing-scenario");
}

#[test]
fn an_invalid_spec_does_not_hide_the_faults_of_its_deltas() {
    let repeated = format!("{PURPOSE}## Requirements\n{SOUND}{SOUND}");
    let missing = format!("## MODIFIED Requirements\n{}", SOUND.replace(": A", ": Other"));
    assert_new(&sound_project().file(SPEC, &repeated), DELTA, missing, "audit/missing-requirement");

    let no_purpose = sound_project().file(SPEC, &format!("## Requirements\n{SOUND}"));
    let removal = "## REMOVED Requirements\n### Requirement: A\n";
    assert_new(&no_purpose, DELTA, removal, "audit/last-requirement");
}

#[test]
fn broken_metadata_hides_neither_other_keys_nor_the_artifacts() {
    let broken = || sound_project().file(METADATA, "schema: spec-driven\ncreated: soon\n");
    for text in ["schema: spec-driven\ncreated: soon\ngoal: 1\n", "schema: spec-driven\ngoal: 1\n"]
    {
        assert_new(&broken(), METADATA, text, "audit/ignored-setting");
    }
    assert_new(&broken(), "openspec/changes/a/design.md", "", "audit/empty-artifact");
}

#[test]
fn another_fault_with_the_same_key_is_new_and_one_that_moved_is_not() {
    let tasks = "openspec/changes/a/tasks.md";
    let repeated = "## 1. Work\n- [ ] 1.1 Go\n- [ ] 1.1 Stop\n";
    let project = sound_project().file(tasks, repeated);
    assert_new(&project, tasks, "## 2. Work\n- [ ] 1.1 Go\n", "openspec/task-number");
    project.write(tasks, format!("\n\n{repeated}"));
    project.run("run --fail-on warning").exits(0);

    let conflict = |side: &str| format!("# 1. Queues\n<<<<<<< a\n{side}\n=======\n>>>>>>> b\n");
    let project = sound_project().file(RECORD, &conflict("one"));
    assert_new(&project, RECORD, conflict("two"), "adr/conflict-marker");
}

#[test]
fn unopened_front_matter_is_still_checked_as_yaml() {
    let record = |status: &str| format!("status: {status}\ndate: 2024-01-01\n---\n# 1. Queues\n");
    let project = sound_project().file(RECORD, &record("accepted"));
    assert_new(&project, RECORD, record("accepted: mostly"), "adr/front-matter");
}
