//! Parses a task list. Nested, fenced and commented checkboxes all count, as in the OpenSpec CLI.

use std::sync::Arc;

use super::markdown_file::{MarkdownFile, is_space, length, trim};
use crate::text::markdown::Fences;

pub struct TaskFile {
    pub page: Arc<MarkdownFile>,
    pub tasks: Vec<Task>,
}

pub struct Task {
    pub line: usize,
    pub done: bool,
    pub text: String,
}

impl TaskFile {
    pub fn parse(page: impl Into<Arc<MarkdownFile>>) -> Self {
        let page: Arc<MarkdownFile> = page.into();
        let tasks = page.all().filter_map(|line| Task::parse(line, page.line(line))).collect();
        Self { page, tasks }
    }

    /// The first line that Markdown shows as a list item.
    pub fn first_list_item(&self) -> Option<usize> {
        let page = &self.page;
        let is_delimiter = |line: &usize| trim(page.line(*line)) == "---";
        let front_matter =
            if is_delimiter(&0) { page.all().skip(1).find(is_delimiter) } else { None };
        let mut fences = Fences::default();
        let mut in_comment = false;
        (front_matter.map_or(0, |end| end + 1)..page.all().end).find(|&number| {
            let line = page.line(number);
            let text = line.trim_start_matches([' ', '\t']);
            let is_code =
                line.len() - text.len() > 3 || line[..line.len() - text.len()].contains('\t');
            if !in_comment && if is_code { fences.is_open() } else { fences.covers(text) } {
                return false;
            }
            if in_comment || text.starts_with("<!--") {
                in_comment = !text.contains("-->");
                return false;
            }
            !is_code
                && after_marker(text)
                    .is_some_and(|rest| rest.starts_with(is_space) && !trim(rest).is_empty())
        })
    }
}

impl Task {
    fn parse(line: usize, text: &str) -> Option<Self> {
        let inside = after_marker(text.trim_start_matches(is_space))?
            .trim_start_matches(is_space)
            .strip_prefix('[')?;
        let (written, rest) = inside.split_once(']')?;
        let mark = trim(written);
        let is_link = rest.starts_with(['(', '[']) && (written.is_empty() || !mark.is_empty());
        (length(mark) <= 1 && !is_link).then(|| Self {
            line,
            done: matches!(mark, "x" | "X"),
            text: trim(rest).into(),
        })
    }

    /// The number that the text starts with, such as `1.2a`.
    pub fn number(&self) -> Option<&str> {
        let word = self.text.split(is_space).next()?;
        let digits = word.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let is_group =
            |group: &str| !group.is_empty() && group.bytes().all(|byte| byte.is_ascii_digit());
        (digits.contains('.') && digits.split('.').all(is_group)).then_some(word)
    }

    /// The task's text without its number, case and spacing, for comparing tasks.
    pub fn gist(&self) -> String {
        let is_number = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_digit())
                && word.ends_with(['.', ')'])
                && !word.contains(char::is_alphabetic)
        };
        let first = self.text.split(is_space).next().unwrap_or_default();
        let numbered = self.number().is_some() || is_number(first);
        super::fold(if numbered { &self.text[first.len()..] } else { &self.text })
    }
}

/// What follows a list item's `-`, `*`, `+`, `1.` or `1)`.
fn after_marker(text: &str) -> Option<&str> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    match text.len() - rest.len() {
        0 => text.strip_prefix(['-', '*', '+']),
        1..=9 => rest.strip_prefix(['.', ')']),
        _ => None,
    }
}
