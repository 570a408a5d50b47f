//! What can go wrong with a coding agent, and how its errors are classified.

use serde_json::Value;

use crate::text::format::shorten;

/// ACP's code for "authentication required".
const AUTH_REQUIRED: i64 = -32000;

#[derive(Debug, Clone)]
pub struct Fault {
    pub kind: Kind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// The program is not installed.
    Missing,
    /// It ended, or did not speak ACP, before it was asked anything.
    Unstarted,
    Login,
    Quota,
    UnknownModel,
    /// It crashed, or its provider is overloaded.
    Down,
    Other,
}

impl Fault {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// The fault for a JSON-RPC error. Agents share few codes, so most are told by their words.
    pub fn reported(error: &Value) -> Self {
        let mut message = error["message"].as_str().unwrap_or("it reported an error").to_owned();
        match &error["data"] {
            Value::Null => {}
            Value::String(more) => message += &format!(": {more}"),
            more => message += &format!(": {more}"),
        }
        let said = message.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
        let code = error["code"].as_i64().unwrap_or_default();
        let spent = [
            "quota",
            "usage limit",
            "usagelimit",
            "hit your limit",
            "credit balance",
            "resource_exhausted",
            "been exhausted",
        ];
        let kind = if says(&spent) && !says(&["disk quota"]) {
            Kind::Quota
        } else if matches!(code, AUTH_REQUIRED | 401)
            || says(&["authenticat", "unauthorized", "api key", "not logged in", "/login"])
        {
            Kind::Login
        } else if matches!(code, 429 | 500..600)
            || says(&["overloaded", "rate limit", "rate_limit"])
        {
            Kind::Down
        } else {
            Kind::Other
        };
        let prefix = match kind {
            Kind::Quota => "the agent's quota is spent",
            Kind::Login => "the agent is not logged in",
            _ => "the agent failed",
        };
        Self::new(kind, format!("{prefix}: {}", shorten(&message, 2000)))
    }
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Self::new(Kind::Other, message)
    }
}

impl Kind {
    /// Set for a fault that every later request would meet too.
    pub fn reason_to_stop(self) -> Option<&'static str> {
        match self {
            Self::Missing => Some("the agent is not installed"),
            Self::Unstarted => Some("the agent does not start"),
            Self::Login => Some("the agent is not logged in"),
            Self::Quota => Some("the agent's quota is spent"),
            Self::UnknownModel => Some("the agent has no such model"),
            Self::Down | Self::Other => None,
        }
    }

    /// Whether a step's `fallback` may stand in.
    pub fn is_unavailable(self) -> bool {
        matches!(self, Self::Missing | Self::Quota | Self::Down)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn googles_word_for_a_spent_quota_is_known_and_a_full_disk_is_none() {
        let kind_of = |code: i64, message: &str| {
            Fault::reported(&serde_json::json!({"code": code, "message": message})).kind
        };
        assert_eq!(kind_of(429, "RESOURCE_EXHAUSTED"), Kind::Quota);
        assert_eq!(kind_of(-32603, "Disk quota exceeded"), Kind::Other);
    }
}
