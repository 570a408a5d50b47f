//! Ollama's own `/api/chat`, the only one of its formats that can refuse an overlong prompt.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::request::without_nulls;
use super::{
    Decoder, Effort, Error, FinishReason, Format, Message, OutputSchema, Reply, Request, ToolCall,
    ToolNames, content, items, text_of, tool_schema,
};
use crate::config;
use crate::event::Tokens;
use crate::text::tokens;

/// The settings that stand at the top of a request. All others are under its `options`.
const OUTER_FIELDS: [&str; 6] = ["format", "keep_alive", "options", "shift", "think", "truncate"];
pub const SMALLEST_WINDOW: usize = 8192;
const ROOM_TO_ANSWER: usize = 2048;

#[derive(Default)]
pub struct Ollama {
    /// The largest context asked for so far. It never shrinks, as each change reloads the model.
    window: AtomicUsize,
}

/// `OLLAMA_HOST` as Ollama reads it: the scheme and the port may be left out.
pub fn base_url_from_environment() -> String {
    base_url(config::variable("OLLAMA_HOST").as_deref().unwrap_or_default())
}

fn base_url(host: &str) -> String {
    let host = host.trim();
    if host.contains("://") {
        return host.to_owned();
    }
    let (address, path) = host.split_at(host.find('/').unwrap_or(host.len()));
    let (name, port) = match address.rsplit_once(':') {
        Some((name, port)) if !port.ends_with(']') => (name, port),
        _ => (address, "11434"),
    };
    let name = if matches!(name, "" | "0.0.0.0") { "127.0.0.1" } else { name };
    format!("http://{name}:{port}{path}")
}

impl Ollama {
    /// The context window to ask for, since Ollama's default is only 4,096 tokens. Ollama lowers a
    /// window that is too large to the model's own.
    fn window_for(&self, request: &Request, prompt: &[&Value]) -> usize {
        if let Some(context) = request.context {
            return context;
        }
        let estimate: usize = prompt.iter().map(|part| tokens::estimate(&part.to_string())).sum();
        let answer = request.settings.max_tokens.map_or(ROOM_TO_ANSWER, |limit| limit as usize);
        // Add half to the estimate, because small models' tokenizers make more tokens of a text.
        let needed = (estimate + estimate / 2 + answer).next_power_of_two().max(SMALLEST_WINDOW);
        self.window.fetch_max(needed, Ordering::Relaxed).max(needed)
    }
}

impl Format for Ollama {
    fn path(&self, _model: &str) -> String {
        "/api/chat".into()
    }

    fn place_of_option<'a>(&self, name: &str, body: &'a mut Value) -> &'a mut Value {
        if OUTER_FIELDS.contains(&name) { body } else { &mut body["options"] }
    }

    fn shape(&self, request: &Request) -> Option<OutputSchema> {
        request.enforced_output().map(OutputSchema::new)
    }

    fn body(&self, request: &Request, names: &ToolNames, shape: Option<&OutputSchema>) -> Value {
        let system = request.system.iter().map(|text| json!({"role": "system", "content": text}));
        let turns = request.messages.iter().map(|message| {
            let mut turn = message.to_chat();
            if let Message::ToolResult { tool, .. } = message {
                turn["tool_name"] = names.to_wire(tool).into();
            }
            turn
        });
        let messages: Value = system.chain(turns).collect();
        // There is no `tool_choice`; leaving the tools out is the only way to ask for an answer.
        let tools = request.tools.iter().map(|tool| tool_schema::function(tool, names));
        let tools = json!(request.offers_tools().then(|| tools.collect::<Value>()));
        let options = without_nulls([
            ("num_ctx", json!(self.window_for(request, &[&messages, &tools]))),
            ("num_predict", json!(request.settings.max_tokens)),
            ("temperature", json!(request.settings.temperature)),
            ("top_p", json!(request.settings.top_p)),
            ("seed", json!(request.settings.seed)),
            ("stop", json!(request.settings.stop_texts())),
        ]);
        let think = request.settings.effort.map(|effort| match effort {
            Effort::None => json!(false),
            Effort::Minimal | Effort::Low => json!("low"),
            Effort::Medium => json!("medium"),
            Effort::High | Effort::Xhigh | Effort::Max => json!("high"),
        });
        without_nulls([
            ("model", json!(request.model)),
            ("messages", messages),
            ("tools", tools),
            ("format", json!(shape.map(|shape| &shape.schema))),
            ("think", json!(think)),
            ("options", options),
            // Otherwise Ollama silently truncates an overlong prompt, and the answer looks
            // complete.
            ("truncate", json!(false)),
            ("shift", json!(false)),
        ])
    }

    fn decoder(&self, request: &Request) -> Box<dyn Decoder> {
        Box::new(ReplyBuilder { turn: request.messages.len(), ..ReplyBuilder::default() })
    }
}

