//! Secrets in what other programs return are neither stored, shown nor sent to a model, and their
//! masks never reach a file.

use std::path::Path;

use serde_json::json;

use crate::support::{McpServer, Project, Provider, Reply, Web, response};

const SECRET: &str = "q7Zk2Xw9Lm4Rt8Vb3Nc6";
const NOTES: &str = "Log in with q7Zk2Xw9Lm4Rt8Vb3Nc6 in production.\n";

fn with_secret(yaml: &str) -> Project {
    let url = format!("postgres://app:{SECRET}@db/app");
    Project::with(yaml).env("DATABASE_URL", &url).file("docs/notes.md", NOTES)
}

#[cfg(unix)]
fn with_commands(yaml: &str) -> Project {
    with_secret(yaml).config("permissions: { commands: [bash, cat] }")
}

#[track_caller]
fn assert_hidden(text: &str) {
    assert!(!text.contains(&SECRET[..6]) && !text.contains(&SECRET[14..]), "{text}");
}

#[track_caller]
fn assert_not_stored(folder: &Path) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            assert_not_stored(&path);
        } else {
            assert_hidden(&String::from_utf8_lossy(&std::fs::read(path).unwrap()));
        }
    }
}

#[cfg(unix)]
#[test]
fn results_and_errors_are_hidden_in_every_format_and_store() {
    let web = Web::new(|request| response(404, "", format!("Cannot POST {}", request.path)));
    let yaml = r#"
        steps:
          printed: { once: k, tool: shell.run, with: { command: [bash, -c, env] } }
          served: { tool: t.read_text_file, with: { path: docs/notes.md } }
          cut: { tool: shell.run, with: { command: [cat, docs/notes.md], max_bytes: 44 } }
          failed: { tool: shell.run, with: { command: [bash, -c, "printf %490s; cat docs/notes.md; exit 1"] } }
          refused: { tool: http.request, with: { method: POST, url: "URL{{ env.DATABASE_URL }}" } }
          said: { for_each: ["{{ env.DATABASE_URL }}"], tool: core.fail, with: { message: "{{ item }}" } }
          found: { tool: core.report, with: { findings: [{ message: "{{ env.DATABASE_URL }}", path: docs/notes.md, line: 1 }] } }
        outputs: { all: "{{ [steps.printed.output, steps.served.output, steps.cut.output] }}" }
    "#;
    let project = with_secret(&yaml.replace("URL{{", &web.url("/{{")));
    let server = McpServer::new(&project);
    let project = project.config(&server.config("t", ""));
    let allowed = format!(
        "permissions: {{ commands: [bash, cat], env: [DATABASE_URL], hosts: ['{}'],",
        web.host
    );
    project.edit("specloom.yaml", "permissions: {", &allowed);
    for format in ["text", "json", "sarif", "junit", "github"] {
        let output = project.run(&format!("run w --verbose --format {format}")).exits(3);
        let output = output.says("Cannot POST /postgres://app:***@db");
        assert_hidden(&(output.stdout + &output.stderr));
    }
    assert!(web.requests("/")[0].path.contains(SECRET));
    assert_not_stored(&project.path(".specloom"));
}

#[cfg(unix)]
#[test]
fn a_step_writes_back_the_text_that_a_command_read_also_from_a_record() {
    let yaml = r#"
        steps:
          read: { once: k, tool: shell.run, with: { command: [cat, docs/notes.md] } }
          write: { tool: fs.write_file, with: { path: docs/copy.md, content: "{{ steps.read.output.stdout }}" } }
          piped: { tool: shell.run, with: { command: [bash, -c, "cat >piped"], stdin: "{{ steps.read.output.stdout | upper }}" } }
    "#;
    let project = with_commands(yaml);
    for _ in 0..2 {
        assert_hidden(&project.report("run w", 0).to_string());
        assert_eq!(project.read("docs/copy.md"), NOTES);
        assert_eq!(project.read("piped"), NOTES.to_uppercase());
        project.remove("docs/copy.md");
    }
    let project = project.env("DATABASE_URL", "");
    project.run("run w").exits(3).says("the secret in `DATABASE_URL`");
    assert!(!project.has("docs/copy.md"));
}

#[cfg(unix)]
#[test]
fn a_model_sees_a_placeholder_and_can_write_it_back_but_not_make_one_up() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::call("shell.run", json!({"command": ["cat", "docs/notes.md"]})),
        2 => {
            let read: serde_json::Value = serde_json::from_str(asked.last()).unwrap();
            Reply::call("fs.write_file", json!({"path": "docs/copy.md", "content": read["stdout"]}))
        }
        3 => {
            let made_up = "redacted***OTHER_TOKEN***";
            Reply::call("fs.write_file", json!({"path": "docs/other.md", "content": made_up}))
        }
        _ => Reply::text("done"),
    });
    let yaml = "steps: { a: { llm: { prompt: go, tools: [shell.run, fs.write_file] } } }";
    let project = with_commands(yaml).env("OTHER_TOKEN", "a1b2c3d4e5").config(&provider.config());
    for line in ["run w", "run w --frozen"] {
        project.run(line).exits(0);
        assert_eq!(project.read("docs/copy.md"), NOTES);
        assert!(!project.has("docs/other.md"));
        project.remove("docs/copy.md");
    }
    for asked in provider.take() {
        assert_hidden(&asked.results().concat());
    }
    assert_not_stored(&project.path(".specloom"));
}

#[cfg(unix)]
#[test]
fn ordinary_words_stay_in_results_and_history() {
    let project = Project::with("steps: { a: { tool: shell.run, with: { command: [cat, a] } } }")
        .config("permissions: { commands: [cat], env: [TARGET] }")
        .file("a", "a password for production on feature/log-in")
        .env("POSTGRES_PASSWORD", "password")
        .env("PASSENGER_APP_ENV", "production")
        .env("TARGET", "feature/log-in");
    project.run("run w").exits(0);
    project.run("runs show 1 a").exits(0).prints(&project.read("a"));
}

#[test]
fn undo_restores_files_that_hold_a_secret_or_are_named_after_one() {
    let yaml = r#"
        inputs: { path: { type: string } }
        steps:
          a: { tool: fs.write_file, with: { path: docs/notes.md, content: gone } }
          b: { tool: fs.delete_file, with: { path: "{{ inputs.path }}" } }
    "#;
    // With a home that is no folder, the key is kept beside the database.
    for home in [None, Some("/dev/null")] {
        let named = format!("docs/{SECRET}.md");
        let mut project = with_secret(yaml).file(&named, "text");
        if let Some(home) = home {
            let file = project.path("specloom.yaml").display().to_string();
            let home = if cfg!(windows) { &file } else { home };
            project = project.env("HOME", home).env("USERPROFILE", home).env("LOCALAPPDATA", home);
        }
        let before = project.snapshot();
        project.run(&format!("run w path={named}")).exits(0);
        assert_not_stored(&project.path(".specloom"));
        assert_eq!(project.has(".specloom/undo.key"), home.is_some());
        let project = project.env("DATABASE_URL", "");
        project.run("runs undo last").exits(0);
        assert_eq!(project.snapshot(), before);
    }
}
