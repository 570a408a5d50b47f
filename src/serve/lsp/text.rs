//! A file's text as the client has it, and positions in it, which count UTF-16 units from 0.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::text::{FileRange, Span, diff};

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub line: usize,
    pub character: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Range {
    pub start: Position,
    pub end: Position,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TextEdit {
    pub range: Range,
    pub new_text: String,
}

#[derive(Clone)]
pub struct Text {
    pub raw: Arc<str>,
    /// The bytes of each line, without its line end. There is always one.
    lines: Arc<[Span]>,
}

impl Text {
    pub fn new(raw: &str) -> Self {
        let (mut lines, mut start) = (Vec::new(), 0);
        for end in memchr::memchr2_iter(b'\r', b'\n', raw.as_bytes()) {
            if end >= start {
                lines.push(start..end);
                start = end + if raw[end..].starts_with("\r\n") { 2 } else { 1 };
            }
        }
        lines.push(start..raw.len());
        Self { raw: raw.into(), lines: lines.into() }
    }

    /// A line past the last one is empty.
    pub fn line(&self, line: usize) -> &str {
        self.lines.get(line).map_or("", |span| &self.raw[span.clone()])
    }

    /// The part of its line that comes before `position`.
    pub fn before(&self, position: Position) -> &str {
        let (line, mut units) = (self.line(position.line), 0);
        let end = line.find(|c: char| {
            units += c.len_utf16();
            units > position.character
        });
        &line[..end.unwrap_or(line.len())]
    }

    /// A position past the end of its line, or of the text, stands for that end.
    pub fn offset(&self, position: Position) -> usize {
        self.lines
            .get(position.line)
            .map_or(self.raw.len(), |line| line.start + self.before(position).len())
    }

    /// The range of some bytes of one line.
    pub fn range_on(&self, line: usize, bytes: Span) -> Range {
        let at = |end| Position { line, character: self.line(line)[..end].encode_utf16().count() };
        Range { start: at(bytes.start), end: at(bytes.end) }
    }

    pub fn whole_line(&self, line: usize) -> Range {
        let line = line.min(self.lines.len() - 1);
        self.range_on(line, 0..self.line(line).len())
    }

    pub fn range(&self, FileRange { start, end }: FileRange) -> Range {
        Range {
            start: self.position(start.line, start.column),
            end: self.position(end.line, end.column),
        }
    }

    /// `line` and `column` count from 1, and the column counts characters after any byte order mark.
    fn position(&self, line: usize, column: usize) -> Position {
        let line = line.saturating_sub(1);
        let mark = usize::from(line == 0 && self.raw.starts_with(BYTE_ORDER_MARK));
        let before = self.line(line).chars().take(column.saturating_sub(1).saturating_add(mark));
        Position { line, character: before.map(char::len_utf16).sum() }
    }

    /// `text`, whose lines end in LF, with this file's line ends.
    pub fn with_own_line_ends(&self, text: &str) -> String {
        let end =
            self.lines.get(1).map_or("\n", |second| &self.raw[self.lines[0].end..second.start]);
        text.replace("\r\n", "\n").replace('\n', end)
    }

    /// The smallest edits that give this text the lines of `new`.
    pub fn edits_to(&self, new: &Self) -> Vec<TextEdit> {
        let [old, new] = [self, new].map(|text| {
            let joined =
                Vec::from_iter((0..text.lines.len()).map(|line| text.line(line))).join("\n");
            crate::text::Source::new("", joined.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&joined))
        });
        let edits = diff::replacements(&old.text, &new.text).into_iter();
        edits
            .map(|(span, text)| TextEdit {
                range: self.range(old.range(span)),
                new_text: self.with_own_line_ends(text),
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn edits_turn_one_text_into_the_other(
            old in "\u{feff}?(a|é|😀|語| |\n){0,20}",
            new in "(a|é|😀|語| |\n){0,20}",
            end in "\n|\r\n|\r",
        ) {
            let mark = if old.starts_with(BYTE_ORDER_MARK) { "\u{feff}" } else { "" };
            let old = Text::new(&format!("{old}\n").replace('\n', &end));
            let edits = old.edits_to(&Text::new(&new));
            let spans = edits.iter().map(|edit| (old.offset(edit.range.start)..old.offset(edit.range.end), &edit.new_text));
            prop_assert_eq!(diff::spliced(&old.raw, spans.collect()), format!("{mark}{new}").replace('\n', &end));
        }
    }
}
