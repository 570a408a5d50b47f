//! Words a tool call for the person who is to approve it.

use serde_json::Value;

use crate::text::diff;
use crate::text::format::{count, shorten};
use crate::workspace::{Error, View};

const MAX_VALUE_CHARACTERS: usize = 600;
const MAX_DIFF_LINES: usize = 200;

/// A write shows its file and its diff. In any other call, no long argument pushes another out.
pub fn about_call(tool: &str, arguments: &Value, view: &View) -> String {
    if let Some(path) = arguments["path"].as_str()
        && let Some(diff) = diff_of(tool, arguments, || view.peek_optional(path))
    {
        let mut lines = Vec::from_iter(
            diff.lines().map(|line| shorten(line, MAX_VALUE_CHARACTERS).into_owned()),
        );
        if lines.len() > MAX_DIFF_LINES {
            let rest = lines.drain(MAX_DIFF_LINES..).count();
            lines.push(format!("@@ and {} @@", count(rest, "more line")));
        }
        return format!("call {tool} on {path}\n{}\n", lines.join("\n"));
    }
    let mut shown = arguments.clone();
    for value in shown.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        if text.chars().count() > MAX_VALUE_CHARACTERS {
            *value = shorten(&text, MAX_VALUE_CHARACTERS).into();
        }
    }
    format!("call {tool} with {shown}")
}

/// None for another tool, for a file that may not be read, and for a write that changes nothing.
fn diff_of(
    tool: &str,
    arguments: &Value,
    read: impl FnOnce() -> Result<Option<String>, Error>,
) -> Option<String> {
    let text = |name: &str| arguments[name].as_str();
    let (replaced, new) = match tool {
        "fs.write_file" => (None, text("content")?),
        "fs.edit_file" => (Some(text("old_text")?), text("new_text")?),
        _ => return None,
    };
    let old = read().ok()?.unwrap_or_default();
    let new = replaced.map_or_else(|| new.to_owned(), |part| old.replace(part, new));
    Some(diff::unified(&old, &new, None)).filter(|diff| !diff.is_empty())
}
