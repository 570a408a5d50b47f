//! History never fails a run, and stays within its bound.

use std::fs;

use serde_json::json;

use super::{ONE_STEP, column, database};
use crate::support::{Output, Project, Provider, Reply, wait_until};

const FILE: &str = ".specloom/history.db";

#[test]
fn a_damaged_locked_or_unwritable_database_is_a_warning() {
    let project = Project::with(ONE_STEP).file(FILE, &"not a database ".repeat(100));
    project.run("run w").exits(0).says("is damaged").says("delete it");
    project.run("runs").exits(2).says("is damaged");
    project.remove(FILE);
    project.run("run w").exits(0);
    let rival = database(&project);
    rival.execute_batch("BEGIN IMMEDIATE").unwrap();
    project.run("run w").exits(0).says("is locked by another program");
    assert_eq!(column(&project.report("runs", 0), "id"), json!([1]));
    drop(rival);
    // File modes do not bind root, but SQLite reads this write version as "read only".
    let mut bytes = fs::read(project.path(FILE)).unwrap();
    bytes[18] = 3;
    project.write(FILE, bytes);
    project.run("run w").exits(0).says("readonly");
    project.remove(".specloom");
    project.write(".specloom", "a file in the folder's place");
    project.run("run w").exits(0).says("this run is not recorded");
}

#[cfg(unix)]
#[test]
fn a_newer_database_and_one_behind_a_link_are_left_untouched() {
    let project = Project::with(ONE_STEP);
    project.run("run w").exits(0);
    project.rename(FILE, "../elsewhere");
    let before = fs::read(project.path("../elsewhere")).unwrap();
    std::os::unix::fs::symlink(project.path("../elsewhere"), project.path(FILE)).unwrap();
    project.run("run w").exits(0).says("this run is not recorded");
    assert_eq!(fs::read(project.path("../elsewhere")).unwrap(), before);
    project.rename("../elsewhere", FILE);
    database(&project).execute_batch("PRAGMA user_version = 2").unwrap();
    let before = fs::read(project.path(FILE)).unwrap();
    project.run("run w").exits(0).says("from a newer specloom");
    project.run("runs").exits(2).says("from a newer specloom");
    assert_eq!(fs::read(project.path(FILE)).unwrap(), before);
}

#[test]
fn it_is_off_when_asked_and_outside_a_project() {
    let (off, bare) =
        (Project::with(ONE_STEP).env("SPECLOOM_HISTORY", "off"), Project::with(ONE_STEP));
    bare.remove("specloom.yaml");
    for project in [off, bare] {
        assert!(!project.run("-C . run w").exits(0).stderr.contains("warning"));
        assert!(!project.has(".specloom"));
    }
    let misspelt = Project::with(ONE_STEP).env("SPECLOOM_HISTORY", "no");
    misspelt.run("run w").exits(0).says("must be `off` or a whole number of megabytes");
}

#[test]
fn the_oldest_runs_go_and_no_run_takes_all_the_room() {
    let yaml = "steps: { a: { for_each: range(30), tool: fs.read_file, with: { path: a.md } } }";
    let project =
        Project::with(yaml).file("a.md", &"x".repeat(70_000)).env("SPECLOOM_HISTORY", "1");
    for _ in 0..6 {
        project.run("run w").exits(0);
    }
    assert!(fs::metadata(project.path(FILE)).unwrap().len() <= 1_000_000);
    project.run("runs show 1").exits(2);
    project
        .run("runs show 6 a")
        .exits(0)
        .prints("cut short in history")
        .prints("the rest is not kept");
}

#[test]
fn processes_that_start_together_are_all_recorded() {
    let project = Project::with(ONE_STEP);
    let children: Vec<_> = (0..8).map(|_| project.spawn("run w -q")).collect();
    for child in children {
        assert_eq!(Output::of(child).exits(0).stderr, "");
    }
    assert_eq!(column(&project.report("runs", 0), "status"), json!(vec!["ok"; 8]));
}

#[cfg(unix)]
#[test]
fn a_run_that_is_stopped_or_killed_shows_as_interrupted() {
    let provider = Provider::new(|_| Reply::Stall);
    let project = Project::with("steps: { a: { llm: { prompt: hi } } }").config(&provider.config());
    for (id, signal) in [(1, "INT"), (2, "KILL")] {
        let child = project.spawn("run w");
        let shown = || project.run(&format!("runs show {id} a"));
        wait_until("its request is recorded", || shown().stdout.contains("turn 1"));
        project.run(&format!("runs undo {id}")).exits(2).says("has not ended");
        project.signal(&child, signal);
        Output::of(child);
    }
    database(&project).execute_batch("UPDATE runs SET alive_at = alive_at - 60000").unwrap();
    assert_eq!(column(&project.report("runs", 0), "status"), json!(["interrupted", "interrupted"]));
    assert_eq!(project.report("runs show 2", 0)["steps"][0]["status"], "interrupted");
}

#[test]
fn findings_that_do_not_fit_are_counted() {
    let findings: Vec<_> =
        (0..1000).map(|at| json!({"level": "note", "message": format!("n{at:03}")})).collect();
    let yaml = json!({"steps": {"a": {"tool": "core.report", "with": {"findings": findings}}}});
    let project = Project::with(&yaml.to_string()).env("SPECLOOM_HISTORY", "1");
    project.run("run w").exits(0);
    assert_eq!(project.report("runs show 1", 0)["findings"].as_array().unwrap().len(), 411);
    project.run("runs show 1").exits(0).prints("589 more findings did not fit in history");
}
