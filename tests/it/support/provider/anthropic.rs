//! Anthropic's Messages, from a model that always thinks.

use serde_json::{Value, json};

use super::rules::{self, Verdict, demand};
use super::{
    Asked, End, Format, Said, Turn, halves, items, new_id, server_sent, sign, text_of, written,
};

const THINKING: &str = "Let me see.";

pub struct Anthropic;

impl Format for Anthropic {
    fn transcript(&self, body: &Value) -> Vec<Said> {
        let mut said = Vec::new();
        for message in items(&body["messages"]) {
            let blocks = items(&message["content"]);
            if message["role"] == "assistant" {
                said.push(Said::Assistant(blocks.map(|block| text_of(&block["text"])).collect()));
                continue;
            }
            said.extend(blocks.map(|block| {
                match (block["text"].as_str(), text_of(&block["content"])) {
                    (Some(text), _) => Said::User(text.into()),
                    (_, result) if block["is_error"] == true => {
                        Said::Result(format!("Error: {result}"))
                    }
                    (_, result) => Said::Result(result.into()),
                }
            }));
        }
        said
    }

    fn schema<'a>(&self, body: &'a Value) -> Option<&'a Value> {
        body.pointer("/output_config/format/schema")
    }

    fn tools<'a>(&self, body: &'a Value) -> Vec<(&'a str, &'a Value)> {
        items(&body["tools"]).map(|tool| (text_of(&tool["name"]), &tool["input_schema"])).collect()
    }

    fn check(&self, asked: &Asked) -> Verdict {
        let (body, tools) = (&asked.body, asked.tools());
        rules::only_fields(
            body,
            "model max_tokens top_p stop_sequences system messages tools tool_choice output_config thinking \
             temperature cache_control stream",
        )?;
        let is_version = |date: &str| asked.head.contains(&format!("anthropic-version: {date}\r"));
        let takes_request = is_version("2026-10-21") && body["temperature"].is_null();
        demand(takes_request || is_version("2023-06-01"), "not in this version")?;
        demand(body["max_tokens"].is_u64(), "`max_tokens` is required")?;
        demand(!matches!(text_of(&body["tool_choice"]["type"]), "any" | "tool"), "a forced tool")?;
        rules::tool_names(&tools, "", 128)?;
        for (_, schema) in tools {
            rules::plain_root(schema)?;
            let mut keys = schema["properties"].as_object().into_iter().flatten();
            demand(keys.all(|(key, _)| rules::is_name(key, ".", 64)), "a property key is illegal")?;
            let is_old = |node: &&Value| node["required"].is_boolean() || node["items"].is_array();
            demand(!rules::nodes(schema).iter().any(is_old), "not draft 2020-12")?;
        }
        if let Some(schema) = asked.schema() {
            rules::plain_root(schema)?;
            rules::closed(schema)?;
            for node in rules::nodes(schema) {
                rules::only_fields(
                    node,
                    "type properties required additionalProperties items anyOf enum title description",
                )?;
            }
        }
        check_messages(body)
    }

    fn stream(&self, body: &Value, turn: &Turn) -> String {
        let deltas = |kind: &str, field: &str, text: &str| {
            halves(text).map(|half| json!({"type": kind, field: half})).to_vec()
        };
        let signature = signature(body, items(&body["messages"]).count());
        let mut thinking = deltas("thinking_delta", "thinking", THINKING);
        thinking.push(json!({"type": "signature_delta", "signature": signature}));
        let mut blocks = vec![
            (json!({"type": "thinking", "thinking": "", "signature": ""}), thinking),
            (json!({"type": "redacted_thinking", "data": signature}), vec![]),
            (json!({"type": "text", "text": ""}), deltas("text_delta", "text", &turn.text)),
        ];
        blocks.extend(turn.calls.iter().map(|(name, arguments)| {
            let call =
                json!({"type": "tool_use", "id": new_id("toolu"), "name": name, "input": {}});
            (call, deltas("input_json_delta", "partial_json", &written(arguments)))
        }));
        let usage = json!({
            "input_tokens": 2,
            "cache_creation_input_tokens": 3,
            "cache_read_input_tokens": 5,
            "output_tokens": 1,
        });
        let mut events = vec![json!({"type": "message_start", "message": {"usage": usage}})];
        for (index, (block, deltas)) in blocks.into_iter().enumerate() {
            events.push(
                json!({"type": "content_block_start", "index": index, "content_block": block}),
            );
            for delta in deltas {
                events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
            }
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        let reason = match turn.end {
            End::Truncated => "max_tokens",
            End::Refused => "refusal",
            End::Whole if turn.calls.is_empty() => "end_turn",
            End::Whole => "tool_use",
        };
        let usage = json!({"input_tokens": null, "output_tokens": 5});
        server_sent(events.into_iter().chain([
            json!({"type": "ping"}),
            json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
            json!({"type": "message_stop"}),
        ]))
    }
}

/// Thinking is bound to the system prompt, the tools and the messages before it.
fn signature(body: &Value, position: usize) -> String {
    let earlier: Vec<&Value> = items(&body["messages"]).take(position).collect();
    sign(&json!([body["system"], body["tools"], earlier]))
}

fn check_messages(body: &Value) -> Verdict {
    let mut open: Vec<&Value> = Vec::new();
    let mut last_role = "assistant";
    for (position, message) in items(&body["messages"]).enumerate() {
        let (role, content) = (text_of(&message["role"]), &message["content"]);
        demand(role != last_role, "roles do not alternate")?;
        last_role = role;
        let is_blank =
            |one: &Value| one["type"] == "text" && text_of(&one["text"]).trim().is_empty();
        demand(content.get(0).is_some() && !items(content).any(is_blank), "content is empty")?;
        let results = items(content).take_while(|block| block["type"] == "tool_result");
        let answered = results.map(|result| &result["tool_use_id"]);
        demand(answered.eq(open.drain(..)), "calls and results do not match")?;
        if role == "assistant" {
            let signature = signature(body, position);
            let thinking =
                json!({"type": "thinking", "thinking": THINKING, "signature": signature});
            demand(
                content[0] == thinking && content[1]["data"] == signature,
                "thinking was altered",
            )?;
            for call in items(content).filter(|block| block["type"] == "tool_use") {
                demand(call["input"].is_object(), "an input is not an object")?;
                open.push(&call["id"]);
            }
        }
    }
    demand(last_role == "user", "the last message is the assistant's")
}
