//! A Markdown file as lines. White space and lengths follow JavaScript, to match the OpenSpec CLI.

use std::ops::Range;

use crate::finding::Finding;
use crate::finding::rules::Rule;
use crate::text::markdown::Fences;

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
    pub path: String,
    text: String,
    /// The offset at which each line starts, and then the offset for one more line.
    starts: Vec<usize>,
    fenced: Vec<bool>,
    /// The headings, found once because nearly every query is about them.
    outline: Vec<Mark>,
    /// The line of a code fence that is never closed.
    pub unclosed_fence: Option<usize>,
    pub has_bom: bool,
    pub uses_crlf: bool,
    /// Whether bytes that are not UTF-8 were replaced, as the OpenSpec CLI replaces them.
    pub is_damaged: bool,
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
        match str::from_utf8(bytes) {
            Ok(text) => Self::new(path, text),
            Err(_) => Self { is_damaged: true, ..Self::new(path, &String::from_utf8_lossy(bytes)) },
        }
    }

    pub fn new(path: &str, written: &str) -> Self {
        let unmarked = written.strip_prefix('\u{feff}');
        let mut text = unmarked.unwrap_or(written).to_owned();
        let mut uses_crlf = false;
        if text.contains('\r') {
            let crlf = text.matches("\r\n").count();
            uses_crlf = crlf > 0 && crlf >= text.matches('\n').count() - crlf;
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        let mut fences = Fences::default();
        let mut unclosed_fence = None;
        let mut start = 0;
        let mut starts = vec![start];
        let mut fenced = Vec::new();
        let mut outline = Vec::new();
        for (number, line) in text.split('\n').enumerate() {
            let may_be_marker = line
                .starts_with(|c: char| matches!(c, '`' | '~' | '\u{feff}') || c.is_whitespace());
            let is_fenced =
                if may_be_marker { fences.covers(trim(line)) } else { fences.is_open() };
            unclosed_fence = if fences.is_open() { unclosed_fence.or(Some(number)) } else { None };
            if !is_fenced && let Some(mark) = Mark::of(number, start, line) {
                outline.push(mark);
            }
            start += line.len() + 1;
            starts.push(start);
            fenced.push(is_fenced);
        }
        let path = path.to_owned();
        let has_bom = unmarked.is_some();
        Self {
            path,
            text,
            starts,
            fenced,
            outline,
            unclosed_fence,
            has_bom,
            uses_crlf,
            is_damaged: false,
        }
    }

    pub fn is_utf16(&self) -> bool {
        let has_mark = self.is_damaged && self.text.starts_with("\u{fffd}\u{fffd}");
        (has_mark && self.text.contains('\0')) || self.text.chars().take(2).any(|one| one == '\0')
    }

    /// Fails for a UTF-16 file, whose content would otherwise be silently missing from a result.
    pub fn refuse_utf16(&self) -> Result<(), String> {
        let path = &self.path;
        match self.is_utf16() {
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
        &self.text[self.starts[number]..self.starts[number + 1] - 1]
    }

    pub fn is_fenced(&self, number: usize) -> bool {
        self.fenced[number]
    }

    pub fn text(&self, lines: Range<usize>) -> &str {
        if lines.is_empty() {
            ""
        } else {
            &self.text[self.starts[lines.start]..self.starts[lines.end] - 1]
        }
    }

    /// The lines outside code fences, which are the only ones that can be headings or entries.
    pub fn unfenced(&self, lines: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
        lines.filter(|&number| !self.is_fenced(number)).map(|number| (number, self.line(number)))
    }

    pub fn headings(&self, lines: Range<usize>) -> impl Iterator<Item = Heading<'_>> {
        let first = self.outline.partition_point(|mark| mark.line < lines.start);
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
        rule.finding(message).at(&self.path, Some(line + 1))
    }
}
