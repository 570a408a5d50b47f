//! Fixes for a record's title number, its back link and its links to files that have moved.

use std::collections::{BTreeSet, HashMap};

use super::links::dead_links;
use super::{index, renumber};
use crate::adr::log::Log;
use crate::adr::name::{self, Name};
use crate::adr::record::Record;
use crate::adr::vocabulary::words_of;
use crate::adr::{change, links};
use crate::finding::rules::adr as rules;
use crate::finding::{Finding, Fix, Safety, TextEdit, share};
use crate::text::date::without_date;
use crate::text::diff;
use crate::text::glob::{self, Globs};
use crate::workspace::{View, path};

/// Names that many files have, so that one of them elsewhere shows no move.
const COMMON_STEMS: [&str; 8] =
    ["readme", "index", "spec", "design", "proposal", "tasks", "main", "mod"];

/// How far a record's number moves when it is renumbered or copied from another.
const MAX_SLIP: u64 = 50;

pub fn add(view: &View, log: &Log, findings: &mut [Finding]) {
    renumber::add(view, log, findings);
    let namesakes = namesakes(view, log, findings);
    for finding in findings {
        let Some(file) = finding.path.as_deref() else { continue };
        let subject = finding
            .key
            .strip_prefix(&format!("{}:{file}:", finding.rule))
            .and_then(|path| log.at(path));
        let rewrite = match log.at(file) {
            Some(record) if finding.rule == rules::TITLE_NUMBER.name => {
                record.name.number.and_then(|number| renumbered(record, number))
            }
            Some(record) if finding.rule == rules::DEAD_LINK.name => {
                relinked(view, log, record, &namesakes)
            }
            Some(record) if finding.rule == rules::MISSING_SUPERSEDES.name => {
                subject.and_then(|old| linked_back(record, old))
            }
            Some(record) if finding.rule == rules::UNMARKED_PREDECESSOR.name => {
                subject.and_then(|new| marked_superseded(log, record, new))
            }
            _ => subject.and_then(|record| index::corrected(view, log, finding, record)),
        };
        if let Some((text, safety, message)) = rewrite
            && let Ok(source) = view.source(file)
        {
            share(Fix::new(safety, message, TextEdit::between(&source, &text)), [finding]);
        }
    }
}

/// A file's new text, how sure that is, and what was done.
pub type Rewrite = (String, Safety, String);

fn linked_back(record: &Record, old: &Record) -> Option<Rewrite> {
    let linked = change::superseding(record.reparsed(), old).ok()?;
    Some((linked.document.text, Safety::Safe, format!("link back to {}", old.label())))
}

/// The fix is unsafe, because the successor may replace only a part of the record.
fn marked_superseded(log: &Log, record: &Record, new: &Record) -> Option<Rewrite> {
    let marked = change::superseded_by(log, record.reparsed(), new).ok()?;
    let message = format!("mark it as superseded by {}", new.label());
    Some((marked.document.text, Safety::Unsafe, message))
}

/// `number`, as wide as the number `like`.
pub fn padded(number: u64, like: &str) -> String {
    format!("{number:0width$}", width = if like.starts_with('0') { like.len() } else { 0 })
}

/// The record's text with `number` in its title, if that has one.
pub fn renumbered(record: &Record, number: u64) -> Option<Rewrite> {
    let heading = record.document.title()?;
    let mut numbers = regex!("[0-9]+").find_iter(record.document.label(heading));
    let written = numbers.find(|one| {
        one.as_str().parse().ok() == record.heading.as_ref().and_then(|title| title.number)
    })?;
    let span = heading.text.start + written.start()..heading.text.start + written.end();
    let text = record.spliced(span, &padded(number, written.as_str())).document.text;
    // In `404: pages are static`, the number is a part of the title.
    let title = record.heading.as_ref()?;
    let is_sure =
        title.lead.contains(char::is_alphabetic) || title.number?.abs_diff(number) <= MAX_SLIP;
    Some((
        text,
        if is_sure { Safety::Safe } else { Safety::Unsafe },
        format!("write {number} in the title"),
    ))
}

