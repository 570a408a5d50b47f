//! Fixes for a change's task lists.

use std::collections::{HashMap, HashSet};

use super::{line_of, of_rule};
use crate::finding::rules::openspec::{TASK_NUMBER, UNCOUNTED_TASKS};
use crate::finding::{Finding, Fix, Safety, TextEdit, share};
use crate::openspec::Change;
use crate::openspec::parse::TaskFile;
use crate::openspec::validate::task_groups;

pub fn add(change: &Change, findings: &mut [Finding]) {
    for file in &change.task_files {
        let path = &file.page.path;
        let wrong: HashSet<usize> =
            of_rule(findings, &TASK_NUMBER, path).map(|one| line_of(one)).collect();
        if !wrong.is_empty() {
            let fix = Fix::new(
                safety_of_renumbering(file, &wrong),
                "renumber the task",
                renumbered(file, &wrong),
            );
            share(fix, of_rule(findings, &TASK_NUMBER, path));
        }
        if let Some(finding) = of_rule(findings, &UNCOUNTED_TASKS, path).next() {
            share(Fix::new(Safety::Safe, "give each item a checkbox", checkboxes(file)), [finding]);
        }
    }
}

/// It is unsafe if a task's text mentions one of the numbers, which may then mean another task.
fn safety_of_renumbering(file: &TaskFile, wrong: &HashSet<usize>) -> Safety {
    let tasks = file.tasks.iter();
    let numbers: HashSet<&str> =
        tasks.filter(|task| wrong.contains(&task.line)).filter_map(|task| task.number()).collect();
    let words = file.tasks.iter().flat_map(|task| task.text.split_whitespace().skip(1));
    let mut bare = words.map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    if bare.any(|word| numbers.contains(word)) { Safety::Unsafe } else { Safety::Safe }
}

/// Only the tasks on the `wrong` lines change, since prose may refer to the others by number.
fn renumbered(file: &TaskFile, wrong: &HashSet<usize>) -> Vec<TextEdit> {
    let Some(source) = file.page.editable() else { return Vec::new() };
    let tasks = task_groups(file);
    let right = tasks.iter().filter(|(line, ..)| !wrong.contains(line));
    let mut taken: HashSet<String> = right.map(|(_, number, _)| (*number).to_owned()).collect();
    let mut next_free: HashMap<&str, usize> = HashMap::new();
    let mut edits = Vec::new();
    for &(line, number, group) in &tasks {
        let rest = number.split_once('.').map_or("", |(_, rest)| rest);
        let mut new = format!("{group}.{rest}");
        let next = next_free.entry(group).or_insert(1);
        if wrong.contains(&line) {
            while taken.contains(&new) {
                new = format!("{group}.{next}");
                *next += 1;
            }
            let start =
                file.page.line_span(line).start + file.page.line(line).find(number).unwrap_or(0);
            edits.push(TextEdit::new(source, start..start + number.len(), &new));
            taken.insert(new);
        } else if let Ok(place) = rest.parse::<usize>() {
            *next = (*next).max(place.saturating_add(1));
        }
    }
    edits
}

/// For the items at the left edge. Those below them are their details, and notes are no tasks.
fn checkboxes(file: &TaskFile) -> Vec<TextEdit> {
    let page = &file.page;
    let (Some(source), Some(first)) = (page.editable(), file.first_list_item()) else {
        return Vec::new();
    };
    let commented = page.commented();
    let lines = page.unfenced(first..page.all().end).filter(|(line, _)| !commented[*line]);
    let is_aside = regex!(
        r"(?i)\b(?:notes?|out of scope|non-goals?|not doing|risks?|questions?|references?|dependencies|future|later|assumptions?|context)\b"
    );
    let edits = lines.filter_map(|(line, text)| {
        if page.headings(0..line).last().is_some_and(|heading| is_aside.is_match(heading.title)) {
            return None;
        }
        let item = regex!(r"^((?:[-*+]|[0-9]{1,9}[.)])[ \t]+)[^\s~]").captures(text)?;
        let at = page.line_span(line).start + item[1].len();
        let is_done = text.contains(['✅', '✓', '✔', '☑']);
        Some(TextEdit::new(source, at..at, if is_done { "[x] " } else { "[ ] " }))
    });
    edits.collect()
}
