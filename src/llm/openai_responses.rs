//! OpenAI's Responses API. Unlike Chat Completions, it lets newer models both reason and use tools.

use serde_json::{Value, json};

use super::error::Cause;
use super::request::{flagged, without_nulls};
use super::{
    Decoder, Error, Format, Headers, Message, OutputSchema, Reply, Request, ToolCall, ToolNames,
    content, items, sum, text_of, tool_schema,
};
use crate::config;
use crate::event::Tokens;
use crate::text::ContentHash;

const ACCOUNT_HEADERS: [(&str, &str); 2] =
    [("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")];

pub struct OpenaiResponses {
    account: Headers,
}

impl OpenaiResponses {
    /// The organization and project headers are sent only with the key in `OPENAI_API_KEY`, so that
    /// other providers never see them.
    pub fn new(key_variable: Option<&str>) -> Self {
        let mut account = Headers::new();
        if key_variable == Some("OPENAI_API_KEY") {
            for (header, variable) in ACCOUNT_HEADERS {
                if let Some(value) = config::variable(variable) {
                    account.push((header, value));
                }
            }
        }
        Self { account }
    }
}

impl Format for OpenaiResponses {
    fn path(&self, _model: &str) -> String {
        "/responses".into()
    }

    fn headers(&self, _request: &Request) -> Headers {
        self.account.clone()
    }

    fn shape(&self, request: &Request) -> Option<OutputSchema> {
        let shape = OutputSchema::object(request.output.as_ref()?);
        Some(shape.closed().filter(OutputSchema::is_strict).unwrap_or(shape))
    }

    fn body(&self, request: &Request, names: &ToolNames, shape: Option<&OutputSchema>) -> Value {
        let tools = request.tools.iter().map(|tool| {
            let mut tool = tool_schema::declaration(tool, names, "parameters");
            tool["type"] = "function".into();
            // The default is strict mode, in which the model fills in every optional argument.
            tool["strict"] = false.into();
            tool
        });
        let tools = json!((!request.tools.is_empty()).then(|| tools.collect::<Value>()));
        let text = shape.map(|shape| {
            let (schema, strict) = (&shape.schema, shape.is_strict());
            json!({"format": {"type": "json_schema", "name": "answer", "schema": schema, "strict": strict}})
        });
        // Requests with the same system prompt and tools get one key, and so share a prompt cache.
        let cache_key = (request.system.is_some() || !tools.is_null()).then(|| {
            ContentHash::of(json!([request.system, tools]).to_string()).short(32).to_owned()
        });
        without_nulls([
            ("model", json!(request.model)),
            ("instructions", json!(request.system)),
            ("input", request.messages.iter().flat_map(input_items).collect()),
            ("tools", tools),
            ("tool_choice", json!(request.bars_tools().then_some("none"))),
            ("text", json!(text)),
            ("max_output_tokens", json!(request.settings.max_tokens)),
            ("temperature", json!(request.settings.temperature)),
            ("top_p", json!(request.settings.top_p)),
            ("reasoning", json!(request.settings.effort.map(|effort| json!({"effort": effort})))),
            ("prompt_cache_key", json!(cache_key)),
            // Otherwise OpenAI keeps the project's text for a month.
            ("store", json!(false)),
            ("stream", json!(true)),
        ])
    }

    fn decoder(&self, request: &Request) -> Box<dyn Decoder> {
        let limit = request.settings.max_tokens.map(u64::from);
        Box::new(ReplyBuilder { turn: request.messages.len(), limit, ..ReplyBuilder::default() })
    }
}

fn input_items(message: &Message) -> Vec<Value> {
    match message {
        Message::User(text) => vec![json!({"role": "user", "content": text})],
        Message::Assistant(Reply { raw: Some(raw), .. }) => items(raw).cloned().collect(),
        Message::Assistant(reply) => vec![json!({"role": "assistant", "content": reply.text})],
        Message::ToolResult { call_id, text, is_error, .. } => {
            let output = flagged(text, *is_error);
            vec![json!({"type": "function_call_output", "call_id": call_id, "output": output})]
        }
    }
}

