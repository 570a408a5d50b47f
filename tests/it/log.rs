//! `SPECLOOM_LOG`.

use crate::support::Project;

const SECRET: &str = "Zq8vK2mXp7LwR4tY";

fn project(level: &str) -> Project {
    let workflow = r#"
        steps:
          note: { tool: fs.write_file, with: { path: docs/note.md, content: unlogged-argument } }
          stop: { needs: note, tool: core.fail, with: { message: "bad {{ env.MY_TOKEN }}" } }
    "#;
    Project::with(workflow)
        .config("permissions: { write: [docs/**], env: [MY_TOKEN] }")
        .env("MY_TOKEN", SECRET)
        .env("SPECLOOM_LOG", level)
}

#[test]
fn the_log_has_calls_and_commits_but_no_arguments_or_secrets() {
    let output = project("debug").run("run w --format json").exits(3);
    assert_eq!(output.json()["status"], "failed");
    let output = output.says("tool called step=note").says("committing").says("error=\"bad ***\"");
    assert!(!output.stderr.contains(SECRET) && !output.stderr.contains("unlogged-argument"));
}

#[test]
fn a_level_leaves_out_those_below_it() {
    let output = project("info").run("run w").says("tool called");
    assert!(!output.stderr.contains("committing"));
}

#[test]
fn a_level_that_does_not_exist_is_named() {
    let output = project("loud").run("run w").says("SPECLOOM_LOG is `loud`");
    assert!(!output.stderr.contains("tool called"));
}
