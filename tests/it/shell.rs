//! `shell.run`.

mod secrets;

use serde_json::{Value, json};

use crate::support::{Output, Project, is_alive, wait_until};

/// Starts a child that leaves the process group, as a daemon does, and names both in `pids`.
const FAMILY: &str =
    "set -m; { trap '' TERM; exec sleep 300; } & echo $$ $! >draft; mv draft pids;";

fn project() -> Project {
    Project::new().config("permissions: { commands: [bash, echo allowed, absent, scripts/*] }")
}

#[cfg(unix)]
fn bash(project: &Project, script: &str, mut more: Value) -> Output {
    more["command"] = json!(["bash", "-c", script]);
    project.call("shell.run", more)
}

fn has_processes(project: &Project) -> bool {
    project.read("pids").split_whitespace().any(is_alive)
}

#[cfg(unix)]
#[test]
fn a_command_gets_its_words_its_input_and_its_folder() {
    let project = project()
        .file("sub/a", "file ")
        .env("OPENAI_API_KEY", "k")
        .env("SPECLOOM_TOKEN", "t")
        .env("GIT_DIR", "g")
        .env("A_TOKEN", "token-value")
        .env("KEPT", "kept");
    let script = "cat a -; echo $KEPT$OPENAI_API_KEY$SPECLOOM_TOKEN$GIT_DIR >&2; exit 4";
    let ran = bash(&project, script, json!({"stdin": "input", "cwd": "sub", "ok_exit": [4]}));
    assert_eq!(
        ran.exits(0).json(),
        json!({"exit_code": 4, "stdout": "file input", "stderr": "kept\n"})
    );
    let words = json!({"command": ["echo", "allowed", "$HOME; *", ""]});
    assert_eq!(project.call("shell.run", words).exits(0).json()["stdout"], "allowed $HOME; * \n");
    bash(&project, "echo why $A_TOKEN >&2; exit 4", json!({}))
        .exits(3)
        .says("exited with 4\n| why ***");
    bash(&project, "kill -KILL $$", json!({})).exits(3).says("exited with 137");
    bash(&project, "true", json!({"cwd": ".."})).exits(3).says("above the root");
    bash(&project, "true", json!({"cwd": "sub/a"})).exits(3).says("not a folder");
}

#[cfg(unix)]
#[test]
fn only_listed_commands_run_and_that_is_known_before_the_run() {
    let project = project();
    for (command, message) in [
        (json!(["echo", "other"]), "add it, or its first words, to `permissions.commands`"),
        (json!(["echo allowed"]), "a list of words"),
        (json!([]), "needs a program"),
        (json!(["absent"]), "not installed"),
        (json!(["scripts/none"]), "cannot run"),
    ] {
        project.call("shell.run", json!({"command": command})).exits(2).says(message);
    }
    let yaml =
        "inputs: { word: {} }\nsteps: { a: { tool: shell.run, with: { command: [echo, WORD] } } }";
    project.write("workflows/w.yaml", yaml.replace("WORD", "other"));
    assert_eq!(project.run("compile").exits(2).stderr.matches("`permissions.commands`").count(), 1);
    project.write("workflows/w.yaml", yaml.replace("WORD", "'{{ inputs.word }}'"));
    project.run("run w word=other").exits(2).says("`permissions.commands`");
    project.run("run w word=allowed").exits(0);
    assert_eq!(project.report("run w word=allowed --check", 0)["steps"]["a"]["status"], "skipped");
}

#[cfg(unix)]
#[test]
fn long_output_keeps_its_start_and_end_and_says_so() {
    let script = "echo first; head -c 3000000 /dev/zero; echo final";
    let ran =
        bash(&project(), script, json!({"max_bytes": 12, "stdin": "x".repeat(100_000)})).exits(0);
    assert_eq!(
        ran.says("`max_bytes` allows more").json()["stdout"],
        "first\n\n[3000000 bytes cut]\nfinal\n"
    );
}

#[cfg(unix)]
#[test]
fn a_command_that_timed_out_is_run_again_only_with_yes() {
    let project = project();
    bash(&project, "sleep 300", json!({"timeout": "50ms"}))
        .exits(3)
        .says("killed at its `timeout`");
    bash(&project, "sleep 300", json!({"timeout": "50ms"})).exits(3).says("only with `--yes`");
    bash(&project, "true", json!({"timeout": "soon"})).exits(2).says("not a length of time");
}