/// The project's files that have the name of a dead link's file, by that name. They are found in one walk.
fn namesakes(view: &View, log: &Log, findings: &[Finding]) -> HashMap<String, Vec<String>> {
    let with_dead_links = findings.iter().filter(|finding| finding.rule == rules::DEAD_LINK.name);
    let records = with_dead_links.filter_map(|finding| log.at(finding.path.as_deref()?));
    let files = records
        .flat_map(|record| dead_links(view, record))
        .map(|link| links::file_of(&link.target));
    let patterns: BTreeSet<String> =
        files.map(|file| format!("**/{}", glob::literal(path::split(&file).1))).collect();
    let mut by_name: HashMap<String, Vec<String>> = HashMap::new();
    if !patterns.is_empty()
        && let Ok(globs) = Globs::new(&patterns)
    {
        for file in view.find(&globs, &Globs::default()).unwrap_or_default() {
            by_name.entry(path::split(&file).1.to_owned()).or_default().push(file);
        }
    }
    by_name
}

fn relinked(
    view: &View,
    log: &Log,
    record: &Record,
    namesakes: &HashMap<String, Vec<String>>,
) -> Option<Rewrite> {
    let text = &record.document.text;
    let edits = dead_links(view, record).into_iter().filter_map(|link| {
        let written = link.target.split(['#', '?']).next()?;
        let start = link.whole.start + text[link.whole.clone()].rfind(written)?;
        let old = links::file_of(&link.target);
        let moved = moved_to(&old, namesakes.get(path::split(&old).1).map_or(&[], Vec::as_slice));
        let (new, safety) = moved.or_else(|| {
            renamed_to(
                log,
                record,
                &link.target,
                &record.document.words_of(link).unwrap_or_default(),
            )
        })?;
        Some((
            safety,
            (start..start + written.len(), links::relative_like(written, &record.path, new)),
        ))
    });
    let edits: Vec<_> = edits.collect();
    let safety = edits.iter().map(|(safety, _)| *safety).min()?;
    let mut chosen: Vec<_> =
        edits.into_iter().filter(|one| one.0 == safety).map(|one| one.1).collect();
    // An image inside a link lies within that link's text.
    chosen.sort_by_key(|(span, _)| span.start);
    chosen.dedup_by(|later, earlier| later.0.start < earlier.0.end);
    let message = if safety == Safety::Safe {
        "link to where the file is now"
    } else {
        "link to the likeliest file"
    };
    Some((diff::spliced(text, chosen), safety, message.to_owned()))
}

/// The one file whose path ends most like `old`. Archiving puts a date before a folder's name.
fn moved_to<'a>(old: &str, namesakes: &'a [String]) -> Option<(&'a str, Safety)> {
    let shared = |file: &str| {
        file.rsplit('/')
            .zip(old.rsplit('/'))
            .take_while(|(new, old)| new == old || without_date(new) == *old)
            .count()
    };
    let most = namesakes.iter().map(|file| shared(file)).max()?;
    let mut best = namesakes.iter().filter(|file| shared(file) == most);
    let only = best.next().filter(|_| best.next().is_none())?;
    let name = path::split(old).1.to_lowercase();
    if most == 1 && COMMON_STEMS.contains(&name.split('.').next()?) {
        return None;
    }
    let is_sure =
        most > 1 || name::split_ending(&name).is_some_and(|(stem, _)| Name::parse(stem).has_id());
    Some((only, if is_sure { Safety::Safe } else { Safety::Unsafe }))
}

/// The only record in the linked folder that has the linked name's words, or else its number.
fn renamed_to<'a>(
    log: &'a Log,
    from: &Record,
    target: &str,
    words: &str,
) -> Option<(&'a str, Safety)> {
    let old = links::resolve(&from.path, target)?;
    let (folder, file) = path::split(&old);
    let old = Name::parse(name::split_ending(file)?.0);
    let only = |fits: &dyn Fn(&Record) -> bool| {
        let mut fitting =
            log.records().filter(|one| one.folder == folder && one.path != from.path && fits(one));
        fitting.next().filter(|_| fitting.next().is_none())
    };
    if let Some(renumbered) = only(&|one| !old.slug.is_empty() && one.name.slug == old.slug) {
        let is_only_converted = renumbered.name.stem == old.stem;
        return Some((
            &renumbered.path,
            if is_only_converted { Safety::Safe } else { Safety::Unsafe },
        ));
    }
    let record = only(&|one| old.number.is_some() && one.name.number == old.number)?;
    let is_named = words.to_lowercase().contains(&record.title().to_lowercase());
    // A number alone may have been given to another decision since.
    let new_words = words_of(&record.name.slug);
    let is_related =
        words_of(&old.slug).iter().any(|word| word.len() > 3 && new_words.contains(word));
    (is_named || is_related)
        .then_some((&record.path, if is_named { Safety::Safe } else { Safety::Unsafe }))
}
