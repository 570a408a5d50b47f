//! `context.outline`, and what the runs of one watcher share.

use serde_json::{Value, json};

use crate::support::{Project, Watcher};

const SPEC: &str = "openspec/specs/k/spec.md";
const DELTA: &str = "openspec/changes/c/specs/k/spec.md";
const TASKS: &str = "openspec/changes/c/tasks.md";

fn block(name: &str, statement: &str) -> String {
    format!("### Requirement: {name}\nIt SHALL {statement}.\n\n#### Scenario: S\n- x\n\n")
}

fn spec(blocks: &[String]) -> String {
    format!("## Purpose\n{}\n\n## Requirements\n\n{}", "Words. ".repeat(9), blocks.concat())
}

fn project() -> Project {
    let project = Project::new();
    project.write(SPEC, spec(&[block("Boil", "boil water"), block("C# API", "exist")]));
    project.write(DELTA, format!("## MODIFIED Requirements\n{}", block("Boil", "boil milk")));
    project.write(TASKS, "## 1. Work\n- [ ] 1.1 Boil it\n");
    project.write("docs/adr/0001-gas.md", "# 1. Use gas\n\n## Status\n\nAccepted\n");
    project.committed()
}

fn outline(project: &Project, arguments: Value) -> Vec<Value> {
    project.call("context.outline", arguments).exits(0).json().as_array().unwrap().clone()
}

/// For each node, some of its fields with spaces between.
fn rows(nodes: &[Value], fields: &[&str]) -> Vec<String> {
    let row = |node: &Value| {
        fields.iter().filter_map(|field| node[field].as_str()).collect::<Vec<_>>().join(" ")
    };
    nodes.iter().map(row).collect()
}

#[test]
fn every_part_has_an_id_under_its_parent_s() {
    let nodes = outline(&project(), json!({}));
    let key = project().call("openspec.tasks", json!({})).json()[0]["key"].clone();
    let task = format!("task openspec/changes/{}", key.as_str().unwrap().replace('/', "#"));
    assert_eq!(
        rows(&nodes, &["kind", "id", "target"]),
        [
            "spec openspec/specs/k",
            "requirement openspec/specs/k#Boil",
            "scenario openspec/specs/k#Boil#S",
            "requirement openspec/specs/k#C%23 API",
            "scenario openspec/specs/k#C%23 API#S",
            "change openspec/changes/c",
            &task,
            "delta openspec/changes/c/specs/k",
            "entry openspec/changes/c/specs/k#Boil openspec/specs/k#Boil",
            "scenario openspec/changes/c/specs/k#Boil#S",
            "decision docs/adr/0001-gas.md",
        ]
    );
    for node in nodes.iter().filter(|node| !node["parent"].is_null()) {
        assert!(nodes.iter().any(|parent| parent["id"] == node["parent"]), "{node}");
    }
}

#[test]
fn a_requirement_s_range_is_its_saved_bytes_and_a_repeated_name_is_numbered() {
    let project = Project::new();
    let blocks = [block("Thé", "brew"), block("Thé", "pour")];
    let text = format!("\u{feff}# T\n{}", spec(&blocks)).replace('\n', "\r\n");
    project.write(SPEC, &text);
    let nodes = outline(&project, json!({"kind": "requirement"}));
    assert_eq!(rows(&nodes, &["id"]), ["openspec/specs/k#Thé", "openspec/specs/k#Thé~2"]);
    for (node, block) in nodes.iter().zip(blocks) {
        let offset = |end: &str| node["range"][end]["offset"].as_u64().unwrap() as usize;
        assert_eq!(text[offset("start")..offset("end")], block.trim_end().replace('\n', "\r\n"));
    }
}

