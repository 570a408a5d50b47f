//! Gateways, clouds and resellers: their addresses, keys and errors.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use super::{ASK, asking};
use crate::support::{Output, Project, Provider, Reply, repository};

const TWELVE: &str = "steps: { ask: { for_each: range(12), llm: { prompt: 'go {{ item }}' } } }";

/// The first request that a server gets, which it answers with an error that is not retried.
fn first_request(project: impl FnOnce(&str) -> Project, line: &str) -> (String, Value) {
    let server = Provider::new(|_| Reply::Status(400, "no"));
    project(&format!("http://{}", server.address)).run(line).exits(3);
    let asked = server.take().remove(0);
    (asked.head, asked.body)
}

#[cfg(unix)]
#[test]
fn each_recipe_of_the_manual_sends_what_its_vendors_sdk_sends() {
    let page = std::fs::read_to_string(repository().join("docs/providers.md")).unwrap();
    let recipes = page.split("## Recipes").nth(1).unwrap().split("```yaml").nth(1).unwrap();
    let recipes = recipes.split("```").next().unwrap();
    let vertex = "POST /v1/projects/my-project/locations/global/publishers";
    let origins = regex::Regex::new("https://[^/]+").unwrap();
    for (model, path, header) in [
        (
            "azure/any",
            "POST /openai/deployments/my-deployment/chat/completions?api-version=2024-10-21 "
                .into(),
            "api-key: key-1",
        ),
        ("foundry/m", "POST /anthropic/v1/messages ".into(), "x-api-key: key-1"),
        (
            "vertex/m",
            format!("{vertex}/google/models/m:streamGenerateContent?alt=sse "),
            "authorization: Bearer token-1",
        ),
        (
            "vertex-claude/m@1",
            format!("{vertex}/anthropic/models/m@1:streamRawPredict "),
            "authorization: Bearer token-1",
        ),
        ("bedrock/m", "POST /openai/v1/responses ".into(), "authorization: Bearer key-1"),
        ("bedrock-claude/m", "POST /anthropic/v1/messages ".into(), "authorization: Bearer key-1"),
        ("gateway/m", "POST /v1/chat/completions ".into(), "x-team: blue"),
    ] {
        let project = |origin: &str| {
            let recipes = origins.replace_all(recipes, origin);
            let project = Project::with(ASK).file("bin/gcloud", "#!/bin/sh\necho token-1");
            project.write("specloom.yaml", &*recipes);
            project.program("chmod").args(["+x", "bin/gcloud"]).status().unwrap();
            let path = project.path("bin");
            let names = [
                "AZURE_OPENAI_API_KEY",
                "ANTHROPIC_FOUNDRY_API_KEY",
                "AWS_BEARER_TOKEN_BEDROCK",
                "GATEWAY_KEY",
            ];
            let project = project.env("PATH", path.to_str().unwrap()).env("TEAM", "blue");
            names.into_iter().fold(project, |project, name| project.env(name, "key-1"))
        };
        let (head, body) = first_request(project, &format!("run w --model {model}"));
        assert!(head.starts_with(&path) && head.lines().any(|line| line == header), "{head}");
        let is_vertex_claude = model.starts_with("vertex-claude");
        assert_eq!(body["anthropic_version"].is_string(), is_vertex_claude);
        assert_eq!(body["model"].is_null(), model.starts_with("vertex"));
    }
}

#[test]
fn a_query_in_the_base_url_and_the_sdks_header_variable_are_sent() {
    let project = |origin: &str| {
        let project = Project::with(ASK)
            .env("OPENAI_BASE_URL", &format!("{origin}/d?v=1"))
            .env("OPENAI_API_KEY", "k");
        project.env("OPENAI_CUSTOM_HEADERS", "X-One: 1\nX-Two: a:b")
    };
    let (head, _) = first_request(project, "run w --model openai/m");
    assert!(head.starts_with("POST /d/responses?v=1 ") && head.contains("x-two: a:b"), "{head}");
}

#[test]
fn a_secret_header_is_needed_before_any_step_and_is_never_shown() {
    let provider = Provider::new(|asked| Reply::Error(400, json!({"error": asked.head})));
    let config = provider.config_as("openai-chat", "headers: { x-pass: '${GATE_TOKEN}' }");
    let project = Project::with(ASK).config(&config);
    project.run("run w").exits(2).says("GATE_TOKEN, which is not set");
    let output = project.env("GATE_TOKEN", "s3cret-value-1").run("run w").exits(3).says("x-pass: ");
    assert!(!output.stderr.contains("s3cret"));
}

