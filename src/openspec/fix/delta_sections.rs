//! Puts a delta's requirements into sections, and moves them from one section to another.

use std::collections::HashSet;

use super::headings::{self, Kind, bold, is_about_other_requirements, is_plain_group};
use super::spec_sections::{self, is_spelling_of};
use super::{Rewrite, ending_like, is_sound};
use crate::finding::Safety;
use crate::openspec::Tree;
use crate::openspec::parse::{
    Block, Delta, Heading, Keywords, MarkdownFile, Operation, Spec, trim,
};
use crate::text::{Span, diff};

/// The texts that a delta with faults might be meant as, the surest first.
pub fn rewrites(tree: &Tree, delta: &Delta) -> Vec<Rewrite> {
    let words = tree.words;
    let parse = |text: &str| Delta::parse(&delta.spec, MarkdownFile::verbatim(text), words);
    let text = with_section_headings(&delta.page, words);
    let tidy = parse(&headings::repair(&MarkdownFile::verbatim(&text), words, Kind::Delta));
    let mut rewrites =
        vec![Rewrite::new(tidy.page.source.text.clone(), Safety::Safe, "correct its headings")];
    let Ok(spec) = tree.spec(&delta.spec) else { return rewrites };
    if spec.as_ref().is_some_and(|spec| !is_sound(spec, tree)) {
        return rewrites;
    }
    let spec = spec.as_deref();
    if !tidy.sections.is_empty() {
        rewrites.extend(with_strays_taken_in(&tidy, spec, words));
        return rewrites;
    }
    let whole = Spec::parse(
        MarkdownFile::verbatim(&spec_sections::restructure(&tidy.page, words).0),
        words,
    );
    if let Some(section) = whole.section.as_ref().filter(|_| !whole.blocks.is_empty()) {
        let header =
            (whole.page.line_span(section.start - 1), words.section_header(Operation::Added));
        let added = parse(&diff::spliced(&whole.page.source.text, vec![header]));
        let known = added
            .added
            .iter()
            .filter(|block| spec.is_some_and(|spec| spec.block(&block.name).is_some()));
        let text = moved(
            &added,
            &known.map(|block| &**block).collect::<Vec<_>>(),
            Some(Operation::Modified),
            words,
        );
        rewrites.push(Rewrite::new(
            text,
            Safety::Unsafe,
            "sort its requirements under ADDED and MODIFIED",
        ));
    }
    rewrites
}

/// Corrects headings such as `### ADDED Requirements`, `## Added` and `## MODIFED Requirements`.
fn with_section_headings(page: &MarkdownFile, words: Keywords) -> String {
    let edits = page.headings(page.all()).filter(|one| one.level <= 3).filter_map(|heading| {
        if heading.level == 2 && words.operation(heading.title).is_some() {
            return None;
        }
        let parts = regex!(r"(?i)^[\W0-9]*(\p{L}+)(?:\s+(req\p{L}*))?[\s:*]*(\(.*\)|[–—-] .*)?$")
            .captures(heading.title);
        let operation = words.operation(heading.title).or_else(|| {
            let parts =
                parts.as_ref().filter(|parts| parts.get(2).is_some() || heading.level == 2)?;
            match &*parts[1].to_lowercase() {
                "add" | "new" => Some(Operation::Added),
                "deleted" | "remove" => Some(Operation::Removed),
                "modify" | "changed" | "updated" => Some(Operation::Modified),
                word => Operation::ALL.into_iter().find(|one| is_spelling_of(one.word(), word)),
            }
        })?;
        let remark =
            parts.and_then(|parts| parts.get(3)).map(|remark| format!("\n\n{}", remark.as_str()));
        Some((
            page.line_span(heading.line),
            words.section_header(operation) + &remark.unwrap_or_default(),
        ))
    });
    diff::spliced(&page.source.text, edits.collect())
}

