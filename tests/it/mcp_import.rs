//! `import_servers`.

mod restrictions;

use serde_json::json;

use crate::support::{McpServer, Project, Provider};

fn importing(path: &str, text: &str) -> (Project, McpServer) {
    let project = Project::new();
    let server = McpServer::new(&project);
    project.write(path, text.replace("PORT", &server.port.to_string()));
    let config =
        format!("import_servers: [{path}]\npermissions: {{ launchers: [bash], write: ['.'] }}");
    (project.config(&config).env("TEST_TOKEN", "token-value"), server)
}

#[test]
fn each_program_s_file_is_read_as_people_write_it() {
    let claude = r#"{"mcpServers": {"git": {"command": "${SHELL_OF_CHOICE:-bash}", "args": ["relay.sh", PORT],
        "env": {"GIVEN": "${TEST_TOKEN}", "GONE": null}, "autoApprove": [], "disabled": false}}}"#;
    let code = r#"{
        // A comment, and trailing commas.
        "inputs": [],
        "servers": {"my.server": {"type": "stdio", "command": "bash", "cwd": "${workspaceFolder}/sub",
            "args": ["${workspaceFolder}${/}relay.sh", "PORT",], "envFile": "${workspaceFolder}/.env",},},
    }"#;
    let cursor = r#"{"mcpServers": {"c": {"command": "bash relay.sh PORT", "env": {"GIVEN": "${env:TEST_TOKEN}"}}}}"#;
    let list = r#"{"version": "1.0", "servers": [{"id": "l", "name": "List", "command": "bash",
        "args": ["relay.sh", "PORT"], "env_keys": ["TEST_TOKEN"], "env": {"GIVEN": "token-value"}}]}"#;
    for (path, text, name) in [
        (".mcp.json", claude, "git-mcp"),
        (".vscode/mcp.json", code, "my-server"),
        (".cursor/mcp.json", cursor, "c"),
        ("servers.json", list, "l"),
    ] {
        let (project, server) = importing(path, text);
        let project =
            project.file("sub/a", "").file(".env", "# Local\nexport GIVEN='token-value'\n");
        assert_eq!(
            project.call(&format!("{name}.echo"), json!({"text": path})).exits(0).json(),
            path
        );
        assert!(server.has_variable("GIVEN=token-value"), "{path}");
    }
}

#[test]
fn a_server_that_cannot_be_used_fails_only_what_calls_it() {
    let file = r#"{"mcpServers": {
        "good": {"command": "bash", "args": ["relay.sh", "PORT"]},
        "off": {"command": "bash", "disabled": true},
        "old": {"type": "sse", "url": "http://127.0.0.1/sse"},
        "asks": {"command": "bash", "env": {"KEY": "${input:key}"}},
        "boxed": {"command": "docker"},
        "keyless": {"command": "bash", "args": ["${UNSET_KEY}"]},
        "empty": {"args": ["a"]}
    }}"#;
    let (provider, (project, _server)) = (Provider::echo(), importing(".mcp.json", file));
    let project = project.config(&provider.config()).config("agents: { any: {} }");
    let project =
        project.file("workflows/w.yaml", "steps: { a: { llm: { agent: any, prompt: go } } }");
    project.run("run w").exits(0);
    let asked = provider.take();
    let offered = |name: &str| asked[0].tools().iter().any(|(tool, _)| *tool == name);
    assert_eq!(["good__echo", "shell__run", "http__request"].map(offered), [true, false, false]);
    for (name, why) in [
        ("off", "imported from `.mcp.json`, but it is disabled there"),
        ("old", "its transport is `sse`"),
        ("asks", "only an editor can fill in `${input:key}`"),
        ("boxed", "`permissions.launchers`"),
        ("keyless", "variable UNSET_KEY"),
        ("empty", "no `command` or `url`"),
    ] {
        project.run("tools list").exits(0).says(why);
        project.call(&format!("{name}.x"), json!({})).exits(3).says(why);
        project.write("other.yaml", format!("steps: {{ a: {{ tool: {name}.x }} }}"));
        project.run("run other.yaml").exits(2).says(why);
    }
}

#[test]
fn the_project_s_own_server_wins_and_no_step_may_rewrite_the_file() {
    let (project, server) = importing(".mcp.json", r#"{"mcpServers": {"t": {"disabled": true}}}"#);
    let project = project.config(&format!(
        "servers: {{ t: {{ command: bash, args: [relay.sh, {}] }} }}",
        server.port
    ));
    project.call("t.echo", json!({})).exits(0);
    project
        .call("fs.write_file", json!({"path": ".mcp.json", "content": ""}))
        .exits(3)
        .says("no step may write");
}

#[test]
fn a_broken_file_is_an_error_and_an_absent_one_is_named_when_it_matters() {
    for (text, message) in [
        ("{\n\"mcpServers\": {", ".mcp.json:2"),
        (r#"{"name": "a package"}"#, "lists no MCP servers"),
        (r#"{"servers": [{"command": "node"}]}"#, "server 1 has no `id`"),
        (&"[".repeat(100_000), "not JSON"),
    ] {
        importing(".mcp.json", text).0.run("list").exits(2).says(message);
    }
    let project =
        Project::new().config("import_servers: [.mcp.json]\ntools: { deny: [theirs.drop] }");
    project.run("list").exits(0);
    project.call("theirs.get", json!({})).exits(2).says("`.mcp.json`, which is not in the project");
    project.edit("specloom.yaml", "theirs.drop", "fs.drop");
    project.run("list").exits(2).says("matches no tool");
    Project::new()
        .config("import_servers: [~/a.json]")
        .run("list")
        .exits(2)
        .says("outside the project");
    Project::new()
        .config("import_servers: [../a.json]")
        .run("list")
        .exits(2)
        .says("`import_servers`");
}
