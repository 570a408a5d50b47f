//! Anthropic's Messages API.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::error::Cause;
use super::request::without_nulls;
use super::{
    Decoder, Effort, Error, Format, Headers, Message, OutputSchema, Reply, Request, ToolCall,
    ToolNames, content, items, sum, text_of, tool_schema,
};
use crate::event::Tokens;
use crate::text::format::percent_encoded;

const VERSION: &str = "2026-10-21";
/// The current API version refuses `temperature` and `top_p` for every model. This version refuses them only for
/// newer models.
const VERSION_WITH_TEMPERATURE: &str = "2023-06-01";
/// The API demands a limit, and thinking counts toward it.
const DEFAULT_MAX_TOKENS: u32 = 32_000;
/// The values of `stop_reason` that mean that the reply is complete.
const COMPLETE: [&str; 3] = ["end_turn", "tool_use", "stop_sequence"];

pub struct Anthropic {
    /// Whether to send the key as a bearer token, as gateways expect, instead of in `x-api-key`.
    sends_token: bool,
    /// Vertex AI takes the model in the path, and the version in the body.
    is_vertex: bool,
}

impl Anthropic {
    pub fn new(base_url: &str, key_variable: Option<&str>) -> Self {
        let is_vertex = base_url.ends_with("/publishers/anthropic");
        Self { sends_token: is_vertex || key_variable == Some("ANTHROPIC_AUTH_TOKEN"), is_vertex }
    }
}

fn version_for(request: &Request) -> &'static str {
    let samples = request.settings.temperature.is_some() || request.settings.top_p.is_some();
    if samples { VERSION_WITH_TEMPERATURE } else { VERSION }
}

impl Format for Anthropic {
    fn path(&self, model: &str) -> String {
        match self.is_vertex {
            true => format!("/models/{}:streamRawPredict", percent_encoded(model, "@")),
            false => "/v1/messages".into(),
        }
    }

    fn key_header(&self) -> &'static str {
        if self.sends_token { "authorization" } else { "x-api-key" }
    }

    fn headers(&self, request: &Request) -> Headers {
        vec![("anthropic-version", version_for(request).into())]
    }

    fn shape(&self, request: &Request) -> Option<OutputSchema> {
        OutputSchema::object(request.output.as_ref()?).closed()
    }

    fn body(&self, request: &Request, names: &ToolNames, shape: Option<&OutputSchema>) -> Value {
        let cached = json!({"type": "ephemeral"});
        // A cache breakpoint here covers the tools and the system prompt, which a step's items
        // share.
        let system = request.system.as_ref().filter(|text| !text.trim().is_empty());
        let system =
            system.map(|text| json!([{"type": "text", "text": text, "cache_control": cached}]));
        let has_tools = !request.tools.is_empty();
        let tools = request.tools.iter();
        let tools = tools.map(|tool| tool_schema::declaration(tool, names, "input_schema"));
        let (thinking, effort) = match request.settings.effort {
            Some(Effort::None) => (json!({"type": "disabled"}), None),
            Some(Effort::Minimal) => (Value::Null, Some(Effort::Low)),
            effort => (Value::Null, effort),
        };
        let format = shape.map(|shape| json!({"type": "json_schema", "schema": shape.schema}));
        let output = (format.is_some() || effort.is_some())
            .then(|| without_nulls([("format", json!(format)), ("effort", json!(effort))]));
        without_nulls([
            ("model", json!((!self.is_vertex).then_some(&request.model))),
            ("anthropic_version", json!(self.is_vertex.then(|| version_for(request)))),
            ("max_tokens", json!(request.settings.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS))),
            ("system", json!(system)),
            ("messages", messages(&request.messages)),
            // Earlier thinking blocks are bound to the tool list, so it is sent even when no tool
            // may be called.
            ("tools", json!(has_tools.then(|| tools.collect::<Value>()))),
            ("tool_choice", json!(request.bars_tools().then(|| json!({"type": "none"})))),
            ("output_config", json!(output)),
            ("thinking", thinking),
            ("temperature", json!(request.settings.temperature)),
            ("top_p", json!(request.settings.top_p)),
            ("stop_sequences", json!(request.settings.stop_texts())),
            // Writing to the cache costs extra, which pays off only in a conversation of several
            // turns.
            ("cache_control", json!(has_tools.then_some(cached))),
            ("stream", json!(true)),
        ])
    }

    fn decoder(&self, request: &Request) -> Box<dyn Decoder> {
        Box::new(ReplyBuilder { turn: request.messages.len(), ..ReplyBuilder::default() })
    }
}

/// Merges consecutive messages of one role, because all of a turn's tool results must be in one
/// message.
fn messages(conversation: &[Message]) -> Value {
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in conversation {
        let (role, mut blocks) = match message {
            Message::User(text) => ("user", vec![json!({"type": "text", "text": text})]),
            Message::Assistant(Reply { raw: Some(raw), .. }) => {
                ("assistant", items(raw).cloned().collect())
            }
            Message::Assistant(Reply { text, .. }) => {
                ("assistant", vec![json!({"type": "text", "text": text})])
            }
            Message::ToolResult { call_id, text, is_error, .. } => {
                let result = without_nulls([
                    ("type", json!("tool_result")),
                    ("tool_use_id", json!(call_id)),
                    ("content", json!(Some(text).filter(|text| !text.is_empty()))),
                    ("is_error", json!(is_error.then_some(true))),
                ]);
                ("user", vec![result])
            }
        };
        // The API returns blank text blocks, but refuses them in a request.
        blocks
            .retain(|block| block["type"] != "text" || !text_of(&block["text"]).trim().is_empty());
        match turns.last_mut() {
            _ if blocks.is_empty() => {}
            Some((last, earlier)) if *last == role => earlier.extend(blocks),
            _ => turns.push((role, blocks)),
        }
    }
    turns.into_iter().map(|(role, blocks)| json!({"role": role, "content": blocks})).collect()
}

