//! Finds a Purpose for a spec that has none: in the spec itself, or in the change that made it.

use std::ops::Range;
use std::sync::OnceLock;

use super::Rewrite;
use super::spec_sections::is_spelling_of;
use crate::finding::Safety;
use crate::openspec::Tree;
use crate::openspec::parse::{Delta, Heading, Keywords, MarkdownFile, Spec, trim};
use crate::openspec::validate::PLACEHOLDER;
use crate::text::{date, diff, markdown};

/// Titles under which people say what a capability is for, the likeliest first.
#[rustfmt::skip]
const SYNONYMS: &[&str] = &[
    "目的", "目标", "propósito", "objetivo", "zweck", "objectif", "цель", "назначение", "목적", "objective",
    "goal", "goals", "intent", "overview", "summary", "description", "introduction", "概述", "概要", "简介",
    "개요", "resumen", "visão geral", "descripción", "descrição", "überblick", "обзор",
];

/// `text` with a Purpose. None if it has one.
pub fn supply(tree: &Tree, spec_name: &str, text: &str) -> Option<Rewrite> {
    let words = tree.words;
    let spec = Spec::parse(MarkdownFile::verbatim(text), words);
    let page = &*spec.page;
    let title = format!("## {}", words.purpose());
    let spliced = |span, new: String| diff::spliced(text, vec![(span, new)]);
    match &spec.purpose {
        Some(purpose) if !purpose.text.is_empty() => return None,
        Some(_) => {}
        None => {
            if let Some(heading) = other_heading(page, words) {
                let message = format!("call `{}` the Purpose", heading.title);
                return Some(Rewrite::new(
                    spliced(page.line_span(heading.line), title),
                    Safety::Safe,
                    message,
                ));
            }
            if let Some(text) = under_title(page, &title) {
                return Some(Rewrite::new(text, Safety::Safe, "make its opening text the Purpose"));
            }
        }
    }
    let (purpose, safety, message) = from_archive(tree, spec_name);
    Some(Rewrite::new(with_purpose(text, &purpose, words), safety, message))
}

/// `text` with `purpose` in its Purpose section, in the place of archiving's placeholder if that is there.
pub fn with_purpose(text: &str, purpose: &str, words: Keywords) -> String {
    let spec = Spec::parse(MarkdownFile::verbatim(text), words);
    let page = &*spec.page;
    let edit = match &spec.purpose {
        Some(section) => {
            let placeholder = regex!(
                r"^(?:TBD|TODO)\W*(?:created by archiving change .*|say what this capability is for\.)?$"
            );
            let mut lines =
                page.unfenced(section.lines.clone()).filter(|(_, line)| !trim(line).is_empty());
            let end = page.line_span(section.lines.start - 1).end;
            match lines.next() {
                Some((line, first)) if placeholder.is_match(trim(first)) => {
                    (page.line_span(line), purpose.to_owned())
                }
                Some(_) => (end..end, format!("\n{purpose}\n")),
                None => (end..end, format!("\n{purpose}")),
            }
        }
        None => {
            let start = page.whole_lines(opening(page).end..page.all().end).start;
            let gap = if start == 0
                || text[..start].ends_with("\n\n")
                || text[..start].ends_with("---\n")
            {
                ""
            } else {
                "\n"
            };
            (start..start, format!("{gap}## {}\n{purpose}\n\n", words.purpose()))
        }
    };
    diff::spliced(text, vec![edit])
}

/// A heading above the requirements that is a misspelling of Purpose, or another word for it.
fn other_heading<'a>(page: &'a MarkdownFile, words: Keywords) -> Option<Heading<'a>> {
    let above = page.headings(page.all()).take_while(|one| !words.is_requirements(one.title));
    let has_text =
        |one: &Heading| !trim(page.text(page.under(one.line, 6, page.all().end))).is_empty();
    let rank = |title: &str| {
        let bare = title.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
        let is_it = is_spelling_of(words.purpose(), title)
            || bare.split(['(', '（', '/']).any(|part| part.trim() == "purpose");
        if is_it { Some(0) } else { Some(1 + SYNONYMS.iter().position(|word| *word == bare)?) }
    };
    let ranked = above.filter(has_text).filter_map(|heading| Some((rank(heading.title)?, heading)));
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, heading)| heading)
}

