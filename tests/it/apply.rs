//! The bundled `apply`.

use serde_json::json;

use crate::support::{Asked, Output, Project, Provider, Reply, wait_until};

const TASKS: &str = "openspec/changes/c/tasks.md";
const OPEN: &str = "## 1. Work\r\n\r\n- [x] 1.1 old\r\n- [ ] 1.2 one [ ]\r\n  * [ ] 1.3 two\r\n";
/// Passes unless a source file says `bad`.
const TEST: &str = "echo >>runs; ! grep -r bad src";

#[cfg(unix)]
fn project(provider: &Provider) -> Project {
    let project =
        Project::new().file("test.sh", TEST).file("src/lib", "").config(&provider.config());
    project.write(TASKS, OPEN);
    project.config("permissions: { commands: [sh test.sh], write: [src] }")
}

fn apply(project: &Project, more: &[&str]) -> Output {
    project.run_words(&[&["run", "apply", "change=c", "test=sh test.sh"], more].concat())
}

fn task(asked: &Asked) -> &str {
    asked.prompt().rsplit("Your task: ").next().unwrap().split_whitespace().nth(1).unwrap()
}

fn write(asked: &Asked, content: &str) -> Reply {
    Reply::call(
        "fs__write_file",
        json!({"path": format!("src/{}", task(asked)), "content": content}),
    )
}

fn answer(done: bool) -> Reply {
    Reply::text(json!({"done": done, "summary": "as told"}))
}

fn diligent() -> Provider {
    Provider::new(|asked| if asked.turn() == 1 { write(asked, "good") } else { answer(true) })
}

#[cfg(unix)]
#[test]
fn tasks_are_done_in_order_mended_and_ticked() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => write(asked, "bad"),
        3 if asked.last().contains(&format!("src/{}:bad", task(asked))) => write(asked, "good"),
        _ => answer(true),
    });
    let project = project(&provider);
    apply(&project, &[]).exits(0).prints("1.2 one [ ]: as told\n1.3 two: as told\n");
    assert_eq!(project.read(TASKS), OPEN.replace("[ ] 1", "[x] 1"));
    assert_eq!([project.read("src/one"), project.read("src/two")], ["good", "good"]);
    assert!(provider.take()[4].prompt().contains("[x] 1.2"));
    apply(&project, &[]).exits(0).prints("c has no open task");
    assert_eq!((provider.count(), project.read("runs").len()), (0, 4));
}

#[cfg(unix)]
#[test]
fn a_task_whose_tests_fail_is_undone_and_no_model_can_tick_it() {
    let provider = Provider::new(|asked| match (task(asked), asked.turn()) {
        ("one", 1) => Reply::call(
            "fs__edit_file",
            json!({"path": TASKS, "old_text": "[ ] 1.3", "new_text": "[x] 1.3"}),
        ),
        ("two", 1) => write(asked, "bad"),
        _ => answer(true),
    });
    let project = project(&provider);
    apply(&project, &[]).exits(3).says("`sh test.sh` exited with 1");
    assert_eq!(
        (project.read(TASKS), project.has("src/two")),
        (OPEN.replace("[ ] 1.2", "[x] 1.2"), false)
    );

    // Recorded turns are replayed, and the tests are not.
    project.write("test.sh", "true");
    provider.take();
    apply(&project, &["--frozen"]).exits(0);
    assert_eq!((project.read("src/two"), provider.count()), ("bad".into(), 0));
}

#[cfg(unix)]
#[test]
fn what_is_missing_is_named() {
    let provider =
        Provider::new(|asked| if asked.turn() == 1 { write(asked, "good") } else { answer(false) });
    let project = project(&provider);
    project.run("run apply change=c").exits(2).says("test=\"cargo test\"");
    project.run("run apply change=c test=make").exits(3).says("`permissions.commands`");
    assert_eq!(provider.count(), 0);
    project.edit("specloom.yaml", ", write: [src]", "");
    apply(&project, &[])
        .exits(3)
        .says("`src/one` is outside")
        .says("did not finish")
        .says("`permissions.write`");
    assert_eq!(project.read(TASKS), OPEN);
    project.write(TASKS, "");
    apply(&project, &[]).exits(3).says("has no tasks");
}

#[cfg(unix)]
#[test]
fn a_preview_runs_no_test_and_pays_only_for_the_first_task() {
    let provider = diligent();
    let project = project(&provider);
    let before = project.snapshot();
    apply(&project, &["--dry-run"]).exits(0);
    apply(&project, &["--check"]).exits(1).says("which a preview leaves out");
    assert_eq!((project.snapshot(), provider.count()), (before, 2));
    apply(&project, &[]).exits(0);
    assert_eq!(provider.count(), 4);
}

#[cfg(unix)]
#[test]
fn tests_that_hang_or_are_interrupted_never_need_yes() {
    let provider = diligent();
    let project = project(&provider).file("test.sh", "touch started; sleep 300");
    for _ in 0..2 {
        apply(&project, &["test_timeout=50ms"])
            .exits(3)
            .says("in 3 attempts")
            .says("killed at its `timeout`");
    }
    project.write("test.sh", "touch waiting; sleep 300");
    let child = project.spawn("run apply change=c test=[\"sh\",\"test.sh\"]");
    wait_until("the tests run", || project.has("waiting"));
    project.signal(&child, "INT");
    Output::of(child).exits(130);
    assert!(!project.has("src/one"));
    project.write("test.sh", TEST);
    apply(&project, &[]).exits(0);
}

#[test]
fn a_tick_keeps_the_encoding_and_each_line_end() {
    let utf16 = |text: &str| -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let marked = |text: &str| format!("\u{feff}{text}").into_bytes();
    let (project, open) = (Project::new(), "- [ ] é\n- [ ] two\r\n- [ ] three\r\n");
    for encode in [utf16, marked] {
        for content in [json!(null), json!(open)] {
            project.write(TASKS, encode(open));
            let arguments = json!({"path": TASKS, "line": 2, "content": content});
            assert_eq!(project.call("openspec.tick", arguments).exits(0).json()["changed"], true);
            assert_eq!(project.snapshot()[TASKS], encode(&open.replace("[ ] two", "[x] two")));
        }
    }
    let beyond = project.call("openspec.tick", json!({"path": TASKS, "line": 4}));
    beyond.exits(3).says("there is no task on line 4");
}

#[cfg(unix)]
#[test]
fn the_policy_for_writing_files_holds_for_ticks() {
    let provider = diligent();
    let allowing = project(&provider)
        .config("tools: { allow: [fs.*, core.*, shell.run, openspec.tasks, workflow.*] }");
    apply(&allowing, &[]).exits(0);
    assert_eq!(allowing.read(TASKS), OPEN.replace("[ ] 1", "[x] 1"));
    let denying = project(&provider).config("tools: { deny: [fs.write_file] }");
    let refused = denying.call("openspec.tick", json!({"path": TASKS, "line": 4}));
    refused.exits(2).says("refused by `fs.write_file`");
}
