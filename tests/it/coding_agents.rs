//! Coding agents as providers, over ACP.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{CodingAgent, Output, Project, Prompt, Provider, Reply, wait_until};

/// A project whose one model step has these settings, and gives the output `it`.
fn asking(llm: &str, step: &str) -> Project {
    let step = format!("steps: {{ ask: {{ llm: {{ prompt: go, {llm} }}, {step} }} }}");
    Project::with(&format!("{step}\noutputs: {{ it: '{{{{ steps.ask.output }}}}' }}"))
}

fn each_of_six(llm: &str) -> Project {
    Project::with(&format!(
        "steps: {{ ask: {{ for_each: range(6), llm: {{ prompt: 'go {{{{ item }}}}', {llm} }} }} }}"
    ))
}

fn read(prompt: &mut Prompt, path: &str) -> String {
    prompt.call("fs.read_file", json!({"path": path}))
}

fn error(code: i64, message: &str) -> Result<String, Value> {
    Err(json!({"error": {"code": code, "message": message}}))
}

#[cfg(unix)]
#[test]
fn a_conversation_is_recorded_and_replays_with_no_agent() {
    let project = asking("system: Be brief., tools: [fs.read_file]", "").file("a", "alpha");
    let agent = CodingAgent::new(&project, "", |prompt| {
        let folder = prompt.session["cwd"].as_str().unwrap();
        assert_eq!(std::fs::read_dir(folder).unwrap().count(), 0);
        assert_eq!(prompt.text, "<instructions>\nBe brief.\n</instructions>\n\ngo");
        assert_eq!(prompt.over_mcp("tools/list", json!({}))["tools"].as_array().unwrap().len(), 1);
        prompt.say("Let me look. ");
        Ok(read(prompt, "a"))
    });
    let first = project.run("run w --jobs 1").exits(0).says("is not one whose own tools");
    assert_eq!(first.stdout.trim(), "alpha");
    assert!(!agent.has_processes());
    let folder = agent.received("session/new")[0]["cwd"].clone();
    assert!(!std::path::Path::new(folder.as_str().unwrap()).exists());

    project.remove("agent.sh");
    project.run("answers prune --yes").exits(0);
    for line in ["run w", "run w --frozen"] {
        project.run(line).exits(0).prints("alpha");
    }
    assert_eq!(agent.starts(), 1);
    project.write("a", "beta");
    project.run("run w --frozen").exits(3).says("no answer is recorded for turn 2");
    project.run("run w").exits(3).says("`./agent.sh` is not installed");
}

#[test]
fn a_result_that_differs_rolls_the_replay_back_and_asks_again() {
    let project = asking("tools: [fs.read_file, fs.write_file]", "")
        .file("a", "one")
        .config("permissions: { write: [out] }");
    let agent = CodingAgent::new(&project, "", |prompt| {
        let before = read(prompt, "out/log");
        prompt.call("fs.write_file", json!({"path": "out/log", "content": format!("{before}+")}));
        Ok(read(prompt, "a"))
    });
    for (text, prompts) in [("one", 1), ("two", 2), ("one", 2), ("two", 2)] {
        project.write("a", text);
        project.write("out/log", "start");
        project.run("run w").exits(0).prints(text);
        assert_eq!((agent.prompts(), &*project.read("out/log")), (prompts, "start+"));
    }
    project.run("run w --refresh").exits(0);
    assert_eq!(agent.prompts(), 3);
}

#[cfg(unix)]
#[test]
fn an_effect_is_not_sent_again_when_the_agent_starts_again() {
    let project = asking("tools: [shell.run, fs.read_file]", "")
        .file("a", "one")
        .config("permissions: { commands: [mktemp] }");
    let agent = CodingAgent::new(&project, "", |prompt| {
        let made = prompt.call("shell.run", json!({"command": ["mktemp", "sent.XXXXXX"]}));
        assert!(made.contains("sent."), "{made}");
        Ok(read(prompt, "a"))
    });
    project.run("run w").exits(0);
    project.write("a", "two");
    project.run("run w").exits(0).prints("two");
    let sent = project.snapshot().into_keys().filter(|path| path.starts_with("sent."));
    assert_eq!((agent.prompts(), sent.count()), (2, 1));
}

