//! The languages that records are written in. Each finds the same parts in a text, so that reading
//! and editing a record does not depend on its language.

mod asciidoc;
mod markdown;
mod restructured;

use std::fmt::Debug;

use crate::text::Span;

pub const MARKDOWN: &dyn Markup = &markdown::Markdown;
const ALL: [&dyn Markup; 3] = [MARKDOWN, &asciidoc::AsciiDoc, &restructured::ReStructuredText];

pub trait Markup: Debug + Sync {
    /// The endings of its files, the usual one first.
    fn endings(&self) -> &'static [&'static str];

    /// Finds the parts of a whole text, whose front matter has been blanked.
    fn scan(&self, text: &str) -> Scan;

    /// The links in a line or a paragraph, in order and not overlapping.
    fn links(&self, text: &str) -> Vec<Link>;

    /// A link to the file at `target`, to be written into the file at `from`. `sample` is text in the
    /// project's style.
    fn link(&self, words: &str, target: &str, from: &str, sample: &str) -> String;

    /// A heading, without a line break at its end. `model` is the last line of one at the same level.
    fn heading(&self, words: &str, level: usize, model: Option<&str>) -> String;

    /// Whether all that the text does is to include other files.
    fn only_includes(&self, _text: &str) -> bool {
        false
    }

    /// `text` without the marks that only style it.
    fn unstyled(&self, text: &str) -> String {
        regex!(r"~~[^~]*~~|<(?:del|s)>[^<]*</(?:del|s)>|\*+|__|`")
            .replace_all(text, "")
            .into_owned()
    }
}

/// The parts of a text, as byte ranges.
#[derive(Debug, Default)]
pub struct Scan {
    /// The text with code blocks, comments and directives blanked, so that offsets are the same.
    pub prose: String,
    pub headings: Vec<Heading>,
    pub tables: Vec<Table>,
    /// The code within lines.
    pub code: Vec<Span>,
    /// Each place that names a file or an address: a link, or the definition of a label.
    pub targets: Vec<Link>,
    /// The labels that links may go by, each with its target.
    pub definitions: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Heading {
    pub level: usize,
    pub text: Span,
    /// The heading's line, with the lines that adorn it.
    pub whole: Span,
}

#[derive(Debug)]
pub struct Table {
    pub whole: Span,
    pub rows: Vec<Vec<Span>>,
}

#[derive(Debug, Clone)]
pub struct Link {
    pub whole: Span,
    pub text: String,
    pub target: String,
    /// Whether `target` is a label that is defined elsewhere in the file.
    pub is_label: bool,
}

impl Link {
    /// An entry of `Scan::targets` whose words have not been read.
    fn without_words(whole: Span, target: &str) -> Self {
        Self { whole, text: String::new(), target: target.to_owned(), is_label: false }
    }
}

/// The language of a file, if records are written in such files.
pub fn of(file: &str) -> Option<&'static dyn Markup> {
    let ending = file.rsplit_once('.')?.1;
    let has =
        |markup: &&dyn Markup| markup.endings().iter().any(|e| e.eq_ignore_ascii_case(ending));
    ALL.into_iter().find(has)
}

impl PartialEq for dyn Markup {
    fn eq(&self, other: &Self) -> bool {
        self.endings() == other.endings()
    }
}

impl dyn Markup {
    pub fn is_markdown(&self) -> bool {
        self.endings() == MARKDOWN.endings()
    }

    /// `text` with each link as a reader sees it.
    pub fn as_text(&self, text: &str) -> String {
        self.with_links_as(text, |link| self.as_text(&link.text))
    }

    pub fn without_links(&self, text: &str) -> String {
        self.with_links_as(text, |_| String::new())
    }

    fn with_links_as(&self, text: &str, replacement: impl Fn(&Link) -> String) -> String {
        let mut result = text.to_owned();
        // In Markdown, only a definition tells a label from words in brackets.
        let links =
            self.links(text).into_iter().filter(|one| !(one.is_label && self.is_markdown()));
        for link in links.rev() {
            result.replace_range(link.whole.clone(), &replacement(&link));
        }
        result
    }
}

/// `text` with spaces in the place of `spans`. Line breaks stay.
pub fn blanked(text: &str, spans: impl IntoIterator<Item = Span>) -> String {
    let mut bytes = text.as_bytes().to_vec();
    for span in spans {
        for byte in bytes[span].iter_mut().filter(|byte| **byte != b'\n') {
            *byte = b' ';
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Each line of a part of `text`, with its offset.
pub fn lines(text: &str, part: Span) -> impl Iterator<Item = (usize, &str)> {
    text[part.clone()].split_inclusive('\n').scan(part.start, |next, line| {
        let start = std::mem::replace(next, *next + line.len());
        Some((start, line.trim_end_matches('\n')))
    })
}

/// `span` without the white space at its ends. An empty result is placed after one space.
pub fn trimmed(text: &str, span: Span) -> Span {
    let part = &text[span.clone()];
    if part.trim().is_empty() {
        let at = span.start + usize::from(part.starts_with(' '));
        return at..at;
    }
    span.end - part.trim_start().len()..span.start + part.trim_end().len()
}

/// The columns that `text` takes up, which an underline has to match.
pub fn width(text: &str) -> usize {
    console::measure_text_width(text.trim_end())
}

/// The one character that `line` repeats, if it is a punctuation mark.
fn repeated_mark(line: &str) -> Option<char> {
    let line = line.trim_end();
    let mark = line.chars().next().filter(char::is_ascii_punctuation)?;
    line.chars().all(|c| c == mark).then_some(mark)
}

/// The cells of a line such as `| a | b |`, which starts at `start` in `text`.
fn cells(text: &str, start: usize, line: &str) -> Vec<Span> {
    let line = line.trim_end();
    let bars = line.match_indices('|').map(|(at, _)| at).filter(|&at| !line[..at].ends_with('\\'));
    let bars: Vec<usize> = bars.chain((!line.ends_with('|')).then_some(line.len())).collect();
    bars.windows(2).map(|pair| trimmed(text, start + pair[0] + 1..start + pair[1])).collect()
}

/// From the start of the first of `lines` to the end of the last.
fn span_of(lines: &[(usize, &str)]) -> Span {
    let start = lines.first().map_or(0, |(start, _)| *start);
    start..lines.last().map_or(start, |(start, line)| start + line.len())
}
