//! OpenAI's Responses, from a model that always reasons.

use serde_json::{Value, json};

use super::rules::{self, Verdict, demand};
use super::{Asked, End, Format, Said, Turn, items, new_id, server_sent, sign, text_of, written};

pub struct OpenaiResponses;

impl Format for OpenaiResponses {
    fn transcript(&self, body: &Value) -> Vec<Said> {
        let said = items(&body["input"]).filter_map(|item| match text_of(&item["type"]) {
            _ if item["role"] == "user" => Some(Said::User(text_of(&item["content"]).into())),
            "message" => Some(Said::Assistant(text_of(&item["content"][0]["text"]).into())),
            "function_call_output" => Some(Said::Result(text_of(&item["output"]).into())),
            _ => None,
        });
        said.collect()
    }

    fn schema<'a>(&self, body: &'a Value) -> Option<&'a Value> {
        body.pointer("/text/format/schema")
    }

    fn tools<'a>(&self, body: &'a Value) -> Vec<(&'a str, &'a Value)> {
        items(&body["tools"]).map(|tool| (text_of(&tool["name"]), &tool["parameters"])).collect()
    }

    fn check(&self, asked: &Asked) -> Verdict {
        let (body, tools) = (&asked.body, asked.tools());
        rules::only_fields(
            body,
            "model top_p instructions input tools tool_choice text max_output_tokens temperature \
             reasoning prompt_cache_key include store stream",
        )?;
        demand(body["store"] == false, "the conversation would be kept")?;
        demand(items(&body["tools"]).all(|tool| tool["strict"] == false), "a tool is strict")?;
        rules::tool_names(&tools, "", 128)?;
        let mut schemas = tools.iter().map(|(_, schema)| *schema).chain(asked.schema());
        schemas.try_for_each(rules::openai_schema)?;
        if let Some(schema) = asked.schema().filter(|_| body["text"]["format"]["strict"] != false) {
            rules::closed(schema)?;
            for node in rules::nodes(schema) {
                let properties = node["properties"].as_object().map_or(0, |all| all.len());
                demand(items(&node["required"]).count() == properties, "a property is optional")?;
            }
        }
        check_input(&body["input"])
    }

    fn stream(&self, _body: &Value, turn: &Turn) -> String {
        let id = json!(new_id("rs"));
        let part = match turn.end {
            End::Refused => json!({"type": "refusal", "refusal": turn.text}),
            _ => json!({"type": "output_text", "text": turn.text, "annotations": []}),
        };
        let phase = if turn.calls.is_empty() { "final_answer" } else { "commentary" };
        let mut output = vec![
            json!({"type": "reasoning", "id": id, "summary": [], "encrypted_content": sign(&id)}),
            json!({
                "type": "message",
                "id": new_id("msg"),
                "role": "assistant",
                "phase": phase,
                "content": [part],
            }),
        ];
        output.extend(turn.calls.iter().map(|(name, arguments)| {
            let (id, call_id, arguments) = (new_id("fc"), new_id("call"), written(arguments));
            json!({
                "type": "function_call",
                "id": id,
                "call_id": call_id,
                "name": name,
                "arguments": arguments,
            })
        }));
        let mut events = vec![json!({"type": "response.created", "response": {"error": null}})];
        for item in &output {
            let partial = json!({"type": item["type"], "id": item["id"]});
            events.push(json!({"type": "response.output_item.added", "item": partial}));
            if item["content"][0]["type"] == "output_text" {
                let delta = |text| json!({"type": "response.output_text.delta", "delta": text});
                events.extend(super::halves(&turn.text).map(delta));
            }
            events.push(json!({"type": "response.output_item.done", "item": item}));
        }
        let (status, details) = match turn.end {
            End::Truncated => ("incomplete", json!({"reason": "max_output_tokens"})),
            _ => ("completed", Value::Null),
        };
        let usage = json!({
            "input_tokens": 10,
            "input_tokens_details": {"cached_tokens": 4},
            "output_tokens": 5,
            "output_tokens_details": {"reasoning_tokens": 2},
        });
        let response = json!({
            "status": status,
            "incomplete_details": details,
            "error": null,
            "output": output,
            "usage": usage,
        });
        events.push(json!({"type": format!("response.{status}"), "response": response}));
        server_sent(events)
    }
}

fn check_input(input: &Value) -> Verdict {
    let mut open: Vec<&Value> = Vec::new();
    let mut before = &Value::Null;
    for item in items(input) {
        match text_of(&item["type"]) {
            "reasoning" => {
                demand(item["encrypted_content"] == sign(&item["id"]), "reasoning was altered")?;
            }
            "function_call" => {
                demand(before["id"].is_string(), "a call lacks its reasoning")?;
                demand(item["arguments"].is_string(), "arguments are not text")?;
                open.push(&item["call_id"]);
            }
            "function_call_output" => {
                let call = open.iter().position(|id| **id == item["call_id"]);
                open.remove(call.ok_or("a result names no call")?);
            }
            _ if item["role"] == "assistant" => {
                demand(before["type"] == "reasoning", "a message lacks its reasoning")?;
                demand(item["phase"].is_string(), "a message lacks its phase")?;
            }
            _ => {}
        }
        before = item;
    }
    demand(open.is_empty(), "a call has no result")
}
