//! The five wire formats.

mod company;
mod faults;
mod known_bugs;
mod local;
mod whole_replies;

use serde_json::json;

use crate::support::{Project, Provider, Reply};

const KINDS: [&str; 5] = ["anthropic", "openai-responses", "openai-chat", "gemini", "ollama"];
const ASK: &str = "steps: { ask: { llm: { prompt: go } } }";

/// A project whose one model step has these settings, and gives the output `it`.
fn asking(llm: &str, provider: &Provider, kind: &str) -> Project {
    let step = format!("steps: {{ ask: {{ llm: {{ prompt: go, {llm} }} }} }}");
    let yaml = format!("{step}\noutputs: {{ it: '{{{{ steps.ask.output }}}}' }}");
    Project::with(&yaml).config(&provider.config_as(kind, ""))
}

#[test]
fn one_tool_using_workflow_passes_in_every_format() {
    let llm = "system: Be brief., effort: low, tools: [fs.read_file], \
               output: { type: object, properties: { both: { type: string } }, required: [both] }";
    let read = |path| ("fs__read_file", json!({"path": path}));
    let provider = Provider::new(move |asked| match asked.turn() {
        1 => Reply::Calls(["a", "missing", "empty"].map(read).into()),
        2 => Reply::Calls(vec![read("b")]),
        3 => Reply::text("not JSON"),
        _ => Reply::text(json!({"both": asked.results().join("|")})),
    });
    for kind in KINDS {
        let project =
            asking(llm, &provider, kind).file("a", "é").file("b", "設定").file("empty", "");
        let report = project.report("run w", 0);
        let both = json!({"both": "é|Error: `missing` does not exist||設定"});
        assert_eq!(report["outputs"]["it"], both, "{kind}");
        assert_eq!([&report["usage"]["input_tokens"], &report["usage"]["output_tokens"]], [40, 20]);
        // On the others, an enforced schema would leave the model no way to call a tool.
        let with_tools = matches!(kind, "anthropic" | "openai-responses");
        let enforced: Vec<bool> =
            provider.take().iter().map(|one| one.schema().is_some()).collect();
        assert_eq!(enforced, [with_tools, with_tools, with_tools, true], "{kind}");
        assert_eq!(project.report("run w --frozen", 0)["outputs"]["it"], both);
        assert_eq!(provider.count(), 0);
    }
}

#[test]
fn broken_calls_and_blank_answers_leave_a_conversation_that_is_taken_back() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::Calls(vec![("fs__read_file", json!("{broken")), ("no__such", json!({}))]),
        2 => Reply::text(""),
        _ => Reply::text("done"),
    });
    for kind in KINDS {
        let project = asking("tools: fs.read_file, max_tool_calls: 2", &provider, kind);
        project.run("run w").exits(0).prints("done");
        let last = provider.take().pop().unwrap();
        assert!(last.results()[1].contains("`no.such` is not among"), "{kind}");
        let body = &last.body;
        let is_barred = match kind {
            "anthropic" => body["tool_choice"]["type"] == "none",
            "gemini" => body["toolConfig"]["functionCallingConfig"]["mode"] == "NONE",
            "ollama" => last.tools().is_empty(),
            _ => body["tool_choice"] == "none",
        };
        assert!(is_barred, "{body}");
    }
}

#[test]
fn an_answer_that_is_not_an_object_is_enforced_too() {
    let provider = Provider::new(|asked| {
        let schema = asked.schema().unwrap();
        match schema["required"][0].as_str() {
            Some(wrapper) => Reply::text(json!({wrapper: [1, 2]})),
            None => Reply::text(json!([1, 2])),
        }
    });
    let llm = "output: { type: array, items: { $ref: '#/$defs/n' }, $defs: { n: { type: integer, \
        minimum: 1 } } }";
    for kind in KINDS {
        assert_eq!(asking(llm, &provider, kind).report("run w", 0)["outputs"]["it"], json!([1, 2]));
    }
}

#[test]
fn findings_and_free_mappings_can_be_asked_for_in_every_format() {
    let provider = Provider::new(|_| Reply::text(json!({"findings": []})));
    for kind in KINDS {
        asking("output: findings", &provider, kind).run("run w").exits(0);
        assert!(provider.take()[0].schema().is_some(), "{kind}");
        asking("output: { type: object }", &provider, kind).run("run w").exits(0);
        let asked = provider.take().remove(0);
        assert!(asked.schema().is_none_or(|schema| schema["additionalProperties"] != false));
    }
}

