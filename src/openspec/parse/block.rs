//! A requirement, in the two ways that one is read.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use super::Words;
use super::page::{Heading, Page, fold, is_space, trim, trim_end};

/// What is merged: from a requirement's header to the next one, or to the section's end.
#[derive(Clone)]
pub struct Block {
    pub name: String,
    pub lines: Range<usize>,
    /// All of it, header included.
    pub text: String,
    /// The statement under the header.
    pub body: String,
    /// Every level-4 heading, empty ones too.
    pub scenarios: Vec<Scenario>,
    /// Whether it is one requirement in both readings, with a statement and a scenario, and has no
    /// heading that means anything to the rest of a spec.
    pub is_plain: bool,
    pub ends_in_fence: bool,
    folded_name: OnceCell<String>,
}

/// What is listed and counted: a heading, with the headings directly below it as scenarios.
pub struct Requirement {
    pub name: String,
    pub line: usize,
    pub text: String,
    pub scenarios: Vec<Scenario>,
}

#[derive(Clone)]
pub struct Scenario {
    pub name: String,
    pub line: usize,
    pub is_empty: bool,
    /// Those under its heading.
    lines: Range<usize>,
}

impl Block {
    pub fn all_in(page: &Page, section: Range<usize>, words: Words) -> Vec<Rc<Self>> {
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
            let scenarios = page.headings(start + 1..end).filter(|heading| heading.level == 4);
            let scenarios: Vec<Scenario> =
                scenarios.map(|heading| Scenario::at(page, heading, end, words)).collect();
            let body = body(page, start, end);
            let ends_in_fence = page.unclosed_fence.is_some_and(|line| line < end);
            let is_plain = !body.is_empty()
                && scenarios.iter().any(|scenario| !scenario.is_empty)
                && has_plain_headings(page, start..end, words);
            Rc::new(Self {
                name: name.to_owned(),
                lines: start..end,
                text: trim_end(page.text(start..end)).to_owned(),
                body,
                scenarios,
                is_plain,
                ends_in_fence,
                folded_name: OnceCell::new(),
            })
        });
        blocks.collect()
    }

    pub fn renamed(&self, name: &str, words: Words) -> Self {
        let content = self.text.find('\n').map_or("", |end| &self.text[end..]);
        Self {
            name: name.to_owned(),
            text: words.header(name) + content,
            // Not known until its new header has been read.
            is_plain: false,
            folded_name: OnceCell::new(),
            ..self.clone()
        }
    }

    pub fn folded_name(&self) -> &str {
        self.folded_name.get_or_init(|| fold(&self.name))
    }

    /// Less the header, which a rename changes.
    pub fn content(&self) -> &str {
        self.text.split_once('\n').map_or("", |(_, content)| content)
    }

    /// The names of this block's scenarios that `newer` lacks. A repeated name counts each time.
    pub fn scenarios_missing_from(&self, newer: &Self) -> Vec<&str> {
        let mut kept: Vec<&str> =
            newer.scenarios.iter().map(|scenario| scenario.name.as_str()).collect();
        let names = self.scenarios.iter().map(|scenario| scenario.name.as_str());
        names
            .filter(|name| {
                kept.iter().position(|one| one == name).map(|at| kept.swap_remove(at)).is_none()
            })
            .collect()
    }

    pub fn to_requirement(&self) -> Requirement {
        let scenarios = self.scenarios.iter().filter(|scenario| !scenario.is_empty);
        let (name, text) = (self.name.clone(), self.body.clone());
        Requirement { name, line: self.lines.start, text, scenarios: scenarios.cloned().collect() }
    }
}

impl Requirement {
    pub fn all_under(page: &Page, parent: Heading, words: Words) -> Vec<Self> {
        let requirements = children(page, parent).map(|heading| {
            let end = page.all().end;
            let scenarios =
                children(page, heading).map(|child| Scenario::at(page, child, end, words));
            let text = Some(body(page, heading.line, end)).filter(|body| !body.is_empty());
            Self {
                name: words.requirement_name(heading.title).unwrap_or(heading.title).to_owned(),
                line: heading.line,
                text: text.unwrap_or_else(|| heading.title.to_owned()),
                scenarios: scenarios.filter(|scenario| !scenario.is_empty).collect(),
            }
        });
        requirements.collect()
    }
}

impl Scenario {
    fn at(page: &Page, heading: Heading, limit: usize, words: Words) -> Self {
        let lines = page.under(heading.line, heading.level, limit);
        let is_empty = page.text(lines.clone()).chars().all(is_space);
        let name = words.scenario_name(heading.title).to_owned();
        Self { name, line: heading.line, is_empty, lines }
    }

    /// `page` is the one that it was read from.
    pub fn text<'a>(&self, page: &'a Page) -> &'a str {
        trim(page.text(self.lines.clone()))
    }
}

fn has_plain_headings(page: &Page, block: Range<usize>, words: Words) -> bool {
    let mut headings = page.headings(block.clone());
    headings.next().is_some_and(|header| (header.line, header.level) == (block.start, 3))
        && headings
            .all(|one| one.level > 3 && !one.title.is_empty() && !words.is_purpose(one.title))
}

/// The sections directly below `parent`, at whatever level.
fn children<'a>(page: &'a Page, parent: Heading) -> impl Iterator<Item = Heading<'a>> + use<'a> {
    let (level, mut shallowest) = (parent.level, usize::MAX);
    let below = page.sections(parent.line + 1..page.all().end);
    below.take_while(move |heading| heading.level > level).filter(move |heading| {
        shallowest = shallowest.min(heading.level);
        heading.level == shallowest
    })
}

/// The prose between a header and the next heading. `**Label**:` lines count only if there is no other.
fn body(page: &Page, header: usize, limit: usize) -> String {
    let is_label = |line: &&str| {
        let label = line.strip_prefix("**").and_then(|rest| rest.split_once('*'));
        label.is_some_and(|(label, rest)| !label.is_empty() && rest.starts_with("*:"))
    };
    let lines = page.unfenced(page.under(header, 6, limit)).map(|(_, line)| trim(line));
    let (labels, prose): (Vec<&str>, Vec<&str>) =
        lines.filter(|line| !line.is_empty()).partition(is_label);
    if prose.is_empty() { labels } else { prose }.join("\n")
}
