//! Model providers: one neutral request and reply, and a file per wire format.

mod client;
mod http;
mod lines;
mod ollama;
mod openai_chat;
mod request;
mod tool_names;
mod tool_schema;

use serde_json::Value;

use crate::event::Tokens;
use tool_names::ToolNames;

pub use client::{Client, Clients};
pub use request::{Effort, Message, Reply, Request, Settings, ToolCall};

/// A wire format. It only translates; sending, retrying and recording are done around it.
trait Format: Send + Sync {
    /// The path below the provider's base URL.
    fn path(&self) -> &'static str;
    fn body(&self, request: &Request, names: &ToolNames) -> Value;
    /// `turn` is how many messages the conversation has so far.
    fn decoder(&self, turn: usize) -> Box<dyn Decoder>;
}

/// Builds a reply from the JSON events of one response.
trait Decoder: Send {
    fn take(&mut self, event: Value) -> Result<(), Error>;
    /// What the provider counted, once it has said.
    fn tokens(&self) -> Option<Tokens>;
    fn finish(self: Box<Self>, names: &ToolNames) -> Result<Reply, Error>;
}

/// None of these is an answer, so none is recorded.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Unreachable(String),
    #[error("HTTP {status}: {message}")]
    Status { status: u16, message: String },
    #[error("the server reported: {0}")]
    Reported(String),
    #[error("the reply stopped before its end")]
    Cut,
    #[error("the reply is not in the provider's format ({0}); check its `kind` and `base_url`")]
    Malformed(String),
    #[error("the reply hit its token limit and was cut off; raise `max_tokens` or ask for less")]
    Truncated,
    #[error("the model refused: {0}")]
    Refused(String),
    #[error("the reply is larger than the limit of {} MiB", http::MAX_REPLY_SIZE >> 20)]
    TooLarge,
}

/// The message in any of the shapes that providers give their errors.
fn error_message(body: &Value) -> Option<String> {
    let error = body.get(0).unwrap_or(body).get("error").filter(|error| !error.is_null())?;
    let message = error.as_str().or_else(|| error["message"].as_str());
    Some(message.map_or_else(|| error.to_string(), str::to_owned))
}
