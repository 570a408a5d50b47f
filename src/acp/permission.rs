//! Answers an agent's requests for permission. Only calls over the bridge are allowed, since the step
//! checks each of those itself.

use std::sync::Arc;

use serde_json::{Value, json};

use super::bridge::SERVER_NAME;
use crate::event::ToolSpec;

pub const METHOD: &str = "session/request_permission";

/// Whether `title` names one of `tools` on the bridge, and says nothing else. Each agent spells that
/// in its own way, such as `mcp__SERVER__fs_search` or `fs.search (SERVER MCP Server)`.
pub fn names_our_tool(title: &str, tools: &[Arc<ToolSpec>]) -> bool {
    let words = |text: &str| {
        let all = text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
        Vec::from_iter(
            all.filter(|word| !["", "mcp", "server", "tool", SERVER_NAME].contains(&word.as_str())),
        )
    };
    let is_plain = title.chars().all(|c| c.is_alphanumeric() || "_-.:/() ".contains(c));
    is_plain
        && title.contains(SERVER_NAME)
        && tools.iter().any(|tool| words(&tool.name) == words(title))
}

/// Chooses among the request's `options`. Nothing is allowed for good, as an agent may store that.
pub fn answer(options: &Value, is_allowed: bool) -> Value {
    let wanted = if is_allowed { "allow_once" } else { "reject_once" };
    match options.as_array().into_iter().flatten().find(|option| option["kind"] == wanted) {
        Some(option) => json!({"outcome": {"outcome": "selected", "optionId": option["optionId"]}}),
        None => cancelled(),
    }
}

pub fn cancelled() -> Value {
    json!({"outcome": {"outcome": "cancelled"}})
}
