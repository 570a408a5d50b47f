//! A Markdown file as lines. White space and lengths follow JavaScript, to match the OpenSpec CLI.

use std::ops::{Deref, Range};
use std::sync::Arc;

use crate::finding::rules::Rule;
use crate::finding::{Finding, Related, TextEdit};
use crate::text::encoding::{self, Decoded, Encoding};
use crate::text::markdown::Fences;
use crate::text::{FileRange, Source, Span};
use crate::workspace::Version;

#[inline]
pub fn is_space(c: char) -> bool {
    (c.is_whitespace() && c != '\u{85}') || c == '\u{feff}'
}

pub fn trim(text: &str) -> &str {
    text.trim_matches(is_space)
}

pub fn trim_end(text: &str) -> &str {
    text.trim_end_matches(is_space)
}

pub fn length(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}

/// A name in lower case and with single spaces, for comparing names loosely.
pub fn fold(name: &str) -> String {
    let mut folded = String::with_capacity(name.len());
    for word in name.to_lowercase().split(is_space).filter(|word| !word.is_empty()) {
        if !folded.is_empty() {
            folded.push(' ');
        }
        folded.push_str(word);
    }
    folded
}

/// A file's text, with the positions of its lines, code fences and headings.
pub struct MarkdownFile {
    pub source: Arc<Source>,
    pub version: Version,
    /// False if the text is not what a file says, as for one that was put together in memory.
    is_saved: bool,
    fenced: Vec<bool>,
    /// The headings, found once because nearly every query is about them.
    outline: Vec<Mark>,
    /// For each line, the index in `outline` of the first heading from there on.
    next_mark: Vec<u32>,
    /// The line of a code fence that is never closed.
    pub unclosed_fence: Option<usize>,
    pub has_bom: bool,
    /// Whether a CR alone was taken for a line end, so that `text` is not what other readers get.
    has_lone_cr: bool,
    /// Whether bytes that are not UTF-8 were replaced, as the OpenSpec CLI replaces them.
    pub is_damaged: bool,
    pub is_utf16: bool,
    /// What a UTF-16 file really says. The other fields hold the garbage that the OpenSpec CLI sees.
    utf16_text: Option<String>,
}

impl Deref for MarkdownFile {
    type Target = Source;

    fn deref(&self) -> &Source {
        &self.source
    }
}

/// Where a heading is.
struct Mark {
    line: usize,
    level: usize,
    title: Range<usize>,
}

impl Mark {
    /// The heading on this line, if any. `start` is the offset of the line's `text` in the file.
    fn of(line: usize, start: usize, text: &str) -> Option<Self> {
        let level = text.bytes().take_while(|&byte| byte == b'#').count();
        let rest = &text[level..];
        ((1..=6).contains(&level) && rest.starts_with(is_space)).then(|| {
            let title = rest.trim_start_matches(is_space);
            let start = start + text.len() - title.len();
            Self { line, level, title: start..start + trim_end(title).len() }
        })
    }
}

#[derive(Clone, Copy)]
pub struct Heading<'a> {
    pub line: usize,
    pub level: usize,
    pub title: &'a str,
}

impl MarkdownFile {
    pub fn from_bytes(path: &str, bytes: &[u8]) -> Self {
        let mut file = Self::parse(path, Decoded::as_utf8(bytes));
        file.is_utf16 |= Encoding::of(bytes).0.is_utf16() && bytes.contains(&0);
        if file.is_utf16 {
            file.utf16_text = encoding::decode(bytes).ok();
        }
        file.is_saved = !file.is_utf16;
        file
    }

    pub fn new(path: &str, text: &str) -> Self {
        Self::parse(path, Decoded::new(text.as_bytes()))
    }

    /// A text that is being rewritten. Nothing is decoded, so the page's offsets are those of `text`.
    pub fn verbatim(text: &str) -> Self {
        let mut decoded = Decoded::new(b"");
        text.clone_into(&mut decoded.text);
        Self::parse("", decoded)
    }

