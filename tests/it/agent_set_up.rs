//! `agent install`, `agent hook` and `mcp --plain-names`.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{McpClient, Output, Project};

const SPEC: &str = "openspec/specs/loans/spec.md";
const SKILL: &str = ".agents/skills/specloom/SKILL.md";
const OWN_FILES: [(&str, &str); 5] = [
    (
        ".claude/settings.json",
        "{\r\n\t// Mine.\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [\r\n\t\t\t{ \"hooks\": [] }\r\n\t\t]\r\n\t}\r\n}\r\n",
    ),
    (".gemini/settings.json", "\u{feff}{\n  \"theme\": \"dark\" /* é */\n}\n"),
    (".codex/config.toml", "# Mine.\nmodel = 'x'\n\n[mcp_servers.other]\ncommand = 'y' # Too.\n"),
    (".cursor/rules/a.mdc", "a"),
    ("opencode.jsonc", "{\n  \"mcp\": {\n    \"other\": {},\n  },\n}\n"),
];

fn with_agents() -> Project {
    OWN_FILES.iter().fold(Project::new(), |project, (path, text)| {
        project.write(path, text);
        project
    })
}

#[test]
fn installing_keeps_what_is_there_changes_nothing_twice_and_is_undone() {
    let project = with_agents();
    let before = project.snapshot();
    project
        .run("agent install --dry-run")
        .exits(0)
        .prints("+++ b/.cursor/hooks.json")
        .prints("--plain-names");
    assert_eq!(project.snapshot(), before);
    project.run("agent install").exits(0).prints("wrote .mcp.json");
    let installed = project.snapshot();
    for (path, kept) in [(0, "// Mine.\r\n"), (1, "/* é */"), (2, "# Too."), (4, "\"other\"")] {
        let text = project.read(OWN_FILES[path].0);
        assert!(text.contains(kept) && text.contains("specloom"), "{text}");
    }
    project.run("agent install").exits(0).says("nothing to do");
    assert_eq!(project.snapshot(), installed);
    project.run("agent uninstall codex").exits(0);
    assert!(project.has(SKILL) && !project.has(".codex/hooks.json"));
    project.run("agent uninstall").exits(0);
    assert_eq!(project.snapshot(), before);
    assert!(!project.has(".agents"));
}

#[test]
fn a_file_that_cannot_be_read_stops_all_writing_and_own_entries_stay() {
    Project::new().run("agent install").exits(2).says("claude-code, gemini-cli");
    for (path, text, cause) in [
        (".mcp.json", "{", "not JSON"),
        (".mcp.json", "{\"mcpServers\": []}", "not an object"),
        (".codex/config.toml", "=", "not TOML"),
    ] {
        let project = with_agents().file(path, text);
        let before = project.snapshot();
        project.run("agent install").exits(2).says(path).says(cause);
        assert_eq!(project.snapshot(), before);
    }
    let project = Project::new()
        .file(".cursor/mcp.json", r#"{"mcpServers": {"specloom": {"command": "mine"}}}"#)
        .file(SKILL, "mine");
    let before = project.snapshot();
    for command in ["install", "uninstall"] {
        project.run(&format!("agent {command} cursor")).exits(0).says("left as it is");
    }
    assert_eq!(project.snapshot(), before);
}

/// The hook's answer, or null if it is silent.
#[track_caller]
fn hook(project: &Project, input: impl ToString) -> Value {
    let mut child = project.command(&["agent", "hook"]).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.to_string().as_bytes()).unwrap();
    let output = Output::of(child).exits(0);
    if output.stdout.is_empty() { Value::Null } else { output.json() }
}

#[test]
fn a_turn_is_blocked_once_and_only_for_new_errors() {
    let project = Project::example();
    project.edit(SPEC, "#### Scenario: Damaged tool comes back", "");
    let project = project.committed();
    let event = |name: &str| json!({"hook_event_name": name, "cwd": project.path("docs")});
    assert_eq!(hook(&project, event("Stop")), Value::Null);
    project.write("openspec/specs/fees/spec.md", "# Fees\n");
    let before = project.snapshot();
    for name in ["Stop", "AfterAgent"] {
        let answer = hook(&project, event(name));
        let reason = answer["reason"].as_str().unwrap();
        assert!(
            answer["decision"] == "block"
                && reason.contains("specs/fees")
                && !reason.contains(SPEC),
            "{answer}"
        );
    }
    assert!(hook(&project, event("stop"))["followup_message"].is_string());
    for input in [
        r#"{"hook_event_name": "Stop", "stop_hook_active": true}"#,
        r#"{"hook_event_name": "stop", "loop_count": 1}"#,
        r#"{"hook_event_name": "stop", "status": "aborted"}"#,
        "",
        "[]",
        "{",
    ] {
        assert_eq!(hook(&project, input), Value::Null);
    }
    assert_eq!(project.snapshot(), before);

    project.write("specloom.yaml", "modl: x");
    assert_eq!(hook(&project, event("Stop"))["decision"], "block");
    project.commit();
    assert!(
        hook(&project, event("Stop"))["systemMessage"]
            .as_str()
            .unwrap()
            .contains("could not check")
    );
}

