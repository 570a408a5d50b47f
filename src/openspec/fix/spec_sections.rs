//! Gathers a spec's requirements under one `## Requirements`, in their order.

use std::collections::HashMap;
use std::ops::Range;

use super::headings::{self, bold, is_about_other_requirements, is_plain_group};
use super::{earlier_versions, ending_like};
use crate::finding::Safety;
use crate::openspec::parse::{Heading, Keywords, MarkdownFile, Operation, fold, trim};
use crate::openspec::word_diff::same_words;
use crate::text::diff;
use crate::text::format::nearest;

/// What lies under one heading of the first two levels.
struct Section<'a> {
    /// None for the start of the file.
    heading: Option<Heading<'a>>,
    /// From below the heading to the first requirement.
    intro: Range<usize>,
    /// From the first requirement to the end.
    requirements: Range<usize>,
}

/// The text as it is, if no place for its requirements is certain. It is unsafe if a heading might
/// mean that those below it do not hold, or if a requirement gives way to a later one.
pub fn restructure(page: &MarkdownFile, words: Keywords) -> (String, Safety) {
    let old = &page.source.text;
    let current = earlier_versions::set_aside(page, words);
    let page = MarkdownFile::verbatim(current.as_deref().unwrap_or(old));
    let Some((text, safety)) = gathered(&page, words) else { return (old.clone(), Safety::Safe) };
    let text = ending_like(old, &without_copies(&MarkdownFile::verbatim(&text), words));
    (text, if current.is_some() { Safety::Unsafe } else { safety })
}

/// Whether `title` is a spelling of `word`, such as `2. Requirement:` of `Requirements`.
pub fn is_spelling_of(word: &str, title: &str) -> bool {
    let title = title.trim_matches(|c: char| !c.is_alphabetic());
    // `Unmodified` is no spelling of `Modified`.
    title.chars().count().abs_diff(word.chars().count()) <= 1 && nearest(title, [word]).is_some()
}

fn gathered(page: &MarkdownFile, words: Keywords) -> Option<(String, Safety)> {
    let sections = sections(page, words);
    let operation = |section: &Section| words.operation(&fold(section.heading?.title));
    let is_history = |section: &Section| {
        matches!(operation(section), Some(Operation::Removed | Operation::Renamed))
    };
    let is_named = |section: &Section| {
        section.heading.is_some_and(|one| {
            words.is_requirements(one.title) || is_spelling_of(words.requirements(), one.title)
        })
    };
    let is_live = |section: &Section| !section.requirements.is_empty() && !is_history(section);
    let first = sections.iter().position(is_live)?;
    let is_doubtful = |section: &Section| {
        is_live(section)
            && section
                .heading
                .is_some_and(|one| one.level > 1 && is_about_other_requirements(one.title))
    };
    let commented = page.commented();
    if sections.iter().any(is_doubtful)
        || headings::requirements(page, words).any(|lines| commented[lines.start])
    {
        return None;
    }
    let is_plain = |section: &Section| {
        let is_plain_title = |one: Heading| {
            one.level == 1 || words.is_purpose(one.title) || is_plain_group(one.title)
        };
        is_named(section)
            || operation(section).is_some()
            || section.heading.is_none_or(is_plain_title)
    };
    let live: Vec<&Section> = sections.iter().filter(|section| is_live(section)).collect();
    let is_sure = live.iter().all(|section| is_plain(section))
        || live.len() == 1 && !sections.iter().any(is_named);
    let safety = if is_sure { Safety::Safe } else { Safety::Unsafe };
    let home = sections.iter().position(is_named).unwrap_or(first);
    let text = |lines: Range<usize>| &page.source.text[page.whole_lines(lines)];
    let heading_of =
        |section: &Section| section.heading.map_or("", |one| text(one.line..one.line + 1));
    let title = format!("## {}\n", words.requirements());
    let (mut before, mut inside, mut after) = (String::new(), String::new(), String::new());
    for (index, section) in sections.iter().enumerate() {
        let (intro, requirements) =
            (text(section.intro.clone()), text(section.requirements.clone()));
        let outside = if index <= home { &mut before } else { &mut after };
        let is_replaced = is_named(section) || operation(section).is_some();
        if is_history(section) {
            append(outside, &history(page, section, words));
        } else if index == home && is_replaced {
            let is_right = section
                .heading
                .is_some_and(|one| one.level == 2 && words.is_requirements(one.title));
            append(
                outside,
                &format!("{}{intro}", if is_right { heading_of(section) } else { &title }),
            );
            append(&mut inside, requirements);
        } else if index == home {
            append(outside, &format!("{}{intro}", heading_of(section)));
            append(outside, &format!("{title}\n"));
            append(&mut inside, requirements);
        } else if is_replaced {
            append(&mut inside, &format!("{}{requirements}", intro.trim_start_matches('\n')));
        } else if index < home || !is_live(section) {
            append(outside, &format!("{}{intro}", heading_of(section)));
            append(&mut inside, requirements);
        } else {
            let label = section.heading.map(|one| bold(one.title)).unwrap_or_default();
            append(&mut inside, &format!("{label}\n{intro}{requirements}"));
        }
    }
    append(&mut before, &inside);
    append(&mut before, &after);
    let old = &page.source.text;
    if before.split_whitespace().eq(old.split_whitespace()) {
        return Some((old.clone(), Safety::Safe));
    }
    Some((before, safety))
}

