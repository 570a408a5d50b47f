//! The fix for two records with one number: the later gets a free one, and the links to it follow.

use std::collections::HashMap;

use regex::{Captures, Regex};

use super::fixes::{padded, renumbered};
use crate::adr::citations::files_matching;
use crate::adr::log::Log;
use crate::adr::name::Name;
use crate::adr::record::Record;
use crate::finding::rules::adr::DUPLICATE_NUMBER;
use crate::finding::{FileMove, Finding, Fix, Safety, TextEdit, share};
use crate::text::format::{percent_encoded, quoted_list};
use crate::text::glob::{self, Globs};
use crate::workspace::git::history::arrivals;
use crate::workspace::{View, path};

pub fn add(view: &View, log: &Log, findings: &mut [Finding]) {
    let mut highest = HashMap::new();
    let mut moved = Vec::new();
    for finding in findings.iter_mut().filter(|finding| finding.rule == DUPLICATE_NUMBER.name) {
        let Some(record) = finding.path.as_deref().and_then(|file| log.at(file)) else { continue };
        let series = |one: &Record| (log.sequences.name(&one.folder).to_owned(), one.name.series());
        let siblings = || log.records().filter(|one| series(one) == series(record));
        let is_twin = |one: &&Record| {
            (one.name.number, one.name.variant()) == (record.name.number, record.name.variant())
                && !moved.contains(&&one.path)
        };
        let Some((later, safety)) = latest(view, &siblings().filter(is_twin).collect::<Vec<_>>())
        else {
            continue;
        };
        let last = siblings().filter_map(|one| one.name.number).max().unwrap_or(0);
        let number = highest.entry(series(record)).or_insert(last);
        let next = number.saturating_add(1);
        moved.push(&later.path);
        let Some(fix) = renumbering(view, later, next, safety) else { continue };
        *number = next;
        // The hint gives every pair the first free number, and does not say which record is later.
        let name = later.own_folder().unwrap_or(&later.name.stem);
        let why = if next - last > 1 { ", as other fixes take those below" } else { "" };
        finding.details.postscript = Some(format!("the fix gives `{name}` the number {next}{why}"));
        share(Some(fix), [finding]);
    }
}

/// The record that came last. That is sure if git shows it, and otherwise a guess from the dates.
fn latest<'a>(view: &View, twins: &[&'a Record]) -> Option<(&'a Record, Safety)> {
    let paths: Vec<&str> = twins.iter().map(|one| &*one.path).collect();
    let groups = arrivals(view.repository(), &paths).unwrap_or_default();
    let arrival = |one: &Record| {
        groups.iter().position(|group| group.contains(&one.path)).unwrap_or(usize::MAX)
    };
    let mut twins = twins.to_vec();
    twins.sort_by_key(|one| (arrival(one), &one.date, &one.path));
    let [.., earlier, later] = twins[..] else { return None };
    Some((later, if arrival(earlier) < arrival(later) { Safety::Safe } else { Safety::Unsafe }))
}

fn renumbering(view: &View, record: &Record, number: u64, mut safety: Safety) -> Option<Fix> {
    let (old, old_number) = (record.own_folder().unwrap_or(&record.name.stem), record.name.number?);
    let name = Name::parse(old);
    // Without words in its name, a link to it could not be told from one to the other record.
    if name.slug.is_empty() || !name.variant().is_empty() {
        return None;
    }
    let new_id = padded(number, &name.id);
    let renamed = |name: &str, id: &str| name.replacen(id, &new_id, 1);
    let spellings = [old.to_owned(), old.replace(' ', "%20"), percent_encoded(old, "")]
        .map(|one| regex::escape(&one));
    let link = Regex::new(&format!(r"\b(?:{})(?:[^\w-]|$)", spellings.join("|"))).ok()?;
    let label =
        Regex::new(&format!(r"(?i)(\badr[-_ #]*|\[|^\|\s*|^(?:id|number):\s*)(0*{old_number})\b"))
            .ok()?;
    let relabelled = |text: &str| {
        label
            .replace_all(text, |found: &Captures| {
                format!("{}{}", &found[1], padded(number, &found[2]))
            })
            .into_owned()
    };
    let relinked = |line: &str| {
        let new = link.replace_all(line, |found: &Captures| renamed(&found[0], &name.id));
        // On a line with several links, the number may be the other record's.
        let is_only_link = new != line && !new.contains(&format!("{}{}", name.id, name.separator));
        if is_only_link { relabelled(&new) } else { new.into_owned() }
    };
    let own = view.source(&record.path).ok()?;
    let retitled = renumbered(record, number).map_or_else(|| own.text.clone(), |(text, ..)| text);
    let is_metadata = |line: &str| regex!(r"(?i)^(?:id|number|title):").is_match(line);
    let lines = retitled
        .split_inclusive('\n')
        .map(|line| if is_metadata(line) { relabelled(line) } else { relinked(line) });
    let mut edits = TextEdit::between(&own, &lines.collect::<String>());
    let mut unwritable = Vec::new();
    for source in
        files_matching(view, &link).ok()?.iter().filter(|source| source.path != record.path)
    {
        if view.may_write(&source.path) {
            edits.extend(TextEdit::between(
                source,
                &source.text.split_inclusive('\n').map(relinked).collect::<String>(),
            ));
        } else {
            unwritable.push(source.path.clone());
        }
    }
    let mut files = vec![record.path.clone()];
    if record.own_folder().is_some() {
        let folder = Globs::trees([glob::literal(path::split(&record.path).0)]).ok()?;
        files = view.find(&folder, &Globs::default()).ok()?;
    }
    let moves = files.into_iter().filter_map(|from| {
        let below = path::below(&record.folder, &from)?.replace(old, &renamed(old, &name.id));
        Some(FileMove { to: path::join(&record.folder, &below), from })
    });
    let mut message = format!("give `{old}` the number {number}, with its links");
    if !unwritable.is_empty() {
        // The links in those files would be dead.
        safety = Safety::Unsafe;
        message +=
            &format!(", but for those in {}, which may not be written", quoted_list(&unwritable));
    }
    message += &format!("; bare mentions of number {old_number} are left for you to check");
    Some(Fix { message, safety, edits, moves: moves.collect() })
}
