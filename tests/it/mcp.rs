//! MCP servers as tools.

#[cfg(unix)]
mod result_text;

use serde_json::json;

use crate::support::{McpServer, Output, Project, Provider, Reply, wait_until};

fn with_server(yaml: &str, settings: &str) -> (Project, McpServer) {
    let project = Project::with(yaml);
    let server = McpServer::new(&project);
    (project.config(&server.config("t", settings)), server)
}

#[test]
fn parallel_calls_share_one_server_whose_whole_tree_ends_with_the_run() {
    let yaml = r#"
        steps:
          many: { for_each: range(30), tool: t.echo, with: { text: "n{{ item }}" } }
          spelled: { tool: t.echo, with: { text: 1.10 } }
          omitted: { tool: t.echo, with: { text: "{{ none }}" } }
          structured: { tool: t.read_text_file, with: { path: a.md } }
        outputs:
          all: "{{ [steps.many.output[29], steps.spelled.output, steps.omitted.output, steps.structured.output] }}"
    "#;
    let (project, server) = with_server(yaml, "");
    let report = project.file("a.md", "A").report("run w", 0);
    assert_eq!(report["outputs"]["all"], json!(["n29", "1.10", "nothing", {"content": "A"}]));
    assert_eq!(server.starts(), 1);
    wait_until("no process is left", || !server.has_processes());
}

#[test]
fn a_server_that_is_not_needed_is_not_started() {
    let (project, server) = with_server("steps: { a: { if: false, tool: t.echo } }", "");
    for line in
        ["run w", "compile", "graph w", "list", "tools list fs", "tools call core.value value=1"]
    {
        project.run(line).exits(0);
    }
    assert_eq!(server.starts(), 0);
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_no_process() {
    for signal in ["INT", "TERM"] {
        let (project, server) = with_server("steps: { a: { tool: t.hang } }", "");
        let child = project.spawn("run w");
        wait_until("the call is sent", || server.calls("hang").len() == 1);
        assert!(server.has_processes());
        project.signal(&child, signal);
        Output::of(child).exits(130);
        wait_until("no process is left", || !server.has_processes());
        wait_until("the server is told", || {
            server.tools.heard("notifications/cancelled").len() == 1
        });
    }
}

#[test]
fn wrong_calls_stop_the_run_before_anything_is_paid_for() {
    let yaml = r#"
        inputs: { text: { default: "more than twenty characters" } }
        steps:
          paid: { llm: { prompt: go, tools: [t.eco, "t.x*"] } }
          unknown: { needs: paid, tool: t.ecko }
          wrong: { tool: t.echo, with: { txt: "{{ steps.paid.output }}" } }
          long: { needs: paid, tool: workflow.inner, with: { text: "{{ inputs.text }}" } }
    "#;
    let inner = "inputs: { text: {} }\nsteps: { deep: { tool: t.echo, \
        with: { text: '{{ inputs.text }}' } } }";
    let (provider, (project, server)) = (Provider::echo(), with_server(yaml, ""));
    let project = project.config(&provider.config()).file("workflows/inner.yaml", inner);
    let output =
        project.run("run w").exits(2).says("did you mean `t.echo`?").says("did you mean `text`?");
    output
        .says("no tool `t.eco`")
        .says("no tool matches `t.x*`")
        .says("inner.yaml:2")
        .says("5 errors");
    assert_eq!((provider.count(), server.calls("echo").len()), (0, 0));
    project.run("compile").exits(0).says("`--connect`");
    project.run("compile --connect").exits(2).says("w.yaml:4:").says("w.yaml:5:");
}

#[test]
fn every_kind_of_result_is_given_or_named() {
    let (project, _server) = with_server("steps: { refused: { tool: t.refuse } }", "");
    project.run("run w").exits(3).says("refused: not today");
    assert_eq!(
        project.call("t.mixed", json!({})).exits(0).json(),
        "plain\n[image: image/png]\nembedded\n[resource: test://b]\n[resource_link: test://c]"
    );
}

#[cfg(unix)]
#[test]
fn a_server_that_cannot_start_says_why() {
    let yaml = "steps: { a: { for_each: range(50), tool: t.x } }";
    let config = "permissions: { launchers: [sh, absent] }\n\
        servers: { t: { command: sh, args: [-c, 'echo >>starts; echo no config >&2'] } }";
    let project = Project::with(yaml).config(config);
    project.run("run w").exits(2).says("server `t` did not start").says("| no config");
    assert_eq!(project.read("starts").len(), 1);
    project.run("tools list").exits(3).prints("fs.discover").says("no config");
    project.edit("workflows/w.yaml", "tool: t.x", "tool: t.x, on_error: continue");
    project.run("run w").exits(0).says("50 of 50 items failed");
    let changed =
        |old, new| Project::with(yaml).config(&config.replace(old, new)).run("run w").exits(2);
    changed("command: sh", "command: absent").says("not on PATH");
    changed("command: sh", "command: sh, cwd: gone").says("gone`, is not a folder");
    changed("'echo >>starts; echo no config >&2']", "sleep 300], start_timeout: 50ms")
        .says("`start_timeout` allows more");
}

#[test]
fn a_crashed_server_is_started_again_and_its_secrets_are_masked() {
    let yaml = "
        steps:
          crash: { tool: t.crash, retry: 2, on_error: continue }
          after: { needs: crash, tool: t.echo }
    ";
    let (project, server) =
        with_server(yaml, "env_keys: [TEST_TOKEN], env: { MODE: '${UNSET:-fast}' }");
    project.run("run w").exits(2).says("needs the environment variable TEST_TOKEN");
    let project = project
        .env("TEST_TOKEN", "token-value")
        .env("OPENAI_API_KEY", "k")
        .env("GIT_DIR", "x")
        .env("OTHER", "y");
    let output = project
        .run("run w")
        .exits(0)
        .says("ended before it answered")
        .says("| relay starting with token ***");
    assert!(!output.stderr.contains("token-value"));
    assert_eq!(
        (server.starts(), server.calls("crash").len(), server.calls("echo").len()),
        (2, 1, 1)
    );
    let inherited = ["TEST_TOKEN=token-value", "MODE=fast", "OTHER=y", "OPENAI_API_KEY", "GIT_DIR"];
    assert_eq!(inherited.map(|start| server.has_variable(start)), [true, true, true, false, false]);
}

#[test]
fn an_effect_that_timed_out_is_sent_again_only_with_yes() {
    let yaml = "
        steps:
          connect: { tool: t.echo }
          hang: { needs: connect, tool: t.hang, timeout: 100ms, retry: 1 }
    ";
    let (project, server) = with_server(yaml, "");
    project.run("run w").exits(3).says("sent again only with `--yes`");
    assert_eq!(server.calls("hang").len(), 1);
    project.run("run w --yes").exits(3);
    assert_eq!(server.calls("hang").len(), 1 + 2);
}

#[test]
fn a_preview_leaves_effects_out() {
    let yaml = r#"
        steps:
          read: { tool: t.echo }
          create: { tool: t.create }
          uses: { tool: core.value, with: { value: "{{ steps.create.output.number }}" } }
          follows: { needs: create, tool: core.value, with: { value: 1 } }
    "#;
    let (project, server) = with_server(yaml, "");
    for flag in ["--dry-run", "--check"] {
        let steps = &project.report(&format!("run w {flag}"), 0)["steps"];
        let statuses = ["read", "create", "uses", "follows"].map(|id| steps[id]["status"].clone());
        assert_eq!(statuses, ["ok", "skipped", "skipped", "ok"]);
    }
    assert!(server.calls("create").is_empty());
    let (project, server) = with_server(yaml, "read_only: ['cre*']");
    project.run("run w --dry-run").exits(0);
    assert_eq!(server.calls("create").len(), 1);
}

#[test]
fn a_replayed_turn_does_not_repeat_an_effect() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::Calls(vec![
            ("t__create", json!({})),
            ("workflow__file", json!({})),
            ("t__echo", json!({})),
        ]),
        _ => Reply::text(asked.results().concat()),
    });
    let (project, server) =
        with_server("steps: { ask: { llm: { prompt: go, tools: ['t.*', workflow.file] } } }", "");
    let project = project
        .config(&provider.config())
        .file("workflows/file.yaml", "steps: { a: { for_each: [1, 2], tool: t.create } }");
    assert_eq!(project.report("run w --check", 0)["steps"]["ask"]["status"], "skipped");
    for line in ["run w", "run w", "run w --frozen", "run w --dry-run"] {
        assert_eq!(project.report(line, 0)["steps"]["ask"]["status"], "ok");
    }
    assert_eq!(
        (provider.count(), server.calls("create").len(), server.calls("echo").len()),
        (2, 3, 4)
    );
}