/// Gives the requirements that lie outside every section one that fits what the spec has.
fn with_strays_taken_in(delta: &Delta, spec: Option<&Spec>, words: Keywords) -> Option<Rewrite> {
    let page = &*delta.page;
    let mut edits = Vec::new();
    let mut safety = Safety::Safe;
    // The section that a requirement here would be in, once the headings above it are bold.
    let mut open = None;
    let mut pending: Option<Heading> = None;
    let mut is_outside = true;
    for heading in page.headings(page.all()) {
        if heading.level == 2 {
            is_outside = words.operation(heading.title).is_none();
            let follows_section = pending.is_none();
            open = words.operation(heading.title).or(open.filter(|_| follows_section));
            pending = is_outside.then_some(heading);
        }
        let Some(name) = words.header_name(page.line(heading.line)).filter(|_| is_outside) else {
            continue;
        };
        let is_known = spec.is_some_and(|spec| spec.block(name).is_some());
        let meant = if is_known { Operation::Modified } else { Operation::Added };
        let above = pending.take();
        if above.is_some_and(|above| is_about_other_requirements(above.title)) {
            return None;
        }
        if open == Some(meant) {
            if above.is_some_and(|above| !is_plain_group(above.title)) {
                safety = Safety::Unsafe;
            }
            edits.extend(above.map(|above| (page.line_span(above.line), bold(above.title))));
            continue;
        }
        (open, safety) = (Some(meant), Safety::Unsafe);
        edits.push(match above.filter(|above| words.is_requirements(above.title)) {
            Some(above) => (page.line_span(above.line), words.section_header(meant)),
            None => {
                (page.whole_lines(heading.line..heading.line), words.section_header(meant) + "\n\n")
            }
        });
    }
    Some(Rewrite::new(
        diff::spliced(&page.source.text, edits),
        safety,
        "put each requirement into a section",
    ))
}

/// The delta's text with `blocks`, which are all ADDED or all MODIFIED, in the section for `to`, or
/// left out. A section that is left empty goes.
pub fn moved(delta: &Delta, blocks: &[&Block], to: Option<Operation>, words: Keywords) -> String {
    let page = &*delta.page;
    let old = &page.source.text;
    let starts: HashSet<usize> = blocks.iter().map(|block| block.lines.start).collect();
    let target = delta.sections.iter().rfind(|(operation, _)| Some(*operation) == to);
    let mut edits: Vec<(Span, String)> = Vec::new();
    let mut carried = Vec::new();
    let mut last_end = None;
    for (_, lines) in &delta.sections {
        let inside = || {
            delta
                .blocks()
                .map(|(_, block)| block)
                .filter(|block| lines.contains(&block.lines.start))
        };
        let leaving: Vec<&Block> =
            inside().filter(|block| starts.contains(&block.lines.start)).collect();
        let Some(first) = leaving.first() else { continue };
        let is_emptied = leaving.len() == inside().count();
        if is_emptied
            && target.is_none()
            && let Some(to) = to
        {
            edits.push((page.line_span(lines.start - 1), words.section_header(to)));
            continue;
        }
        if is_emptied && trim(page.text(lines.start..first.lines.start)).is_empty() {
            edits.push((page.whole_lines(lines.start - 1..first.lines.start), String::new()));
        }
        edits.extend(
            leaving.iter().map(|block| (page.whole_lines(block.lines.clone()), String::new())),
        );
        carried.extend(leaving.iter().map(|block| block.text()));
        last_end = Some(lines.end);
    }
    if let (Some(to), Some(last_end)) = (to, last_end) {
        let end = target.map_or(last_end, |(_, lines)| lines.end);
        let place = page.whole_lines(end..end);
        let header =
            if target.is_some() { String::new() } else { words.section_header(to) + "\n\n" };
        let above = diff::spliced(
            &old[..place.start],
            edits.iter().filter(|(span, _)| span.end <= place.start).cloned().collect(),
        );
        let gap =
            "\n".repeat(2usize.saturating_sub(above.len() - above.trim_end_matches('\n').len()));
        edits.push((place, format!("{gap}{header}{}\n\n", carried.join("\n\n"))));
    }
    ending_like(old, &diff::spliced(old, edits))
}
