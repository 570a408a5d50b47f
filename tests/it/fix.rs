//! `--fix`: what it applies, what it withholds, and what it says.

mod changes;
mod house_rules;
mod merging;
mod property;
mod records;
mod specs;

use serde_json::{Value, json};

use crate::support::*;

pub const SPEC: &str = "openspec/specs/kettle/spec.md";
pub const HEAD: &str = "# Kettle\n\n## Purpose\nThe kettle heats water for tea, and keeps whoever uses it safe.\n\n## Requirements\n\n";
pub const BOIL: &str = "### Requirement: Boil\nIt SHALL stop at 100 degrees and beep twice.\n\n#### Scenario: Hot\n- **WHEN** the water is hot\n- **THEN** the light goes out\n";
pub const POUR: &str = "### Requirement: Pour\nIt SHALL pour without a drip.\n\n#### Scenario: Tilted\n- **WHEN** somebody tilts it\n- **THEN** water flows\n";
pub const EMPTY: &str =
    "\n#### Scenario: Empty\n- **WHEN** there is no water\n- **THEN** it stays cold\n";

pub fn kettle() -> Project {
    Project::new().file(SPEC, &format!("{HEAD}{BOIL}\n{POUR}"))
}

pub fn delta_of(change: &str) -> String {
    format!("openspec/changes/{change}/specs/kettle/spec.md")
}

pub fn modified(entry: &str) -> String {
    format!("## MODIFIED Requirements\n\n{entry}")
}

pub fn added(entry: &str) -> String {
    format!("## ADDED Requirements\n\n{entry}")
}

/// The rules of a report's findings at `level`.
pub fn rules(report: &Value, level: &str) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    let chosen = findings.filter(|finding| finding["level"] == level);
    chosen.map(|finding| finding["rule"].as_str().unwrap().to_owned()).collect()
}

/// Checks that `flag` is what it takes to turn the file at `path` into `expected`, and that nothing is
/// left to fix then.
#[track_caller]
fn assert_fixed(project: &Project, flag: &str, path: &str, expected: &str) {
    if flag == "--unsafe-fixes" {
        assert_eq!(project.run("check --fix --dry-run --format json").json()["writes"], json!([]));
    }
    let output = project.run(&format!("check {flag}"));
    assert_eq!(project.read(path), expected, "{}{}", output.stdout, output.stderr);
    output.exits(0);
    assert_eq!(project.report("check --unsafe-fixes", 0)["writes"], json!([]));
}

fn in_delta_form() -> Project {
    let broken = HEAD.replace("## Requirements", "## ADDED Requirements") + BOIL;
    Project::new().file(SPEC, &broken).file("openspec/specs/lid/spec.md", &added(POUR))
}

#[test]
fn the_summary_says_what_could_be_fixed_and_how() {
    let offer = "1 finding can be fixed with `--fix`, and 1 more with `--fix --unsafe-fixes`";
    in_delta_form().run("check").exits(1).says(offer);
}

#[test]
fn a_run_exits_by_what_is_left_and_is_undone_whole() {
    let project = in_delta_form();
    let before = project.read(SPEC);
    project
        .run("check --fix --dry-run")
        .exits(1)
        .prints("-## ADDED Requirements")
        .says("would fix 1 finding");
    assert_eq!(project.read(SPEC), before);

    let report = project.report("check --fix", 1);
    assert_eq!(rules(&report, "error"), ["openspec/missing-purpose"]);
    assert_eq!(report["fixed"][0]["rule"], "openspec/missing-requirements");
    project.run("runs undo last").exits(0);
    project.run("check --fix --unsafe-fixes").exits(0).says("fixed 2 findings");
    project.run("runs undo last").exits(0);
    assert_eq!(
        [project.read(SPEC), project.read("openspec/specs/lid/spec.md")],
        [before, added(POUR)]
    );
}

#[test]
fn reports_carry_the_smallest_edits() {
    let project = in_delta_form();
    project.write(SPEC, project.read(SPEC).replace('\n', "\r\n"));
    let fix = &project.report("check spec=kettle", 1)["findings"][0]["fix"];
    let range = &fix["edits"][0]["range"];
    let [start, end] = ["start", "end"].map(|end| range[end]["offset"].as_u64().unwrap() as usize);
    assert_eq!((&project.read(SPEC)[start..end], &fix["edits"][0]["text"]), ("ADDED ", &json!("")));
    let sarif = project.run("check spec=kettle --format sarif").exits(1).json();
    assert_eq!(sarif["runs"][0]["results"][0]["fixes"][0]["properties"]["safety"], "safe");
}

#[test]
fn it_is_refused_for_staged_files() {
    in_delta_form()
        .committed()
        .run("check --fix --staged")
        .exits(2)
        .says("edits that are not staged");
}

#[test]
fn what_the_baseline_hides_is_not_fixed() {
    let project = in_delta_form();
    project.run("check --update-baseline").exits(0);
    assert_eq!(project.report("check --unsafe-fixes", 0)["writes"], json!([]));
    project.run("check --unsafe-fixes --no-baseline").exits(0).says("fixed 2 findings");
}

#[test]
fn a_fix_that_would_bring_an_error_elsewhere_is_withheld() {
    let project = in_delta_form();
    // Once the spec's requirements can be seen, this entry clashes with one of them.
    project.write(&delta_of("again"), added(&BOIL.replace("100", "90").replace("Hot", "Warm")));
    let before = project.read(SPEC);
    project.run("check --fix").exits(1).says("it would bring the error audit/existing-requirement");
    assert_eq!(project.read(SPEC), before);
}
