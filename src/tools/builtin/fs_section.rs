use schemars::JsonSchema;
use serde::Deserialize;

use super::fs_write::{Written, check_target, written};
use super::{Builtin, Literal};
use crate::event::Access;
use crate::tools::{Failure, ToolContext};

/// Keep generated text between two marker lines of a file, and leave the rest as it is. A file without the markers gets them at its end.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteSection {
    /// The file, from the project's root.
    path: String,
    /// The markers are `<!-- NAME:start -->` and `<!-- NAME:end -->`.
    #[schemars(regex(pattern = r"^\S+$"))]
    name: String,
    /// The text between them.
    content: String,
    /// What a new file starts with.
    #[serde(default)]
    heading: String,
}

impl Builtin for WriteSection {
    const NAME: &'static str = "fs.write_section";
    const ACCESS: Access = Access::Writes;
    type Output = Written;

    async fn run(self, call: ToolContext<'_>) -> Result<Written, Failure> {
        let changed = if call.view.is_file(&self.path)? {
            call.transaction.edit_text(&self.path, |old| self.placed_in(old))?
        } else {
            call.transaction.write_text(&self.path, &self.placed_in(&self.heading)?)?
        };
        written(&self.path, changed, call)
    }

    fn check_literal(literal: Literal) -> Result<(), String> {
        check_target(literal)
    }
}

impl WriteSection {
    fn placed_in(&self, old: &str) -> Result<String, Failure> {
        let Self { path, name, content, .. } = self;
        let [start, end] = ["start", "end"].map(|side| format!("<!-- {name}:{side} -->"));
        let is_marker = |line: &str| [&*start, &*end].contains(&line.trim_matches([' ', '\t']));
        if content.lines().any(is_marker) {
            return Err(Failure::refused("`content` holds a marker, which would end it early"));
        }
        let line_end = if content.is_empty() || content.ends_with('\n') { "" } else { "\n" };
        let section = format!("{start}\n{content}{line_end}{end}");
        let mut lines: Vec<&str> = old.split('\n').collect();
        let markers: Vec<usize> = (0..lines.len()).filter(|&at| is_marker(lines[at])).collect();
        match markers[..] {
            [] if old.is_empty() => Ok(section + "\n"),
            [] => Ok(format!("{}\n\n{section}\n", old.strip_suffix('\n').unwrap_or(old))),
            [first, last] if lines[first].contains(&start) && lines[last].contains(&end) => {
                lines.splice(first..=last, [section.as_str()]);
                Ok(lines.join("\n"))
            }
            _ => {
                Err(format!("{path} must have one `{start}` line and then one `{end}` line").into())
            }
        }
    }
}