/// Collects the events of one response into a reply.
#[derive(Default)]
struct ReplyBuilder {
    /// The reply's position in the conversation, for making ids for calls that have none.
    turn: usize,
    text: String,
    thinking: String,
    calls: Vec<Value>,
    /// The event with `done: true`.
    last: Option<Value>,
}

impl Decoder for ReplyBuilder {
    fn take(&mut self, event: Value) -> Result<(), Error> {
        Error::check(&event)?;
        let Some(done) = event["done"].as_bool() else {
            return Err(Error::Malformed("it has no `done`".into()));
        };
        let message = &event["message"];
        self.text.push_str(&content::text(&message["content"])?);
        self.thinking.push_str(text_of(&message["thinking"]));
        self.calls.extend(items(&message["tool_calls"]).cloned());
        // Keep a reason that means incomplete, even if a later event gives one that means complete.
        let earlier = self.last.as_ref().and_then(|last| FinishReason::read(&last["done_reason"]));
        if done && earlier.is_none_or(|reason| reason.is_complete()) {
            self.last = Some(event);
        }
        Ok(())
    }

    fn piece(&self, event: &Value) -> String {
        content::text(&event["message"]["content"]).unwrap_or_default()
    }

    fn has_ended(&self) -> bool {
        self.last.is_some()
    }

    fn tokens(&self) -> Option<Tokens> {
        let last = self.last.as_ref()?;
        let count = |field: &str| last[field].as_u64().unwrap_or(0);
        Some(Tokens { input: count("prompt_eval_count"), output: count("eval_count") })
    }

    fn finish(self: Box<Self>) -> Result<Reply, Error> {
        let Self { turn, text, thinking, mut calls, last } = *self;
        let last = last.ok_or(Error::Cut)?;
        // Older servers have no `done_reason`, and say with `done` alone that a reply is whole.
        if !last["done_reason"].is_null() {
            FinishReason::read(&last["done_reason"]).ok_or(Error::Cut)?.check(!calls.is_empty())?;
        }
        let tool_calls = calls.iter_mut().enumerate().map(|(position, sent)| {
            let (id, function) = (&sent["id"], &sent["function"]);
            let call =
                ToolCall::sent(id, &function["name"], &function["arguments"], (turn, position));
            if let Some(arguments) = sent.pointer_mut("/function/arguments") {
                *arguments = call.arguments_as_object();
            }
            call
        });
        let tool_calls: Vec<ToolCall> = tool_calls.collect();
        let raw = (!calls.is_empty() || !thinking.is_empty()).then(|| {
            without_nulls([
                ("role", json!("assistant")),
                ("content", json!(text)),
                ("thinking", json!(Some(thinking).filter(|thinking| !thinking.is_empty()))),
                ("tool_calls", json!(Some(calls).filter(|calls| !calls.is_empty()))),
            ])
        });
        Ok(Reply { text, tool_calls, raw })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_may_lack_a_scheme_and_a_port() {
        for (host, url) in [
            ("", "http://127.0.0.1:11434"),
            (":9", "http://127.0.0.1:9"),
            ("0.0.0.0", "http://127.0.0.1:11434"),
            ("[::1]", "http://[::1]:11434"),
            ("box:80/ollama", "http://box:80/ollama"),
            ("https://box", "https://box"),
        ] {
            assert_eq!(base_url(host), url);
        }
    }
}