    fn parse(path: &str, mut decoded: Decoded) -> Self {
        let has_bom = decoded.encoding == Encoding::Utf8Marked;
        let is_damaged = decoded.first_damage.is_some();
        // The OpenSpec CLI takes a lone CR for a line end too.
        let has_lone_cr = memchr::memchr(b'\r', decoded.text.as_bytes()).is_some();
        if has_lone_cr {
            decoded.text = decoded.text.replace('\r', "\n");
        }
        let source = Source::decoded(path, decoded);
        let mut fences = Fences::default();
        let mut unclosed_fence = None;
        let mut fenced = Vec::with_capacity(source.lines.count());
        let mut outline = Vec::new();
        let mut next_mark = Vec::with_capacity(source.lines.count());
        for number in 0..source.lines.count() {
            let span = source.lines.span(number..number + 1);
            let line = &source.text[span.clone()];
            let may_be_marker = line
                .starts_with(|c: char| matches!(c, '`' | '~' | '\u{feff}') || c.is_whitespace());
            let is_fenced =
                if may_be_marker { fences.covers(trim(line)) } else { fences.is_open() };
            unclosed_fence = if fences.is_open() { unclosed_fence.or(Some(number)) } else { None };
            next_mark.push(outline.len() as u32);
            if !is_fenced && let Some(mark) = Mark::of(number, span.start, line) {
                outline.push(mark);
            }
            fenced.push(is_fenced);
        }
        Self {
            // UTF-16 without a byte order mark shows in the zero half of its first character.
            is_utf16: source.text.chars().take(2).any(|one| one == '\0'),
            source: Arc::new(source),
            version: Version::new(),
            is_saved: false,
            fenced,
            outline,
            next_mark,
            unclosed_fence,
            has_bom,
            has_lone_cr,
            is_damaged,
            utf16_text: None,
        }
    }

    /// The real text of a UTF-16 file, so that baselining its encoding does not hide its other faults.
    pub fn decoded_from_utf16(&self) -> Option<Self> {
        self.utf16_text.as_ref().map(|text| Self::new(&self.path, text))
    }

    /// Fails for a UTF-16 file, whose content would otherwise be silently missing from a result.
    pub fn refuse_utf16(&self) -> Result<(), String> {
        let path = &self.path;
        match self.is_utf16 {
            true => {
                Err(format!("`{path}` is UTF-16, which OpenSpec cannot read; save it as UTF-8"))
            }
            false => Ok(()),
        }
    }

    pub fn all(&self) -> Range<usize> {
        0..self.fenced.len()
    }

    #[inline]
    pub fn line(&self, number: usize) -> &str {
        &self.text[self.lines.span(number..number + 1)]
    }

    pub fn is_fenced(&self, number: usize) -> bool {
        self.fenced[number]
    }

    pub fn text(&self, lines: Range<usize>) -> &str {
        if lines.is_empty() { "" } else { &self.text[self.lines.span(lines)] }
    }

    /// The lines outside code fences, which are the only ones that can be headings or entries.
    pub fn unfenced(&self, lines: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
        lines.filter(|&number| !self.is_fenced(number)).map(|number| (number, self.line(number)))
    }