#[test]
fn against_a_commit_only_changed_words_count() {
    let project = project();
    project.write(SPEC, spec(&[block("Boil", "boil\nwater"), block("New", "exist")]));
    project.write(TASKS, "## 1. Work\n- [x] 1.2 Boil it\n");
    let nodes = outline(&project, json!({"against": "HEAD", "kind": "requirement"}));
    assert_eq!(
        rows(&nodes, &["name", "status"]),
        ["Boil unchanged", "New added", "C# API removed"]
    );
    let nodes = outline(&project, json!({"against": "HEAD", "path": "openspec/changes"}));
    let altered: Vec<Value> =
        nodes.into_iter().filter(|one| one["status"] != "unchanged").collect();
    assert_eq!(rows(&altered, &["kind", "status"]), ["change changed", "task changed"]);
}

#[test]
fn a_record_that_cannot_be_read_is_not_said_to_be_removed() {
    let project = project();
    project.write("docs/adr/0001-gas.md", b"# 1. Caf\xE9\n");
    let listed = project.call("context.outline", json!({"against": "HEAD", "kind": "decision"}));
    assert_eq!(listed.says("is not valid UTF-8").json(), json!([]));
}

#[test]
fn what_cannot_be_listed_fails() {
    let project = project();
    let fails = |arguments: Value, said: &str| {
        project.call("context.outline", arguments).exits(3).says(said);
    };
    fails(json!({"against": "nowhere"}), "no commit or branch `nowhere`");
    fails(json!({"path": "openspec/spec"}), "`openspec/spec` does not exist");
    project.write(DELTA, b"\xFF\xFE#\0");
    fails(json!({}), "is UTF-16");
}

#[test]
fn a_watcher_reads_git_s_history_again_only_after_a_commit() {
    let project = project().env("SPECLOOM_LOG", "debug");
    let mut watcher = Watcher::start(&project, "watch check --format json");
    let readings = |watcher: &Watcher| watcher.stderr().matches("--date-order").count();
    let is_stale = |report: Value| report["findings"].to_string().contains("audit/stale-base");
    assert!(!is_stale(watcher.next()));
    project.save(SPEC, &spec(&[block("Boil", "boil water twice")]));
    assert!(is_stale(watcher.next()));
    project.save(
        DELTA,
        &format!("## MODIFIED Requirements\n{}", block("Boil", "boil water twice a day")),
    );
    assert!(!is_stale(watcher.next()));
    assert_eq!(readings(&watcher), 1);
    project.commit();
    assert!(!is_stale(watcher.next()));
    crate::support::wait_until("history is read again", || readings(&watcher) > 1);
}

/// A project whose git does not answer until the file `go` exists.
#[cfg(unix)]
fn with_slow_git(workflow: &str) -> Project {
    let project = Project::with(workflow).committed();
    let path = std::env::var("PATH").unwrap();
    let script = format!(
        "#!/bin/sh\nPATH='{path}'\nwhile [ -e slow ] && [ ! -e go ]; do sleep 0.02; done\nexec git \"$@\"\n"
    );
    project.write("../bin/git", script);
    project.program("chmod").args(["+x", "../bin/git"]).status().unwrap();
    project.write("slow", "");
    let path = format!("{}:{path}", project.path("../bin").display());
    project.env("PATH", &path)
}

#[cfg(unix)]
#[test]
fn a_time_limit_stops_a_tool_that_reads() {
    for call in ["git.log", "context.pack, with: { query: a, tokens: 99 }"] {
        let project = with_slow_git(&format!("steps: {{ s: {{ tool: {call}, timeout: 300ms }} }}"));
        project.run("run w").exits(3).says("timed out after 300ms");
        project.write("go", "");
    }
}

#[cfg(unix)]
#[test]
fn a_commit_waits_for_a_tool_that_is_reading_and_other_steps_do_not() {
    let project = with_slow_git(
        "
        steps:
          log: { tool: git.log }
          write: { tool: fs.write_file, with: { path: docs/a.md, content: a } }
          other: { tool: core.value, with: { value: 1 } }
        ",
    );
    let mut run = Watcher::start(&project, "run w");
    crate::support::wait_until("the other step has ended", || run.stderr().contains("ok other"));
    assert!(!project.has("docs/a.md"));
    project.write("go", "");
    assert!(run.child.wait().unwrap().success(), "{}", run.stderr());
    assert_eq!(project.read("docs/a.md"), "a");
}
