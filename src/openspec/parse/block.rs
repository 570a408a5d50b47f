//! A requirement, as merging reads it (`Block`) and as listing reads it (`Requirement`). A block is
//! parsed further only on demand, because most requirements of a large spec are never examined.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::Keywords;
use super::markdown_file::{Heading, MarkdownFile, fold, trim, trim_end};
use crate::finding::Related;
use crate::text::Span;

/// A requirement as merging sees it: the lines from its header to the next one, or to the section's
/// end.
pub struct Block {
    pub name: String,
    pub lines: Range<usize>,
    page: Arc<MarkdownFile>,
    /// The block's text, if a rename has made it differ from the file's.
    reworded: Option<String>,
    folded_name: OnceLock<String>,
    is_plain: OnceLock<bool>,
}

/// A requirement as listing and counting see it: a heading, with the headings directly below as
/// scenarios.
pub struct Requirement<'a> {
    pub name: &'a str,
    pub line: usize,
    /// The line after its last one.
    pub end: usize,
    pub text: String,
    pub scenarios: Vec<Scenario<'a>>,
}

pub struct Scenario<'a> {
    title: &'a str,
    pub line: usize,
    /// The line after its last one.
    pub end: usize,
    pub text: &'a str,
}

impl Block {
    pub fn all_in(
        page: &Arc<MarkdownFile>,
        section: Range<usize>,
        words: Keywords,
    ) -> Vec<Arc<Self>> {
        let headers = page
            .unfenced(section.clone())
            .filter_map(|(line, text)| Some((line, words.header_name(text)?)));
        let headers: Vec<(usize, &str)> = headers.collect();
        let ends = headers.iter().skip(1).map(|(line, _)| *line).chain([section.end]);
        let blocks = headers.iter().zip(ends).map(|(&(start, name), end)| {
            let end = page
                .headings(start..end)
                .find(|heading| heading.level == 2)
                .map_or(end, |bare| bare.line);
            Arc::new(Self::new(name, page, start..end))
        });
        blocks.collect()
    }

    fn new(name: &str, page: &Arc<MarkdownFile>, lines: Range<usize>) -> Self {
        Self {
            name: name.to_owned(),
            lines,
            page: page.clone(),
            reworded: None,
            folded_name: OnceLock::new(),
            is_plain: OnceLock::new(),
        }
    }

    pub fn renamed(&self, name: &str, words: Keywords) -> Self {
        let text = self.text();
        let reworded = words.header(name) + text.find('\n').map_or("", |end| &text[end..]);
        Self { reworded: Some(reworded), ..Self::new(name, &self.page, self.lines.clone()) }
    }

    pub fn folded_name(&self) -> &str {
        self.folded_name.get_or_init(|| fold(&self.name))
    }

    /// The block's text, including its header.
    pub fn text(&self) -> &str {
        self.reworded.as_deref().unwrap_or_else(|| trim_end(self.page.text(self.lines.clone())))
    }

    /// The block's text without the header, which a rename changes.
    pub fn content(&self) -> &str {
        self.text().split_once('\n').map_or("", |(_, content)| content)
    }

    /// The bytes of the file that [`Block::text`] is.
    pub fn span(&self) -> Span {
        let start = self.page.line_span(self.lines.start).start;
        start..start + self.text().len()
    }

    /// The bytes of the file that [`Block::content`] is.
    pub fn content_span(&self) -> Span {
        self.span().end - self.content().len()..self.span().end
    }

    /// The block's header, as a place that a finding points to.
    pub fn place(&self, message: impl Into<String>) -> Option<Related> {
        self.page.place(self.lines.start, message)
    }

    /// The headings of the scenarios with these names, as places that a finding points to.
    pub fn scenario_places(&self, names: &[&str], words: Keywords) -> Vec<Related> {
        let names: HashSet<&str> = names.iter().copied().collect();
        let named = self.scenarios().filter(|scenario| names.contains(scenario.name(words)));
        named.filter_map(|one| self.page.place(one.line, "the scenario in the spec")).collect()
    }

    /// The statement under the header.
    pub fn body(&self) -> String {
        body(&self.page, self.lines.start, self.lines.end)
    }

