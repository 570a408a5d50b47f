//! Which replies are whole: finish reasons, and content that comes in parts.

use serde_json::{Value, json};

use super::asking;
use crate::support::{Generation, McpClient, Project, Provider, Reply};

/// Answers every request with these events.
fn streaming(events: Vec<Value>) -> Provider {
    let body: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
    let body = &*body.leak();
    Provider::new(move |_| Reply::Raw(body))
}

/// The text `hello`, and then an event for each of the reasons.
fn ending_with(kind: &str, reasons: &[Value]) -> Provider {
    let text = json!({"type": "text", "text": "hello"});
    let start = match kind {
        "anthropic" => json!({"type": "content_block_start", "content_block": text}),
        "openai-responses" => {
            let item = json!({"type": "message", "content": [text]});
            json!({"type": "response.output_item.done", "item": item})
        }
        "openai-chat" => json!({"choices": [{"delta": {"content": "hello"}}]}),
        "gemini" => json!({"candidates": [{"content": {"parts": [{"text": "hello"}]}}]}),
        _ => json!({"message": {"content": "hello"}, "done": false}),
    };
    let ends = reasons.iter().map(|reason| match kind {
        "anthropic" => json!({"type": "message_delta", "delta": {"stop_reason": reason}}),
        "openai-responses" => {
            let end =
                if reason == "completed" { "response.completed" } else { "response.incomplete" };
            json!({"type": end, "response": {"status": reason}})
        }
        "openai-chat" => json!({"choices": [{"finish_reason": reason}]}),
        "gemini" => json!({"candidates": [{"finishReason": reason}]}),
        _ => json!({"done": true, "done_reason": reason}),
    });
    streaming([start].into_iter().chain(ends).collect())
}

#[test]
fn a_part_with_text_in_another_shape_is_read_or_fails_in_every_format() {
    for kind in super::KINDS {
        let run = |text: Value| {
            let parts = json!([{"type": "text", "text": "a"}, {"type": "text", "text": text}]);
            let event = match kind {
                "anthropic" => {
                    json!({"type": "message", "content": parts, "stop_reason": "end_turn"})
                }
                "openai-responses" => {
                    json!({"status": "completed", "output": [{"type": "message", "content": parts}]})
                }
                "openai-chat" => {
                    json!({"choices": [{"delta": {"content": parts}, "finish_reason": "stop"}]})
                }
                "gemini" => {
                    json!({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]})
                }
                _ => json!({"message": {"content": parts}, "done": true}),
            };
            asking("", &streaming(vec![event]), kind).run("run w")
        };
        run(json!({"value": "b"})).exits(0).prints("ab");
        run(json!({"body": "b"})).exits(3).says("unknown shape");
    }
}

#[test]
fn an_unknown_reason_fails_in_every_format_whatever_comes_beside_it() {
    let complete = ["end_turn", "completed", "stop", "STOP", "stop"];
    for (kind, complete) in super::KINDS.into_iter().zip(complete.map(Value::from)) {
        let whole = ending_with(kind, std::slice::from_ref(&complete));
        asking("", &whole, kind).run("run w").exits(0).prints("hello");
        let unknown = json!("aborted");
        for reasons in [[unknown.clone(), complete.clone()], [complete, unknown]] {
            let project = asking("", &ending_with(kind, &reasons), kind);
            project.run("run w").exits(3).says("ended with `aborted`");
            assert!(project.answers().is_empty(), "{kind}");
        }
    }
}

#[test]
fn compatible_servers_have_words_of_their_own() {
    let run = |reasons: &[Value]| {
        asking("", &ending_with("openai-chat", reasons), "openai-chat").run("run w")
    };
    for reason in ["eos", "eos_token", "end_turn", "STOP"] {
        run(&[json!("null"), json!(reason)]).exits(0).prints("hello");
    }
    run(&[json!("model_length")]).exits(3).says("token limit");
    run(&[json!(1)]).exits(3).says("ended with `1`");
    run(&[json!(null)]).exits(3).says("stopped before its end");
}

#[test]
fn a_client_s_model_may_give_no_reason_but_not_an_unknown_one() {
    for (reason, is_whole) in
        [(json!(null), true), (json!("endTurn"), true), (json!("error"), false)]
    {
        let project = Project::with(
            "steps: { a: { llm: { model: client, prompt: p } } }\noutputs: { it: '{{ steps.a.output }}' }",
        );
        let content =
            json!([{"type": "thinking", "text": "hm"}, {"type": "text", "text": "hello"}]);
        let reply =
            json!({"role": "assistant", "model": "m", "content": content, "stopReason": reason});
        let client = McpClient::new(&project, "", Generation::Stateless, json!({"sampling": {}}));
        let mut client = client.answering(move |_| reply.clone());
        if is_whole {
            assert_eq!(client.data("workflow.w", json!({}))["outputs"]["it"], "hello");
        } else {
            assert!(client.error("workflow.w", json!({})).contains("ended with `error`"));
        }
    }
}

#[test]
fn parts_are_joined_streamed_or_not() {
    let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]});
    let part = |text| json!({"type": "text", "text": text});
    let pieces =
        [json!("Do "), json!([thinking, part("not ")]), json!("buy "), json!([part("it.")])];
    let mut streamed =
        pieces.map(|piece| json!({"choices": [{"delta": {"content": piece}}]})).to_vec();
    streamed.push(json!({"choices": [{"finish_reason": "stop"}]}));
    let message = json!({"content": [thinking, part("Do not "), part("buy it.")]});
    let at_once = vec![json!({"choices": [{"message": message, "finish_reason": "stop"}]})];
    for events in [streamed, at_once] {
        let project = asking("", &streaming(events), "openai-chat");
        assert_eq!(project.run("run w").exits(0).stdout, "Do not buy it.\n");
        assert_eq!(project.run("ask Why?").exits(0).stdout, "Do not buy it.\n");
    }
}
