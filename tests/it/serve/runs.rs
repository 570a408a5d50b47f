use serde_json::json;

use super::Served;
use crate::support::{Output, Project, Provider, Reply};

#[test]
fn a_run_waits_for_each_approval_and_shows_its_steps() {
    let yaml = r#"
        inputs: { text: { type: string } }
        steps:
          write: { approve: true, tool: fs.write_file, with: { path: docs/a.md, content: "{{ inputs.text }}" } }
          each: { for_each: [a, b], tool: core.value, with: { value: "{{ item }}" } }
    "#;
    let project = Project::with(yaml);
    let served = Served::start(&project, "");
    let mut events = served.events();
    for (id, approved, status) in [(1, false, "failed"), (2, true, "ok")] {
        let started = served.post("runs", json!({"workflow": "w", "inputs": {"text": "hi"}}));
        assert_eq!(started.json(202), json!({"id": id}));
        let asked = events.until("approval", |_| true);
        assert_eq!(served.run_when(id, "running")["approvals"][0]["question"], asked["question"]);
        assert!(!project.has("docs/a.md"));
        let awaits = || served.get("runs").json(200)["runs"][0]["awaits_approval"].clone();
        assert_eq!(awaits(), true);
        let route = format!("runs/{id}/approve");
        served.post(&route, json!({"approval": 9, "approved": true})).refuses(409, "not waiting");
        served.post(&route, json!({"approval": asked["id"], "approved": approved})).json(200);
        events.until("run", |run| run["id"] == id && run["status"] == status);
        assert_eq!(awaits(), false);
    }
    assert_eq!(project.read("docs/a.md"), "hi");
    assert_eq!(served.get("runs/2/steps/each").json(200)["items"][1]["label"], "b");
    assert_eq!(served.get("runs/2/steps/each?item=1").json(200)["transcript"][0]["result"], "b");
    served.get("runs/2/steps/each?item=2").refuses(404, "no item 2");
    assert_eq!(served.get("runs?before=2&name=w").json(200)["runs"][0]["id"], 1);
}

#[cfg(unix)]
#[test]
fn its_own_runs_can_be_cancelled_and_others_only_followed() {
    let provider = Provider::new(|_| Reply::Stall);
    let project = Project::with("steps: { a: { llm: { prompt: hi } } }").config(&provider.config());
    let mut served = Served::start(&project, "");
    let mut events = served.events();
    let other = project.spawn("run w");
    events.until("run", |run| run["via"] == "cli" && run["status"] == "running");
    served.post("runs/1/cancel", json!({})).refuses(409, "where it was started");
    project.signal(&other, "INT");
    Output::of(other).exits(130);
    events.until("run", |run| run["status"] == "interrupted");

    served.post("runs", json!({"workflow": "w"})).json(202);
    served.post("runs/2/cancel", json!({})).json(200);
    assert_eq!(served.run_when(2, "interrupted")["cancellable"], false);

    served.post("runs", json!({"workflow": "w"})).json(202);
    project.signal(&served.process.child, "INT");
    assert_eq!(served.process.child.wait().unwrap().code(), Some(130));
    assert_eq!(project.report("runs show 3", 0)["status"], "interrupted");
}

#[test]
fn a_watched_workflow_runs_beside_the_server() {
    let yaml = "{ steps: { a: { tool: fs.read_file, with: { path: a.md } } }, \
                outputs: { out: '{{ steps.a.output }}' } }";
    let project = Project::with(yaml).file("a.md", "one");
    project.run("serve --port 0 --watch absent").exits(2).says("absent");
    let served = Served::start(&project, "--watch w");
    served.process.wait_for("watching", 1);
    let mut events = served.events();
    project.save("a.md", "two");
    events.until("run", |run| run["id"] == 2 && run["via"] == "watch");
    assert_eq!(served.run_when(2, "ok")["outputs"]["out"], "two");
}

#[test]
fn without_history_no_run_is_started() {
    let yaml = "steps: { a: { tool: fs.write_file, with: { path: docs/a.md, content: x } } }";
    let project = Project::with(yaml).env("SPECLOOM_HISTORY", "off");
    let served = Served::start(&project, "");
    served.post("runs", json!({"workflow": "w"})).refuses(503, "turned off by SPECLOOM_HISTORY");
    let called =
        served.post("mcp/tools/core.value/call?capture=true", json!({"arguments": {"value": 1}}));
    assert_eq!(
        called.json(200)["error"],
        "not captured: history is turned off by SPECLOOM_HISTORY"
    );
    assert!(!project.has("docs/a.md"));
}
