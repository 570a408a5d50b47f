//! Gemini's `generateContent`.

use serde_json::{Value, json};

use super::error::Cause;
use super::request::without_nulls;
use super::{
    Decoder, Effort, Error, Format, Message, OutputSchema, Reply, Request, ToolCall, ToolNames,
    content, items, sum, tool_schema,
};
use crate::event::Tokens;
use crate::text::format::percent_encoded;

pub struct Gemini {
    /// Vertex AI has the API's version in its base URL, and takes a bearer token.
    is_vertex: bool,
}

impl Gemini {
    pub fn new(base_url: &str) -> Self {
        Self { is_vertex: base_url.ends_with("/publishers/google") }
    }
}

impl Format for Gemini {
    fn path(&self, model: &str) -> String {
        let model = model.strip_prefix("models/").unwrap_or(model);
        let version = if self.is_vertex { "" } else { "/v1beta" };
        // Encode the model's name, so that it cannot change the rest of the URL.
        format!("{version}/models/{}:streamGenerateContent?alt=sse", percent_encoded(model, ""))
    }

    fn key_header(&self) -> &'static str {
        if self.is_vertex { "authorization" } else { "x-goog-api-key" }
    }

    fn shape(&self, request: &Request) -> Option<OutputSchema> {
        request.enforced_output().map(OutputSchema::new)
    }

    fn body(&self, request: &Request, names: &ToolNames, shape: Option<&OutputSchema>) -> Value {
        let system = request.system.as_ref().filter(|text| !text.trim().is_empty());
        // Gemini 2 refuses a schema beside tools, even beside tools that may not be called.
        let has_tools = !request.tools.is_empty() && shape.is_none();
        // The field `parameters` takes only a subset of OpenAPI, which most JSON Schemas do not
        // fit.
        let tools = request.tools.iter();
        let tools = tools.map(|tool| tool_schema::declaration(tool, names, "parametersJsonSchema"));
        let tools = has_tools.then(|| json!([{"functionDeclarations": tools.collect::<Value>()}]));
        let barred = json!({"functionCallingConfig": {"mode": "NONE"}});
        let thinking = request.settings.effort.map(|effort| thinking(effort, &request.model));
        let generation = without_nulls([
            ("maxOutputTokens", json!(request.settings.max_tokens)),
            ("temperature", json!(request.settings.temperature)),
            ("topP", json!(request.settings.top_p)),
            ("seed", json!(request.settings.seed)),
            ("stopSequences", json!(request.settings.stop_texts())),
            ("thinkingConfig", json!(thinking)),
            ("responseMimeType", json!(shape.map(|_| "application/json"))),
            ("responseJsonSchema", json!(shape.map(|shape| &shape.schema))),
        ]);
        without_nulls([
            ("systemInstruction", json!(system.map(|text| json!({"parts": [{"text": text}]})))),
            ("contents", contents(&request.messages)),
            ("tools", json!(tools)),
            ("toolConfig", json!((has_tools && request.bars_tools()).then_some(barred))),
            ("generationConfig", json!(Some(generation).filter(|set| *set != json!({})))),
        ])
    }

    fn decoder(&self, request: &Request) -> Box<dyn Decoder> {
        Box::new(ReplyBuilder { turn: request.messages.len(), ..ReplyBuilder::default() })
    }
}

/// Gemini 2 takes a budget of tokens, and later models a level.
fn thinking(effort: Effort, model: &str) -> Value {
    let (level, budget) = match effort {
        Effort::None => ("MINIMAL", 0),
        Effort::Minimal => ("MINIMAL", 512),
        Effort::Low => ("LOW", 1024),
        Effort::Medium => ("MEDIUM", 8192),
        Effort::High => ("HIGH", 24_576),
        Effort::Xhigh | Effort::Max => ("XHIGH", 24_576),
    };
    if model.contains("gemini-2") {
        json!({"thinkingBudget": budget})
    } else {
        json!({"thinkingLevel": level})
    }
}

/// The conversation as Gemini's `contents`. A turn's calls stay in one content, because only one of
/// them has the thought signature. Their results are grouped likewise.
fn contents(conversation: &[Message]) -> Value {
    let mut contents = Vec::new();
    let is_result = |message: &Message| matches!(message, Message::ToolResult { .. });
    let mut calls: Vec<&Value> = Vec::new();
    for group in conversation.chunk_by(|one, next| is_result(one) && is_result(next)) {
        let (role, parts) = match group {
            [Message::User(text)] => ("user", json!([{"text": text}])),
            [Message::Assistant(Reply { raw: Some(raw), .. })] => {
                calls = items(raw).filter_map(|part| part.get("functionCall")).collect();
                ("model", raw.clone())
            }
            [Message::Assistant(reply)] if reply.text.is_empty() => continue,
            [Message::Assistant(reply)] => ("model", json!([{"text": reply.text}])),
            results => ("user", results.iter().zip(&calls).filter_map(response).collect()),
        };
        contents.push(json!({"role": role, "parts": parts}));
    }
    contents.into()
}

