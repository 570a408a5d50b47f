//! What a provider's faults come to.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use super::{ASK, KINDS};
use crate::support::{Project, Provider, Reply, wait_until};

const MANY: &str =
    "steps: { ask: { for_each: range(8), retry: 2, llm: { prompt: 'n{{ item }}' } } }";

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

#[test]
fn no_part_of_a_key_reaches_a_message_or_an_answer() {
    const KEY: &str = "sk-very-secret-0123456789";
    let provider = Provider::new(|asked| match asked.prompt() {
        "go" => Reply::text(format!("your key is {KEY}")),
        _ => Reply::Error(400, json!({"error": format!("{}{KEY}", "x".repeat(485))})),
    });
    for kind in KINDS {
        let project = Project::with(ASK).config(&provider.config_as(kind, "api_key_env: KEY"));
        let project = project.env("KEY", KEY);
        project.run("run w").exits(0);
        let answer = std::fs::read_to_string(&project.answers()[0]).unwrap();
        assert!(answer.contains("your key is ***") && !answer.contains("sk-very"), "{answer}");
        project.write("workflows/w.yaml", ASK.replace("go", "fail"));
        assert!(!project.run("run w").exits(3).says("xxx***").stderr.contains("sk-very"));
    }
}

#[test]
fn a_placeholder_key_is_not_cut_from_an_answer() {
    let provider = Provider::new(|_| Reply::text("use sk-no-key-required"));
    let project = Project::with(ASK)
        .config(&provider.config_as("openai-chat", "api_key_env: KEY"))
        .env("KEY", "sk-no-key-required");
    project.run("run w").exits(0);
    assert!(
        std::fs::read_to_string(&project.answers()[0]).unwrap().contains("use sk-no-key-required")
    );
}

#[test]
fn a_whole_reply_does_not_wait_for_its_connection_to_close() {
    let provider = Provider::new(|_| Reply::Held("whole"));
    for kind in KINDS {
        Project::with(&ASK.replace("llm:", "timeout: 60s, llm:"))
            .config(&provider.config_as(kind, ""))
            .run("run w")
            .exits(0);
    }
}

#[test]
fn a_refusal_is_no_answer_but_is_paid_for() {
    let provider = Provider::new(|_| Reply::Refusal);
    for kind in KINDS.into_iter().filter(|kind| *kind != "ollama") {
        let project = Project::with(ASK).config(&provider.config_as(kind, ""));
        let output = project.run("run w --format json").exits(3).says("the model refused");
        assert_eq!(output.json()["usage"]["output_tokens"], 5);
        assert_eq!((provider.take().len(), project.answers().len()), (1, 0), "{kind}");
    }
}