#[test]
fn writes_land_before_an_external_call_and_are_restored_if_the_step_fails() {
    let inner = r#"
        steps:
          edit: { tool: fs.write_file, with: { path: docs/a.md, content: new } }
          add: { tool: fs.write_file, with: { path: docs/deep/b.md, content: new } }
          look: { needs: [edit, add], tool: t.read_text_file, with: { path: docs/a.md } }
          fail: { tool: core.fail, with: { message: "it saw {{ steps.look.output.content }}" } }
    "#;
    let (project, _server) = with_server("steps: { call: { tool: workflow.inner } }", "");
    let project = project.file("workflows/inner.yaml", inner).file("docs/a.md", "old");
    let before = project.snapshot();
    let report = project.run("run w --format json").exits(3).says("it saw new").json();
    assert_eq!(
        (project.snapshot(), &report["writes"], project.has("docs/deep")),
        (before, &json!([]), false)
    );
}

#[test]
fn what_an_effect_wrote_may_be_replaced_once_it_has_been_read() {
    let yaml = r#"
        steps:
          before: { tool: fs.read_file, with: { path: docs/a } }
          effect: { needs: before, tool: t.create, with: { title: docs/a } }
          write: { needs: effect, tool: fs.write_file, with: { path: docs/a, content: "{{ 'docs/a' | read }}!" } }
    "#;
    let project = with_server(yaml, "").0.file("docs/a", "old");
    project.run("run w").exits(0);
    assert_eq!(project.read("docs/a"), "created!");

    project.write("docs/a", "old");
    project.edit("workflows/w.yaml", "'docs/a' | read", "steps.before.output");
    project.run("run w").exits(3).says("changed on disk");
}