/// A tool result as a `functionResponse`, with its call's name, and an id only if the call had one.
fn response((result, call): (&Message, &&Value)) -> Option<Value> {
    let Message::ToolResult { text, is_error, .. } = result else { return None };
    let response = if *is_error { json!({"error": text}) } else { json!({"output": text}) };
    let fields =
        [("id", call["id"].clone()), ("name", call["name"].clone()), ("response", response)];
    Some(json!({"functionResponse": without_nulls(fields)}))
}

/// Collects the events of one response into a reply.
#[derive(Default)]
struct ReplyBuilder {
    /// The reply's position in the conversation, for making ids for calls that have none.
    turn: usize,
    parts: Vec<Value>,
    finish_reason: Option<String>,
    tokens: Option<Tokens>,
}

impl Decoder for ReplyBuilder {
    fn take(&mut self, event: Value) -> Result<(), Error> {
        Error::check(&event)?;
        let known = ["candidates", "usageMetadata", "promptFeedback", "responseId"];
        if known.iter().all(|field| event.get(field).is_none()) {
            return Err(Error::Malformed("it has no `candidates`".into()));
        }
        let usage = &event["usageMetadata"];
        if usage["promptTokenCount"].is_u64() {
            self.tokens = Some(Tokens {
                input: sum(usage, &["promptTokenCount", "toolUsePromptTokenCount"]),
                output: sum(usage, &["candidatesTokenCount", "thoughtsTokenCount"]),
            });
        }
        if let Some(reason) = event["promptFeedback"]["blockReason"].as_str() {
            return Err(Error::Refused(format!("the prompt was blocked for {reason}")));
        }
        let candidate = &event["candidates"][0];
        for part in items(&candidate["content"]["parts"]) {
            self.add(part);
        }
        // Keep a reason that means incomplete, even if a later event gives one that means complete.
        if let Some(reason) = candidate["finishReason"].as_str()
            && self.finish_reason.as_deref().is_none_or(|earlier| earlier == "STOP")
        {
            self.finish_reason = Some(reason.to_owned());
        }
        Ok(())
    }

    fn piece(&self, event: &Value) -> String {
        let parts = items(&event["candidates"][0]["content"]["parts"]);
        parts
            .filter(|part| part["thought"] != true)
            .filter_map(|part| part["text"].as_str())
            .collect()
    }

    fn has_ended(&self) -> bool {
        self.finish_reason.is_some()
    }

    fn tokens(&self) -> Option<Tokens> {
        self.tokens
    }

    fn finish(self: Box<Self>) -> Result<Reply, Error> {
        let Self { turn, parts, finish_reason, .. } = *self;
        match finish_reason.as_deref().ok_or(Error::Cut)? {
            "STOP" => {}
            "MAX_TOKENS" | "CONTINUATION" => return Err(Error::Truncated),
            reason @ ("SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII"
            | "LANGUAGE" | "ESCALATION") => {
                return Err(Error::Refused(format!("the reply was blocked for {reason}")));
            }
            reason
            @ ("MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL") => {
                return Err(Error::stopped(reason, Cause::Passing));
            }
            reason => return Err(Error::stopped(reason, Cause::Other)),
        }
        let said = parts.iter().filter(|part| part["thought"] != true);
        let text =
            said.map(|part| content::text(if part.is_object() { &part["text"] } else { part }));
        let text = text.collect::<Result<String, Error>>()?;
        let calls = parts.iter().filter_map(|part| part.get("functionCall")).enumerate();
        let tool_calls = calls.map(|(position, call)| {
            ToolCall::sent(&call["id"], &call["name"], &call["args"], (turn, position))
        });
        let tool_calls = tool_calls.collect();
        let raw = parts.iter().any(|part| plain_text(part).is_none()).then(|| parts.into());
        Ok(Reply { text, tool_calls, raw })
    }
}

impl ReplyBuilder {
    /// Adds a part, merging consecutive plain text. Any other part may be signed, so it stays
    /// unchanged.
    fn add(&mut self, part: &Value) {
        let last = self.parts.last_mut().filter(|last| plain_text(last).is_some());
        match (last.and_then(|last| last.get_mut("text")), plain_text(part)) {
            (_, Some("")) => {}
            (Some(Value::String(text)), Some(more)) => text.push_str(more),
            _ => self.parts.push(part.clone()),
        }
    }
}

fn plain_text(part: &Value) -> Option<&str> {
    part.as_object().filter(|fields| fields.len() == 1)?.get("text")?.as_str()
}