/// Collects the events of one response into a reply.
#[derive(Default)]
struct ReplyBuilder {
    /// The reply's position in the conversation, for making ids for calls that have none.
    turn: usize,
    /// The request's `max_output_tokens`.
    limit: Option<u64>,
    /// The items from `output_item.done` events. Earlier events lack the complete encrypted
    /// reasoning.
    output: Vec<Value>,
    response: Option<Value>,
    /// Whether an event said that the response is incomplete or failed, whatever its `status` says.
    is_unfinished: bool,
}

impl Decoder for ReplyBuilder {
    fn take(&mut self, event: Value) -> Result<(), Error> {
        Error::check(&event)?;
        match event["type"].as_str() {
            Some("error") => return Err(Error::reported(&event)),
            Some("response.output_item.done") => self.output.push(event["item"].clone()),
            // A reply that was cut off stays incomplete, even if `response.completed` follows.
            Some("response.completed") if self.is_unfinished => {}
            Some(end @ ("response.completed" | "response.incomplete" | "response.failed")) => {
                self.is_unfinished = end != "response.completed";
                self.response = Some(event["response"].clone());
            }
            Some(_) => {}
            // A server that does not stream sends the whole response as one event.
            None if event["output"].is_array() => self.response = Some(event),
            None => return Err(Error::Malformed("it has no `type`".into())),
        }
        Ok(())
    }

    fn piece(&self, event: &Value) -> String {
        if event["type"] == "response.output_text.delta" {
            text_of(&event["delta"]).to_owned()
        } else {
            String::new()
        }
    }

    fn has_ended(&self) -> bool {
        self.response.is_some()
    }

    fn tokens(&self) -> Option<Tokens> {
        let usage = self.response.as_ref()?.get("usage").filter(|usage| usage.is_object())?;
        Some(Tokens {
            input: sum(usage, &["input_tokens"]),
            output: sum(usage, &["output_tokens"]),
        })
    }

    fn finish(self: Box<Self>) -> Result<Reply, Error> {
        let spent = self.tokens().map(|tokens| tokens.output);
        let Self { turn, limit, mut output, response, is_unfinished } = *self;
        let response = response.ok_or(Error::Cut)?;
        Error::check(&response)?;
        match (text_of(&response["status"]), response["incomplete_details"]["reason"].as_str()) {
            (_, Some("max_output_tokens")) => return Err(Error::Truncated),
            (_, Some("content_filter")) => return Err(Error::Refused("its content filter".into())),
            // Ollama calls a reply completed even when it stopped at the limit.
            ("completed", _) if limit.is_some() && spent >= limit => return Err(Error::Truncated),
            ("completed", None | Some("")) if !is_unfinished => {}
            ("completed" | "", None | Some("")) => return Err(Error::Cut),
            (status, reason) => return Err(Error::stopped(reason.unwrap_or(status), Cause::Other)),
        }
        if output.len() < items(&response["output"]).count() {
            output = items(&response["output"]).cloned().collect();
        }
        let (mut text, mut tool_calls) = (String::new(), Vec::new());
        for item in &mut output {
            if item["status"] == "incomplete" {
                return Err(Error::Truncated);
            } else if item["type"] == "function_call" {
                let place = (turn, tool_calls.len());
                let call =
                    ToolCall::sent(&item["call_id"], &item["name"], &item["arguments"], place);
                item["call_id"] = call.id.as_str().into();
                tool_calls.push(call);
            } else if item["type"] == "message" {
                if let Some(refusal) = content::refusal(&item["content"]) {
                    return Err(Error::Refused(refusal));
                }
                // Commentary is what the model says on its way to the answer.
                if item["phase"] != "commentary" {
                    text.push_str(&content::text(&item["content"])?);
                }
            }
        }
        let is_plain = |item: &Value| item["type"] == "message" && item["phase"].is_null();
        let raw = (!output.iter().all(is_plain)).then(|| output.into());
        Ok(Reply { text, tool_calls, raw })
    }
}
