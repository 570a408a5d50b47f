//! Model providers: one neutral request and reply, and a file per wire format.

mod anthropic;
mod catalog;
mod client;
mod concurrency;
mod content;
mod credentials;
mod embed;
mod endpoint;
mod error;
mod exchange;
mod finish_reason;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod gemini;
pub mod http;
mod ollama;
mod openai_chat;
mod openai_responses;
mod output_schema;
mod portable;
mod quoting;
pub mod reasoning;
mod request;
mod sampling;
mod sse;
mod stream_redactor;
pub mod text_calls;
mod throttle;
mod tool_names;
mod tool_schema;

use serde_json::Value;

use crate::config::Effort;
use crate::event::Tokens;
use error::{Cause, Error};
use finish_reason::FinishReason;
use output_schema::OutputSchema;
use tool_names::ToolNames;

pub use catalog::{Offer, PullProgress};
pub use client::{Client, Clients, Unanswered};
pub use concurrency::{ConcurrencyLimit, RequestPermit};
pub use request::{Message, ROOT_PLACEHOLDER, Reply, Request, ToolCall, merge};
pub use sampling::{Sampler, no_sampler, sample};

type Headers = Vec<(&'static str, String)>;

/// A provider's wire format. It only translates: [`Client`] sends and retries the requests.
trait Format: Send + Sync {
    /// The path below the provider's base URL.
    fn path(&self, model: &str) -> String;
    /// The header in which the vendor takes its key.
    fn key_header(&self) -> &'static str {
        "authorization"
    }
    fn headers(&self, _request: &Request) -> Headers {
        Headers::new()
    }
    /// The object of `body` in which the provider keeps its setting `name`.
    fn place_of_option<'a>(&self, _name: &str, body: &'a mut Value) -> &'a mut Value {
        body
    }
    /// Adjusts later requests after an error with this cause. Returns whether that may help.
    fn adapt(&self, _cause: Cause) -> bool {
        false
    }
    /// The request's `output` schema in a form that the server can enforce, if there is one.
    fn shape(&self, request: &Request) -> Option<OutputSchema>;
    fn body(&self, request: &Request, names: &ToolNames, shape: Option<&OutputSchema>) -> Value;
    fn decoder(&self, request: &Request) -> Box<dyn Decoder>;
}

/// Builds a reply from the JSON events of one response.
trait Decoder: Send {
    fn take(&mut self, event: Value) -> Result<(), Error>;
    /// What an event adds to the reply's text, for showing it early. Text that cannot be read is left
    /// out here, and fails the reply in `take` or `finish`.
    fn piece(&self, event: &Value) -> String;
    /// Whether the server has said that the reply is over.
    fn has_ended(&self) -> bool;
    /// The token counts, once the provider has sent them.
    fn tokens(&self) -> Option<Tokens>;
    /// Builds the reply. Its calls still have the names that were sent to the provider.
    fn finish(self: Box<Self>) -> Result<Reply, Error>;
}

/// The items of a JSON array, and none for any other value.
fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The text of a JSON string, and an empty text for any other value.
fn text_of(text: &Value) -> &str {
    text.as_str().unwrap_or_default()
}

/// The sum of the fields `counts` of `usage`. A missing field counts as 0.
fn sum(usage: &Value, counts: &[&str]) -> u64 {
    counts.iter().filter_map(|count| usage[count].as_u64()).fold(0, u64::saturating_add)
}
