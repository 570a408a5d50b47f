//! Source text, positions in it, and problems at those positions.

use std::ops::Range;
use std::sync::OnceLock;

use super::encoding::{Decoded, SavedOffsets};
use super::position::{FileRange, Position};
use super::{ContentHash, LineIndex};

/// Byte offsets into a [`Source`].
pub type Span = Range<usize>;

/// A file's text, with the path that messages show for it.
#[derive(Debug, Clone, Default)]
pub struct Source {
    pub path: String,
    pub text: String,
    pub lines: LineIndex,
    /// Whether most lines of the file end in CRLF. Those of `text` never do.
    pub uses_crlf: bool,
    saved: SavedOffsets,
    hash: OnceLock<ContentHash>,
}

impl Source {
    /// For text that is not decoded from a file.
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        let text = text.into();
        Self { path: path.into(), lines: LineIndex::new(&text), text, ..Self::default() }
    }

    pub fn decoded(path: &str, decoded: Decoded) -> Self {
        let uses_crlf = decoded.is_mostly_crlf();
        Self { saved: decoded.saved, uses_crlf, ..Self::new(path, decoded.text) }
    }

    pub fn hash(&self) -> ContentHash {
        *self.hash.get_or_init(|| ContentHash::of(&self.text))
    }

    /// The reverse of [`Source::range`]. None if the text has no such places.
    pub fn span(&self, range: &FileRange) -> Option<Span> {
        let offset_of = |position: Position| {
            let index = position.line.checked_sub(1).filter(|index| *index < self.lines.count())?;
            let line = self.lines.span(index..index + 1);
            let starts = self.text[line.clone()].char_indices().map(|(at, _)| line.start + at);
            let offset = starts.chain([line.end]).nth(position.column.checked_sub(1)?)?;
            (self.position(offset) == position).then_some(offset)
        };
        Some(offset_of(range.start)?..offset_of(range.end)?)
    }

    /// The line that holds `offset`, counted from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        self.lines.line_at(offset) + 1
    }

    /// The text of a line, counted from 1, if there is such a line.
    pub fn line_text(&self, line: usize) -> Option<&str> {
        let index = line.checked_sub(1).filter(|index| *index < self.lines.count())?;
        let span = self.lines.span(index..line);
        (span.start < self.text.len()).then(|| &self.text[span])
    }

    /// Where `span` is in the file as it is saved.
    pub fn range(&self, span: Span) -> FileRange {
        FileRange { start: self.position(span.start), end: self.position(span.end) }
    }

    /// The range of some lines, counted from 0, without the white space at either end. None if the
    /// text has no such lines.
    pub fn range_of_lines(&self, lines: Range<usize>) -> Option<FileRange> {
        if lines.is_empty() || lines.end > self.lines.count() {
            return None;
        }
        Some(self.range(self.trimmed_span(lines)))
    }

    /// The bytes of some lines, which the text must have, without the white space at either end.
    pub fn trimmed_span(&self, lines: Range<usize>) -> Span {
        let span = self.lines.span(lines);
        let trimmed = self.text[span.clone()].trim_end();
        let end = span.start + trimmed.len();
        end - trimmed.trim_start().len()..end
    }

    fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let before = &self.text[self.line_around(offset).start..offset];
        Position {
            line: self.line_of(offset),
            column: before.chars().count() + 1,
            offset: self.saved.of(&self.text, offset),
        }
    }

    /// The line that holds `offset`, without its line end.
    pub fn line_around(&self, offset: usize) -> Span {
        let line = self.lines.line_at(offset);
        self.lines.span(line..line + 1)
    }
}

/// A mistake at a known place in a text.
#[derive(Debug, Clone, PartialEq)]
pub struct Problem {
    /// The second half of a rule name, such as `unknown-key`.
    pub code: &'static str,
    pub span: Span,
    pub message: String,
    pub hint: Option<String>,
}

impl Problem {
    pub fn new(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self { code, span, message: message.into(), hint: None }
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// The message with its line number, for use where no excerpt of `text` is shown.
    pub fn on_line(&self, text: &str) -> String {
        format!("line {}: {}", line_of(text, self.span.start), self.message)
    }
}

/// Like [`Source::line_of`], for a text that is asked only once.
pub fn line_of(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_holds_the_same_words_however_the_file_is_saved() {
        let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        let files: [(Vec<u8>, Vec<u8>); 5] = [
            ("é\n  😀 b \nc".into(), "😀 b".into()),
            ("é\r\n  😀 b \r\nc".into(), "😀 b".into()),
            ("\u{feff}é\r\n  😀 b\r\n".into(), "😀 b".into()),
            (b"\xE9\xE9\n  \xFF b\r\n".into(), b"\xFF b".into()),
            (utf16("\u{feff}é\r\n  😀 b\r\n"), utf16("😀 b")),
        ];
        for (file, expected) in files {
            let FileRange { start, end } =
                Source::decoded("", Decoded::new(&file)).range_of_lines(1..2).unwrap();
            assert_eq!(file[start.offset..end.offset], expected, "{file:?}");
            assert_eq!((start.line, start.column, end.line, end.column), (2, 3, 2, 6));
        }
    }

    #[test]
    fn a_line_that_the_text_lacks_has_no_range() {
        let text = Source::new("", "a\n");
        assert_eq!(text.range_of_lines(1..2).unwrap().start.offset, 2);
        assert_eq!(text.range_of_lines(2..3), None);
    }
}
