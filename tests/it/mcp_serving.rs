//! `specloom mcp`.

use serde_json::{Value, json};

use crate::support::{Generation, McpClient, McpServer, Project, Provider, Reply, wait_until};

const GREET: &str = r#"
    description: Greet.
    inputs: { names: { type: array, items: { type: string } } }
    steps:
      each: { for_each: inputs.names, tool: core.value, with: { value: "hello {{ item }}" } }
      save: { tool: fs.write_file, with: { path: docs/greetings, content: "{{ steps.each.output | join }}" } }
    outputs: { greetings: "{{ steps.each.output }}" }
"#;

fn said(text: &str) -> Value {
    json!({"role": "assistant", "model": "theirs", "content": {"type": "text", "text": text}})
}

#[test]
fn a_workflow_is_a_typed_tool_with_structured_output_and_progress() {
    for generation in Generation::BOTH {
        let project = Project::with(GREET);
        let mut client = McpClient::new(&project, "", generation, json!({}));
        let listed = client.request("tools/list", json!({}));
        let find = |name: &str| {
            listed["result"]["tools"]
                .as_array()
                .unwrap()
                .iter()
                .find(|tool| tool["name"] == name)
                .unwrap()
        };
        let tool = find("workflow.w");
        assert_eq!(
            (&tool["description"], &tool["inputSchema"]["required"]),
            (&json!("Greet."), &json!(["names"]))
        );
        assert!(
            tool["outputSchema"]["properties"]["outputs"]["properties"]["greetings"].is_object()
        );
        assert_eq!(
            ["workflow.w", "workflow.check"]
                .map(|name| find(name)["annotations"]["readOnlyHint"] == true),
            [false, true]
        );

        let result = client.data("workflow.w", json!({"names": ["a", "b"]}));
        assert_eq!(
            (&result["status"], &result["outputs"]["greetings"]),
            (&json!("ok"), &json!(["hello a", "hello b"]))
        );
        assert_eq!(project.read("docs/greetings"), "hello ahello b");
        let done: Vec<f64> =
            client.progress.iter().map(|one| one["progress"].as_f64().unwrap()).collect();
        assert!(
            done.len() > 2 && done.is_sorted_by(|a, b| a < b) && done.last() == Some(&2.0),
            "{done:?}"
        );
        assert!(client.error("workflow.w", json!({"names": "a"})).contains("input `names`"));
        client.close().exits(0);
    }
}

#[test]
fn the_list_is_short_and_follows_the_flag_and_the_policy() {
    let project = Project::with(GREET).config("tools: { deny: [adr.new] }");
    let mut client = McpClient::plain(&project, "");
    let names = client.tool_names();
    assert_eq!(names.len(), 15, "{names:?}");
    for name in ["adr.new", "fs.read_file", "workflow.index", "fs.cache_file", "nothing"] {
        assert_eq!(
            client.request("tools/call", json!({"name": name}))["error"]["code"],
            -32602,
            "{name}"
        );
    }
    assert_eq!(McpClient::plain(&project, "--tools default,fs.read_file").tool_names().len(), 16);
    let mut client = McpClient::plain(&project, "--tools fs.*_file,workflow.index");
    assert_eq!(
        client.tool_names(),
        ["workflow.index", "fs.delete_file", "fs.edit_file", "fs.read_file", "fs.write_file"]
    );
    project.write(".env", "secret");
    assert!(client.error("fs.read_file", json!({"path": ".env"})).contains("permissions.read"));
    assert!(
        client
            .error("fs.write_file", json!({"path": "workflows/x.yaml", "content": ""}))
            .contains("a workflow")
    );
    project.run("mcp --tools adr.lst").exits(2).says("did you mean `adr.list`?");
}

