//! Gemini's `generateContent`, with the signatures of Gemini 3 and the limits of Gemini 2.

use serde_json::{Value, json};

use super::rules::{self, Verdict, demand};
use super::{Asked, End, Format, Said, Turn, halves, items, new_id, server_sent, sign, text_of};

pub struct Gemini;

impl Format for Gemini {
    fn transcript(&self, body: &Value) -> Vec<Said> {
        let mut said = Vec::new();
        for content in items(&body["contents"]) {
            let parts = items(&content["parts"]).filter(|part| part["thought"] != true);
            if content["role"] == "model" {
                said.push(Said::Assistant(parts.map(|part| text_of(&part["text"])).collect()));
                continue;
            }
            said.extend(parts.map(|part| {
                let response = &part["functionResponse"]["response"];
                match (part["text"].as_str(), response["error"].as_str()) {
                    (Some(text), _) => Said::User(text.into()),
                    (_, Some(error)) => Said::Result(format!("Error: {error}")),
                    _ => Said::Result(text_of(&response["output"]).into()),
                }
            }));
        }
        said
    }

    fn schema<'a>(&self, body: &'a Value) -> Option<&'a Value> {
        body.pointer("/generationConfig/responseJsonSchema")
    }

    fn tools<'a>(&self, body: &'a Value) -> Vec<(&'a str, &'a Value)> {
        let tools = items(&body["tools"][0]["functionDeclarations"]);
        tools.map(|tool| (text_of(&tool["name"]), &tool["parametersJsonSchema"])).collect()
    }

    fn check(&self, asked: &Asked) -> Verdict {
        let (body, tools) = (&asked.body, asked.tools());
        rules::only_fields(body, "systemInstruction contents tools toolConfig generationConfig")?;
        rules::tool_names(&tools, ".:", 128)?;
        for (name, schema) in &tools {
            let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
            demand(starts_well, "a tool's name is illegal")?;
            demand(schema["type"] == "object", "`parametersJsonSchema` is not an object")?;
            demand(schema.get("$schema").is_none(), "unknown name `$schema`")?;
        }
        let wants_json = body["generationConfig"]["responseMimeType"] == "application/json";
        demand(wants_json == asked.schema().is_some(), "the mime type does not fit")?;
        demand(tools.is_empty() || !wants_json, "function calling with JSON is unsupported")?;
        demand(!tools.is_empty() || body["toolConfig"].is_null(), "`toolConfig` needs tools")?;
        check_contents(&body["contents"])
    }

    fn stream(&self, _body: &Value, turn: &Turn) -> String {
        let mut parts = vec![json!({"text": "Let me see.", "thought": true})];
        parts.extend(halves(&turn.text).map(|half| json!({"text": half})));
        for (position, (name, arguments)) in turn.calls.iter().enumerate() {
            let mut call = json!({"name": name, "args": arguments});
            // Only the first call is signed, and only some have an id.
            parts.push(if position == 0 {
                json!({"functionCall": call, "thoughtSignature": sign(&call)})
            } else {
                call["id"] = new_id("call").into();
                json!({"functionCall": call})
            });
        }
        let reason = match turn.end {
            End::Whole => "STOP",
            End::Truncated => "MAX_TOKENS",
            End::Refused => "SAFETY",
        };
        let usage = json!({
            "promptTokenCount": 10,
            "cachedContentTokenCount": 4,
            "candidatesTokenCount": 3,
            "thoughtsTokenCount": 2,
        });
        let event = |part| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]});
        let last = json!({"candidates": [{"finishReason": reason}], "usageMetadata": usage});
        server_sent(parts.into_iter().map(event).chain([last]))
    }
}

fn check_contents(contents: &Value) -> Verdict {
    let mut open = Vec::new();
    for content in items(contents) {
        let parts = &content["parts"];
        let is_empty = |part: &Value| *part == json!({"text": ""});
        demand(parts.get(0).is_some() && !items(parts).any(is_empty), "a content is empty")?;
        let named = |field: &'static str| {
            let found = items(parts).filter_map(move |part| part.get(field));
            found.map(|one| (&one["name"], &one["id"]))
        };
        demand(named("functionResponse").eq(open.drain(..)), "calls and results do not match")?;
        let mut results = items(parts).filter_map(|part| part.get("functionResponse"));
        demand(results.all(|one| one["response"].is_object()), "a response is not an object")?;
        if let Some(first) = items(parts).find(|part| part.get("functionCall").is_some()) {
            let is_signed = first["thoughtSignature"] == sign(&first["functionCall"]);
            demand(is_signed, "a function call is missing its thought signature")?;
        }
        open.extend(named("functionCall"));
    }
    demand(items(contents).last().is_some_and(|last| last["role"] == "user"), "the model is last")
}
