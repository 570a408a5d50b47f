//! Cuts a file into passages: by heading and requirement, by definition, or else by paragraph.

use std::ops::Range;

use super::symbols;
use crate::text::{markdown, tokens};

const MAX_TOKENS: usize = 400;
/// In a text without headings or definitions, a passage ends at the first paragraph end past this
/// size. Short passages realign soon after an edit, so the rest of the file keeps its passages.
const ENOUGH_TOKENS: usize = 100;
const MAX_TITLE_TOKENS: usize = 50;

/// A part of a file: the unit of search and of embedding.
#[derive(Debug, PartialEq)]
pub struct Passage {
    pub line: usize,
    pub bytes: Range<usize>,
    /// The headings or definitions that the passage is under, joined by ` > `.
    pub title: String,
}

/// A section's first line, counted from 0, and its title.
type Cut = (usize, String);

impl Passage {
    /// The text to embed. It holds no path or line number, so a moved passage keeps its embedding.
    pub fn meaning(&self, text: &str) -> String {
        format!("{}\n{}", self.title, &text[self.bytes.clone()]).trim_start().to_owned()
    }

    /// Whether this passage is only a heading above `next`, whose title already has its words.
    pub fn only_leads_to(&self, next: &Self, text: &str) -> bool {
        let mut lines = text[self.bytes.clone()].lines();
        next.title.strip_prefix(&self.title).is_some_and(|rest| rest.starts_with(" > "))
            && lines.all(|line| line.trim().is_empty() || markdown::heading(line).is_some())
    }
}

pub fn of(path: &str, text: &str) -> Vec<Passage> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let lower = path.to_lowercase();
    let is_markdown = [".md", ".mdx", ".markdown"].iter().any(|ending| lower.ends_with(ending));
    let mut cuts =
        if is_markdown { headings(text, &lines) } else { definitions(path, text, &lines) };
    let enough = if cuts.is_empty() { ENOUGH_TOKENS } else { MAX_TOKENS };
    cuts.insert(0, (0, String::new()));
    let ends = cuts.iter().skip(1).map(|(line, _)| *line).chain([lines.len()]);
    let (mut passages, mut byte, mut line) = (Vec::new(), 0, 1);
    for ((start, title), end) in cuts.iter().zip(ends) {
        let length: usize = lines[*start..end].iter().map(|line| line.len()).sum();
        for piece in pieces(&text[byte..byte + length], enough) {
            let blank = piece.len() - piece.trim_start_matches('\n').len();
            if !piece.trim().is_empty() {
                passages.push(Passage {
                    line: line + blank,
                    bytes: byte + blank..byte + piece.trim_end().len(),
                    title: tokens::head(title, MAX_TITLE_TOKENS).to_owned(),
                });
            }
            byte += piece.len();
            line += piece.matches('\n').count();
        }
    }
    passages
}

/// Splits `section` at paragraph ends, into pieces that join to exactly `section`.
fn pieces(section: &str, enough: usize) -> Vec<&str> {
    let (mut pieces, mut start, mut end, mut size) = (Vec::new(), 0, 0, 0);
    let paragraphs = section.split_inclusive("\n\n");
    for paragraph in paragraphs.flat_map(|one| tokens::chunks(one, MAX_TOKENS)) {
        let more = tokens::estimate(paragraph);
        if size >= enough || size + more > MAX_TOKENS {
            pieces.push(&section[start..end]);
            start = end;
            size = 0;
        }
        end += paragraph.len();
        size += more;
    }
    pieces.push(&section[start..]);
    pieces
}

fn headings(text: &str, lines: &[&str]) -> Vec<Cut> {
    let front = lines.len() - markdown::front_matter(text).1.split_inclusive('\n').count();
    let (mut fences, mut has_body) = (markdown::Fences::default(), true);
    let (mut cuts, mut trail) = (Vec::<Cut>::new(), Vec::<(usize, &str)>::new());
    for (number, line) in lines.iter().enumerate().skip(front) {
        let is_fenced = fences.covers(line);
        // A scenario's heading starts no section, so that a requirement keeps its scenarios.
        let is_scenario = |level: usize| {
            trail
                .last()
                .is_some_and(|(above, title)| *above < level && title.starts_with("Requirement:"))
        };
        let heading =
            markdown::heading(line).filter(|(level, _)| !is_fenced && !is_scenario(*level));
        let Some((level, title)) = heading else {
            has_body |= !line.trim().is_empty();
            continue;
        };
        // A heading that is directly followed by another joins that one's passage.
        let bare = cuts.pop_if(|_| !has_body && !title.starts_with("Requirement:"));
        trail.retain(|(above, _)| *above < level);
        trail.push((level, title));
        let titles: Vec<&str> = trail.iter().map(|(_, title)| *title).collect();
        cuts.push((bare.map_or(number, |(start, _)| start), titles.join(" > ")));
        has_body = false;
    }
    cuts
}

fn definitions(path: &str, text: &str, lines: &[&str]) -> Vec<Cut> {
    let is_preamble = |line: &str| {
        ["//", "/*", "*", "#", "@"].iter().any(|mark| line.trim_start().starts_with(mark))
    };
    let (mut cuts, mut taken) = (Vec::new(), 0);
    for symbol in symbols::of(path, text) {
        if symbol.is_local || symbol.line <= taken || symbol.line > lines.len() {
            continue;
        }
        let above = lines[taken..symbol.line - 1].iter().rev();
        let start = symbol.line - 1 - above.take_while(|line| is_preamble(line)).count();
        let title = symbol.parent.map(|parent| parent + " > ").unwrap_or_default() + &symbol.name;
        cuts.push((start, title));
        taken = symbol.line;
    }
    cuts
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;
    use crate::text::arbitrary::joined;

    #[test]
    fn a_requirement_keeps_its_scenarios_and_a_fence_hides_headings() {
        let text = "# Loans\n\n## Purpose\nLend.\n```\n# no\n```\n### Requirement: Due\nSoon.\n#### Scenario: Late\nFine.\n";
        let found: Vec<_> = of("a.md", text).into_iter().map(|one| (one.line, one.title)).collect();
        assert_eq!(
            found,
            [(1, "Loans > Purpose".into()), (8, "Loans > Purpose > Requirement: Due".into())]
        );
    }

    #[test]
    fn passages_lose_no_word_and_know_their_lines() {
        let bits =
            ["# h\n", "\n", "\n\n", "設", " ", "---\n", "```\n", "fn a() {}", "// c\n", "\r"];
        let paths = select(vec!["a.md", "a.rs", "a.txt"]);
        proptest!(ProptestConfig::with_cases(64), |(path in paths, text in joined(&bits, 0..900))| {
            let passages = of(path, &text);
            let kept: String = passages.iter().map(|one| &text[one.bytes.clone()]).collect();
            let without_spaces = |text: &str| text.replace(char::is_whitespace, "");
            prop_assert_eq!(without_spaces(&kept), without_spaces(&text));
            for Passage { line, bytes, .. } in passages {
                prop_assert_eq!(line, text[..bytes.start].matches('\n').count() + 1);
                prop_assert!(tokens::estimate(&text[bytes]) <= MAX_TOKENS);
            }
        });
    }
}
