//! Runs at the same time: none builds on what another may yet undo, and no update is lost.

use std::process::Child;

use serde_json::{Value, json};

use crate::support::{Output, Project, Watcher, wait_until};

const WAITING: &str = "waiting for another run, which has files half written";

/// `w` writes a file for its command to see, which then ends as the file `end` says.
#[cfg(unix)]
fn with_unfinished_write(second: &str) -> (Project, Child) {
    let inner = "
        steps:
          write: { tool: fs.write_file, with: { path: docs/a, content: new } }
          test:
            needs: write
            tool: shell.run
            with: { command: [sh, -c, 'until test -s end; do sleep 0.02; done; exit $(cat end)'] }
    ";
    let project = Project::with("steps: { all: { tool: workflow.inner } }")
        .config("permissions: { commands: [sh] }")
        .file("workflows/inner.yaml", inner)
        .file("workflows/second.yaml", second)
        .file("docs/a", "old");
    let first = project.spawn("run w");
    wait_until("the write is on the disk", || project.read("docs/a") == "new");
    (project, first)
}

const COPIES: [&str; 3] = [
    r#"steps: { copy: { tool: fs.write_file, with: { path: docs/b, content: "{{ 'docs/a' | read }}" } } }"#,
    "steps:\n  read: { tool: fs.read_file, with: { path: docs/a } }\n  \
     copy: { tool: fs.write_file, with: { path: docs/b, content: '{{ steps.read.output }}' } }",
    "steps: { copy: { tool: shell.run, with: { command: [sh, -c, 'cp docs/a docs/b'] } } }",
];

#[cfg(unix)]
#[test]
fn a_run_that_writes_waits_until_anothers_writes_are_final_or_undone() {
    for (copy, (end, expected)) in
        COPIES.into_iter().zip([("1", "old"), ("0", "new"), ("kill", "old")])
    {
        let (project, mut first) = with_unfinished_write(copy);
        let second = Watcher::start(&project, "run second");
        second.wait_for(WAITING, 1);
        match end {
            "kill" => first.kill().unwrap(),
            code => project.write("end", code),
        }
        first.wait().unwrap();
        second.wait_for("second passed", 1);
        assert_eq!([project.read("docs/a"), project.read("docs/b")], [expected; 2], "{end}");
    }
}

#[cfg(unix)]
#[test]
fn a_check_or_a_preview_does_not_wait() {
    let (project, first) = with_unfinished_write(COPIES[0]);
    project.run("tools call fs.read_file path=docs/a").exits(0).prints("new");
    project.run("run second --dry-run").exits(0).prints("+new");
    project.write("end", "0");
    Output::of(first).exits(0);
}

#[cfg(unix)]
#[test]
fn a_run_that_a_step_starts_is_part_of_that_step() {
    let program = env!("CARGO_BIN_EXE_specloom");
    let inner = format!(
        "steps:\n  write: {{ tool: fs.write_file, with: {{ path: docs/a, content: new }} }}\n  \
         nested: {{ needs: write, timeout: 1m, tool: shell.run, with: {{ command: [sh, -c, '{program} run second'] }} }}"
    );
    let project = Project::with("steps: { all: { tool: workflow.inner } }")
        .config("permissions: { commands: [sh] }")
        .file("workflows/inner.yaml", &inner)
        .file("workflows/second.yaml", COPIES[0]);
    project.run("run w").exits(0);
    assert_eq!(project.read("docs/b"), "new");
}

#[test]
fn steps_that_update_one_file_at_once_all_count() {
    let add = r#"steps: { add: { tool: fs.write_file, with: { path: docs/n, content: "{{ ('docs/n' | read | int + 1) | string }}" } } }"#;
    let project = Project::with(add).file("docs/n", "0");
    let runs: Vec<_> =
        (0..8).map(|one| project.spawn(&format!("run w --answers store-{one}"))).collect();
    for run in runs {
        Output::of(run).exits(0);
    }
    assert_eq!(project.read("docs/n"), "8");
}

