use std::sync::LazyLock;

use regex::{Captures, Regex};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::tools::builtin::Builtin;
use crate::tools::{Failure, ToolContext};

/// A path has a folder or an ending, unlike a time. Web frameworks put brackets in paths.
const BARE_PATH: &str = r"(?:[\w./@+-]|\[[\w.-]+\]|\([\w.-]+\))*(?:/[\w@+-]+|\.[A-Za-z]\w*)";
/// In backticks, a path may hold any character.
const QUOTED_PATH: &str = r"[\w./][^`:\n]*\.[A-Za-z]\w*";
const LINES: &str = r":([0-9]{1,9})(?:[-–]([0-9]{1,9}))?";
/// Chinese and Japanese put no space before a path.
const UNSPACED_WORD: &str = r"[\p{Han}\p{Hiragana}\p{Katakana}]+";

/// A URL with a port would pass for a citation.
static URL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[a-z]+://\S+").expect("the pattern is valid"));

/// Whichever form matches, its groups are a path, a line and perhaps a last line.
static CITATION: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = format!("`({QUOTED_PATH}){LINES}`");
    let bare = format!("(?:{UNSPACED_WORD}([A-Za-z]{BARE_PATH})|({BARE_PATH})){LINES}");
    Regex::new(&format!("{quoted}|{bare}")).expect("the pattern is valid")
});

/// List the places that a text cites as `path:line` or `path:line-line`, in order. It reads no file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Citations {
    /// Any text, such as a model's answer.
    text: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Citation {
    /// The path and the lines, as the text has them.
    place: String,
    path: String,
    line: u32,
    /// The same as `line`, unless a range is cited.
    end_line: u32,
}

impl Builtin for Citations {
    const NAME: &'static str = "context.citations";
    type Output = Vec<Citation>;

    async fn run(self, _: ToolContext<'_>) -> Result<Vec<Citation>, Failure> {
        Ok(citations(&self.text))
    }
}

fn citations(text: &str) -> Vec<Citation> {
    let text = URL.replace_all(text, "");
    CITATION.captures_iter(&text).filter_map(|found| Citation::of(&found)).collect()
}

impl Citation {
    fn of(found: &Captures) -> Option<Self> {
        let groups: Vec<&str> = found.iter().skip(1).flatten().map(|one| one.as_str()).collect();
        let (path, lines) = groups.split_first()?;
        Some(Self {
            place: format!("{path}:{}", lines.join("-")),
            path: (*path).to_owned(),
            line: lines.first()?.parse().ok()?,
            end_line: lines.last()?.parse().ok()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_citation_gives_its_path_and_lines() {
        for (text, place, path, lines) in [
            ("see a/b:3.", "a/b:3", "a/b", (3, 3)),
            ("`my notes.md:02–14`", "my notes.md:02-14", "my notes.md", (2, 14)),
            ("详见src/a.rs:1，", "src/a.rs:1", "src/a.rs", (1, 1)),
            (
                "app/[id]/(shop)/a.ts:9-7",
                "app/[id]/(shop)/a.ts:9-7",
                "app/[id]/(shop)/a.ts",
                (9, 7),
            ),
        ] {
            let [found] = &citations(text)[..] else { panic!("{text}") };
            let found = (&*found.place, &*found.path, (found.line, found.end_line));
            assert_eq!(found, (place, path, lines));
        }
    }

    #[test]
    fn times_and_urls_are_no_citations() {
        assert!(citations("At 10:30 on http://a.example:80/b.md:2, ratio a:1").is_empty());
    }
}
