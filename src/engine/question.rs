//! Describes a tool call to the person who is asked to approve it.

use serde_json::Value;

use crate::text::diff;
use crate::text::encoding::with_lf;
use crate::text::format::{count, shorten, unquoted};
use crate::tools::builtin::EditFile;
use crate::workspace::{Error, View};

const MAX_VALUE_CHARACTERS: usize = 600;
const MAX_DIFF_LINES: usize = 200;

/// Shows a write as its path and its diff, and any other call as its arguments. Each argument is
/// shortened separately, so that a long one cannot hide the others.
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
        let text = unquoted(value);
        if text.chars().count() > MAX_VALUE_CHARACTERS {
            *value = shorten(&text, MAX_VALUE_CHARACTERS).into();
        }
    }
    format!("call {tool} with {shown}")
}

/// The diff that `fs.write_file` or `fs.edit_file` would make. Returns `None` for any other tool, if
/// the file cannot be read, and if the call would fail or change nothing.
fn diff_of(
    tool: &str,
    arguments: &Value,
    read: impl FnOnce() -> Result<Option<String>, Error>,
) -> Option<String> {
    let (old, new) = match tool {
        "fs.write_file" => {
            (read().ok()?.unwrap_or_default(), arguments["content"].as_str()?.to_owned())
        }
        "fs.edit_file" => {
            let old = read().ok()??;
            let new = EditFile::preview(arguments, &old)?;
            (old, new)
        }
        _ => return None,
    };
    // A file keeps its own line ends when it is written, so they are no part of the diff.
    Some(diff::unified(&old, &with_lf(&new), None)).filter(|diff| !diff.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_edit_shows_only_the_diff_that_the_tool_would_make() {
        const OLD: &str = "a\nb\na\n";
        for (old_text, new_text, replace_all, expected) in [
            ("b", "c", false, Some("a\nc\na\n")),
            ("a", "c", true, Some("c\nb\nc\n")),
            ("a\r\nb", "a\r\nc", false, Some("a\nc\na\n")),
            ("a", "c", false, None),
            ("x", "c", false, None),
            ("", "c", true, None),
        ] {
            let arguments = json!({"path": "f", "old_text": old_text, "new_text": new_text, "replace_all": replace_all});
            let shown = diff_of("fs.edit_file", &arguments, || Ok(Some(OLD.to_owned())));
            assert_eq!(shown, expected.map(|new| diff::unified(OLD, new, None)), "{arguments}");
        }
    }
}
