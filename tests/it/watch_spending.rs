//! A watcher and a model: edits in the middle of a run, and autosave.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::json;

use crate::support::{Project, Provider, Reply, Watcher, wait_until};

const ASK_EACH: &str = r#"
    steps:
      ask: { for_each: [a, b], llm: { prompt: "{{ item | read }}" } }
      note: { tool: fs.write_file, with: { path: "docs/{{ steps.ask.output | join }}", content: x } }
    outputs: { out: "{{ steps.ask.output | join(' ') }}" }
"#;

/// Echoes, but only once it has been released.
fn slow_provider() -> (Provider, Arc<AtomicBool>) {
    let released = Arc::new(AtomicBool::new(false));
    let is_released = released.clone();
    let provider = Provider::new(move |asked| {
        wait_until("the test releases the answers", || is_released.load(SeqCst));
        Reply::text(asked.prompt())
    });
    (provider, released)
}

fn prompts(provider: &Provider) -> Vec<String> {
    let mut prompts: Vec<_> = provider.take().iter().map(|one| one.prompt().to_owned()).collect();
    prompts.sort();
    prompts
}

#[test]
fn an_edit_supersedes_the_run_and_the_answers_on_their_way_are_kept() {
    for flags in ["--model-delay 0s", "--model-delay 0s --poll --fail-fast"] {
        let (provider, released) = slow_provider();
        let project =
            Project::with(ASK_EACH).config(&provider.config()).file("a", "a1").file("b", "b1");
        let mut watcher = Watcher::of(&project, flags);
        wait_until("both are asked", || provider.count() == 2);
        project.save("b", "b2");
        wait_until("the new text is asked while the old one is not answered", || {
            provider.count() == 3
        });
        released.store(true, SeqCst);
        let report = watcher.next();
        assert_eq!(
            (&report["outputs"]["out"], &report["usage"]["reused"]),
            (&json!("a1 b2"), &json!(1))
        );
        assert!(project.has("docs/a1b2") && !project.has("docs/a1b1"));
        watcher.wait_for("a superseded run's answers are kept: 2 model calls", 1);

        project.save("b", "b1");
        assert_eq!(watcher.next()["usage"]["reused"], 2);
        assert_eq!(prompts(&provider), ["a1", "b1", "b2"]);
    }
}

#[test]
fn a_superseded_run_sends_nothing_that_was_queued() {
    let (provider, released) = slow_provider();
    let project =
        Project::with(ASK_EACH).config(&provider.config_as("openai-chat", "concurrency: 1"));
    let project = project.file("a", "a1").file("b", "b1");
    let mut watcher = Watcher::of(&project, "--model-delay 0s");
    wait_until("the first is asked", || provider.count() == 1);
    project.save("b", "b2");
    watcher.wait_for("superseded", 1);
    released.store(true, SeqCst);
    watcher.until_output(json!("a1 b2"));
    assert_eq!(prompts(&provider), ["a1", "b2"]);
}

#[test]
fn a_superseded_run_s_request_counts_toward_the_provider_s_limit_even_when_that_is_edited() {
    let (provider, released) = slow_provider();
    let yaml = r#"
        steps:
          ask: { llm: { prompt: "{{ 'a' | read }}" } }
        outputs: { out: "{{ steps.ask.output }}" }
    "#;
    let limited = |limit| provider.config_as("openai-chat", &format!("concurrency: {limit}"));
    let project = Project::with(yaml).config(&limited(1)).file("a", "a1");
    let mut watcher = Watcher::of(&project, "--model-delay 0s");
    wait_until("the first is asked", || provider.count() == 1);
    project.save("a", "a2");
    watcher.wait_for("superseded", 1);
    watcher.linger();
    project.save("a", "a3");
    watcher.wait_for("superseded", 2);
    project.save("specloom.yaml", &limited(2));
    wait_until("the raised limit lets one more through", || provider.count() >= 2);
    released.store(true, SeqCst);
    watcher.until_output(json!("a3"));
    assert_eq!(prompts(&provider), ["a1", "a3"]);
}

#[test]
fn autosave_pays_nothing_while_free_steps_and_recorded_answers_show_at_once() {
    let yaml = r#"
        steps:
          free: { tool: core.report, with: { findings: [{ message: "saw {{ 'a' | read }}", key: "{{ 'a' | read }}" }] } }
          ask: { llm: { prompt: "{{ 'a' | read }}" } }
    "#;
    let provider = Provider::echo();
    let project = Project::with(yaml).config(&provider.config()).file("a", "first");
    let watcher = Watcher::start(&project, "watch w --model-delay 1h");
    watcher.wait_for("watching", 1);
    for text in ["t", "ty", "typing"] {
        project.save("a", text);
        watcher.wait_for(&format!("new error[core/report] saw {text}\n"), 1);
    }
    project.save("a", "first");
    watcher.wait_for("watching", 2);
    assert_eq!(prompts(&provider), ["first"]);
}

#[test]
fn the_model_is_asked_once_it_is_quiet_and_refresh_is_for_the_first_run_only() {
    let provider = Provider::echo();
    let project =
        Project::with(ASK_EACH).config(&provider.config()).file("a", "a1").file("b", "b1");
    project.run("run w").exits(0);
    let mut watcher = Watcher::of(&project, "--model-delay 100ms --refresh");
    assert_eq!(watcher.next()["usage"]["model_calls"], 2);
    project.save("b", "b2");
    let report = watcher.next();
    assert_eq!(
        (&report["outputs"]["out"], &report["usage"]["model_calls"]),
        (&json!("a1 b2"), &json!(1))
    );
}

#[test]
fn an_edit_made_during_a_run_is_never_missed() {
    let yaml = "steps: { a: { for_each: range(300), tool: fs.read_file, \
        with: { path: docs/a } } }\noutputs: { out: '{{ steps.a.output | unique | list }}' }";
    let project = Project::with(yaml).file("docs/a", "0");
    let mut watcher = Watcher::of(&project, "");
    for round in 1..=5 {
        for number in 0..20 {
            project.save("docs/a", &format!("{round}.{number}"));
            std::thread::sleep(std::time::Duration::from_millis(fastrand::u64(0..30)));
        }
        watcher.until_output(json!([format!("{round}.19")]));
    }
}

#[test]
fn refresh_outlasts_a_superseded_run_and_pays_for_nothing_twice() {
    let (provider, released) = slow_provider();
    let project =
        Project::with(&ASK_EACH.replace("[a, b]", "[a, b, c]")).config(&provider.config());
    let project = project.file("a", "a1").file("b", "b1").file("c", "c1");
    released.store(true, SeqCst);
    project.run("run w").exits(0);
    released.store(false, SeqCst);
    provider.take();
    let mut watcher = Watcher::of(&project, "--model-delay 0s --refresh --jobs 1");
    wait_until("the first is asked again", || provider.count() == 1);
    watcher.linger();
    project.save("specloom.yaml", &(provider.config() + "\n# edited"));
    watcher.wait_for("superseded", 1);
    released.store(true, SeqCst);
    watcher.next();
    assert_eq!(prompts(&provider), ["a1", "b1", "c1"]);
}

#[test]
fn a_new_tracked_answer_starts_no_run() {
    let provider = Provider::new(|_| Reply::text(r#"{"findings": []}"#));
    let project =
        Project::example().config(&provider.config()).config("answers: .answers").committed();
    let mut watcher = Watcher::start(&project, "watch decisions --model-delay 0s --format json");
    watcher.next();
    for path in ["a.py", "b.py"] {
        project.save(path, "new");
        assert_eq!(watcher.next()["changed"], json!([path]));
        watcher.linger();
    }
}
