//! Never paying twice for one question, and never reusing the answer to another.

mod sharing;

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use serde_json::json;

use crate::support::{Asked, Output, Project, Provider, Reply, wait_until};

const REVIEW: &str = r#"
    steps:
      specs: { tool: fs.discover, with: { glob: "openspec/specs/*/spec.md" } }
      review:
        for_each: steps.specs.output
        llm: { prompt: "{{ item.path | read }}", tools: [fs.read_file] }
      report:
        tool: fs.write_file
        with: { path: docs/review.md, content: "{{ steps.review.output | join('\n') }}" }
"#;

fn twenty_specs(provider: &Provider) -> Project {
    let project = Project::with(REVIEW).config(&provider.config());
    for number in 0..20 {
        project.write(&spec(number), format!("spec {number}\n"));
        project.write(&format!("notes/{number}.md"), format!("note {number}\n"));
    }
    project.file("notes/shared.md", "shared\n")
}

fn spec(number: usize) -> String {
    format!("openspec/specs/s{number:02}/spec.md")
}

/// Reads the shared note, then the spec's own, then answers with both.
fn reads_notes(asked: &Asked) -> Reply {
    let number = asked.prompt().split_whitespace().nth(1).unwrap();
    match asked.turn() {
        1 => Reply::call("fs__read_file", json!({"path": "notes/shared.md"})),
        2 => Reply::call("fs__read_file", json!({"path": format!("notes/{number}.md")})),
        _ => Reply::text(asked.results().concat()),
    }
}

fn turns(provider: &Provider) -> Vec<usize> {
    let mut turns: Vec<usize> = provider.take().iter().map(Asked::turn).collect();
    turns.sort();
    turns
}

#[test]
fn an_unchanged_run_pays_for_none_and_one_edited_spec_pays_for_one() {
    let provider = Provider::echo();
    let project = twenty_specs(&provider);
    let usage = |paid: u64| {
        json!({"model_calls": paid, "reused": 20 - paid, "unanswered": 0, "input_tokens": paid * 10, "output_tokens": paid * 5,
            "saved_tokens": (20 - paid) * 15, "cost": null, "saved_cost": null})
    };
    assert_eq!(project.report("run w", 0)["usage"], usage(20));
    assert_eq!(provider.take().len(), 20);

    let again = project.report("run w", 0);
    assert_eq!((&again["usage"], &again["writes"], provider.count()), (&usage(0), &json!([]), 0));

    project.write(&spec(7), "spec 7, edited\n");
    assert_eq!(project.report("run w", 0)["usage"], usage(1));
    assert_eq!(provider.take().iter().map(Asked::prompt).collect::<Vec<_>>(), ["spec 7, edited\n"]);
    assert!(project.read("docs/review.md").contains("spec 6\n\nspec 7, edited\n\nspec 8"));
}

#[test]
fn a_changed_file_that_the_model_read_pays_again_from_that_turn_on() {
    let provider = Provider::new(reads_notes);
    let project = twenty_specs(&provider);
    project.run("run w").exits(0);
    assert_eq!(provider.take().len(), 60);
    project.run("run w").exits(0);
    assert_eq!(provider.count(), 0);

    project.write("notes/3.md", "note 3, edited\n");
    project.run("run w").exits(0);
    assert_eq!(turns(&provider), [3]);
    assert!(project.read("docs/review.md").contains("note 3, edited"));

    project.write("notes/shared.md", "shared, edited\n");
    project.run("run w").exits(0);
    assert_eq!(turns(&provider), [[2; 20], [3; 20]].concat());
}

#[test]
fn one_http_400_loses_no_other_answer() {
    let broken = Arc::new(AtomicBool::new(true));
    let is_broken = broken.clone();
    let provider = Provider::new(move |asked| match asked.prompt() {
        "spec 4\n" if is_broken.load(SeqCst) => Reply::Status(400, "bad request"),
        prompt => Reply::text(prompt),
    });
    let project = twenty_specs(&provider);
    project
        .run("run w")
        .exits(3)
        .says("review[openspec/specs/s04/spec.md]: lab/small: HTTP 400: bad request");
    assert_eq!((provider.take().len(), project.answers().len()), (20, 19));
    assert!(!project.has("docs/review.md"));

    broken.store(false, SeqCst);
    project.run("run w").exits(0);
    assert_eq!(provider.take().len(), 1);
}