#[test]
fn a_turn_is_blocked_for_a_change_that_its_edit_of_a_spec_broke() {
    let project = Project::example().committed();
    project.edit(SPEC, "Limit open loans", "Cap");
    let answer = hook(&project, json!({"hook_event_name": "Stop"}));
    assert!(answer["reason"].as_str().unwrap().contains("audit/missing-requirement"), "{answer}");
}

#[test]
fn the_installed_server_is_not_imported_back() {
    let project = Project::new().config("import_servers: [.mcp.json]");
    project.run("agent install claude-code").exits(0);
    assert!(!project.run("tools list").exits(0).stderr.contains("specloom"));
}

#[test]
fn an_edit_is_told_what_it_broke_and_which_decisions_govern_it() {
    let project = Project::example().file("src/desk.py", "pass\n");
    project.edit(
        "docs/adr/0001-keep-records-in-sqlite.md",
        "date:",
        "applies_to: src/**\nforbid: [{ regex: psycopg, message: use SQLite }]\ndate:",
    );
    let project = project.committed();
    project.write("src/desk.py", "import psycopg\n");
    project.edit(SPEC, "Fourth tool is refused", "Tool four");
    let after = |arguments: Value| {
        let answer =
            hook(&project, json!({"hook_event_name": "PostToolUse", "tool_input": arguments}));
        answer["hookSpecificOutput"]["additionalContext"].to_string()
    };
    let of_code = after(json!({"file_path": project.path("src/desk.py")}));
    assert!(
        of_code.contains("adr/forbidden")
            && of_code.contains("- Keep records in SQLite")
            && !of_code.contains("Tool four"),
        "{of_code}"
    );
    let of_spec = after(json!({"command": format!("*** Begin Patch\n*** Update File: {SPEC}\n")}));
    assert!(
        of_spec.contains("openspec/dropped-scenario") && !of_spec.contains("SQLite"),
        "{of_spec}"
    );
    for file in ["tests/desk.feature", "../outside.md"] {
        assert_eq!(after(json!({"file_path": file})), "null");
    }
}

#[test]
fn an_edit_of_a_spec_is_told_which_entry_would_undo_it() {
    let requirement = |text| {
        format!(
            "### Requirement: Limit\nThe desk SHALL {text}.\n\n#### Scenario: One\n- **WHEN** a\n- **THEN** b\n"
        )
    };
    let spec = |text| {
        format!("# Desk\n\n## Purpose\nThe desk.\n\n## Requirements\n\n{}", requirement(text))
    };
    let file = "openspec/specs/desk/spec.md";
    let delta =
        format!("## MODIFIED Requirements\n\n{}", requirement("lend four tools to members"));
    let project = Project::example()
        .file(file, &spec("lend three tools to members"))
        .file("openspec/changes/four/specs/desk/spec.md", &delta)
        .committed();
    let told = || {
        hook(&project, json!({"hook_event_name": "PostToolUse", "tool_input": {"file_path": file}}))
            .to_string()
    };
    assert_eq!(told(), "null");
    project.write(file, spec("lend three tools to members who have paid"));
    assert!(told().contains("audit/stale-base"), "{}", told());
}

#[test]
fn plain_names_are_offered_and_both_forms_are_called() {
    let say = |word| format!("steps: {{ a: {{ tool: adr.list }} }}\noutputs: {{ word: {word} }}");
    let project = Project::example()
        .file("workflows/a-b.yaml", &say("dash"))
        .file("workflows/a_b.yaml", &say("line"));
    let mut client = McpClient::plain(&project, "--plain-names");
    let names = client.tool_names();
    assert!(
        names.iter().all(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')),
        "{names:?}"
    );
    assert_eq!(client.data("adr_list", json!({})), client.data("adr.list", json!({})));
    let alike = names.iter().filter(|name| name.starts_with("workflow_a_b"));
    let words =
        Vec::from_iter(alike.map(|name| client.data(name, json!({}))["outputs"]["word"].clone()));
    assert!(words.len() == 2 && words[0] != words[1], "{words:?}");
}

#[test]
fn installing_warns_if_the_agent_will_not_find_the_program() {
    for (folder, warns) in [("node_modules/.bin", true), ("bin", false)] {
        let project = Project::new().file(&format!("{folder}/specloom"), "");
        let path = project.path(folder);
        let project = project.env("PATH", path.to_str().unwrap());
        let output = project.run("agent install claude-code").exits(0);
        assert_eq!(output.stderr.contains("not on its PATH"), warns, "{}", output.stderr);
    }
}
