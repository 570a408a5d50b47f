//! The rules for a change's task lists.

use std::collections::HashMap;

use crate::finding::Finding;
use crate::finding::rules::openspec as rule;
use crate::openspec::Change;
use crate::openspec::parse::TaskFile;
use crate::openspec::schema::Home;

pub fn tasks(change: &Change) -> Vec<Finding> {
    if !change.tasks_follow_schema {
        return Vec::new();
    }
    if change.tasks().next().is_none() {
        let findings = change.task_files.iter().filter_map(|file| {
            let finding = file.page.finding(
                &rule::UNCOUNTED_TASKS,
                file.first_list_item()?,
                "this list has no checkbox, so the change has no tasks",
            );
            Some(finding.hint("write each task as `- [ ] 1.1 What to do`"))
        });
        return findings.collect();
    }
    // Only the standard schema has a convention for numbering tasks.
    let is_standard =
        change.schema.as_ref().is_ok_and(|schema| matches!(schema.home, Home::Bundled));
    if !is_standard {
        return Vec::new();
    }
    change.task_files.iter().flat_map(numbering).collect()
}

/// Each numbered task of a numbered group: its line, its number and its group's number.
pub fn task_groups(file: &TaskFile) -> Vec<(usize, &str, &str)> {
    let mut tasks = file.tasks.iter().peekable();
    let mut group = None;
    let numbered = file.page.all().filter_map(|line| {
        if let Some(title) = group_title(file.page.line(line)) {
            group = group_number(title);
        }
        Some((line, tasks.next_if(|task| task.line == line)?.number()?, group?))
    });
    numbered.collect()
}

fn numbering(file: &TaskFile) -> Vec<Finding> {
    let page = &file.page;
    let mut findings = Vec::new();
    let mut seen = HashMap::new();
    for (line, number, group) in task_groups(file) {
        let wrong = |message: String| {
            page.finding(&rule::TASK_NUMBER, line, message).about(number).hint("renumber it")
        };
        if number.split('.').next().map(|first| first.trim_start_matches('0'))
            != Some(group.trim_start_matches('0'))
        {
            findings.push(wrong(format!("task {number} is in group {group}")));
        }
        let first = *seen.entry(number).or_insert(line);
        if first != line {
            let message = format!("{number} is also the number of the task on line {}", first + 1);
            findings.push(wrong(message).related(page.place(first, "the earlier task")));
        }
    }
    findings
}

/// The title of a level-2 heading, which starts a group or ends one.
fn group_title(line: &str) -> Option<&str> {
    let text = line.trim_start_matches(' ');
    if line.len() - text.len() >= 4 {
        return None;
    }
    let title = text.strip_prefix("##")?;
    (title.is_empty() || title.starts_with([' ', '\t']))
        .then(|| title.trim_start_matches([' ', '\t']))
}

fn group_number(title: &str) -> Option<&str> {
    let (number, rest) = title.split_once('.')?;
    let is_number = !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit());
    (is_number && (rest.is_empty() || rest.starts_with([' ', '\t']))).then_some(number)
}
