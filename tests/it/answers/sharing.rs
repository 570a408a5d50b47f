//! Who shares a recorded answer, and who does not.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::support::{Output, Project, Provider, Reply, Watcher, wait_until};

const ASK: &str =
    "steps: { ask: { llm: { prompt: x } } }\noutputs: { out: '{{ steps.ask.output }}' }";
const ASK_BOTH: &str = "
    steps:
      ask: { for_each: [small, large], llm: { prompt: x, model: '{{ item }}/default' } }
    outputs: { out: '{{ steps.ask.output }}' }
";

/// Two servers of one kind, each of which answers with its own name whatever the model's.
fn two_servers(yaml: &str) -> (Project, [Provider; 2]) {
    let servers = ["small", "large"].map(|name| Provider::new(move |_| Reply::text(name)));
    let [small, large] = servers.each_ref().map(|server| server.url("openai-chat"));
    let project = Project::with(yaml).config(&format!(
        "providers:\n  small: {{ kind: openai-chat, base_url: '{small}' }}\n  \
         large: {{ kind: openai-chat, base_url: '{large}' }}"
    ));
    (project, servers)
}

fn said(project: &Project, flags: &str) -> Value {
    project.report(format!("run w {flags}").trim(), 0)["outputs"]["out"].clone()
}

/// Makes the answers what release 0.1.0 stored, which named no provider.
fn as_released(project: &Project) {
    for file in project.answers() {
        let mut record: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        record.as_object_mut().unwrap().shift_remove("provider").unwrap();
        std::fs::write(file, record.to_string()).unwrap();
    }
}

#[test]
fn two_providers_never_share_an_answer() {
    let (project, servers) = two_servers(ASK);
    assert_eq!(said(&project, "--model small/default"), "small");
    project.run("run w --model large/default --frozen").exits(3).says("no answer is recorded");
    for flags in ["", "--frozen", "--refresh"] {
        for name in ["large", "small"] {
            assert_eq!(said(&project, &format!("--model {name}/default {flags}")), name);
        }
    }
    project.run("answers prune --yes").exits(0).prints("nothing to delete");
    assert_eq!(servers.map(|server| server.count()), [2, 2]);
}

#[test]
fn nor_do_they_when_they_are_asked_at_once() {
    let (project, servers) = two_servers(ASK_BOTH);
    for flags in ["", "", "--frozen"] {
        assert_eq!(said(&project, flags), json!(["small", "large"]));
    }
    assert_eq!(servers.map(|server| server.count()), [1, 1]);
}

#[test]
fn an_answer_of_the_release_goes_to_one_provider() {
    let (project, servers) = two_servers(ASK);
    said(&project, "--model small/default");
    as_released(&project);
    assert_eq!(said(&project, "--model large/default"), "large");
    assert_eq!(said(&project, "--model small/default --frozen"), "small");
    assert_eq!(servers.map(|server| server.count()), [1, 1]);

    let (project, servers) = two_servers(&ASK_BOTH.replace("[small, large]", "[small]"));
    said(&project, "");
    as_released(&project);
    assert_eq!(said(&project, ""), json!(["small"]));
    project.edit("workflows/w.yaml", "[small]", "[large, small]");
    assert_eq!(said(&project, ""), json!(["large", "small"]));
    assert_eq!(servers.map(|server| server.count()), [1, 1]);
}

#[test]
fn renaming_a_provider_keeps_its_answers() {
    let (project, _servers) = two_servers(ASK);
    said(&project, "--model small/default");
    project.edit("specloom.yaml", "small:", "tiny:");
    assert_eq!(said(&project, "--model tiny/default --frozen"), "small");
}

#[test]
fn projects_that_share_a_store_pay_once_and_say_that_they_wait() {
    let may_answer = Arc::new(AtomicBool::new(false));
    let gate = may_answer.clone();
    let provider = Provider::new(move |_| {
        wait_until("the answer may go", || gate.load(SeqCst));
        Reply::text("once")
    });
    let [first, second] = [(); 2].map(|()| Project::with(ASK).config(&provider.config()));
    let line = format!("run w --answers {}", first.path("../store").display());
    let paying = first.spawn(&line);
    wait_until("the first has asked", || provider.count() == 1);
    let waiting = Watcher::start(&second, &line);
    waiting.wait_for("waiting for another run, which is asking the model", 1);
    may_answer.store(true, SeqCst);
    Output::of(paying).exits(0);
    waiting.wait_for("w passed", 1);
    wait_until("its output is read", || waiting.stdout().ends_with('\n'));
    assert_eq!((provider.count(), waiting.stdout().trim()), (1, "once"));
}

#[test]
fn the_lock_of_a_killed_run_is_free_and_git_never_sees_it() {
    let is_first = AtomicBool::new(true);
    let provider = Provider::new(move |_| match is_first.swap(false, SeqCst) {
        true => Reply::Stall,
        false => Reply::text("second"),
    });
    let project = Project::with(ASK).config(&provider.config()).config("answers: kept").committed();
    let mut killed = project.spawn("run w");
    wait_until("it has asked", || provider.count() == 1);
    assert_eq!(project.git("status --porcelain").stdout, "");
    killed.kill().and_then(|()| killed.wait()).unwrap();
    assert_eq!(said(&project, ""), "second");
    assert!(!project.has("kept/.locks"));
}
