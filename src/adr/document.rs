//! A record's text, with the places of its front matter, lines and headings.

use super::vocabulary;
use crate::text::markdown::{self, Fences};
use crate::text::{LineIndex, Span};

/// A record's Markdown. Its parts are byte ranges, so that an edit can replace just one.
#[derive(Debug, Default)]
pub struct Document {
    pub text: String,
    /// The text with front matter, code fences and comments blanked, so that offsets are the same.
    pub prose: String,
    pub front: Option<Front>,
    /// Where the text after the front matter starts.
    pub body: usize,
    pub headings: Vec<Heading>,
    /// Whether the first heading is the title.
    has_title: bool,
    lines: LineIndex,
}

#[derive(Debug)]
pub struct Front {
    /// The YAML, without its fences.
    pub span: Span,
    pub is_opened: bool,
}

#[derive(Debug)]
pub struct Heading {
    pub level: usize,
    pub text: Span,
    /// The heading's line, with its underline if it has one.
    pub whole: Span,
}

impl Document {
    pub fn parse(text: &str) -> Self {
        let (front, body) =
            front_matter(text).map_or((None, 0), |(front, body)| (Some(front), body));
        let prose = blank_all_but_prose(text, body);
        let headings = headings(&prose);
        let has_title = headings.first().is_some_and(|first| {
            let comes_first = prose[..first.whole.start].trim().is_empty();
            (first.level == 1 || comes_first) && !vocabulary::is_section(&prose[first.text.clone()])
        });
        let lines = LineIndex::new(text.strip_suffix('\n').unwrap_or(text));
        Self { text: text.to_owned(), prose, front, body, headings, has_title, lines }
    }

    pub fn title(&self) -> Option<&Heading> {
        if self.has_title { self.headings.first() } else { None }
    }

    /// The headings other than the title.
    pub fn sections(&self) -> &[Heading] {
        &self.headings[usize::from(self.has_title)..]
    }

    /// The level of the main sections.
    pub fn section_level(&self) -> usize {
        self.sections().first().map_or(2, |first| first.level.max(2))
    }

    pub fn label(&self, heading: &Heading) -> &str {
        &self.prose[heading.text.clone()]
    }

    /// What lies between a heading and the next one of any level.
    pub fn under(&self, heading: &Heading) -> Span {
        let next = self.headings.partition_point(|other| other.whole.start <= heading.whole.start);
        heading.whole.end..self.headings.get(next).map_or(self.text.len(), |next| next.whole.start)
    }

    /// The body up to its first section.
    pub fn head(&self) -> Span {
        self.body..self.sections().first().map_or(self.text.len(), |first| first.whole.start)
    }

    /// The line that holds an offset, counted from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        self.lines.line_at(offset) + 1
    }

    /// The whole lines that `span` touches, without the last line break.
    pub fn lines_around(&self, span: &Span) -> Span {
        let start = self.text[..span.start].rfind('\n').map_or(0, |at| at + 1);
        start..self.text[span.end..].find('\n').map_or(self.text.len(), |at| span.end + at)
    }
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

/// The front matter, and where the body starts.
fn front_matter(text: &str) -> Option<(Front, usize)> {
    let content = text.trim_start();
    if let (Some(yaml), body) = markdown::front_matter(content) {
        let start = text.len() - content.len() + content.find('\n')? + 1;
        // A title and its lines between two horizontal rules are not front matter.
        let is_yaml = yaml.trim().is_empty()
            || regex!(r#"(?m)^["']?[^\s#*|-][^:\n]*:"#).is_match(yaml)
            || yaml.lines().all(|line| line.starts_with('#'));
        let front = Front { span: start..start + yaml.len(), is_opened: true };
        return is_yaml.then_some((front, text.len() - body.len()));
    }
    let unopened = regex!(r"\A((?:[a-z][a-z_-]*:.*\n(?:[ -] .*\n)*){2,})--- *(?:\n|\z)");
    let found = unopened.captures(text)?;
    Some((Front { span: found.get(1)?.range(), is_opened: false }, found.get(0)?.end()))
}

fn blank_all_but_prose(text: &str, body: usize) -> String {
    let mut hidden = Vec::from([Span { start: 0, end: body }]);
    let mut fences = Fences::default();
    let mut comment_end = 0;
    let last_closing = text.rfind("-->").unwrap_or(0);
    for (start, line) in lines(text, body..text.len()) {
        if start >= comment_end && fences.covers(line) {
            hidden.push(start..start + line.len());
            continue;
        }
        // Most records have no comment, and so need no search for one.
        if start >= last_closing {
            continue;
        }
        for mark in regex!("`[^`]*`|<!--").find_iter(line).filter(|mark| mark.as_str() == "<!--") {
            let at = start + mark.start();
            if (comment_end..last_closing).contains(&at) {
                comment_end = text[at..].find("-->").map_or(text.len(), |end| at + end + 3);
                hidden.push(at..comment_end);
            }
        }
    }
    let mut bytes = text.as_bytes().to_vec();
    for span in hidden {
        for byte in &mut bytes[span] {
            if *byte != b'\n' {
                *byte = b' ';
            }
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn is_underline(line: &str) -> bool {
    let marks = line.trim_end_matches(' ');
    marks.len() >= 3 && ['=', '-'].iter().any(|&mark| marks.chars().all(|c| c == mark))
}

fn headings(prose: &str) -> Vec<Heading> {
    let mut found = Vec::new();
    // `opener` is a line that starts a paragraph, which an underline would make a heading.
    let mut opener: Option<Span> = None;
    let mut after_blank = true;
    for (start, line) in lines(prose, 0..prose.len()) {
        let end = start + line.len();
        let marked = if line.trim_start().starts_with('#') {
            regex!(r"^ {0,3}(#{1,6})\s+(.*?)(?:\s+#+)?\s*$").captures(line)
        } else {
            None
        };
        if let Some((marks, text)) = marked.and_then(|parts| parts.get(1).zip(parts.get(2))) {
            let text = start + text.start()..start + text.end();
            found.push(Heading { level: marks.len(), text, whole: start..end });
            opener = None;
            after_blank = true;
            continue;
        }
        if let Some(above) = opener.take()
            && is_underline(line)
        {
            let level = if line.starts_with('=') { 1 } else { 2 };
            // `Status: accepted` above a rule is a field, whatever a renderer makes of it.
            if level == 1 || !prose[above.clone()].contains([':', '|']) {
                found.push(Heading { level, whole: above.start..end, text: trimmed(prose, above) });
            }
            after_blank = true;
            continue;
        }
        let is_blank = line.trim().is_empty();
        opener = (after_blank && !is_blank).then_some(start..end);
        after_blank = is_blank;
    }
    found
}