#[cfg(unix)]
#[test]
fn a_token_is_fetched_once_renewed_when_it_expires_and_not_fetched_for_a_replay() {
    static ANSWERED: AtomicUsize = AtomicUsize::new(0);
    let provider = Provider::new(|asked| {
        match asked.head.contains("Bearer token-1\r") && ANSWERED.fetch_add(1, SeqCst) >= 4 {
            true => Reply::Status(401, "expired"),
            false => Reply::text("fine"),
        }
    });
    let config = provider.config_as("openai-chat", "api_key_command: sh token.sh");
    let project = Project::with(TWELVE)
        .config(&config)
        .file("token.sh", "echo >> asked; echo token-$(grep -c '' asked)");
    for _ in 0..2 {
        project.run("run w").exits(0);
        assert_eq!(project.read("asked"), "\n\n");
    }
    project.write("token.sh", "echo >> asked; echo log in first >&2; exit 1");
    project
        .run("run w --refresh")
        .exits(3)
        .says("`api_key_command`, `sh`, failed")
        .says("log in first");
    assert_eq!(project.read("asked"), "\n\n\n");
}

#[test]
fn reasoning_goes_back_whole_and_unknown_fields_do_not() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::Raw(concat!(
            r#"data: {"choices":[{"delta":{"channel":"analysis","reasoning_details":[{"type":"reasoning.text","text":"Let","format":"f","index":0}]}}]}"#,
            "\n\n",
            r#"data: {"choices":[{"delta":{"channel":"analysis","reasoning_details":[{"type":"reasoning.text","text":" me","format":"f","index":0}]}}]}"#,
            "\n\n",
            r#"data: {"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text","signature":"s","format":"f","index":0},{"type":"reasoning.encrypted","data":"d","index":0}]}}]}"#,
            "\n\n",
            r#"data: {"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"fs__list_files","arguments":"{}"}}]},"finish_reason":"tool_calls"}]}"#,
            "\n\n",
        )),
        _ => Reply::text("done"),
    });
    asking("tools: [fs.list_files]", &provider, "openai-chat").run("run w");
    let echoed = provider.take().remove(1).body["messages"][1].clone();
    let whole = json!({"type": "reasoning.text", "text": "Let me", "format": "f", "index": 0, "signature": "s"});
    assert_eq!(
        echoed["reasoning_details"],
        json!([whole, {"type": "reasoning.encrypted", "data": "d", "index": 0}])
    );
    assert!(echoed.get("channel").is_none());
}

#[test]
fn being_out_of_money_stops_the_run_at_once() {
    for error in [
        json!({"type": "rate_limit_error", "message": "Sorry", "details": {"error_code": "enforced_spend_limit_reached"}}),
        json!({"type": "rate_limit_error", "message": "You have reached your API usage limits"}),
        json!({"type": "insufficient_quota", "code": "credit_balance_exhausted", "message": "Sorry"}),
        json!({"code": "project_spend_limit_exceeded", "message": "Sorry"}),
    ] {
        let provider = Provider::new(move |_| Reply::Error(429, json!({"error": error})));
        Project::with(TWELVE)
            .config(&provider.config())
            .run("run w --jobs 1")
            .exits(3)
            .says("add credit");
        assert_eq!(provider.count(), 1);
    }
}

#[test]
fn openrouters_errors_are_read() {
    let raw = json!({"error": {"message": "the schema is too deep"}}).to_string();
    let error = json!({"error": {"message": "Provider returned error", "metadata": {"raw": raw}}});
    let provider = Provider::new(move |asked| match asked.schema() {
        Some(_) => Reply::Error(400, error.clone()),
        None => Reply::text("[]"),
    });
    asking("output: { type: array }", &provider, "openai-chat")
        .run("run w")
        .exits(0)
        .says("Provider returned error: the schema is too deep");

    let provider = Provider::new(|asked| match asked.prompt() {
        "go 0" => Reply::Status(403, "m requires moderation on X. Your input was flagged"),
        _ => Reply::text("fine"),
    });
    Project::with(TWELVE)
        .config(&provider.config())
        .run("run w --jobs 1")
        .exits(3)
        .says("1 of 12 items failed");
}