#[test]
fn an_edit_needs_no_restart_and_a_broken_workflow_says_why() {
    let project = Project::example();
    let mut client = McpClient::plain(&project, "");
    assert_eq!(
        client.data("adr.list", json!({"in_force": true}))["result"].as_array().unwrap().len(),
        2
    );
    project.write("workflows/new.yaml", "steps: { a: { tool: core.valu } }");
    assert!(client.tool_names().contains(&"workflow.new".into()));
    assert!(client.error("workflow.new", json!({})).contains("did you mean `core.value`?"));
    project.write("openspec/specs/holds/spec.md", "# Holds\n");
    let result = client.call("workflow.check", json!({}));
    assert_eq!(
        (&result["isError"], &result["structuredContent"]["status"]),
        (&json!(false), &json!("findings"))
    );
    project.write("specloom.yaml", "modle: x");
    assert!(client.error("workflow.check", json!({})).contains("did you mean `model`?"));
}

#[test]
fn specs_and_records_are_resources_and_nothing_else_is() {
    let project =
        Project::example().file("openspec/specs/é b/spec.md", "# É\n").file(".env", "secret");
    let mut client = McpClient::plain(&project, "");
    let listed = client.request("resources/list", json!({}));
    let resources = listed["result"]["resources"].as_array().unwrap();
    assert_eq!(resources.len(), 7);
    for resource in resources {
        let read = client.request("resources/read", json!({"uri": resource["uri"]}));
        assert_eq!(
            read["result"]["contents"][0]["text"],
            project.read(resource["name"].as_str().unwrap())
        );
    }
    for uri in ["specloom:///.env", "specloom:///specloom.yaml", "file:///etc/passwd"] {
        assert_eq!(client.request("resources/read", json!({"uri": uri}))["error"]["code"], -32002);
    }
}

#[test]
fn approval_is_asked_through_the_client_or_refused() {
    let yaml = "steps: { a: { for_each: [yes, no, unticked], approve: '{{ item }}?', \
        tool: fs.write_file, with: { path: 'docs/{{ item }}', content: x } } }";
    for generation in Generation::BOTH {
        let project = Project::with(yaml);
        assert!(
            McpClient::new(&project, "", generation, json!({}))
                .error("workflow.w", json!({}))
                .contains("nobody to ask")
        );
        assert!(!project.has("docs"));
        let mut client = McpClient::new(&project, "", generation, json!({"elicitation": {}}))
            .answering(|form| {
                match form["message"].as_str().unwrap().rsplit(' ').next().unwrap() {
                    "no?" => json!({"action": "decline", "content": {"approve": true}}),
                    item => json!({"action": "accept", "content": {"approve": item == "yes?"}}),
                }
            });
        assert!(client.error("workflow.w", json!({})).contains("2 of 3 items failed"));
        assert_eq!(
            (project.has("docs/yes"), project.snapshot().len(), client.questions.len()),
            (true, 3, 3)
        );
    }
    let project = Project::with(yaml);
    assert_eq!(McpClient::plain(&project, "--yes").data("workflow.w", json!({}))["status"], "ok");
}

#[test]
fn a_waiting_call_goes_on_only_for_its_own_state() {
    let project = Project::with(
        "steps: { a: { approve: true, tool: fs.write_file, with: { path: docs/a, content: x } } }",
    );
    let mut client =
        McpClient::new(&project, "", Generation::Stateless, json!({"elicitation": {"form": {}}}));
    let answers = json!({"q1": {"action": "accept", "content": {"approve": true}}});
    let first =
        client.request("tools/call", json!({"name": "workflow.w", "inputResponses": answers}));
    let forged = json!({"name": "workflow.w", "requestState": "0", "inputResponses": answers});
    assert_eq!(client.request("tools/call", forged)["error"]["code"], -32602);
    let again = client.request(
        "tools/call",
        json!({"name": "workflow.w", "requestState": first["result"]["requestState"]}),
    );
    assert_eq!(again["result"]["inputRequests"], first["result"]["inputRequests"]);
    client.close().exits(0);
    assert!(!project.has("docs"));
}