#[cfg(target_os = "linux")]
#[test]
fn nothing_outlives_a_command_or_specloom() {
    let ended = project();
    bash(&ended, FAMILY, json!({})).exits(0);
    assert!(!has_processes(&ended));
    for signal in ["INT", "TERM", "KILL"] {
        let step = json!({
            "tool": "shell.run",
            "with": {"command": ["bash", "-c", format!("{FAMILY} wait")]},
        });
        let project =
            project().file("workflows/w.yaml", &json!({"steps": {"a": step}}).to_string());
        let child = project.spawn("run w");
        wait_until("it has started", || project.has("pids"));
        assert!(has_processes(&project));
        project.signal(&child, signal);
        assert_eq!(Output::of(child).code, (signal != "KILL").then_some(130));
        wait_until("no process is left", || !has_processes(&project));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn memory_and_cpu_time_can_be_limited() {
    let (project, hungry) = (project(), "printf -v text '%*s' 40000000 ''");
    bash(&project, hungry, json!({"memory_mb": 500})).exits(0);
    bash(&project, hungry, json!({"memory_mb": 16})).exits(3).says("cannot allocate");
    bash(&project, "while :; do :; done", json!({"cpu_seconds": 1}))
        .exits(3)
        .says("used up its `cpu_seconds`");
}

#[cfg(target_os = "linux")]
#[test]
fn a_sandbox_is_the_fence() {
    let mut project = project().file(".gitignore", "ignored\n");
    for path in [
        "src/a",
        "src/.env",
        "src/ignored",
        "docs/a",
        "docs/deep/a",
        "specs/a",
        "specs/a.key",
        "../outside",
    ] {
        project = project.file(path, "text");
    }
    std::os::unix::fs::symlink("../../outside", project.path("docs/link")).unwrap();
    let may = |script: &str| {
        let ran = bash(&project, script, json!({"sandbox": true, "ok_exit": [0, 1]}));
        ran.exits(0).json()["exit_code"] == 0
    };
    for script in [
        "cat src/a",
        "ls src",
        "echo >specs/a",
        "mkdir docs/new && mv docs/a docs/new && cat docs/new/a",
        "cat $(mktemp) >/dev/null",
        "test ! -w /dev/shm || rm $(mktemp /dev/shm/specloom.XXXXXX)",
        "test ! -e /etc/resolv.conf || cat /etc/resolv.conf",
    ] {
        assert!(may(script), "{script}");
    }
    let reads =
        ["cat src/.env", "cat src/ignored", "cat ../outside", "cat docs/link", "cat specs/a.key"];
    let writes = [
        "echo >src/a",
        "echo >new",
        "rm src/a",
        "echo >specloom.yaml",
        "echo >specs/a.key",
        "echo >../outside",
    ];
    for script in reads.into_iter().chain(writes) {
        assert!(!may(script), "{script}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_sandbox_lets_a_shim_choose_its_version_and_read_nothing_else() {
    let project = project()
        .file("../manager/shims/tool", "")
        .file("../manager/version", "3.12")
        .file("../manager/token", "secret");
    let path = format!(
        "{}:{}",
        project.path("../manager/shims").display(),
        std::env::var("PATH").unwrap()
    );
    let ran = bash(
        &project.env("PATH", &path),
        "cat ../manager/{version,token}",
        json!({"sandbox": true, "ok_exit": [1]}),
    );
    assert_eq!(ran.exits(0).json()["stdout"], "3.12");
}

#[cfg(target_os = "linux")]
#[test]
fn a_sandbox_follows_its_program_home_and_keeps_the_fence_below_a_granted_folder() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let project = project().file("../real/lib/a", "library").file(".env", "secret");
    project.write("../real/bin/tool", "#!/bin/sh\ncat ../real/lib/a .env");
    std::fs::set_permissions(project.path("../real/bin/tool"), PermissionsExt::from_mode(0o755))
        .unwrap();
    project.write("scripts/other", "");
    symlink("../../real/bin/tool", project.path("scripts/tool")).unwrap();
    let call = json!({"command": ["scripts/tool"], "sandbox": true, "ok_exit": [1]});
    assert_eq!(project.call("shell.run", call.clone()).exits(0).json()["stdout"], "library");
    // The folder above the project is on PATH, and so is granted.
    let path = format!("{}:{}", project.path("..").display(), std::env::var("PATH").unwrap());
    assert_eq!(
        project.env("PATH", &path).call("shell.run", call).exits(0).json()["stdout"],
        "library"
    );
}
