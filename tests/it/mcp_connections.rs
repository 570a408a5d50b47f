//! When MCP servers are started, and what becomes of a connection.

#[cfg(unix)]
mod bad_answers;

use serde_json::json;

use crate::support::{McpServer, McpTools, Project, wait_until};

fn served(yaml: &str) -> (Project, McpServer) {
    let project = Project::with(yaml);
    let server = McpServer::new(&project);
    (project.config(&server.config("t", "")), server)
}

#[cfg(unix)]
#[test]
fn the_servers_of_a_plan_start_together() {
    let project = Project::with("steps: { a: { tool: a.echo }, b: { needs: a, tool: b.echo } }");
    let port = McpServer::new(&project).port;
    // Neither answers until the other has been started.
    let meet = "touch $1; until [ -e a -a -e b ]; do sleep 0.01; done; exec bash relay.sh $2";
    let server = |name| format!("{name}: {{ command: bash, args: [meet.sh, {name}, {port}] }}");
    let config = format!(
        "permissions: {{ launchers: [bash] }}\nservers: {{ {}, {} }}",
        server("a"),
        server("b")
    );
    project.file("meet.sh", meet).config(&config).run("run w").exits(0);
}

#[test]
fn a_server_whose_steps_are_surely_skipped_is_not_started() {
    let yaml = r#"
        inputs: { send: { default: false }, list: { type: array, default: [] } }
        steps:
          off: { if: inputs.send, tool: t.echo }
          none: { for_each: inputs.list, tool: t.echo }
          unmodelled: { if: model is not none, llm: { prompt: go, tools: ["t.*"] } }
          called: { tool: workflow.inner, with: { send: "{{ inputs.send }}" } }
    "#;
    let (project, server) = served(yaml);
    let project = project.file(
        "workflows/inner.yaml",
        "inputs: { send: {} }\nsteps: { a: { if: inputs.send, tool: t.echo } }",
    );
    project.run("run w").exits(0);
    assert_eq!(server.starts(), 0);
    project.run("run w send=true").exits(0);
    assert_eq!((server.starts(), server.calls("echo").len()), (1, 2));
}

#[test]
fn a_server_that_speaks_only_the_newest_revision_is_reached_too() {
    let project = Project::new();
    let server = McpServer::with(&project, McpTools::new(project.path(""), true));
    let project = project.config(&server.config("t", ""));
    assert_eq!(project.call("t.resume", json!({})).exits(0).json(), "halfway");
    let call = &server.tools.heard("tools/call")[0];
    assert_eq!(call["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"], "2026-07-28");
}

#[test]
fn a_list_has_every_page_and_each_server_s_status() {
    let (project, server) = served("steps: {}");
    project
        .run("tools list t")
        .exits(0)
        .prints("t.echo")
        .prints("t.crash")
        .says("connected: server `t`");
    assert_eq!(server.tools.heard("tools/list").len(), 3);
    let denied = project.config("tools: { deny: ['t.*'] }");
    denied.run("tools list").exits(0).says("disconnected: server `t`");
    assert_eq!(server.starts(), 1);
}

#[test]
fn tools_are_listed_again_when_the_server_says_that_they_changed() {
    let (project, server) = served(
        "steps: { a: { tool: t.grow }, b: { needs: a, for_each: range(20), sequential: true, \
         tool: t.echo } }",
    );
    project.run("run w").exits(0);
    assert_eq!(server.tools.heard("tools/list").len(), 3 + 3);
}

#[test]
fn a_read_that_a_crash_cut_off_is_sent_again_and_an_effect_is_not() {
    let (project, server) =
        served("steps: { a: { tool: t.stumble }, b: { needs: a, tool: t.crash, retry: 1 } }");
    assert_eq!(project.report("run w", 3)["steps"]["a"]["status"], "ok");
    assert_eq!((server.calls("stumble").len(), server.calls("crash").len()), (2, 1));
    wait_until("no process is left", || !server.has_processes());
}

#[cfg(unix)]
#[test]
fn a_server_that_is_slow_to_come_back_is_waited_for() {
    let project = Project::with("steps: { a: { tool: t.stumble } }");
    let server = McpServer::new(&project);
    let config = server.config("t", "").replace("relay.sh", "flaky.sh");
    let flaky =
        "echo >>starts; case $(( $(wc -l <starts) )) in 2|3) exit 1;; esac; exec bash relay.sh $1";
    let project = project.file("flaky.sh", flaky).config(&config);
    project.run("run w").exits(0);
    assert_eq!((project.read("starts").len(), server.starts()), (4, 2));
}

#[test]
fn a_call_that_times_out_is_cancelled() {
    let (project, server) = served("steps: { a: { tool: t.hang, timeout: 200ms } }");
    project.run("run w").exits(3).says("timed out");
    wait_until("the server is told", || !server.tools.heard("notifications/cancelled").is_empty());
    let [call, cancel] =
        ["tools/call", "notifications/cancelled"].map(|method| server.tools.heard(method));
    assert_eq!(cancel[0]["params"]["requestId"], call[0]["id"]);
}

#[test]
fn settings_that_do_not_go_together_are_refused() {
    for (settings, message) in [
        ("args: [a]", "needs the key `command` or `url`"),
        ("command: node, url: 'http://127.0.0.1'", "not both"),
        ("url: localhost", "must start with http://"),
        ("url: 'http://127.0.0.1', env: { A: b }", "`env` is only for a server with a `command`"),
        ("command: node, headers: { A: b }", "`headers` is only for a server with a `url`"),
        ("url: 'http://127.0.0.1', oauth: { client_secret: a }", "needs its `client_id`"),
        ("command: node, start_timeout: soon", "not a length of time"),
    ] {
        Project::new()
            .config(&format!("servers: {{ t: {{ {settings} }} }}"))
            .run("list")
            .exits(2)
            .says(message);
    }
}