#[cfg(unix)]
#[test]
fn an_agent_cannot_get_env_through_our_tools_or_the_protocol() {
    let project = asking("tools: ['fs.*']", "").file(".env", "TOKEN=hunter2-hunter2").committed();
    std::os::unix::fs::symlink(".env", project.path("link")).unwrap();
    let absolute = project.path(".env").to_string_lossy().into_owned();
    let _agent = CodingAgent::new(&project, "", move |prompt| {
        let mut seen = Vec::new();
        for path in [".env", "link", &absolute] {
            seen.push(read(prompt, path));
            assert!(seen.last().unwrap().starts_with("Error: "), "{seen:?}");
            seen.push(prompt.call("fs.search", json!({"pattern": "TOKEN", "glob": path})));
            // Calls that all fail would end the step's calling early.
            prompt.call(
                "fs.get_file_info",
                json!({"path": format!("{}workflows", "./".repeat(seen.len()))}),
            );
        }
        seen.push(prompt.call("shell.run", json!({"command": ["cat", ".env"]})));
        assert!(seen.last().unwrap().contains("not among this step's `tools`"), "{seen:?}");
        seen.push(prompt.ask("fs/read_text_file", json!({"path": absolute})).to_string());
        assert!(seen.last().unwrap().contains("-32601"));
        Ok(seen.join("\n"))
    });
    let output = project.run("run w").exits(0).prints(".env");
    assert!(!format!("{}{}", output.stdout, output.stderr).contains("hunter2"));
}

