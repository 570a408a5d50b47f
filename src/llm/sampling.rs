//! `model: client`: the model of the MCP client that a run serves. Text is all that every client
//! takes, so tools are called through ReAct, and the form of an answer is left to the prompt.

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::{Client, Error, FinishReason, Message, Reply, Request, content};
use crate::config::CLIENT_MODEL;
use crate::event::Tokens;
use crate::text::tokens;

/// The protocol demands a limit.
const DEFAULT_MAX_TOKENS: u32 = 8192;

pub trait Sampler: Send + Sync {
    /// From the parameters of `sampling/createMessage` to its result.
    fn sample(&self, parameters: Value) -> BoxFuture<'_, Result<Value, String>>;
}

/// Who answers a model step.
#[derive(Clone, Copy)]
pub enum ModelBackend<'a> {
    Provider(&'a Client),
    /// None where no client offers a model.
    Sampling(Option<&'a dyn Sampler>),
}

impl ModelBackend<'_> {
    /// What a request's hash knows it by.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Provider(client) => client.kind().name(),
            Self::Sampling(_) => CLIENT_MODEL,
        }
    }

    /// Refuses one that could not be asked.
    pub fn check(self) -> Result<(), String> {
        match self {
            Self::Provider(client) => client.check_key(),
            Self::Sampling(sampler) => sampler.map(drop).ok_or_else(no_lender),
        }
    }
}

fn no_lender() -> String {
    format!(
        "the model `{CLIENT_MODEL}` is borrowed from an MCP client that offers sampling, and there is none; \
         use `specloom mcp` from such a client, or name a PROVIDER/MODEL"
    )
}

/// A client counts no tokens, so they are estimated.
pub async fn sample(
    sampler: Option<&dyn Sampler>,
    request: &Request,
) -> Result<(Reply, Tokens), String> {
    let messages = request.messages.iter().map(|message| {
        let (role, text) = match message {
            Message::User(text) | Message::ToolResult { text, .. } => ("user", text),
            Message::Assistant(reply) => ("assistant", &reply.text),
        };
        json!({"role": role, "content": {"type": "text", "text": text}})
    });
    let parameters = super::request::set_fields([
        ("messages", messages.collect()),
        ("systemPrompt", json!(request.system)),
        ("maxTokens", json!(request.settings.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS))),
        ("temperature", json!(request.settings.temperature)),
    ]);
    let input = tokens::estimate(&parameters.to_string()) as u64;
    let result = sampler.ok_or_else(no_lender)?.sample(parameters).await?;
    let text = content::text(&result["content"]).map_err(|error| error.to_string())?;
    if result["stopReason"] == "refusal" {
        return Err(Error::Refused(text).to_string());
    }
    // The protocol lets a client give no reason, and VS Code never gives one.
    if let Some(reason) = FinishReason::read(&result["stopReason"]) {
        reason.check(false).map_err(|error| error.to_string())?;
    }
    let tokens = Tokens { input, output: tokens::estimate(&text) as u64 };
    Ok((Reply { text, tool_calls: Vec::new(), raw: None }, tokens))
}
