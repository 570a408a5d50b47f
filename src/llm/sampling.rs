//! MCP sampling, for `model: client`. Text is all that every client supports, so tools are called
//! through ReAct, and the answer's schema is only in the prompt.

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::{Error, FinishReason, Message, Reply, Request, content};
use crate::config::CLIENT_MODEL;
use crate::event::Tokens;
use crate::text::tokens;

/// MCP requires `maxTokens` in every sampling request.
const DEFAULT_MAX_TOKENS: u32 = 8192;

/// A connection to an MCP client that offers sampling.
pub trait Sampler: Send + Sync {
    /// Sends `sampling/createMessage` with these parameters, and returns its result.
    fn sample(&self, parameters: Value) -> BoxFuture<'_, Result<Value, String>>;
}

pub fn no_sampler() -> String {
    format!(
        "the model `{CLIENT_MODEL}` is borrowed from an MCP client that offers sampling, and there is none; \
         use `specloom mcp` from such a client, or name a PROVIDER/MODEL"
    )
}

/// Asks the MCP client's model. Clients report no token counts, so the counts are estimated.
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
    let parameters = super::request::without_nulls([
        ("messages", messages.collect()),
        ("systemPrompt", json!(request.system)),
        ("maxTokens", json!(request.settings.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS))),
        ("temperature", json!(request.settings.temperature)),
        ("stopSequences", json!(request.settings.stop_texts())),
    ]);
    let input = tokens::estimate(&parameters.to_string()) as u64;
    let result = sampler.ok_or_else(no_sampler)?.sample(parameters).await?;
    let text = content::text(&result["content"]).map_err(|error| error.to_string())?;
    if result["stopReason"] == "refusal" {
        return Err(Error::Refused(text).to_string());
    }
    // The protocol lets a client give no reason, and VS Code never gives one.
    if let Some(reason) = FinishReason::read(&result["stopReason"]) {
        reason.check(false).map_err(|error| error.to_string())?;
    }
    let tokens = Tokens { input, output: tokens::estimate(&text) as u64 };
    Ok((Reply::of_text(text), tokens))
}
