//! Interprets the finish reasons of Chat Completions, Ollama and MCP sampling, whose servers use
//! different words. A reason that is not listed here fails the reply.

use serde_json::Value;

use super::Error;
use super::error::Cause;

/// `eos` is Together's, `eos_token` is TGI's and watsonx's, and gateways pass on the words of the
/// vendor behind them.
const COMPLETE: [&str; 7] =
    ["stop", "eos", "eostoken", "end", "endturn", "stopsequence", "complete"];
const COMPLETE_WITH_CALLS: [&str; 4] = ["toolcalls", "toolcall", "tooluse", "functioncall"];
const TRUNCATED: [&str; 3] = ["length", "modellength", "maxtokens"];

/// Why a reply ended, in the server's own word.
pub struct FinishReason(String);

impl FinishReason {
    /// None if the server gave no reason. A value that is not text is a reason that we do not know.
    pub fn read(sent: &Value) -> Option<Self> {
        match sent {
            Value::Null => None,
            // Some servers fill the field in while the reply goes on.
            Value::String(text) if text.is_empty() || text == "null" => None,
            Value::String(text) => Some(Self(text.clone())),
            other => Some(Self(other.to_string())),
        }
    }

    /// Whether the reason means that the reply is complete, with or without tool calls.
    pub fn is_complete(&self) -> bool {
        self.is_among(&COMPLETE) || self.is_among(&COMPLETE_WITH_CALLS)
    }

    /// Fails unless the reply is complete. A reply that ends to call tools must hold a call.
    pub fn check(&self, has_calls: bool) -> Result<(), Error> {
        if self.is_among(&COMPLETE_WITH_CALLS) && !has_calls {
            Err(Error::Cut)
        } else if self.is_complete() {
            Ok(())
        } else if self.is_among(&TRUNCATED) {
            Err(Error::Truncated)
        } else if self.is_among(&["contentfilter"]) {
            Err(Error::Refused("its content filter".into()))
        } else {
            Err(Error::stopped(&self.0, Cause::Other))
        }
    }

    /// `end_turn`, `endTurn` and `END_TURN` are one reason.
    fn is_among(&self, reasons: &[&str]) -> bool {
        reasons.contains(&self.0.replace(['_', '-'], "").to_lowercase().as_str())
    }
}
