use serde_json::{Value, json};

use super::Served;
use crate::support::{McpServer, Project, wait_until};

fn field(list: &Value, name: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|one| one[name].clone()).collect()
}

#[test]
fn a_server_is_started_once_and_only_when_asked() {
    let project = Project::new();
    let server = McpServer::new(&project);
    let project = project.config(&server.config("t", ""));
    let served = Served::start(&project, "");
    let mut events = served.events();
    let is_listed =
        || field(&served.get("mcp/tools").json(200)["tools"], "name").contains(&json!("t.echo"));
    assert!(!is_listed());
    assert_eq!(served.get("mcp/servers").json(200)["servers"][0]["status"], "disconnected");
    assert_eq!(server.starts(), 0);
    assert_eq!(served.post("mcp/servers/t/connect", json!({})).json(200)["status"], "connected");
    events.until("server", |server| server["status"] == "connected");
    assert!(is_listed());
    assert_eq!(served.get("mcp/tools/t.echo").json(200)["input_schema"]["type"], "object");
    let called = served.post("mcp/tools/t.echo/call", json!({"arguments": {"text": "hi"}}));
    let expected =
        json!({"status": "ok", "output": "hi", "error": null, "run": 1, "capture": null});
    assert_eq!((called.json(200), server.starts()), (expected, 1));
    served.post("mcp/servers/t/disconnect", json!({})).json(200);
    wait_until("no process is left", || !server.has_processes());
    served.post("mcp/servers/u/connect", json!({})).refuses(404, "no server `u`");
}

#[test]
fn a_batch_runs_in_order_under_the_projects_policy() {
    let project = Project::new().config("tools: { deny: [fs.search] }");
    let served = Served::start(&project, "");
    let calls = json!([
        {"tool": "fs.write_file", "arguments": {"path": "docs/a.md", "content": "A"}},
        {"tool": "fs.write_file", "arguments": {"path": "specloom.yaml", "content": ""}},
        {"tool": "fs.search", "arguments": {"pattern": "A"}},
        {"tool": "shell.run", "arguments": {"command": ["true"]}},
        {"tool": "fs.read_file", "arguments": {"path": 1}},
        {"tool": "workflow.absent"},
        {"tool": "fs.read_file", "arguments": {"path": "docs/a.md"}},
        {"tool": "fs.read_file", "arguments": {"path": ".env"}},
        {"tool": "fs.read_file", "arguments": {"path": "absent.md"}},
    ]);
    let results = &served.post("mcp/tools/batch", json!({"calls": calls})).json(200)["results"];
    let statuses =
        ["ok", "refused", "refused", "refused", "refused", "refused", "ok", "refused", "failed"];
    assert_eq!(field(results, "status"), statuses);
    assert_eq!(results[6]["output"], "A");
    served.get("mcp/tools/fs.search").refuses(404, "tools.deny");
    project.run("runs show 2").exits(0).prints("refused fs.write_file");
    project.run("runs undo 1").exits(0).prints("deleted docs/a.md");
}

#[test]
fn captures_are_masked_listed_and_searched() {
    let project = Project::new().env("OPENAI_API_KEY", "hush-hush");
    let served = Served::start(&project, "");
    for (capture, value) in
        [(true, "Ladders are lent hush-hush"), (false, "a drill"), (true, "a saw")]
    {
        let route = format!("mcp/tools/core.value/call?capture={capture}");
        let called = served.post(&route, json!({"arguments": {"value": value}})).json(200);
        assert_eq!(called["capture"].is_number(), capture);
    }
    let found = |query: &str| {
        field(&served.get(&format!("mcp/captures{query}")).json(200)["captures"], "text")
    };
    assert_eq!(found(""), ["a saw", "Ladders are lent ***"]);
    assert_eq!(found("?before=2"), ["Ladders are lent ***"]);
    assert_eq!(found("?q=%22ladder+NEAR(*"), ["Ladders are lent ***"]);
    assert_eq!(found("?q=drill+hush"), Vec::<Value>::new());

    let packed = |captures: bool| {
        let arguments = json!({"query": "ladder", "tokens": 2000, "captures": captures});
        let called = served.post("mcp/tools/context.pack/call", json!({"arguments": arguments}));
        called.json(200).to_string()
    };
    assert!(packed(true).contains("capture 1 of core.value"));
    assert!(!packed(false).contains("Ladders"));
}

#[test]
fn a_search_finds_parts_of_words_after_whole_ones() {
    let project = Project::new();
    let served = Served::start(&project, "");
    for value in ["Zeb", "a zebra", "これは日本語です"] {
        let call = json!({"arguments": {"value": value}});
        served.post("mcp/tools/core.value/call?capture=true", call).json(200);
    }
    let found = |query: &str| {
        field(&served.get(&format!("mcp/captures?q={query}")).json(200)["captures"], "text")
    };
    assert_eq!(found("zeb"), ["Zeb", "a zebra"]);
    assert_eq!(found("zeb&limit=1"), ["Zeb"]);
    assert_eq!(found("%E6%97%A5%E6%9C%AC%E8%AA%9E"), ["これは日本語です"]);
    assert_eq!(found("eb"), Vec::<Value>::new());
}
