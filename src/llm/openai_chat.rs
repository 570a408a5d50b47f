//! OpenAI's Chat Completions, as compatible servers such as llama.cpp and vLLM speak it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Map, Value, json};

use super::request::without_nulls;
use super::{
    Cause, Decoder, Error, FinishReason, Format, Message, OutputSchema, Reply, Request, ToolCall,
    ToolNames, content, tool_schema,
};
use crate::event::Tokens;

/// The fields of an assistant's message that go back to the server. Others, such as Groq's
/// `channel`, are refused by the very server that sent them.
const ECHOED_FIELDS: [&str; 11] = [
    "role",
    "content",
    "tool_calls",
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "reasoning_opaque",
    "reasoning_text",
    "thinking_blocks",
    "extra_content",
    "provider_specific_fields",
];

pub struct OpenaiChat {
    /// Whether the token limit is `max_completion_tokens`. OpenAI refuses `max_tokens` for reasoning
    /// models, and other servers know only that name.
    has_new_limit_field: AtomicBool,
    /// Mistral has its own name for the seed, and refuses fields that it does not know.
    is_mistral: bool,
}

impl OpenaiChat {
    pub fn new(base_url: &str) -> Self {
        let is_openai =
            ["api.openai.com", ".openai.azure.com"].iter().any(|h| base_url.contains(h));
        Self { has_new_limit_field: is_openai.into(), is_mistral: base_url.contains(".mistral.ai") }
    }
}

impl Format for OpenaiChat {
    fn path(&self, _model: &str) -> String {
        "/chat/completions".into()
    }

    fn adapt(&self, cause: Cause) -> bool {
        if cause == Cause::LimitField {
            self.has_new_limit_field.store(true, Relaxed);
        }
        cause == Cause::LimitField
    }

    fn shape(&self, request: &Request) -> Option<OutputSchema> {
        request.enforced_output().map(OutputSchema::object)
    }

