//! A project as version 1 of each format left it. Its files never change: a new format gets a new folder.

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
    project.run("answers prune --yes");
    project.edit("workflows/days.yaml", "inputs:", "version: 2\ninputs:");
    project.run("run days").exits(2).says("upgrade specloom");
    project.edit("workflows/days.yaml", "version: 2\n", "");
    assert_eq!(project.snapshot(), before);
}

#[test]
fn zz_record() {
    use crate::support::{Provider, Reply};
    use serde_json::json;
    let Ok(out) = std::env::var("RECORD") else { return };
    let provider = Provider::new(|asked| match (asked.prompt(), asked.turn()) {
        (p, 1) if p.contains("a loan?") => Reply::call(
            if asked.tools()[0].0.contains('.') { "fs.read_file" } else { "fs__read_file" },
            json!({"path": "notes/loans.md"}),
        ),
        (p, _) if p.contains("a loan?") => Reply::text("7 days."),
        (p, 1) if p.contains("a hold?") => {
            Reply::text("Action: fs__read_file\nAction Input: notes/holds.md")
        }
        (p, _) if p.contains("a hold?") => Reply::text("Final Answer: 2 days."),
        (p, 1) if p.contains("day is") => {
            Reply::call("shell__run", json!({"command": ["date", "+%s"]}))
        }
        (p, _) if p.contains("day is") => Reply::text(asked.last()),
        (p, _) if p.contains("Count") => Reply::text(json!({"days": 7})),
        _ => Reply::text(
            json!({"findings": [{"level": "warning", "message": "Which days count?", "path": "notes/loans.md", "quote": "7 days"}]}),
        ),
    });
    let project = stored();
    let config = project.read("specloom.yaml");
    project.write("specloom.yaml", config.replace("127.0.0.1:9", &provider.address));
    for name in ["language", "models"] {
        project.report(&format!("run {name} --yes"), 0);
        let report = project.run(&format!("run {name} --yes --frozen --format json")).exits(0);
        project.write(&format!("reports/{name}.json"), report.stdout);
    }
    project.write("specloom.yaml", config);
    for (path, bytes) in project.snapshot() {
        let path = std::path::Path::new(&out).join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
}