#[test]
fn permission_is_given_only_for_the_steps_tools() {
    let project = asking("tools: [fs.read_file]", "");
    let _agent = CodingAgent::new(&project, "", |prompt| {
        prompt.over_mcp("tools/list", json!({}));
        let kinds = ["allow_always", "allow_once", "reject_always", "reject_once"];
        let options = kinds.map(|kind| json!({"optionId": kind, "kind": kind}));
        let titles = [
            "mcp__steptools__fs_read_file",
            "fs.read_file (steptools MCP Server)",
            "cat .env",
            "steptools_fs_write_file",
            "steptools; fs read file",
        ];
        let chosen = titles.map(|title| {
            let asked =
                json!({"toolCall": {"toolCallId": title, "title": title}, "options": options});
            prompt.ask("session/request_permission", asked)["result"]["outcome"]["optionId"].clone()
        });
        Ok(json!(chosen).to_string())
    });
    project
        .run("run w")
        .exits(0)
        .prints(r#"["allow_once","allow_once","reject_once","reject_once","reject_once"]"#);
}

#[test]
fn limits_and_retries_hold_within_one_session() {
    let project = asking("tools: [fs.read_file], max_tool_calls: 1, output: { type: array }", "")
        .file("a", "alpha");
    let agent = CodingAgent::new(&project, "", |prompt| {
        if prompt.text.starts_with("That answer was not accepted: it is not JSON") {
            return Ok("[1]".into());
        }
        assert!(read(prompt, "a").ends_with("Give your final answer now."));
        assert!(read(prompt, "a").starts_with("Error: No tool can be called now"));
        Ok("words".into())
    });
    for _ in 0..2 {
        assert_eq!(project.report("run w", 0)["outputs"]["it"], json!([1]));
    }
    assert_eq!((agent.received("session/new").len(), agent.prompts()), (1, 2));
}

#[test]
fn an_answer_that_is_not_whole_or_not_informed_fails_and_is_not_recorded() {
    let ended = |reason| Err(json!({"result": {"stopReason": reason}}));
    for (response, message) in [
        (Ok("All is well.".to_owned()), "never connected to the step's tools"),
        (ended("max_tokens"), "was cut off"),
        (ended("refusal"), "the model refused"),
        (ended("max_turn_requests"), "not known to mean complete"),
        (Err(Value::Null), "ended before it had answered"),
    ] {
        let project = asking("tools: [fs.read_file]", "");
        let _agent = CodingAgent::new(&project, "", move |_| response.clone());
        project.run("run w").exits(3).says(message);
        assert!(project.answers().is_empty());
    }
}

#[test]
fn a_missing_program_a_missing_login_and_a_spent_quota_are_each_said_once() {
    for (response, flag, message) in [
        (error(-32000, "Authentication required"), "", "log in with the agent itself"),
        (error(-32603, "You have hit your usage limit"), "", "until the quota is renewed"),
        (Ok(String::new()), " --model mine/huge", "`specloom models list mine` shows"),
    ] {
        let project = each_of_six("");
        let agent = CodingAgent::new(&project, "", move |_| response.clone());
        // The step quotes its first item, which with several jobs may not be the first to fail.
        let report = project.report(&format!("run w --jobs 1{flag}"), 3);
        let items = report["steps"]["ask"]["error"].to_string();
        assert_eq!(items.matches(message).count(), 1, "{report}");
        assert!(agent.starts() <= 2);
    }
    let project = each_of_six("").env("PATH", "/nowhere");
    project
        .run("run w --model codex/default")
        .exits(3)
        .says("npm install --global @agentclientprotocol/codex-acp");
}

#[test]
fn a_spent_quota_falls_back_on_another_model() {
    let (project, provider) = (asking("fallback: lab/small", ""), Provider::echo());
    let _agent = CodingAgent::new(&project, "", |_| error(429, "Quota exceeded"));
    let lab = format!("  lab: {{ kind: ollama, base_url: '{}' }}\n", provider.url("ollama"));
    project.write("specloom.yaml", project.read("specloom.yaml") + &lab);
    project.run("run w").exits(0).prints("go");
}

#[test]
fn two_conversations_run_at_once_and_their_processes_are_reused() {
    static NOW: AtomicUsize = AtomicUsize::new(0);
    static MOST: AtomicUsize = AtomicUsize::new(0);
    let project = each_of_six("tools: [fs.read_file]").file("a", "alpha");
    let agent = CodingAgent::new(&project, "", |prompt| {
        MOST.fetch_max(NOW.fetch_add(1, SeqCst) + 1, SeqCst);
        wait_until("a second conversation begins", || MOST.load(SeqCst) >= 2);
        let text = read(prompt, "a");
        NOW.fetch_sub(1, SeqCst);
        Ok(text)
    });
    project.run("run w --model mine/lab/large").exits(0);
    assert_eq!((MOST.load(SeqCst), agent.starts(), agent.prompts()), (2, 2, 6));
    assert_eq!(agent.received("session/set_config_option").len(), 6);
}

#[test]
fn an_agent_may_call_a_workflow_that_asks_the_same_agent() {
    let inner =
        "steps: { ask: { llm: { prompt: inner } } }\noutputs: { it: '{{ steps.ask.output }}' }";
    let project =
        asking("tools: [workflow.inner]", "timeout: 30s").file("workflows/inner.yaml", inner);
    let _agent =
        CodingAgent::new(&project, "concurrency: 1", |prompt| match prompt.text.as_str() {
            "inner" => Ok("deep".into()),
            _ => Ok(prompt.call("workflow.inner", json!({}))),
        });
    project.run("run w --jobs 1").exits(0).prints("deep");
}

#[test]
fn two_processes_with_one_question_pay_once() {
    let project = asking("tools: [fs.read_file]", "").file("a", "alpha");
    let agent = CodingAgent::new(&project, "", |prompt| {
        let text = read(prompt, "a");
        std::thread::sleep(Duration::from_millis(500));
        Ok(text)
    });
    for (text, prompts) in [("alpha", 1), ("beta", 2)] {
        project.write("a", text);
        for child in [project.spawn("run w"), project.spawn("run w")] {
            Output::of(child).exits(0).prints(text);
        }
        assert_eq!(agent.prompts(), prompts);
    }
}

#[cfg(unix)]
#[test]
fn a_time_out_and_an_interrupt_cancel_and_leave_no_process() {
    for (step, code) in [("timeout: 3s", 3), ("", 130)] {
        let project = asking("", step);
        let agent = CodingAgent::new(&project, "", |prompt| prompt.wait_for_cancel());
        let child = project.spawn("run w");
        wait_until("the agent is asked", || agent.prompts() == 1);
        if code == 130 {
            project.signal(&child, "INT");
        }
        Output::of(child).exits(code);
        wait_until("the cancel arrives", || agent.received("session/cancel").len() == 1);
        assert!(!agent.has_processes());
    }
}

#[cfg(unix)]
#[test]
fn doctor_init_and_models_know_of_agents() {
    let project = Project::new();
    let _agent = CodingAgent::new(&project, "", |_| Ok("ready".into()));
    project.run("doctor").exits(0).prints("mine/default starts, and is logged in");
    project.run("models list mine").exits(0).prints("mine/small").prints("mine/lab/large");

    let project = Project::new();
    let _agent = CodingAgent::new(&project, "", |_| error(-32000, "Authentication required"));
    project.run("doctor").exits(1).prints("is not logged in");

    let project = Project::new().file("bin/opencode", "").file("bin/claude", "");
    project.program("chmod").args(["+x", "bin/opencode", "bin/claude"]).status().unwrap();
    project.remove("specloom.yaml");
    let no_ollama = Provider::new(|_| Reply::Status(404, "no such route"));
    let path = project.path("bin");
    let project =
        project.env("PATH", path.to_str().unwrap()).env("OLLAMA_HOST", &no_ollama.address);
    project
        .run("init")
        .exits(0)
        .prints("npm install --global @agentclientprotocol/claude-agent-acp");
    assert!(project.read("specloom.yaml").contains("\nmodel: \"opencode/default\"\n"));
}

#[test]
fn a_providers_keys_must_fit_its_kind() {
    let config = "providers:\n  a: { kind: acp, base_url: 'http://x' }\n  b: { kind: ollama, command: x }\nembeddings: codex/x";
    let output = Project::new().config(config).run("run check").exits(2);
    output
        .says("needs a `command`")
        .says("has no `base_url`")
        .says("has no `command`")
        .says("no embeddings");
}