#[test]
fn a_refused_effort_or_limit_field_is_replaced() {
    for (kind, effort, sent, refusal, accepted) in [
        (
            "anthropic",
            "none",
            "disabled",
            "\"thinking.type.disabled\" is not supported for this model",
            "\"low\"",
        ),
        (
            "gemini",
            "none",
            "MINIMAL",
            "Thinking level MINIMAL is not supported for this model",
            "LOW",
        ),
        (
            "gemini",
            "max",
            "XHIGH",
            "Thinking level XHIGH is not supported for this model",
            "\"HIGH",
        ),
        (
            "openai-chat",
            "low",
            "\"max_tokens",
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
            "max_completion_tokens",
        ),
    ] {
        let provider = Provider::new(move |asked| match asked.body.to_string().contains(sent) {
            true => Reply::Status(400, refusal),
            false => Reply::text("fine"),
        });
        asking(&format!("effort: {effort}, max_tokens: 99"), &provider, kind)
            .run("run w")
            .exits(0)
            .says(refusal);
        assert!(provider.take().pop().unwrap().body.to_string().contains(accepted), "{kind}");
    }
}

#[test]
fn a_stalled_stream_and_a_conflict_are_tried_again() {
    static ASKED: AtomicUsize = AtomicUsize::new(0);
    let provider = Provider::new(|_| match ASKED.fetch_add(1, SeqCst) {
        0 => Reply::Stall,
        1 => Reply::Status(409, "locked"),
        _ => Reply::text("fine"),
    });
    let project = Project::with(ASK).config(&provider.config_as("openai-chat", "idle_timeout: 2s"));
    project.run("run w").exits(0).says("sent nothing for 2s").says("HTTP 409");
}

#[test]
fn a_refused_connection_is_tried_again_but_not_for_every_item() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let config = format!(
        "model: lab/m\nproviders: {{ lab: {{ kind: ollama, base_url: 'http://{address}' }} }}"
    );
    let output = Project::with(TWELVE).config(&config).run("run w --jobs 1").exits(3);
    assert_eq!(output.stderr.matches(" retry ").count(), 3, "{}", output.stderr);
}

/// Answers each connection with these bytes, after a greeting of SOCKS 5 if there is one.
fn proxy(response: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut buffer = [0; 8192];
            if stream.read(&mut buffer).is_ok() && buffer[0] == 5 {
                for reply in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
                    let _ = (stream.write_all(reply), stream.read(&mut buffer));
                }
            }
            let _ =
                (stream.write_all(response.as_bytes()), stream.shutdown(std::net::Shutdown::Write));
            let _ = stream.read_to_end(&mut Vec::new());
        }
    });
    address
}

#[test]
fn socks_works_and_faults_of_proxies_and_tls_are_named() {
    let run = |url: &str, variable: &str, value: &str| -> Output {
        let config =
            format!("model: lab/m\nproviders: {{ lab: {{ kind: ollama, base_url: '{url}' }} }}");
        Project::with(ASK).config(&config).env(variable, value).run("run w")
    };
    let answering =
        proxy("HTTP/1.1 200 OK\r\n\r\n{\"done\":true,\"message\":{\"content\":\"hi\"}}");
    run("http://model.invalid", "ALL_PROXY", &format!("socks5h://{answering}")).exits(0);
    run(&format!("https://{answering}"), "NO_PROXY", "*").exits(3).says("TLS failed");
    let guarded = format!("http://{}", proxy("HTTP/1.1 407 No\r\n\r\n"));
    run("https://model.invalid", "HTTPS_PROXY", &guarded).exits(3).says("the proxy wants a login");
    let broken = format!("http://{}", proxy("HTTP/1.1 502 No\r\n\r\n"));
    run("https://model.invalid", "HTTPS_PROXY", &broken)
        .exits(3)
        .says("check the proxy in HTTPS_PROXY");
}

#[test]
fn doctor_does_not_fail_a_provider_that_keeps_no_list() {
    let provider = Provider::new(|_| Reply::Status(404, "not found"));
    let project = Project::new().config(&provider.config_as("anthropic", ""));
    project.run("doctor").exits(0).prints("keeps no list of models");
}
