//! What the other program forbids a server, and what it gives it.

use serde_json::json;

use super::importing;
use crate::support::{McpServer, Project};

/// The server `t`, with more keys in its entry and at the top of the file.
fn restricted(entry: &str, top: &str) -> (Project, McpServer) {
    let server = format!(r#"{{"command": "bash", "args": ["relay.sh", "PORT"], {entry}}}"#);
    importing(".mcp.json", &format!(r#"{{"mcpServers": {{"t": {server}}}, {top}}}"#))
}

#[test]
fn a_tool_that_is_switched_off_is_neither_listed_nor_called() {
    for (entry, top, key) in [
        (r#""disabledTools": ["create"]"#, "", "disabledTools"),
        (r#""includeTools": ["echo", "create"], "excludeTools": ["cr*"]"#, "", "excludeTools"),
        (r#""enabled_tools": ["echo"]"#, "", "enabled_tools"),
        (r#""tools": ["echo"]"#, "", "tools"),
        (r#""tools": {"exclude": "create"}"#, "", "tools.exclude"),
        ("", r#""permissions": {"deny": ["mcp__t__create", "Bash(rm:*)"]}"#, "permissions.deny"),
    ] {
        let (project, server) = restricted(entry, top);
        let listed = project.run("tools list t").exits(0).prints("t.echo").stdout;
        assert!(!listed.split_whitespace().any(|word| word == "t.create"), "{listed}");
        project.call("t.create", json!({})).exits(2).says(&format!("by `{key}` in `.mcp.json`"));
        assert!(server.calls("create").is_empty());
    }
}

#[test]
fn a_restriction_that_cannot_be_kept_refuses_the_server() {
    for (entry, top, why) in [
        (r#""sandboxEnabled": true"#, "", "its `sandboxEnabled` restricts it"),
        (r#""sandbox": {"filesystem": {"denyRead": ["."]}}"#, "", "its `sandbox` restricts it"),
        (r#""allowedDomains": []"#, "", "its `allowedDomains` restricts it"),
        (r#""disabledTools": ["create.*"]"#, "", "is not a list of tools' names"),
        (r#""disabled": "true""#, "", "it is disabled there"),
        ("", r#""mcp": {"excluded": ["t"]}"#, "under `mcp.excluded`"),
        ("", r#""mcp": {"allowed": ["other"]}"#, "not among the servers under `mcp.allowed`"),
    ] {
        let (project, server) = restricted(entry, top);
        project.call("t.echo", json!({})).exits(3).says(why);
        assert_eq!(server.starts(), 0);
    }
}

#[test]
fn keys_that_restrict_nothing_leave_the_server_as_it_is() {
    let entry = r#""sandboxEnabled": false, "sandbox": {}, "disabledTools": [], "tools": ["*"],
                   "alwaysAllow": ["echo"], "timeout": 60"#;
    let top = r#""sandbox": {"filesystem": {"denyRead": ["."]}}"#;
    restricted(entry, top).0.call("t.create", json!({})).exits(0);
}

#[test]
fn variables_are_set_and_unset_as_the_editor_does_it() {
    let (project, server) =
        restricted(r#""envFile": ".env", "env": {"C": "own", "GONE": null}"#, "");
    let file = "\u{feff}A=pa$word1\r\nnot a variable\r\nB=My App # a comment\r\nC=file\r\n";
    project.file(".env", file).env("GONE", "x").call("t.echo", json!({})).exits(0);
    let given = ["A=pa$word1", "B=My App", "C=own", "GONE="].map(|one| server.has_variable(one));
    assert_eq!(given, [true, true, true, false]);
}
