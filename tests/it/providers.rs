//! The two wire formats, and what a provider's faults come to.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::json;

use crate::support::{Project, Provider, Reply};

const KINDS: [&str; 2] = ["openai-chat", "ollama"];
const ASK: &str = "steps: { ask: { llm: { prompt: go } } }";

#[test]
fn one_tool_using_workflow_passes_in_both_formats() {
    let yaml = r#"
        steps:
          ask:
            llm:
              prompt: go
              tools: [fs.read_file]
              output: { type: object, properties: { both: { type: string } }, required: [both] }
        outputs: { both: "{{ steps.ask.output.both }}" }
    "#;
    for kind in KINDS {
        let provider = Provider::new(|asked| match asked.turn() {
            1 => {
                Reply::Calls(["a", "b"].map(|path| ("fs__read_file", json!({"path": path}))).into())
            }
            2 => Reply::text("not JSON"),
            _ => Reply::text(json!({"both": asked.results().concat()})),
        });
        let project = Project::with(yaml)
            .config(&provider.config_as(kind, ""))
            .file("a", "é")
            .file("b", "設定");
        let report = project.report("run w", 0);
        assert_eq!(
            (&report["outputs"]["both"], &report["usage"]["input_tokens"]),
            (&json!("é設定"), &json!(30))
        );
        // An enforced schema would leave the model no way to call a tool.
        let enforced = provider
            .take()
            .into_iter()
            .map(|asked| asked.body.get("format").or(asked.body.get("response_format")).is_some());
        assert_eq!(enforced.collect::<Vec<_>>(), [false, false, true], "{kind}");
        project.run("run w --frozen").exits(0);
    }
}

#[test]
fn settings_are_sent_only_when_set() {
    let provider = Provider::echo();
    let body = |kind: &str, settings: &str| {
        let yaml = format!("steps: {{ ask: {{ llm: {{ prompt: go, {settings} }} }} }}");
        Project::with(&yaml).config(&provider.config_as(kind, "")).run("run w").exits(0);
        provider.take().remove(0).body
    };
    let (messages, all) = (
        json!([{"role": "user", "content": "go"}]),
        "max_tokens: 9, temperature: 0.5, effort: low",
    );
    let chat = json!({"model": "small", "messages": messages, "stream": true, "stream_options": {"include_usage": true}});
    assert_eq!(body("openai-chat", ""), chat);
    let chat = body("openai-chat", all);
    assert_eq!(
        [&chat["max_tokens"], &chat["temperature"], &chat["reasoning_effort"]],
        [&json!(9), &json!(0.5), &json!("low")]
    );
    let ollama = json!({"model": "small", "messages": messages, "options": {"num_ctx": 8192}, "truncate": false, "shift": false});
    assert_eq!(body("ollama", ""), ollama);
    assert_eq!(
        body("ollama", all)["options"],
        json!({"num_ctx": 8192, "num_predict": 9, "temperature": 0.5})
    );
}

#[test]
fn ollama_needs_no_config_and_gets_a_window_that_fits() {
    let provider = Provider::echo();
    let project = Project::with(r#"steps: { ask: { llm: { prompt: "{{ 'word ' * 20000 }}" } } }"#);
    project.env("OLLAMA_HOST", &provider.address).run("run w --model ollama/x").exits(0);
    assert_eq!(provider.take()[0].body["options"]["num_ctx"], 65536);
}

#[test]
fn what_is_not_a_whole_answer_fails_and_is_not_recorded() {
    type Fault = (fn() -> Reply, &'static str);
    let faults: [Fault; 6] = [
        (|| Reply::Truncated("All is fi".into()), "was cut off"),
        (|| Reply::Raw("<html>Sign in</html>"), "`<html>Sign in</html>` is not JSON"),
        (|| Reply::Raw("[1, 2]"), "not in the provider's format"),
        (|| Reply::Raw("{\"error\": \"out of memory\"}"), "out of memory"),
        (|| Reply::Status(404, "no such model"), "HTTP 404: no such model; check the"),
        (|| Reply::Status(400, "the input exceeds the context length"), "`chunks` or `fit`"),
    ];
    for (kind, (reply, message)) in
        KINDS.into_iter().flat_map(|kind| faults.map(|fault| (kind, fault)))
    {
        let provider = Provider::new(move |_| reply());
        let project = Project::with(ASK).config(&provider.config_as(kind, ""));
        project.run("run w").exits(3).says(message);
        assert_eq!((provider.count(), project.answers().len()), (1, 0), "{kind}: {message}");
    }
}

#[test]
fn passing_faults_are_tried_again_a_few_times() {
    let tries = AtomicUsize::new(0);
    let provider = Provider::new(move |_| match tries.fetch_add(1, SeqCst) {
        0 => Reply::Status(429, "slow down"),
        1 => Reply::Raw("data: {\"choices\": [{\"delta\": {\"content\": \"All is fi\"}}]}\n\n"),
        2 => Reply::text("whole"),
        _ => Reply::Status(503, "down"),
    });
    let project = Project::with(ASK).config(&provider.config());
    project.run("run w").exits(0).says("slow down").says("stopped before its end");
    project.run("run w --refresh").exits(3).says("HTTP 503: down");
    assert_eq!((provider.count(), project.answers().len()), (3 + 4, 1));
}

#[test]
fn a_server_that_does_not_stream_is_understood() {
    let body = "{\n \"choices\": [{\"message\": {\"content\": \"hello\"}, \"finish_reason\": \"stop\"}]\n}";
    let provider = Provider::new(move |_| Reply::Raw(body));
    let project = Project::with(&format!("{ASK}\noutputs: {{ it: '{{{{ steps.ask.output }}}}' }}"));
    assert_eq!(project.config(&provider.config()).run("run w").exits(0).stdout, "hello\n");
}

#[test]
fn the_key_is_sent_and_never_shown() {
    let provider = Provider::new(|_| Reply::Status(401, "sk-very-secret is wrong"));
    let project = Project::with(ASK).config(&provider.config_as("openai-chat", "api_key_env: KEY"));
    let output = project
        .env("KEY", "sk-very-secret")
        .run("run w -v --format json")
        .exits(3)
        .says("*** is wrong; check the key in KEY");
    assert!(!(output.stdout + &output.stderr).contains("very-secret"));
    assert!(provider.take()[0].head.contains("authorization: Bearer sk-very-secret\r\n"));
}
