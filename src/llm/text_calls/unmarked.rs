//! Calls with no marker that end a reply, such as `I will read it: NAME(path="a")`. An answer that
//! documents a call can have the same shape, so the words before the call decide.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::{ARGUMENT_KEYS, Offered, lead_in};
use crate::event::ToolSpec;

/// `NAME(ARGUMENTS)` at the end of a text.
static FUNCTION_CALL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?xs) (?<name> [A-Za-z0-9_.-]+ )
        \( (?<arguments> (?: " (?: \\. | [^"\\] )* " | ' [^']* ' | [^()"'] )* ) \) $"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// The keys under which a call in JSON has its tool's name.
const NAME_KEYS: [&str; 8] =
    ["name", "tool", "tool_name", "function", "action", "recipient_name", "command", "type"];

/// The tool that `text` ends by calling. `output` is the schema of the answer.
pub fn called_at_end<'t>(
    text: &str,
    offered: &Offered<'t>,
    output: Option<&Value>,
) -> Option<&'t ToolSpec> {
    let text = text.trim_end_matches(|c: char| c.is_whitespace() || matches!(c, '`' | '.' | ';'));
    let (tool, before) = if text.ends_with(')') {
        function_call(text, offered)?
    } else {
        json_call(text, offered, output)?
    };
    lead_in::announces_call(before).then_some(tool)
}

/// The tool, and the text before the call.
fn function_call<'t, 'a>(text: &'a str, offered: &Offered<'t>) -> Option<(&'t ToolSpec, &'a str)> {
    let call = FUNCTION_CALL.captures(text)?;
    let before = &text[..call.get(0)?.start()];
    // `NAME(path)` is a signature. A call that starts a line is judged as `Syntax::Bare`.
    let is_signature =
        !call["arguments"].is_empty() && !call["arguments"].contains(['=', '"', '\'']);
    if is_signature || before.trim_end_matches(' ').ends_with('\n') {
        return None;
    }
    Some((offered.by_similar_name(&call["name"])?, before))
}

/// The tool, and the text before the call. Of a list of calls, the first counts.
fn json_call<'t, 'a>(
    text: &'a str,
    offered: &Offered<'t>,
    output: Option<&Value>,
) -> Option<(&'t ToolSpec, &'a str)> {
    if !text.ends_with(['}', ']']) {
        return None;
    }
    let (before, value) = text.match_indices(['{', '[']).find_map(|(start, _)| {
        let value: Value = serde_json::from_str(&text[start..]).ok()?;
        Some((&text[..start], value))
    })?;
    let object = value.get(0).unwrap_or(&value).as_object()?;
    // A step whose schema names one of the keys has asked for this object.
    let schema = output.map(Value::to_string).unwrap_or_default();
    let is_asked_for = |key: &String| key != "type" && schema.contains(&format!("\"{key}\":"));
    if object.keys().any(is_asked_for) {
        return None;
    }
    if let Some(tool) = tool_in(object, offered) {
        return Some((tool, before));
    }
    // The object may be only the arguments, as in `NAME {"path": "a"}`.
    let (before, name) = before.trim_end_matches([' ', ':']).rsplit_once(' ')?;
    let tool = offered.by_similar_name(name)?;
    are_parameters(object.keys(), tool).then_some((tool, before))
}

/// Reads `{NAME: {…}}`, `{"tool": NAME, "path": …}` and `{"name": NAME, "arguments": {…}}`.
fn tool_in<'t>(object: &Map<String, Value>, offered: &Offered<'t>) -> Option<&'t ToolSpec> {
    let has_arguments = ARGUMENT_KEYS.iter().any(|key| object.contains_key(*key));
    for (key, value) in object {
        if object.len() == 1 {
            let tool = offered.by_similar_name(key)?;
            return are_parameters(value.as_object()?.keys(), tool).then_some(tool);
        }
        let Some(name) = value.as_str() else { continue };
        if !NAME_KEYS.contains(&key.as_str()) {
            continue;
        }
        let mut tool = offered.by_similar_name(name);
        // A short name such as `search` is an ordinary word, so the keys must speak of a call too.
        if tool.is_none() && (has_arguments || key.starts_with("tool")) {
            tool = offered.by_short_name(name);
        }
        let others =
            object.keys().filter(|other| *other != key && !ARGUMENT_KEYS.contains(&other.as_str()));
        if tool.is_some_and(|tool| are_parameters(others, tool)) {
            return tool;
        }
    }
    None
}

fn are_parameters<'k>(mut keys: impl Iterator<Item = &'k String>, tool: &ToolSpec) -> bool {
    keys.all(|key| tool.input_schema["properties"].get(key).is_some())
}