#[test]
fn an_update_from_outdated_text_fails_even_if_the_file_already_says_the_same() {
    let yaml = "
        steps:
          read: { tool: fs.read_file, with: { path: docs/n } }
          pause: { needs: read, tool: http.request, with: { url: 'URL' } }
          add: { needs: pause, tool: fs.write_file, with: { path: docs/n, content: '{{ steps.read.output }}+' } }
    ";
    let project = Project::new().file("docs/n", "n");
    let file = project.path("docs/n");
    let web = crate::support::Web::new(move |_| {
        std::fs::write(&file, "n+").unwrap();
        crate::support::response(200, "", "")
    });
    let project = project
        .file("workflows/w.yaml", &yaml.replace("URL", &web.url("/")))
        .config(&format!("permissions: {{ hosts: ['{}'] }}", web.host));
    project.run("run w").exits(3).says("changed on disk");
}

#[test]
fn baselines_that_are_updated_at_once_keep_every_section() {
    let report = "steps: { all: { tool: core.report, with: { findings: [{ message: m }] } } }";
    let (project, names) = (Project::new(), ["a", "b", "c", "d", "e", "f"]);
    names.iter().for_each(|name| project.write(&format!("workflows/{name}.yaml"), report));
    for _ in 0..5 {
        for run in names.map(|name| project.spawn(&format!("run {name} --update-baseline"))) {
            Output::of(run).exits(0);
        }
        let file: Value = serde_json::from_str(&project.read(".specloom-baseline.json")).unwrap();
        let sections: Vec<_> = file["workflows"].as_object().unwrap().keys().collect();
        assert_eq!(json!(sections), json!(names));
        project.remove(".specloom-baseline.json");
    }
}

#[test]
fn a_run_that_waits_for_a_commit_says_so() {
    let project = Project::new().file(".specloom/lock", "");
    let held = std::fs::File::options().write(true).open(project.path(".specloom/lock")).unwrap();
    held.lock().unwrap();
    let run = Watcher::start(&project, "tools call fs.write_file path=docs/a content=a");
    run.wait_for("waiting for another run", 1);
    drop(held);
    wait_until("it has written", || project.has("docs/a"));
}

#[cfg(unix)]
#[test]
fn undo_last_does_not_pass_over_a_run_that_history_lacks() {
    let write = |path: &str| format!("tools call fs.write_file path=docs/{path} content=new");
    let slow = "steps:\n  write: { tool: fs.write_file, with: { path: docs/b, content: new } }\n  \
                wait: { needs: write, tool: shell.run, with: { command: [sleep, '99'] } }";
    for way in ["off", "a wrong setting", "a locked database", "a kill"] {
        let project = Project::with(slow).config("permissions: { commands: [sleep] }");
        project.run(&write("a")).exits(0);
        match way {
            "off" => drop(project.run_after("export SPECLOOM_HISTORY=off", &write("b")).exits(0)),
            "a wrong setting" => {
                drop(project.run_after("export SPECLOOM_HISTORY=x", &write("b")).exits(0))
            }
            "a locked database" => {
                let database =
                    rusqlite::Connection::open(project.path(".specloom/history.db")).unwrap();
                database.execute_batch("BEGIN IMMEDIATE").unwrap();
                project.run(&write("b")).exits(0).says("not recorded");
            }
            _ => {
                let mut run = project.spawn("run w");
                wait_until("it has written", || project.has("docs/b"));
                run.kill().and_then(|()| run.wait()).unwrap();
            }
        }
        project.run("tools call core.value value=1").exits(0);
        project.run("runs undo last").exits(2);
        assert!(project.has("docs/a") && project.has("docs/b"), "{way}");
        project.run(&write("c")).exits(0);
        project.run("runs undo last").exits(0).prints("deleted docs/c");
    }
}

#[cfg(unix)]
#[test]
fn a_killed_steps_write_stays_once_a_person_has_committed_it() {
    let (project, mut first) = with_unfinished_write(COPIES[0]);
    first.kill().and_then(|()| first.wait()).unwrap();
    let project = project.committed();
    project.run("tools call core.value value=1").exits(0).says("stays, as git has it");
    assert_eq!([project.read("docs/a"), project.read(".specloom/kept/1-a")], ["new", "old"]);
}