#[test]
fn an_ending_that_is_not_known_to_be_whole_is_no_answer() {
    for (kind, body, message, tries) in [
        (
            "anthropic",
            r#"{"type": "message", "stop_reason": "model_context_window_exceeded"}"#,
            "`chunks` or `fit`",
            1,
        ),
        (
            "anthropic",
            r#"{"type": "message", "stop_reason": "schema_enforcement_failed"}"#,
            "ended with",
            4,
        ),
        ("anthropic", r#"{"type": "message", "stop_reason": "novel"}"#, "ended with `novel`", 1),
        (
            "anthropic",
            r#"{"type": "error", "error": {"type": "overloaded_error", "message": "busy"}}"#,
            "busy",
            4,
        ),
        ("anthropic", r#"{"type": "content_block_delta", "index": 7}"#, "did not start", 1),
        (
            "openai-responses",
            r#"{"type": "response.failed", "response": {"error": {"message": "oh"}}}"#,
            "reported: oh",
            1,
        ),
        (
            "openai-responses",
            r#"{"type": "error", "code": "insufficient_quota", "message": "no"}"#,
            "add credit",
            1,
        ),
        (
            "openai-responses",
            r#"{"output": [], "status": "cancelled"}"#,
            "ended with `cancelled`",
            1,
        ),
        (
            "anthropic",
            r#"{"type": "message", "stop_reason": "tool_use", "content": [{"type": "text", "text": "A"}]}"#,
            "before its end",
            4,
        ),
        (
            "openai-responses",
            r#"{"output": [{"type": "message", "status": "incomplete"}], "status": "completed"}"#,
            "cut off",
            1,
        ),
        (
            "gemini",
            "{\"candidates\": [{\"finishReason\": \"MAX_TOKENS\"}]}\n\
             {\"candidates\": [{\"finishReason\": \"STOP\"}]}",
            "cut off",
            1,
        ),
        (
            "openai-chat",
            "{\"choices\": [{\"finish_reason\": \"length\"}]}\n\
             {\"choices\": [{\"finish_reason\": \"stop\"}]}",
            "cut off",
            1,
        ),
        (
            "openai-chat",
            r#"{"choices": [{"delta": {"content": "A"}, "finish_reason": "tool_calls"}]}"#,
            "before its end",
            4,
        ),
        ("gemini", r#"{"promptFeedback": {"blockReason": "SPII"}}"#, "blocked for SPII", 1),
        ("gemini", r#"{"candidates": [{"finishReason": "OTHER"}]}"#, "ended with `OTHER`", 1),
        (
            "gemini",
            r#"{"candidates": [{"content": {"parts": [7, {"text": "A"}]}}]}"#,
            "before its end",
            4,
        ),
    ] {
        let provider = Provider::new(move |_| Reply::Raw(body));
        let project = Project::with(ASK).config(&provider.config_as(kind, ""));
        project.run("run w").exits(3).says(message);
        assert_eq!((provider.count(), project.answers().len()), (tries, 0), "{body}");
    }
}

fn exhausted(quota: &str, delay: &str) -> Value {
    let details = json!([{"violations": [{"quotaId": quota}]}, {"retryDelay": delay}]);
    let message = "You exceeded your current quota";
    json!({"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": message, "details": details}})
}

#[test]
fn the_wait_in_geminis_body_is_obeyed() {
    let tries = AtomicUsize::new(0);
    let provider = Provider::new(move |_| match tries.fetch_add(1, SeqCst) {
        0 => Reply::Error(429, exhausted("RequestsPerMinute", "0.001s")),
        1 => Reply::text("whole"),
        _ => Reply::Error(429, exhausted("RequestsPerMinute", "900s")),
    });
    let project = Project::with(ASK).config(&provider.config_as("gemini", ""));
    project.run("run w").exits(0);
    project.run("run w --refresh").exits(3).says("try again in 900 s");
    assert_eq!(provider.count(), 3);
}

#[test]
fn a_lasting_fault_stops_every_call_and_is_said_once() {
    let error = |code: &str, message: &str| json!({"error": {"code": code, "message": message}});
    for (kind, status, body, fix) in [
        ("anthropic", 401, error("", "invalid x-api-key"), "`api_key_env`"),
        ("anthropic", 400, error("", "Your credit balance is too low"), "add credit"),
        ("openai-responses", 429, error("insufficient_quota", "No."), "add credit"),
        ("openai-chat", 400, error("model_not_found", "No."), "check the model's name"),
        ("gemini", 400, error("", "API key not valid."), "`api_key_env`"),
        ("gemini", 429, exhausted("RequestsPerDay", "1s"), "add credit"),
        ("ollama", 404, json!({"error": "not found"}), "`ollama pull small`"),
    ] {
        let provider = Provider::new(move |_| Reply::Error(status, body.clone()));
        let project = Project::with(MANY).config(&provider.config_as(kind, "concurrency: 1"));
        let stderr = project.run("run w").exits(3).says("8 of 8 items failed").stderr;
        assert_eq!((provider.count(), stderr.matches(fix).count()), (1, 1), "{stderr}");
        assert!(stderr.matches("stopped, as").count() <= 2, "{stderr}");
    }
}

#[test]
fn an_unknown_model_stops_only_itself_and_a_bad_key_the_provider() {
    let yaml = "
        steps:
          first: { on_error: continue, llm: { prompt: go, model: lab/other } }
          second: { needs: first, llm: { prompt: go } }
    ";
    for (status, code, requests) in [(404, 0, 2), (401, 3, 1)] {
        let provider = Provider::new(move |asked| match asked.body["model"] == "other" {
            true => Reply::Status(status, "no"),
            false => Reply::text("fine"),
        });
        Project::with(yaml).config(&provider.config()).run("run w").exits(code);
        assert_eq!(provider.count(), requests);
    }
}

#[test]
fn rate_limits_lower_the_concurrency() {
    let [arrived, in_flight, most] = [0; 3].map(|count| Arc::new(AtomicUsize::new(count)));
    let seen = most.clone();
    let provider = Provider::new(move |_| {
        if arrived.fetch_add(1, SeqCst) < 8 {
            wait_until("all eight are in flight", || arrived.load(SeqCst) >= 8);
            return Reply::Status(429, "slow down");
        }
        seen.fetch_max(in_flight.fetch_add(1, SeqCst) + 1, SeqCst);
        // Long enough for requests to overlap if they may.
        std::thread::sleep(std::time::Duration::from_millis(100));
        in_flight.fetch_sub(1, SeqCst);
        Reply::text("fine")
    });
    Project::with(MANY).config(&provider.config()).run("run w --jobs 8").exits(0);
    assert_eq!(provider.count(), 16);
    assert!(most.load(SeqCst) <= 4, "{most:?}");
}
