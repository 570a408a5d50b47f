//! The provider-neutral request and reply.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::config::Settings;
use crate::event::ToolSpec;
use crate::text::encoding::with_lf;

/// What stands for the project's root in a request's [identity](Request::identity).
pub const ROOT_PLACEHOLDER: &str = "<root>";

/// One request to a model, with the whole conversation so far.
#[derive(Default, Clone)]
pub struct Request {
    /// The provider's own name for the model.
    pub model: String,
    pub settings: Settings,
    /// How many tokens the model can hold, if the config says.
    pub context: Option<usize>,
    pub system: Option<String>,
    pub messages: Vec<Message>,
    pub tools: Vec<Arc<ToolSpec>>,
    /// False once the model must answer. The tools stay listed, as earlier turns refer to them.
    pub may_call_tools: bool,
    /// The JSON Schema of the final answer.
    pub output: Option<Value>,
}

/// One message of a conversation.
#[derive(Clone)]
pub enum Message {
    User(String),
    Assistant(Reply),
    ToolResult { call_id: String, tool: String, text: String, is_error: bool },
}

/// A model's reply. It is stored as a recorded answer, so its fields are a file format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub tool_calls: Vec<ToolCall>,
    /// The reply in the provider's format, to be sent back unchanged in later requests. None if it
    /// holds nothing but `text`.
    pub raw: Option<Value>,
}

/// A model's request to call a tool.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    /// `server.tool` if the model named a tool on offer, else whatever it wrote.
    pub name: String,
    /// A JSON object, or the model's own text if that was not JSON.
    pub arguments: Value,
}

impl Request {
    pub fn offers_tools(&self) -> bool {
        self.may_call_tools && !self.tools.is_empty()
    }

    /// Whether tools are listed that may not be called.
    pub(super) fn bars_tools(&self) -> bool {
        !self.may_call_tools && !self.tools.is_empty()
    }

    /// The answer's schema, unless tools may be called. On some servers, enforcing a schema leaves
    /// the model no way to call a tool.
    pub(super) fn enforced_output(&self) -> Option<&Value> {
        self.output.as_ref().filter(|_| !self.offers_tools())
    }

    /// The settings that are set, as a JSON object.
    pub fn given_settings(&self) -> Value {
        let mut settings = json!(self.settings);
        if let Value::Object(fields) = &mut settings {
            fields.retain(|_, value| !value.is_null());
        }
        settings
    }

    /// How many replies the conversation holds.
    pub fn replies(&self) -> usize {
        self.messages.iter().filter(|one| matches!(one, Message::Assistant(_))).count()
    }

    /// The text that is hashed to name this request's answer. Changing it orphans every recorded
    /// answer, so a new field may appear only in requests that use it.
    pub fn identity(&self, kind: &str, project_root: Option<&str>) -> String {
        let portable = |text: &str| match project_root {
            None | Some("/") => with_lf(text).into_owned(),
            Some(root) => with_lf(text).replace(root, ROOT_PLACEHOLDER),
        };
        let messages = self.messages.iter().map(|message| match message {
            Message::User(text) => json!({"user": portable(text)}),
            Message::Assistant(reply) => json!({"assistant": reply}),
            Message::ToolResult { call_id, text, is_error, .. } => {
                json!({"result": call_id, "text": portable(text), "error": is_error})
            }
        });
        let tools = self.tools.iter();
        let tools =
            tools.map(|tool| json!([tool.name, portable(&tool.description), tool.input_schema]));
        json!({
            "kind": kind,
            "model": self.model,
            "settings": self.given_settings(),
            "system": self.system.as_deref().map(portable),
            "messages": messages.collect::<Value>(),
            "tools": tools.collect::<Value>(),
            "may_call_tools": self.offers_tools(),
            "output": self.output,
        })
        .to_string()
    }
}

impl Message {
    /// The message in the format of Chat Completions, which Ollama's format extends.
    pub(super) fn to_chat(&self) -> Value {
        match self {
            Self::User(text) => json!({"role": "user", "content": text}),
            Self::Assistant(Reply { raw: Some(raw), .. }) => raw.clone(),
            Self::Assistant(reply) => json!({"role": "assistant", "content": reply.text}),
            Self::ToolResult { call_id, text, is_error, .. } => {
                let content = flagged(text, *is_error);
                json!({"role": "tool", "tool_call_id": call_id, "content": content})
            }
        }
    }
}

impl Reply {
    /// A reply that holds nothing but text.
    pub fn of_text(text: String) -> Self {
        Self { text, tool_calls: Vec::new(), raw: None }
    }
}

impl ToolCall {
    /// Builds a call from the fields that a server sent. If it sent no id, one is made from
    /// `place`, the turn and the call's position in it, so that the id is the same on every run.
    pub(super) fn sent(id: &Value, name: &Value, arguments: &Value, place: (usize, usize)) -> Self {
        let id = id.as_str().filter(|id| !id.is_empty());
        Self {
            id: id.map_or_else(|| format!("call_{}_{}", place.0, place.1), str::to_owned),
            name: super::text_of(name).to_owned(),
            arguments: Self::arguments_from(arguments),
        }
    }

    /// The arguments, or an empty object if they are not an object, which some providers would
    /// refuse.
    pub(super) fn arguments_as_object(&self) -> Value {
        self.arguments.as_object().cloned().unwrap_or_default().into()
    }

    fn arguments_from(sent: &Value) -> Value {
        match sent {
            Value::Null => Value::Object(Map::new()),
            Value::String(text) if text.trim().is_empty() => Value::Object(Map::new()),
            Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| sent.clone()),
            other => other.clone(),
        }
    }
}

/// A tool's result for the formats that have no error flag.
pub(super) fn flagged(text: &str, is_error: bool) -> String {
    if is_error { format!("Error: {text}") } else { text.to_owned() }
}

/// Merges `value` into the field `name` of `target`, object by object. A null takes a field out.
pub fn merge(target: &mut Value, name: &str, value: &Value) {
    if !target.is_object() {
        *target = json!({});
    }
    match value {
        Value::Null => drop(target.as_object_mut().map(|fields| fields.shift_remove(name))),
        Value::Object(inner) if target[name].is_object() => {
            for (inner_name, value) in inner {
                merge(&mut target[name], inner_name, value);
            }
        }
        _ => target[name] = value.clone(),
    }
}

/// A JSON object of the fields that are not null.
pub(super) fn without_nulls<const N: usize>(fields: [(&str, Value); N]) -> Value {
    fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
}
