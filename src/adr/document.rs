//! A record's text, with the places of its front matter, lines and headings.

use super::markup::{Heading, Link, Scan, Table, blanked};
use super::vocabulary::Dialect;
use crate::text::markdown;
use crate::text::{LineIndex, Span};

/// A record's text. Its parts are byte ranges, so that an edit can replace just one.
#[derive(Debug)]
pub struct Document {
    pub dialect: Dialect,
    pub text: String,
    /// The text with front matter, code blocks and comments blanked, so that offsets are the same.
    pub prose: String,
    pub front: Option<Front>,
    /// Where the text after the front matter starts.
    pub body: usize,
    pub headings: Vec<Heading>,
    pub tables: Vec<Table>,
    /// Each place that names a file or an address, in order.
    pub targets: Vec<Link>,
    definitions: Vec<(String, String)>,
    code: Vec<Span>,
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

impl Document {
    pub fn parse(text: &str, dialect: Dialect) -> Self {
        let (front, body) =
            front_matter(text).map_or((None, 0), |(front, body)| (Some(front), body));
        let Scan { prose, headings, tables, code, targets, definitions } =
            dialect.markup.scan(&blanked(text, Some(0..body)));
        let has_title = headings.first().is_some_and(|first| {
            // Under a title in the front matter, the first of several equal headings is a section.
            let is_one_of_several = headings.iter().skip(1).any(|other| other.level == first.level)
                && text[..body].contains("\ntitle:");
            let comes_first = prose[..first.whole.start].trim().is_empty() && !is_one_of_several;
            (first.level == 1 || comes_first) && !dialect.is_section(&prose[first.text.clone()])
        });
        let lines = LineIndex::new(text.strip_suffix('\n').unwrap_or(text));
        let text = text.to_owned();
        Self {
            dialect,
            text,
            prose,
            front,
            body,
            headings,
            tables,
            targets,
            definitions,
            code,
            has_title,
            lines,
        }
    }

    /// The prose with the code within its lines blanked too.
    pub fn without_code(&self) -> String {
        blanked(&self.prose, self.code.iter().cloned())
    }

    /// Where a link leads. None for a label that is not defined.
    pub fn target_of<'a>(&'a self, link: &'a Link) -> Option<&'a str> {
        if !link.is_label {
            return Some(&link.target);
        }
        let mut definitions = self.definitions.iter();
        let found = definitions.find(|(label, _)| label.eq_ignore_ascii_case(&link.target));
        found.map(|(_, target)| target.as_str())
    }

    /// The words that one of `targets` is shown as. None for the definition of a label.
    pub fn words_of(&self, target: &Link) -> Option<String> {
        let links = self.dialect.markup.links(&self.text[target.whole.clone()]);
        links.into_iter().find(|link| link.target == target.target).map(|link| link.text)
    }

    /// A heading for a new section, in the form of the others.
    pub fn section_heading(&self, words: &str) -> String {
        let underline = |heading: &Heading| self.text[heading.whole.clone()].lines().next_back();
        let model = self.sections().first().and_then(underline);
        self.dialect.markup.heading(words, self.section_level(), model)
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