#[test]
fn the_clients_model_is_borrowed_with_tools_and_recorded() {
    let yaml = "steps: { a: { llm: { system: Be brief., prompt: What is in a?, \
        tools: [fs.read_file] } } }\noutputs: { out: '{{ steps.a.output }}' }";
    for generation in Generation::BOTH {
        let project = Project::with(yaml).config("model: client").file("a", "apples");
        project.run("run w").exits(2).says("use `specloom mcp`");
        assert!(
            McpClient::new(&project, "", generation, json!({}))
                .error("workflow.w", json!({}))
                .contains("offers sampling")
        );
        let mut client = McpClient::new(&project, "", generation, json!({"sampling": {}}))
            .answering(|asked| match asked["messages"][2]["content"]["text"].as_str() {
                None => said("Action: fs.read_file\nAction Input: a"),
                Some(seen) => {
                    said(&format!("Final Answer: {}", seen.trim_start_matches("Observation: ")))
                }
            });
        for _ in 0..2 {
            assert_eq!(client.data("workflow.w", json!({}))["outputs"]["out"], "apples");
        }
        assert_eq!(client.questions.len(), 2);
        assert!(client.questions[0]["systemPrompt"].as_str().unwrap().starts_with("Be brief."));
        project.run("run w --frozen").exits(0).prints("apples");
    }
}

#[test]
fn a_borrowed_reply_that_is_cut_off_or_junk_is_no_answer() {
    let mut cut = said("half");
    cut["stopReason"] = json!("maxTokens");
    for (reply, error) in [(cut, "token limit"), (json!(7), "no acceptable answer")] {
        let project =
            Project::with("steps: { a: { llm: { model: client, prompt: p, attempts: 1 } } }");
        let client = McpClient::new(&project, "", Generation::Stateless, json!({"sampling": {}}));
        assert!(
            client.answering(move |_| reply.clone()).error("workflow.w", json!({})).contains(error)
        );
        assert!(project.answers().is_empty());
    }
}

#[test]
fn a_cancelled_call_and_a_closed_input_each_undo_unfinished_work() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::Calls(vec![
            ("fs__write_file", json!({"path": "docs/a", "content": "x"})),
            ("test__echo", json!({})),
        ]),
        _ => Reply::Stall,
    });
    let project =
        Project::with("steps: { a: { llm: { prompt: p, tools: [fs.write_file, test.echo] } } }");
    let server = McpServer::new(&project);
    let project = project.config(&provider.config()).config(&server.config("test", ""));
    let mut client = McpClient::plain(&project, "");
    let id = client.start("tools/call", json!({"name": "workflow.w"}));
    wait_until("the write has landed early", || project.has("docs/a"));
    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
    wait_until("it is undone", || !project.has("docs/a"));

    client.start("tools/call", json!({"name": "workflow.w"}));
    wait_until("it has landed again", || project.has("docs/a"));
    client.close().exits(0);
    assert!(!project.has("docs/a") && server.starts() == 1);
    wait_until("the server has ended", || !server.has_processes());
}

#[test]
fn a_question_that_the_client_dropped_holds_up_no_later_call() {
    let project = Project::with(
        "inputs: { a: { default: 0 } }\nsteps: { a: { llm: { model: client, prompt: same } } }",
    );
    let client = McpClient::new(&project, "", Generation::Stateless, json!({"sampling": {}}));
    let mut client = client.answering(|_| said("answer"));
    for a in [1, 2] {
        client.request("tools/call", json!({"name": "workflow.w", "arguments": {"a": a}}));
    }
    assert_eq!(client.data("workflow.w", json!({"a": 2}))["status"], "ok");
}

#[test]
fn records_that_are_made_at_once_get_their_own_numbers() {
    let project = Project::example();
    let mut client = McpClient::plain(&project, "");
    for number in 0..8 {
        client.start(
            "tools/call",
            json!({"name": "adr.new", "arguments": {"title": format!("Choice {number}")}}),
        );
    }
    let records = || std::fs::read_dir(project.path("docs/adr")).unwrap().count();
    wait_until("all are made", || records() == 11);
    assert!(!project.run("run").stdout.contains("duplicate-number"));
}