    pub fn headings(&self, lines: Range<usize>) -> impl Iterator<Item = Heading<'_>> {
        let first = self.next_mark.get(lines.start).map_or(self.outline.len(), |&at| at as usize);
        let marks = self.outline[first..].iter().take_while(move |mark| mark.line < lines.end);
        marks.map(|mark| Heading {
            line: mark.line,
            level: mark.level,
            title: &self.text[mark.title.clone()],
        })
    }

    /// The headings that start a section. A bare `### ` ends the text above it, but starts none.
    pub fn sections(&self, lines: Range<usize>) -> impl Iterator<Item = Heading<'_>> {
        self.headings(lines).filter(|heading| {
            !heading.title.is_empty()
                || self.line(heading.line).chars().nth(heading.level + 1).is_some()
        })
    }

    /// The lines after `start`, up to the next heading of `level` or shallower, or to `limit`.
    pub fn under(&self, start: usize, level: usize, limit: usize) -> Range<usize> {
        let next = self.headings(start + 1..limit).find(|heading| heading.level <= level);
        start + 1..next.map_or(limit, |heading| heading.line)
    }

    /// For each line, whether it starts inside an HTML comment that is closed further on.
    pub fn commented(&self) -> Vec<bool> {
        let mut commented = vec![false; self.fenced.len()];
        if !self.text.contains('<') {
            return commented;
        }
        let mut opened = None;
        for (number, line) in self.unfenced(self.all()) {
            if !line.contains(if opened.is_some() { '>' } else { '<' }) {
                continue;
            }
            // A comment marker inside a code span does not open a comment.
            let mut rest = line.split('`').step_by(2).collect::<String>();
            while let Some((_, after)) =
                rest.split_once(if opened.is_some() { "-->" } else { "<!--" })
            {
                match opened.take() {
                    Some(start) => commented[start + 1..=number].fill(true),
                    None => opened = Some(number),
                }
                rest = after.to_owned();
            }
        }
        commented
    }

    pub fn finding(&self, rule: &Rule, line: usize, message: impl Into<String>) -> Finding {
        let mut finding = rule.finding(message).at(&self.path, Some(line + 1));
        finding.details.range = self.saved(line..line + 1);
        if self.is_saved {
            finding.details.line = self.line_text(line + 1).map(str::to_owned);
        }
        finding
    }

    /// Where some lines are in the file, if the text is a file's.
    pub fn saved(&self, lines: Range<usize>) -> Option<FileRange> {
        if self.is_saved { self.range_of_lines(lines) } else { None }
    }

    /// A line as a place that another finding points to.
    pub fn place(&self, line: usize, message: impl Into<String>) -> Option<Related> {
        let range = self.saved(line..line + 1)?;
        Some(Related { message: message.into(), path: self.path.clone(), range })
    }

    /// The text to make edits for. None if it is not exactly what a file says.
    pub fn editable(&self) -> Option<&Source> {
        (self.is_saved && !self.is_damaged && !self.has_lone_cr).then_some(&*self.source)
    }

    /// Like [`Self::editable`], for a caller that must say why it cannot edit.
    pub fn text_to_edit(&self) -> Result<&Source, String> {
        self.editable()
            .ok_or_else(|| format!("save `{}` as UTF-8, with LF or CRLF, first", self.path))
    }

    /// The smallest edits that turn the file into `new`.
    pub fn edits_to(&self, new: &str) -> Vec<TextEdit> {
        self.editable().map(|source| TextEdit::between(source, new)).unwrap_or_default()
    }

    /// The bytes of one line, without its line end.
    pub fn line_span(&self, line: usize) -> Span {
        self.lines.span(line..line + 1)
    }

    /// The bytes of some lines, with their line ends.
    pub fn whole_lines(&self, lines: Range<usize>) -> Span {
        let start_of = |line| match self.all().contains(&line) {
            true => self.line_span(line).start,
            false => self.source.text.len(),
        };
        start_of(lines.start)..start_of(lines.end)
    }

    /// Where the last `text` on a line is.
    pub fn find_on(&self, line: usize, text: &str) -> Option<Span> {
        let start = self.line_span(line).start + self.line(line).rfind(text)?;
        Some(start..start + text.len())
    }

    /// The edit that replaces the last `old` on a line with `new`.
    pub fn replacement(&self, line: usize, old: &str, new: &str) -> Option<TextEdit> {
        Some(TextEdit::new(self.editable()?, self.find_on(line, old)?, new))
    }
}