#[test]
fn a_run_killed_midway_resumes_even_within_a_conversation() {
    let left = Arc::new(AtomicUsize::new(26));
    let allowance = left.clone();
    let provider = Provider::new(move |asked| {
        let allowed = allowance.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1));
        if allowed.is_ok() { reads_notes(asked) } else { Reply::Stall }
    });
    let project = twenty_specs(&provider);
    let mut child = project.spawn("run w --jobs 1");
    wait_until("the third turn of the ninth spec is asked", || provider.count() == 27);
    child.kill().unwrap();
    child.wait().unwrap();
    provider.take();

    left.store(usize::MAX, SeqCst);
    let usage = &project.report("run w --jobs 1", 0)["usage"];
    assert_eq!((&usage["reused"], &usage["model_calls"]), (&json!(26), &json!(34)));
    let first = &provider.take()[0];
    assert_eq!((first.prompt(), first.turn()), ("spec 8\n", 3));
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_cleanly_and_keeps_what_was_paid_for() {
    let provider =
        Provider::new(
            |asked| if asked.prompt() == "spec 5\n" { Reply::Stall } else { Reply::text("ok") },
        );
    let project = twenty_specs(&provider);
    let child = project.spawn("run w --format json");
    wait_until("all but one are answered", || project.answers().len() == 19);
    project.signal(&child, "INT");
    let report = Output::of(child).exits(130).says("w interrupted").json();
    assert_eq!(
        (&report["status"], &report["usage"]["model_calls"]),
        (&json!("failed"), &json!(19))
    );
    assert_eq!(report["steps"]["report"]["status"], "skipped");
    assert!(!project.has("docs"));
}

#[test]
fn a_server_that_is_down_fails_its_items_and_keeps_every_answer() {
    let provider = Provider::echo();
    let project = twenty_specs(&provider);
    project.run("run w").exits(0);
    let closed =
        std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    project.write("specloom.yaml", provider.config().replace(&provider.address, &closed));
    project.write(&spec(0), "edited");
    let before = project.snapshot();
    project
        .run("run w")
        .exits(3)
        .says(&format!("cannot reach http://{closed}"))
        .says("1 of 20 items failed");
    assert_eq!((project.answers().len(), project.snapshot()), (20, before));
}

#[test]
fn frozen_calls_nothing_needs_no_key_and_changes_no_answer() {
    let provider = Provider::echo();
    let project = twenty_specs(&provider);
    project.run("run w").exits(0);
    provider.take();
    project.write("specloom.yaml", provider.config_as("openai-chat", "api_key_env: UNSET_KEY"));
    project.run("run w").exits(2).says("environment variable UNSET_KEY");
    project.run("run w --frozen").exits(0);

    project.write(&spec(2), "edited");
    project.write(
        "workflows/w.yaml",
        project.read("workflows/w.yaml").replace("    llm:", "    on_error: continue\n    llm:"),
    );
    project
        .run("run w --frozen")
        .exits(3)
        .says("review[openspec/specs/s02/spec.md]: no answer is recorded for turn 1");
    let skipped = project.report("run w --frozen=skip", 0);
    assert_eq!(skipped["steps"]["report"]["reason"], "it needs the output of `review`");
    assert_eq!((provider.count(), project.answers().len()), (0, 20));
}

#[test]
fn refresh_asks_again_and_replaces() {
    let round = AtomicUsize::new(0);
    let provider = Provider::new(move |_| Reply::text(round.fetch_add(1, SeqCst)));
    let yaml = "steps: { ask: { for_each: [1, 2], llm: { prompt: same } } }\n\
        outputs: { all: '{{ steps.ask.output }}' }";
    let project = Project::with(yaml).config(&provider.config());
    assert_eq!(project.report("run w", 0)["outputs"]["all"], json!(["0", "0"]));
    assert_eq!(project.report("run w --refresh", 0)["outputs"]["all"], json!(["1", "1"]));
    assert_eq!(project.report("run w", 0)["outputs"]["all"], json!(["1", "1"]));
    assert_eq!(provider.count(), 2);
}

#[cfg(unix)]
#[test]
fn a_dry_run_pays_nothing_and_a_run_after_check_is_free() {
    let provider = Provider::echo();
    let project = twenty_specs(&provider);
    let before = project.snapshot();
    assert_eq!(project.report("run w --dry-run", 0)["usage"]["unanswered"], 20);
    assert_eq!((provider.count(), project.has(".specloom/answers")), (0, false));

    project.run("run w --check").exits(1).prints("+spec 19");
    project.run("run w --dry-run").exits(0).prints("+spec 19");
    assert_eq!(project.snapshot(), before);
    project.run("run w").exits(0);
    assert_eq!(provider.count(), 20);
}

#[test]
fn the_hash_ignores_place_url_key_and_line_ends_but_not_the_question() {
    let provider = Provider::new(reads_notes);
    let project = twenty_specs(&provider).config("answers: answers");
    project.run("run w").exits(0);

    let other = Provider::new(reads_notes);
    let clone = Project::copy_of(&project.path("")).env("KEY", "secret-key");
    let config =
        format!("{}\nanswers: answers", other.config_as("openai-chat", "api_key_env: KEY"));
    clone.write("specloom.yaml", config);
    clone.write(&spec(1), "spec 1\r\n");
    clone.write("notes/shared.md", "\u{feff}shared\r\n");
    clone.run("run w").exits(0);
    assert_eq!(other.count(), 0);

    clone.run("run w --frozen --model lab/large").exits(3);
    let workflow = clone.read("workflows/w.yaml");
    for changed in
        ["[fs.read_file, fs.search]", "[fs.read_file], temperature: 0", "[fs.read_file], system: x"]
    {
        clone.write("workflows/w.yaml", workflow.replace("[fs.read_file]", changed));
        clone.run("run w --frozen").exits(3).says("20 of 20 items failed");
    }
}

