//! `llm.rules` and `llm.fallback`.

use serde_json::{Value, json};

use crate::support::{Project, Provider, Reply};

fn finding(rule: &str) -> Reply {
    Reply::text(json!({"findings": [{"rule": rule, "level": "note", "message": "wrong"}]}))
}

#[test]
fn the_workflow_sets_the_level_and_an_unknown_rule_goes_back() {
    let yaml = "steps: { a: { llm: { prompt: p, output: findings, rules: { x/grave: error, x/small: note } } } }";
    let provider = Provider::new(|asked| finding(["made/up", "x/grave"][asked.turn() - 1]));
    let project = Project::with(yaml).config(&provider.config());
    let found = &project.report("run w", 1)["findings"][0];
    assert_eq!((&found["rule"], &found["level"]), (&json!("x/grave"), &json!("error")));
    let asked = provider.take();
    let fields = &asked[0].schema().unwrap()["properties"]["findings"]["items"]["properties"];
    assert_eq!(
        (&fields["rule"]["enum"], &fields["level"]),
        (&json!(["x/grave", "x/small"]), &Value::Null)
    );
    assert!(asked[1].last().contains("made/up"));
    project.config("rules: { x/grave: warning }").run("run w").exits(0).prints("warning[x/grave]");
}

#[test]
fn decisions_fails_on_a_finding_that_the_model_calls_a_note() {
    let provider = Provider::new(|_| finding("style"));
    let project =
        Project::example().config(&provider.config()).committed().file("a.py", "import sms");
    project.run("run decisions").exits(1).prints("error[decisions/broken]");
}

/// A project whose step asks `first`, and then `second`.
fn falling_back(first: &Provider, second: &Provider, more: &str) -> Project {
    let provider =
        |one: &Provider| format!("{{ kind: openai-chat, base_url: '{}' }}", one.url("openai-chat"));
    let yaml = format!(
        "steps: {{ a: {{ llm: {{ prompt: p, fallback: [two/m], {more} }} }} }}\noutputs: {{ text: '{{{{ steps.a.output }}}}' }}"
    );
    Project::with(&yaml).config(&format!(
        "model: one/m\nproviders: {{ one: {}, two: {} }}",
        provider(first),
        provider(second)
    ))
}

#[test]
fn the_fallback_answers_for_an_unavailable_model_and_its_answer_stands() {
    for (status, message) in
        [(503, "overloaded"), (429, "You exceeded your current quota"), (400, "prompt is too long")]
    {
        let (first, second) =
            (Provider::new(move |_| Reply::Status(status, message)), Provider::echo());
        let project = falling_back(&first, &second, "");
        project.run("run w").exits(0).says(message).says("answered by two/m (1)");
        let asked = first.count();
        for line in ["run w", "run w --frozen"] {
            assert_eq!(project.report(line, 0)["answered_by"], json!({"two/m": 1}));
        }
        assert_eq!((first.count(), second.count()), (asked, 1));
        project.run("answers prune --yes").exits(0).prints("nothing to delete");
    }
}

#[test]
fn a_fault_of_the_set_up_is_not_hidden_and_every_models_error_is_shown() {
    let (first, second) = (Provider::new(|_| Reply::Status(401, "bad key")), Provider::echo());
    falling_back(&first, &second, "").run("run w").exits(3).says("bad key");
    assert_eq!(second.count(), 0);

    let first = Provider::new(|_| Reply::Status(402, "no credit"));
    let second = Provider::new(|_| Reply::Status(413, "too large"));
    let error = &falling_back(&first, &second, "").report("run w", 3)["steps"]["a"]["error"];
    assert!(["no credit", "too large"].iter().all(|words| error.as_str().unwrap().contains(words)));
}

#[test]
fn the_fallback_starts_without_the_first_models_writes_and_replays_whole() {
    let first = Provider::new(|asked| match asked.turn() {
        1 => Reply::call("fs__write_file", json!({"path": "docs/half", "content": "x"})),
        _ => Reply::Status(413, "too large"),
    });
    let second = Provider::new(|_| Reply::text("done"));
    let project = falling_back(&first, &second, "tools: [fs.write_file]");
    for line in ["run w", "run w --frozen"] {
        project.run(line).exits(0).prints("done");
        assert!(!project.has("docs/half"));
    }
    assert_eq!((first.count(), second.count()), (2, 1));
}

#[cfg(unix)]
#[test]
fn no_other_model_is_asked_after_an_effect() {
    let first = Provider::new(|asked| match asked.turn() {
        1 => Reply::call("shell__run", json!({"command": ["sh", "-c", "echo x >> sent"]})),
        _ => Reply::Status(413, "too large"),
    });
    let second = Provider::echo();
    let project = falling_back(&first, &second, "tools: [shell.run]")
        .config("permissions: { commands: [sh] }");
    project.run("run w").exits(3).says("too large");
    project.run("run w").exits(3).says("too large");
    assert_eq!((second.count(), &*project.read("sent")), (0, "x\n"));
}