/// Collects the events of one response into a reply.
#[derive(Default)]
struct ReplyBuilder {
    /// The reply's position in the conversation, for making ids for calls that have none.
    turn: usize,
    /// Each content block by its index, with the JSON text of its tool input so far.
    blocks: BTreeMap<u64, (Map<String, Value>, String)>,
    usage: Map<String, Value>,
    /// The object that holds the `stop_reason`.
    end: Value,
}

impl Decoder for ReplyBuilder {
    fn take(&mut self, event: Value) -> Result<(), Error> {
        Error::check(&event)?;
        let index = event["index"].as_u64().unwrap_or(0);
        match event["type"].as_str() {
            None => return Err(Error::Malformed("it has no `type`".into())),
            Some("message_start") => self.count(&event["message"]["usage"]),
            Some("content_block_start") => self.start(index, &event["content_block"]),
            Some("content_block_delta") => self.extend(index, &event["delta"])?,
            Some("message_delta") => {
                self.count(&event["usage"]);
                // Keep a reason that means incomplete, even if a later event gives one that means
                // complete.
                let earlier = self.end["stop_reason"].as_str();
                if earlier.is_none_or(|reason| COMPLETE.contains(&reason))
                    && !event["delta"]["stop_reason"].is_null()
                {
                    self.end = event["delta"].clone();
                }
            }
            // A server that does not stream sends the whole message as one event.
            Some("message") => {
                for (index, block) in (0..).zip(items(&event["content"])) {
                    self.start(index, block);
                }
                self.count(&event["usage"]);
                self.end = event;
            }
            Some(_) => {}
        }
        Ok(())
    }

    fn piece(&self, event: &Value) -> String {
        let texts = [&event["content_block"]["text"], &event["delta"]["text"]];
        texts.into_iter().filter_map(Value::as_str).collect()
    }

    fn has_ended(&self) -> bool {
        self.end["stop_reason"].is_string()
    }

    fn tokens(&self) -> Option<Tokens> {
        if self.usage.is_empty() {
            return None;
        }
        let usage = Value::from(self.usage.clone());
        let input = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        Some(Tokens { input: sum(&usage, &input), output: sum(&usage, &["output_tokens"]) })
    }

    fn finish(self: Box<Self>) -> Result<Reply, Error> {
        match self.end["stop_reason"].as_str().ok_or(Error::Cut)? {
            reason if COMPLETE.contains(&reason) => {}
            "max_tokens" => return Err(Error::Truncated),
            "refusal" => {
                let why = self.end["stop_details"]["explanation"].as_str();
                return Err(Error::Refused(why.unwrap_or("it gave no reason").into()));
            }
            reason @ "model_context_window_exceeded" => {
                return Err(Error::stopped(reason, Cause::Overflow));
            }
            reason @ ("schema_enforcement_failed" | "pause_turn") => {
                return Err(Error::stopped(reason, Cause::Passing));
            }
            reason => return Err(Error::stopped(reason, Cause::Other)),
        }
        let (mut text, mut tool_calls, mut blocks) = (String::new(), Vec::new(), Vec::new());
        for (mut block, input) in self.blocks.into_values() {
            let field = |name: &str| block.get(name).unwrap_or(&Value::Null);
            match text_of(field("type")) {
                "tool_use" => {
                    let input = if input.is_empty() { field("input") } else { &input.into() };
                    let place = (self.turn, tool_calls.len());
                    let call = ToolCall::sent(field("id"), field("name"), input, place);
                    block.insert("id".into(), call.id.as_str().into());
                    block.insert("input".into(), call.arguments_as_object());
                    tool_calls.push(call);
                }
                _ => text.push_str(&content::text(&block.clone().into())?),
            }
            blocks.push(Value::from(block));
        }
        if self.end["stop_reason"] == "tool_use" && tool_calls.is_empty() {
            return Err(Error::Cut);
        }
        let raw = blocks.iter().any(|block| block["type"] != "text").then(|| blocks.into());
        Ok(Reply { text, tool_calls, raw })
    }
}

impl ReplyBuilder {
    /// Updates the token counts. Each is a running total, and a later event may leave some out.
    fn count(&mut self, usage: &Value) {
        let counts = usage.as_object().into_iter().flatten().filter(|(_, count)| count.is_u64());
        self.usage.extend(counts.map(|(name, count)| (name.clone(), count.clone())));
    }

    fn start(&mut self, index: u64, block: &Value) {
        self.blocks.insert(index, (block.as_object().cloned().unwrap_or_default(), String::new()));
    }

    fn extend(&mut self, index: u64, delta: &Value) -> Result<(), Error> {
        let unstarted = || Error::Malformed("it continues a block that it did not start".into());
        let (block, input) = self.blocks.get_mut(&index).ok_or_else(unstarted)?;
        input.push_str(text_of(&delta["partial_json"]));
        for field in ["text", "thinking", "signature"] {
            if !delta[field].is_null() {
                let so_far = block.entry(field).or_insert(Value::Null);
                let more = content::text(&delta[field])?;
                match so_far {
                    Value::String(text) => text.push_str(&more),
                    other => *other = (content::text(other)? + &more).into(),
                }
            }
        }
        Ok(())
    }
}