#[test]
fn an_answer_has_a_fixed_name_and_form_and_no_prompt() {
    let provider = Provider::new(|_| Reply::text("blue"));
    let project = Project::with("steps: { ask: { llm: { prompt: What colour is the sky } } }")
        .config(&provider.config());
    project.run("run w").exits(0);
    let [file] = &project.answers()[..] else { panic!("not one answer") };
    let stored: serde_json::Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let hash = "0dbab0d44c5e2130e92abc3065f4df05";
    let reply = json!({"text": "blue", "tool_calls": [], "raw": null});
    let tokens = json!({"input": 10, "output": 5});
    let run = json!({"workflow": "w", "model": "lab/small"});
    assert_eq!(
        stored,
        json!({
            "version": 1,
            "hash": hash,
            "model": "small",
            "provider": "lab",
            "reply": reply,
            "tokens": tokens,
            "run": run,
        })
    );
    assert!(file.ends_with(format!("{hash}.json")));
    assert_eq!(project.read(".specloom/.gitignore"), "*\n");
}

/// If this fails, every user's recorded conversations would be paid for again.
#[test]
fn the_hashes_of_a_conversation_with_tools_are_fixed() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::call("fs__discover", json!({"glob": "*.md", "content": true})),
        2 => Reply::text("not JSON"),
        _ => Reply::text(json!({"findings": []})),
    });
    let yaml = "
        steps:
          ask:
            llm:
              prompt: go
              output: findings
              tools: [core.value, core.report, core.fail, fs.discover, fs.read_file, fs.write_file,
                      fs.edit_file, fs.delete_file, fs.list_files, fs.get_file_info, fs.search]
    ";
    let project = Project::with(yaml).config(&provider.config_as("ollama", "")).file("a.md", "# A");
    project.run("run w").exits(0);
    let names = project
        .answers()
        .into_iter()
        .map(|path| path.file_stem().unwrap().to_str().unwrap()[..8].to_owned());
    assert_eq!(names.collect::<Vec<_>>(), ["66c4a90b", "6a7f73d6", "b4549441"]);
}

#[test]
fn a_damaged_answer_is_a_reported_miss_and_a_newer_one_is_left_alone() {
    let provider = Provider::echo();
    let project = twenty_specs(&provider);
    project.run("run w").exits(0);
    provider.take();
    let answers = project.answers();
    fs::write(&answers[0], "{\"version\": 1, \"ha").unwrap();
    fs::copy(&answers[2], &answers[1]).unwrap();
    project.run("run w").exits(0).says("is damaged");
    project.run("run w").exits(0);
    assert_eq!(provider.take().len(), 2);

    fs::write(&answers[0], "{\"version\": 2}").unwrap();
    project.run("run w --refresh").exits(3).says("is from a newer specloom");
    assert_eq!(fs::read_to_string(&answers[0]).unwrap(), "{\"version\": 2}");
}

#[test]
fn no_question_is_asked_without_its_lock() {
    let provider = Provider::echo();
    let project = Project::with("steps: { ask: { llm: { prompt: x } } }")
        .config(&provider.config())
        .file(".specloom/answers/.locks", "in the way");
    project.run("run w").exits(3).says("cannot record answers");
    assert_eq!(provider.count(), 0);
}

#[test]
fn processes_that_ask_at_once_pay_once() {
    let provider = Provider::new(|_| {
        std::thread::sleep(std::time::Duration::from_millis(300));
        Reply::text("fine")
    });
    let project = twenty_specs(&provider);
    for child in [(); 3].map(|()| project.spawn("run w")) {
        Output::of(child).exits(0);
    }
    assert_eq!(provider.count(), 20);
    assert!(!project.has(".specloom/answers/.locks"));
}

#[cfg(unix)]
#[test]
fn processes_that_meet_at_a_once_step_do_it_once() {
    let yaml = "steps: { tell: { once: k, tool: shell.run, with: { command: [bash, -c, \
        'sleep 1; echo told >> log'] } } }";
    let project = Project::with(yaml).config("permissions: { commands: [bash] }");
    for child in [(); 2].map(|()| project.spawn("run w")) {
        Output::of(child).exits(0);
    }
    assert_eq!(project.read("log"), "told\n");
}

#[test]
fn nothing_is_paid_for_that_could_not_be_kept() {
    let provider = Provider::echo();
    let project = twenty_specs(&provider).file("taken", "a file");
    project.run("run w --answers taken/answers").exits(3).says("taken/answers");
    assert_eq!(provider.count(), 0);
}
