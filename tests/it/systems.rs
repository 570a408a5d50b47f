//! What differs between Linux, macOS and Windows.

use serde_json::json;

use crate::support::Project;

#[test]
fn names_that_differ_in_case_conflict_where_they_are_one_file() {
    let project = Project::with(
        "
        steps:
          a: { tool: fs.write_file, with: { path: docs/A.md, content: a } }
          b: { tool: fs.write_file, with: { path: docs/a.md, content: b } }
    ",
    );
    match cfg!(target_os = "linux") {
        true => project.run("run w").exits(0),
        false => project.run("run w").exits(3).says("nothing says which comes first"),
    };
}

#[test]
fn an_imported_server_needs_no_cmd() {
    for launcher in ["npx", "python"] {
        let servers =
            json!({"mcpServers": {"s": {"command": "cmd", "args": ["/c", launcher, "a-package"]}}});
        let project = Project::new()
            .file(".mcp.json", &servers.to_string())
            .config("import_servers: [.mcp.json]")
            .env("PATH", "");
        project.call("s.echo", json!({})).says(&format!("`{launcher}` is not installed"));
    }
}

#[cfg(windows)]
#[test]
fn no_alias_gets_round_the_fence() {
    let project =
        Project::new().file(".git/config", "secret").file("a.key", "secret").file("a~b.md", "text");
    for path in ["GIT~1/config", ".git./config", ".git /config", "a.key::$DATA", "a.key."] {
        project.call("fs.read_file", json!({"path": path})).says("Windows may take that name");
    }
    project.call("fs.read_file", json!({"path": "a~b.md"})).exits(0);
}

#[cfg(windows)]
#[test]
fn a_cmd_file_is_found_by_its_name_and_a_limit_that_cannot_be_kept_is_a_warning() {
    let project = Project::new()
        .file("bin/greet.cmd", "@echo hello %1")
        .config("permissions: { commands: [greet] }");
    let path = project.path("bin").display().to_string();
    let ran = project
        .env("PATH", &path)
        .call("shell.run", json!({"command": ["greet", "you"], "memory_mb": 100}));
    ran.exits(0).prints("hello you").says("cannot enforce `memory_mb`");
}

#[test]
fn a_changes_folder_can_be_moved_while_it_is_watched() {
    let project = Project::example();
    let mut watcher = crate::support::Watcher::start(&project, "watch check --format json");
    assert_eq!(watcher.next()["outputs"]["changes"], 2);
    project.rename("openspec/changes/exempt-volunteers", "../away");
    while watcher.next()["outputs"]["changes"] != 1 {}
}