    /// Every level-4 heading, empty ones too.
    pub fn scenarios(&self) -> impl Iterator<Item = Scenario<'_>> {
        let Range { start, end } = self.lines;
        let headings = self.page.headings(start + 1..end).filter(|heading| heading.level == 4);
        headings.map(move |heading| Scenario::at(&self.page, heading, end))
    }

    pub fn has_scenario(&self) -> bool {
        self.scenarios().any(|scenario| !scenario.text.is_empty())
    }

    /// The names of this block's scenarios that `newer` lacks. A repeated name counts each time.
    pub fn scenarios_missing_from(&self, newer: &Self, words: Keywords) -> Vec<&str> {
        let mut kept: HashMap<&str, usize> = HashMap::new();
        for scenario in newer.scenarios() {
            *kept.entry(scenario.name(words)).or_default() += 1;
        }
        let mut missing = Vec::new();
        for name in self.scenarios().map(|scenario| scenario.name(words)) {
            match kept.get_mut(name) {
                Some(count) if *count > 0 => *count -= 1,
                _ => missing.push(name),
            }
        }
        missing
    }

    pub fn ends_in_fence(&self) -> bool {
        self.page.unclosed_fence.is_some_and(|line| line < self.lines.end)
    }

    /// Whether the block is certainly valid: it is one requirement both as a `Block` and as a
    /// `Requirement`, has a statement and a scenario, and has no heading that affects the rest of a
    /// spec.
    pub fn is_plain(&self, words: Keywords) -> bool {
        *self.is_plain.get_or_init(|| {
            let mut headings = self.page.headings(self.lines.clone());
            let is_header = |one: Heading| (one.line, one.level) == (self.lines.start, 3);
            let is_inner = |one: Heading| {
                one.level > 3 && !one.title.is_empty() && !words.is_purpose(one.title)
            };
            self.reworded.is_none()
                && headings.next().is_some_and(is_header)
                && headings.all(is_inner)
                && self.has_scenario()
                && prose(&self.page, self.lines.start, self.lines.end).next().is_some()
        })
    }

    pub fn to_requirement(&self) -> Requirement<'_> {
        let scenarios = self.scenarios().filter(|scenario| !scenario.text.is_empty()).collect();
        Requirement {
            name: &self.name,
            line: self.lines.start,
            end: self.lines.end,
            text: self.body(),
            scenarios,
        }
    }
}

impl<'a> Requirement<'a> {
    pub fn all_under(page: &'a MarkdownFile, parent: Heading, words: Keywords) -> Vec<Self> {
        let requirements = children(page, parent).map(|heading| {
            let end = page.all().end;
            let scenarios = children(page, heading).map(|child| Scenario::at(page, child, end));
            let text = Some(body(page, heading.line, end)).filter(|body| !body.is_empty());
            Self {
                name: words.requirement_name(heading.title).unwrap_or(heading.title),
                line: heading.line,
                end: page.under(heading.line, heading.level, end).end,
                text: text.unwrap_or_else(|| heading.title.to_owned()),
                scenarios: scenarios.filter(|scenario| !scenario.text.is_empty()).collect(),
            }
        });
        requirements.collect()
    }
}

impl<'a> Scenario<'a> {
    fn at(page: &'a MarkdownFile, heading: Heading<'a>, limit: usize) -> Self {
        let lines = page.under(heading.line, heading.level, limit);
        let end = lines.end;
        Self { title: heading.title, line: heading.line, end, text: trim(page.text(lines)) }
    }

    pub fn name(&self, words: Keywords) -> &'a str {
        words.scenario_name(self.title)
    }
}

/// The sections directly below `parent`, at whatever level.
fn children<'a>(
    page: &'a MarkdownFile,
    parent: Heading,
) -> impl Iterator<Item = Heading<'a>> + use<'a> {
    let level = parent.level;
    let mut shallowest = usize::MAX;
    let below = page.sections(parent.line + 1..page.all().end);
    below.take_while(move |heading| heading.level > level).filter(move |heading| {
        shallowest = shallowest.min(heading.level);
        heading.level == shallowest
    })
}

/// The lines of text between a header and the next heading.
fn prose(page: &MarkdownFile, header: usize, limit: usize) -> impl Iterator<Item = &str> {
    let lines = page.unfenced(page.under(header, 6, limit)).map(|(_, line)| trim(line));
    lines.filter(|line| !line.is_empty())
}

/// A requirement's statement. `**Label**:` lines count only if there is no other prose.
fn body(page: &MarkdownFile, header: usize, limit: usize) -> String {
    let is_label = |line: &&str| {
        let label = line.strip_prefix("**").and_then(|rest| rest.split_once('*'));
        label.is_some_and(|(label, rest)| !label.is_empty() && rest.starts_with("*:"))
    };
    let joined = |labels: bool| {
        let mut text = String::new();
        for line in prose(page, header, limit).filter(|line| is_label(line) == labels) {
            if !text.is_empty() {
                text.push('\n');
            }
            text.push_str(line);
        }
        text
    };
    let statement = joined(false);
    if statement.is_empty() { joined(true) } else { statement }
}