#[test]
fn a_schema_that_the_server_refuses_is_left_to_the_prompt() {
    let provider = Provider::new(|asked| match asked.schema() {
        Some(_) => Reply::Status(400, "Schema is too complex for compilation"),
        None => Reply::text(json!({"findings": []})),
    });
    asking("output: findings", &provider, "anthropic").run("run w").exits(0).says("too complex");
    assert_eq!(provider.count(), 2);
}

#[test]
fn what_requests_share_is_marked_for_the_cache() {
    let provider = Provider::echo();
    let body = |kind, llm| {
        asking(llm, &provider, kind).run("run w").exits(0);
        provider.take().remove(0).body
    };
    let (once, cached) = (body("anthropic", "system: a"), json!({"type": "ephemeral"}));
    assert_eq!(
        [&once["system"][0]["cache_control"], &once["cache_control"]],
        [&cached, &json!(null)]
    );
    assert_eq!(body("anthropic", "tools: fs.search")["cache_control"], cached);
    let [a, again, b] = ["system: a", "system: a", "system: b"]
        .map(|llm| body("openai-responses", llm)["prompt_cache_key"].clone());
    assert!(a == again && a != b);
}

#[test]
fn the_built_in_providers_read_their_usual_variables() {
    let provider = Provider::echo();
    for (name, url, key, header) in [
        ("anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "x-api-key: k"),
        ("anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN", "authorization: Bearer k"),
        ("openai", "OPENAI_BASE_URL", "OPENAI_API_KEY", "authorization: Bearer k"),
        ("gemini", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "x-goog-api-key: k"),
        ("gemini", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_API_KEY", "x-goog-api-key: k"),
    ] {
        let project = Project::with(ASK).env(url, &provider.url(name)).env("OPENAI_ORG_ID", "o");
        let line = format!("run w --model {name}/x");
        project.run(&line).exits(2).says(&format!("{}_API_KEY", name.to_uppercase()));
        project.env(key, "k").run(&line).exits(0);
        let [asked] = &provider.take()[..] else { panic!("not one request") };
        assert!(asked.head.contains(&format!("\n{header}\r")), "{}", asked.head);
        assert_eq!(asked.head.contains("openai-organization: o"), name == "openai");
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
    let chat = json!({
        "model": "small",
        "messages": messages,
        "stream": true,
        "stream_options": {"include_usage": true},
    });
    assert_eq!(body("openai-chat", ""), chat);
    let chat = body("openai-chat", all);
    assert_eq!(
        [&chat["max_tokens"], &chat["temperature"], &chat["reasoning_effort"]],
        [&json!(9), &json!(0.5), &json!("low")]
    );
    let ollama = json!({
        "model": "small",
        "messages": messages,
        "options": {"num_ctx": 8192},
        "truncate": false,
        "shift": false,
    });
    assert_eq!(body("ollama", ""), ollama);
    assert_eq!(
        body("ollama", all)["options"],
        json!({"num_ctx": 8192, "num_predict": 9, "temperature": 0.5})
    );
    let fields = |kind| body(kind, "").as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    assert_eq!(fields("anthropic"), ["model", "max_tokens", "messages", "stream"]);
    assert_eq!(fields("openai-responses"), ["model", "input", "store", "stream"]);
    assert_eq!(fields("gemini"), ["contents"]);
    let set = |kind, fields: [&str; 3]| {
        let body = body(kind, all);
        json!(fields.map(|field| &body[field]))
    };
    let expected = json!([9, 0.5, {"effort": "low"}]);
    assert_eq!(set("anthropic", ["max_tokens", "temperature", "output_config"]), expected);
    assert_eq!(
        set("openai-responses", ["max_output_tokens", "temperature", "reasoning"]),
        expected
    );
    assert_eq!(
        body("gemini", all)["generationConfig"],
        json!({"maxOutputTokens": 9, "temperature": 0.5, "thinkingConfig": {"thinkingLevel": "LOW"}})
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
fn a_server_that_does_not_stream_is_understood() {
    let bodies = [
        r#"{"type": "message", "content": [{"type": "text", "text": "hello"}], "stop_reason": "end_turn"}"#,
        r#"{"status": "completed", "output": [{"type": "message", "content": [{"text": "hello"}]}]}"#,
        "{\n \"choices\": [{\"message\": {\"content\": \"hello\"}, \"finish_reason\": \"stop\"}]\n}",
        r#"{"candidates": [{"content": {"parts": [{"text": "hello"}]}, "finishReason": "STOP"}]}"#,
        r#"{"message": {"content": "hello"}, "done": true}"#,
    ];
    for (kind, body) in KINDS.into_iter().zip(bodies) {
        let provider = Provider::new(move |_| Reply::Raw(body));
        assert_eq!(asking("", &provider, kind).run("run w").exits(0).stdout, "hello\n");
    }
}
