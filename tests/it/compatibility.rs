//! A project as version 1 of each format left it. Its files never change: a new format gets a new folder.

mod offered;
mod recorded;
mod samples;

use serde_json::Value;

use crate::support::{Project, repository};

fn stored() -> Project {
    Project::copy_of(&repository().join("tests/fixtures/stored/project-1"))
}

/// Later versions may add fields, but must keep each one that was there.
#[track_caller]
fn assert_keeps(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (_, Value::Object(fields)) => {
            for (name, then) in fields {
                let now = now.get(name).unwrap_or_else(|| panic!("{place}.{name} is gone"));
                assert_keeps(now, then, &format!("{place}.{name}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_keeps(now, then, place));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[test]
fn its_workflows_give_the_same_reports_and_pay_for_nothing() {
    for name in ["language", "models"] {
        let project = stored();
        let before = project.snapshot();
        let then = serde_json::from_str(&project.read(&format!("reports/{name}.json"))).unwrap();
        assert_keeps(&project.report(&format!("run {name} --frozen --yes"), 0), &then, name);
        assert_eq!(project.snapshot(), before);
    }
}

#[test]
fn records_from_a_newer_version_are_refused_untouched() {
    let project = stored();
    for (path, bytes) in project.snapshot().iter().filter(|(path, _)| path.starts_with("answers/"))
    {
        let text = str::from_utf8(bytes).unwrap();
        project.write(path, text.replacen("\"version\": 1", "\"version\": 2", 1));
    }
    let before = project.snapshot();
    for (name, steps) in [("language", ["index", "stamp"]), ("models", ["native", "effect"])] {
        let report = project.report(&format!("run {name} --yes --refresh --overwrite"), 3);
        for error in steps.map(|step| report["steps"][step]["error"].to_string()) {
            assert!(error.contains("from a newer specloom"), "{error}");
        }
    }
    project.run("answers prune --yes").exits(3).says("from a newer specloom");
    project.edit("workflows/days.yaml", "inputs:", "version: 2\ninputs:");
    project.run("run days").exits(2).says("upgrade specloom");
    project.edit("workflows/days.yaml", "version: 2\n", "");
    assert_eq!(project.snapshot(), before);
}