    fn body(&self, request: &Request, names: &ToolNames, shape: Option<&OutputSchema>) -> Value {
        let system = request.system.iter().map(|text| json!({"role": "system", "content": text}));
        let messages = system.chain(request.messages.iter().map(turn));
        let limit_field = match self.has_new_limit_field.load(Relaxed) {
            true => "max_completion_tokens",
            false => "max_tokens",
        };
        let has_tools = !request.tools.is_empty();
        let tools = request.tools.iter().map(|tool| tool_schema::function(tool, names));
        let format = shape.map(|OutputSchema { schema, .. }| {
            json!({"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}})
        });
        without_nulls([
            ("model", json!(request.model)),
            ("messages", messages.collect()),
            ("tools", json!(has_tools.then(|| tools.collect::<Value>()))),
            ("tool_choice", json!(request.bars_tools().then_some("none"))),
            ("response_format", json!(format)),
            (limit_field, json!(request.settings.max_tokens)),
            ("temperature", json!(request.settings.temperature)),
            ("top_p", json!(request.settings.top_p)),
            (if self.is_mistral { "random_seed" } else { "seed" }, json!(request.settings.seed)),
            ("stop", json!(request.settings.stop_texts())),
            ("reasoning_effort", json!(request.settings.effort)),
            ("stream", json!(true)),
            ("stream_options", json!((!self.is_mistral).then(|| json!({"include_usage": true})))),
        ])
    }

    fn decoder(&self, request: &Request) -> Box<dyn Decoder> {
        Box::new(ReplyBuilder { turn: request.messages.len(), ..ReplyBuilder::default() })
    }
}

fn turn(message: &Message) -> Value {
    let mut turn = message.to_chat();
    if let (Message::Assistant(_), Value::Object(fields)) = (message, &mut turn) {
        fields.retain(|field, _| ECHOED_FIELDS.contains(&field.as_str()));
        if let Some(Value::Array(pieces)) = fields.get_mut("reasoning_details") {
            *pieces = joined(pieces);
        }
    }
    turn
}

/// Joins the streamed pieces of each block of reasoning, as its signature is over the whole text.
fn joined(pieces: &[Value]) -> Vec<Value> {
    let mut blocks: Vec<Value> = Vec::new();
    for piece in pieces {
        // Each piece with `data` is a whole encrypted block.
        let is_part = piece["index"].is_number() && piece["data"].is_null();
        let block = blocks.iter_mut().rfind(|block| {
            is_part && block["index"] == piece["index"] && block["type"] == piece["type"]
        });
        let (Some(Value::Object(block)), Value::Object(fields)) = (block, piece) else {
            blocks.push(piece.clone());
            continue;
        };
        for (field, value) in fields {
            if matches!(field.as_str(), "text" | "summary") {
                append(block, field, value);
            } else if !value.is_null() && value != "" {
                block.insert(field.clone(), value.clone());
            }
        }
    }
    blocks
}

/// Collects the events of one response into a reply.
#[derive(Default)]
struct ReplyBuilder {
    /// The reply's position in the conversation, for making ids for calls that have none.
    turn: usize,
    /// Every field of the message except its calls.
    message: Map<String, Value>,
    /// Each call with the index that its fragments carry.
    calls: Vec<(Option<u64>, Map<String, Value>)>,
    /// Every finish reason, as some servers send several. All of them must mean complete.
    finish_reasons: Vec<FinishReason>,
    tokens: Option<Tokens>,
}

impl Decoder for ReplyBuilder {
    fn take(&mut self, event: Value) -> Result<(), Error> {
        Error::check(&event)?;
        if event.get("choices").is_none() && event.get("usage").is_none() {
            return Err(Error::Malformed("it has no `choices`".into()));
        }
        if let Some(input) = event["usage"]["prompt_tokens"].as_u64() {
            let output = event["usage"]["completion_tokens"].as_u64().unwrap_or(0);
            self.tokens = Some(Tokens { input, output });
        }
        let choice = &event["choices"][0];
        self.finish_reasons.extend(FinishReason::read(&choice["finish_reason"]));
        // A server that does not stream sends the whole message in the place of a delta.
        let delta = choice["delta"].as_object().or_else(|| choice["message"].as_object());
        for (field, value) in delta.into_iter().flatten() {
            match (field.as_str(), value) {
                ("tool_calls", Value::Array(calls)) => {
                    for call in calls {
                        self.fragment(call);
                    }
                }
                ("role" | "tool_calls", _) => {}
                ("content", more) if !more.is_null() && more != "" => {
                    content::append(self.message.entry(field).or_insert(Value::Null), more);
                }
                _ => append(&mut self.message, field, value),
            }
        }
        Ok(())
    }

    fn piece(&self, event: &Value) -> String {
        content::text(&event["choices"][0]["delta"]["content"]).unwrap_or_default()
    }

    fn has_ended(&self) -> bool {
        !self.finish_reasons.is_empty()
    }

    fn tokens(&self) -> Option<Tokens> {
        self.tokens
    }

    fn finish(self: Box<Self>) -> Result<Reply, Error> {
        let Self { turn, mut message, mut calls, finish_reasons, .. } = *self;
        if let Some(refusal) = message.get("refusal").and_then(Value::as_str) {
            return Err(Error::Refused(refusal.to_owned()));
        }
        let said = message.get("content").unwrap_or(&Value::Null);
        if let Some(refusal) = content::refusal(said) {
            return Err(Error::Refused(refusal));
        }
        let text = content::text(said)?;
        // Older servers send a call under `function_call`.
        if let Some(function) = message.shift_remove("function_call")
            && function["name"].as_str().is_some_and(|name| !name.is_empty())
            && calls.is_empty()
        {
            calls.push((None, Map::from_iter([("function".to_owned(), function)])));
        }
        if finish_reasons.is_empty() {
            return Err(Error::Cut);
        }
        for reason in finish_reasons {
            reason.check(!calls.is_empty())?;
        }
        let mut tool_calls = Vec::new();
        let mut sent_calls = Vec::new();
        for (position, (_, mut call)) in calls.into_iter().enumerate() {
            let mut function =
                call.get("function").and_then(Value::as_object).cloned().unwrap_or_default();
            let name = function.get("name").cloned().unwrap_or_default();
            let sent = function.entry("arguments").or_insert_with(|| "{}".into());
            let id = call.get("id").unwrap_or(&Value::Null);
            let read = ToolCall::sent(id, &name, sent, (turn, position));
            if !sent.is_string() {
                *sent = sent.to_string().into();
            }
            call.insert("id".into(), read.id.as_str().into());
            call.insert("function".into(), function.into());
            call.entry("type").or_insert_with(|| "function".into());
            sent_calls.push(Value::Object(call));
            tool_calls.push(read);
        }
        let raw = (!tool_calls.is_empty()).then(|| {
            message.insert("role".into(), "assistant".into());
            message.entry("content").or_insert(Value::Null);
            message.insert("tool_calls".into(), sent_calls.into());
            Value::Object(message)
        });
        Ok(Reply { text, tool_calls, raw })
    }
}

impl ReplyBuilder {
    /// Adds a streamed fragment to the call with its index. Some servers give every call the index
    /// 0, so a new id starts a new call.
    fn fragment(&mut self, fragment: &Value) {
        let index = fragment["index"].as_u64();
        let id = fragment.get("id").filter(|id| id.as_str().is_some_and(|id| !id.is_empty()));
        let starts_unnumbered = index.is_none() && fragment["function"]["name"].is_string();
        let continued = self.calls.iter().rposition(|(its_index, call)| {
            *its_index == index && !starts_unnumbered && (id.is_none() || id == call.get("id"))
        });
        let position = continued.unwrap_or_else(|| {
            self.calls.push((index, Map::new()));
            self.calls.len() - 1
        });
        let call = &mut self.calls[position].1;
        for (field, value) in fragment.as_object().into_iter().flatten() {
            if field != "index" {
                append(call, field, value);
            }
        }
    }
}

/// Merges a streamed field: strings and arrays are appended, objects are merged, and `id`, `type`
/// and `name` keep their first value.
fn append(into: &mut Map<String, Value>, field: &str, more: &Value) {
    match (into.get_mut(field), more) {
        (_, Value::Null) => {}
        (_, Value::String(more)) if more.is_empty() => {}
        (Some(_), _) if matches!(field, "id" | "type" | "name") => {}
        (Some(Value::String(text)), Value::String(more)) => text.push_str(more),
        (Some(Value::Array(list)), Value::Array(more)) => list.extend(more.iter().cloned()),
        (Some(Value::Object(map)), Value::Object(more)) => {
            for (field, more) in more {
                append(map, field, more);
            }
        }
        _ => {
            into.insert(field.to_owned(), more.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(deltas: &[Value], finish_reason: Option<&str>) -> Result<Reply, Error> {
        let mut turn = Box::new(ReplyBuilder { turn: 1, ..ReplyBuilder::default() });
        for delta in deltas {
            turn.take(json!({"choices": [{"delta": delta}]}))?;
        }
        turn.take(json!({"choices": [{"delta": {}, "finish_reason": finish_reason}]}))?;
        turn.finish()
    }

    #[test]
    fn interleaved_fragments_join_and_unknown_fields_are_echoed() {
        let call = |fields: Value| json!({"tool_calls": [fields]});
        let deltas = [
            call(
                json!({"index": 0, "id": "a", "function": {"name": "fs__x", "arguments": "{\"n\""}}),
            ),
            call(
                json!({"index": 1, "function": {"name": "fs__y", "arguments": ""}, "extra": "sig"}),
            ),
            call(json!({"index": 0, "function": {"arguments": ": 1}"}})),
        ];
        let reply = decode(&deltas, Some("tool_calls")).unwrap();
        let expected = json!([
            {"id": "a", "name": "fs__x", "arguments": {"n": 1}},
            {"id": "call_1_1", "name": "fs__y", "arguments": {}},
        ]);
        assert_eq!(json!(reply.tool_calls), expected);
        assert_eq!(reply.raw.unwrap()["tool_calls"][1]["extra"], "sig");
    }

    #[test]
    fn a_call_in_the_older_form_is_a_call() {
        let deltas = [
            json!({"content": "I will look.", "function_call": {"name": "fs__x", "arguments": "{"}}),
            json!({"function_call": {"arguments": "}"}}),
        ];
        let reply = decode(&deltas, Some("function_call")).unwrap();
        assert_eq!(reply.tool_calls[0].name, "fs__x");
        assert_eq!(reply.raw.unwrap()["tool_calls"][0]["function"]["arguments"], "{}");
    }

    #[test]
    fn an_unfinished_or_refused_reply_is_no_answer() {
        let text = [json!({"content": "All fine"})];
        assert!(matches!(decode(&text, None), Err(Error::Cut)));
        assert!(matches!(decode(&text, Some("length")), Err(Error::Truncated)));
        assert!(matches!(
            decode(&[json!({"refusal": "no"})], Some("stop")),
            Err(Error::Refused(_))
        ));
    }
}