/// The lines below any front matter and the title, up to the first section.
fn opening(page: &MarkdownFile) -> Range<usize> {
    let text = &page.source.text;
    let body = page.lines.line_at(text.len() - markdown::front_matter(text).1.len());
    let mut headings = page.headings(body..page.all().end).peekable();
    let title = headings.next_if(|heading| heading.level == 1);
    title.map_or(body, |title| title.line + 1)
        ..headings.next().map_or(page.all().end, |next| next.line)
}

/// The text with `title` above a `Purpose:` label or a paragraph of prose at its top.
fn under_title(page: &MarkdownFile, title: &str) -> Option<String> {
    let commented = page.commented();
    let lines = || page.unfenced(opening(page)).filter(|(line, _)| !commented[*line]);
    let label = regex!(r"(?i)^[*_]*purpose[*_]*\s*[:：][*_]*\s*|^[*_]+purpose[*_]+\s*$");
    let labelled = lines().find_map(|(line, text)| Some((line, label.find(text)?.end())));
    let is_prose = |text: &str| {
        let is_field = regex!(r"^[^:：]{1,25}[:：]").is_match(text);
        // A delta's opening line tells of the change, and not of the capability.
        let is_about_a_change = regex!(r"(?i)\bdelta\b|\bthis change\b").is_match(text);
        text.starts_with(char::is_alphabetic) && text.len() >= 20 && !is_field && !is_about_a_change
    };
    let starts_paragraph =
        |line: usize| line == opening(page).start || trim(page.line(line - 1)).is_empty();
    let prose = || {
        lines()
            .find(|(line, text)| starts_paragraph(*line) && is_prose(text))
            .map(|(line, _)| (line, 0))
    };
    let (line, length) = labelled.or_else(prose)?;
    let start = page.line_span(line).start;
    let gap = if line == 0 || trim(page.line(line - 1)).is_empty() { "" } else { "\n" };
    Some(diff::spliced(&page.source.text, vec![(start..start + length, format!("{gap}{title}\n"))]))
}

/// What the archived change that made the spec says of it, or else a placeholder.
fn from_archive(tree: &Tree, spec: &str) -> (String, Safety, String) {
    let archive = &tree.root.archive;
    let listed = tree.view.cached_in_run::<OnceLock<Vec<String>>>(format!("folders of {archive}"));
    let folders = listed.get_or_init(|| tree.folders_in(archive).unwrap_or_default());
    let page =
        |folder: &str, file: &str| tree.page(&format!("{archive}/{folder}/{file}")).ok().flatten();
    let delta = format!("specs/{spec}/spec.md");
    let first = folders.iter().find_map(|folder| Some((folder, page(folder, &delta)?)));
    let Some((folder, delta)) = first else {
        return (
            "TBD - say what this capability is for.".into(),
            Safety::Unsafe,
            "add a placeholder for its Purpose".into(),
        );
    };
    let name = date::without_date(folder);
    let delta = Delta::parse(spec, delta, tree.words);
    let own = delta.purpose.clone().map(|lines| trim(delta.page.text(lines)));
    if let Some(text) =
        own.filter(|text| !text.is_empty() && !text.contains("<!--") && !text.contains("\n#"))
    {
        return (
            text.to_owned(),
            Safety::Safe,
            format!("copy the Purpose from the change `{name}`"),
        );
    }
    if let Some(text) =
        page(folder, "proposal.md").and_then(|proposal| as_proposed(&proposal, spec))
    {
        return (text, Safety::Unsafe, format!("take the Purpose from the proposal of `{name}`"));
    }
    (PLACEHOLDER.join(name), Safety::Unsafe, "add a placeholder for its Purpose".into())
}

/// The words beside the spec's name in a proposal's list of new capabilities.
fn as_proposed(proposal: &MarkdownFile, spec: &str) -> Option<String> {
    let is_list = |heading: &Heading| heading.title.to_lowercase().contains("new capabilit");
    let heading = proposal.headings(proposal.all()).find(is_list)?;
    let list = proposal.text(proposal.under(heading.line, 6, proposal.all().end));
    let item = regex!(
        r"(?m)^[-*+] +[*`]+([^*`\n]+)[*`]+\s*(?:\(new\))?\s*[:：–—-][*]*\s*(\S.*(?:\n +[^\s*+-].*)*)"
    );
    let parts = item.captures_iter(list).find(|parts| parts[1].trim_end_matches(':') == spec)?;
    Some(parts[2].lines().map(trim).collect::<Vec<_>>().join("\n"))
}