fn sections<'a>(page: &'a MarkdownFile, words: Keywords) -> Vec<Section<'a>> {
    let is_section = |one: &Heading| {
        one.level <= 2
            || one.level == 3 && (words.is_requirements(one.title) || words.is_operation(one.title))
    };
    let headings: Vec<Heading> = page.headings(page.all()).filter(is_section).collect();
    let starts: Vec<usize> = headings::requirements(page, words).map(|lines| lines.start).collect();
    let ends = headings.iter().map(|heading| heading.line).chain([page.all().end]);
    let all = [None].into_iter().chain(headings.iter().copied().map(Some));
    let sections = all.zip(ends).map(|(heading, end)| {
        let start = heading.map_or(0, |heading| heading.line + 1);
        let first = starts
            .get(starts.partition_point(|line| *line < start))
            .map_or(end, |line| end.min(*line));
        Section { heading, intro: start..first, requirements: first..end }
    });
    sections.collect()
}

/// Adds a block of lines, with a blank line above it unless it follows a heading.
fn append(text: &mut String, block: &str) {
    if block.is_empty() {
        return;
    }
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    let follows_heading = text.lines().next_back().is_some_and(|line| line.starts_with('#'));
    if !text.is_empty() && !text.ends_with("\n\n") && !block.starts_with('\n') && !follows_heading {
        text.push('\n');
    }
    *text += block;
}

/// A REMOVED or RENAMED section as prose, so that what it names does not come into force.
fn history(page: &MarkdownFile, section: &Section, words: Keywords) -> String {
    let title = section.heading.map_or("", |heading| heading.title);
    let mut text = format!("## {title} (history)\n");
    for line in section.intro.start..section.requirements.end {
        match page
            .headings(line..line + 1)
            .next()
            .filter(|_| words.header_name(page.line(line)).is_some())
        {
            Some(heading) => text += &bold(heading.title),
            None => text += page.line(line),
        }
        if line + 1 < page.all().end {
            text.push('\n');
        }
    }
    text
}

/// Leaves out each requirement that repeats an earlier one word for word.
fn without_copies(page: &MarkdownFile, words: Keywords) -> String {
    let mut seen: HashMap<&str, &str> = HashMap::new();
    let copies = headings::requirements(page, words).filter(|lines| {
        let text = page.text(lines.clone());
        let earlier = *seen.entry(trim(page.line(lines.start))).or_insert(text);
        !std::ptr::eq(earlier, text) && same_words(earlier, text)
    });
    diff::spliced(&page.source.text, copies.map(|lines| (page.whole_lines(lines), "")).collect())
}
