//! A requirement's text as its statement and its scenarios, for comparing two versions of it.

use std::collections::HashMap;

use super::parse::{Keywords, MarkdownFile, fold, trim_end};
use super::word_diff::same_words;
use crate::text::diff;

/// The text under a requirement's header.
pub struct Parts<'a> {
    pub statement: &'a str,
    pub scenarios: Vec<Part<'a>>,
    /// What follows the last scenario and is no part of it, such as a horizontal rule.
    pub tail: &'a str,
}

/// One scenario.
pub struct Part<'a> {
    /// Its name, and how many earlier scenarios have that name too.
    pub key: (String, usize),
    /// Counted from 0 in the requirement's text.
    pub line: usize,
    /// With its heading, and no white space at the end.
    pub text: &'a str,
}

impl<'a> Part<'a> {
    pub fn header(&self) -> &'a str {
        self.text.lines().next().unwrap_or_default()
    }

    pub fn body(&self) -> &'a str {
        &self.text[self.header().len()..]
    }
}

/// The text under a requirement's header, less the scenarios that are `unwanted`.
pub fn without(content: &str, words: Keywords, unwanted: impl Fn(&Part) -> bool) -> String {
    let (parts, page) = (Parts::of(content, words), MarkdownFile::verbatim(content));
    let spans = parts.scenarios.iter().filter(|one| unwanted(one)).map(|one| {
        let start = page.line_span(one.line).start;
        (trim_end(&content[..start]).len()..start + one.text.len(), "")
    });
    diff::spliced(content, spans.collect())
}

impl<'a> Parts<'a> {
    pub fn of(content: &'a str, words: Keywords) -> Self {
        let content = trim_end(content);
        let page = MarkdownFile::verbatim(content);
        let offset = |line| page.line_span(line).start;
        let closing = page.headings(page.all()).find(|heading| heading.level < 4);
        let above =
            trim_end(&content[..closing.map_or(content.len(), |heading| offset(heading.line))]);
        let end = trim_end(above.strip_suffix("\n---").unwrap_or(above)).len();
        let headings: Vec<_> = page
            .headings(page.all())
            .filter(|one| one.level == 4 && offset(one.line) < end)
            .collect();
        let ends = headings.iter().skip(1).map(|heading| offset(heading.line)).chain([end]);
        let mut times: HashMap<&str, usize> = HashMap::new();
        let scenarios = headings.iter().zip(ends).map(|(heading, end)| {
            let name = words.scenario_name(heading.title);
            let earlier = *times.entry(name).and_modify(|times| *times += 1).or_default();
            Part {
                key: (name.to_owned(), earlier),
                line: heading.line,
                text: trim_end(&content[offset(heading.line)..end]),
            }
        });
        let statement =
            trim_end(&content[..headings.first().map_or(end, |first| offset(first.line))]);
        Self { statement, scenarios: scenarios.collect(), tail: &content[end..] }
    }

    pub fn find(&self, key: &(String, usize)) -> Option<&Part<'a>> {
        self.scenarios.iter().find(|scenario| scenario.key == *key)
    }

    /// What has become of a scenario of `base`: the one with its name, or with only a new title.
    pub fn successor(&self, old: &Part, base: &Parts) -> Option<&Part<'a>> {
        let is_retitled = |new: &&Part| {
            base.find(&new.key).is_none()
                && (same_words(new.body(), old.body()) || fold(&new.key.0) == fold(&old.key.0))
        };
        let has_twin = base
            .scenarios
            .iter()
            .any(|other| other.key != old.key && same_words(other.body(), old.body()));
        self.find(&old.key)
            .or_else(|| self.scenarios.iter().find(is_retitled).filter(|_| !has_twin))
    }
}
