//! Work on several branches: merges, what they do to the archive, and the reports on them.

mod archived_text;
mod decisions;
mod drop_scenario;
mod merging;
mod own_files;
mod reports;
mod simulation;
mod unarchive;

use serde_json::Value;

use crate::fix::{BOIL, delta_of, kettle, modified};
use crate::support::Project;

/// The kettle in a repository, with the tag `start`.
fn repository() -> Project {
    let project = kettle().committed();
    project.git("tag start");
    project
}

fn boil(old: &str, new: &str) -> String {
    modified(&BOIL.replace(old, new))
}

fn requirement(name: &str) -> String {
    format!(
        "### Requirement: {name}\nIt SHALL {name}.\n\n#### Scenario: {name}\n- **THEN** it does\n"
    )
}

fn archive(project: &Project, change: &str, delta: &str) {
    project.write(&delta_of(change), delta);
    project.run(&format!("archive {change}")).exits(0);
}

/// Starts a branch at `start`, archives a change of the same name on it, and stays there.
fn archive_on_branch(project: &Project, change: &str, delta: &str) {
    project.git(&format!("checkout -q -b {change} start"));
    archive(project, change, delta);
    project.commit();
}

/// The messages of one rule's findings.
fn messages(project: &Project, flags: &str, rule: &str) -> Vec<String> {
    let report = project.run(&format!("check {flags} --format json")).json();
    assert_ne!(report["status"], "failed", "{report:#}");
    let findings = report["findings"].as_array().unwrap().iter().filter(|one| one["rule"] == rule);
    findings.map(|one| one["message"].as_str().unwrap().to_owned()).collect()
}

fn column<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap()).collect()
}
