//! Checks that compare the records of one folder: their numbers and their index.

use std::collections::{BTreeMap, HashSet};

use crate::adr::links;
use crate::adr::log::Log;
use crate::adr::record::Record;
use crate::finding::Finding;
use crate::finding::rules::adr as rules;
use crate::workspace::path;

pub fn check(log: &Log) -> Vec<Finding> {
    let mut folders: BTreeMap<&str, Vec<&Record>> = BTreeMap::new();
    let mut series: BTreeMap<(&str, String), Vec<(u64, &Record)>> = BTreeMap::new();
    for record in log.records() {
        folders.entry(&record.folder).or_default().push(record);
        let numbered = record.name.number.map(|number| (number, record));
        series
            .entry((log.sequences.name(&record.folder), record.name.series()))
            .or_default()
            .extend(numbered);
    }
    let mut findings = Vec::new();
    for numbered in series.values_mut() {
        numbered.sort_by_key(|(number, record)| (*number, record.name.variant()));
        findings.extend(numbering(numbered));
        findings.extend(title_numbers(numbered));
    }
    for index in &log.found.indexes {
        let linked = linked_stems(index);
        let top = path::split(&index.path).0;
        let from_top = folders.range(top..).take_while(|(folder, _)| folder.starts_with(top));
        for (_, records) in from_top.filter(|(folder, _)| path::within(top, folder)) {
            findings.extend(unindexed(index, &linked, records));
        }
    }
    findings
}

fn numbering(numbered: &[(u64, &Record)]) -> Vec<Finding> {
    let free = numbered.last().map_or(1, |(highest, _)| highest.saturating_add(1));
    // `0001-x.ja.md` is a translation of `0001-x.md`.
    let original = |record: &Record| {
        regex!(r"\.[a-z]{2}(-[A-Za-z]{2,4})?$").replace(&record.name.stem, "").into_owned()
    };
    let pairs = numbered.iter().zip(numbered.iter().skip(1));
    let findings = pairs.filter_map(|(&(previous, before), &(number, record))| {
        let finding = if number - previous > 1 {
            let message = format!("the numbers jump from {previous} to {number}");
            rules::NUMBERING_GAP
                .finding(message)
                .hint("restore the missing record, or renumber this one")
        } else if (previous, before.name.variant()) == (number, record.name.variant())
            && original(before) != original(record)
        {
            let other = path::below(&record.folder, &before.path).unwrap_or(&before.path);
            let message = format!("number {number} is also used by `{other}`");
            let hint =
                format!("renumber the later of the two, and the links to it; {free} is free");
            rules::DUPLICATE_NUMBER.finding(message).hint(hint)
        } else {
            return None;
        };
        Some(finding.at(&record.path, None).about(&number.to_string()))
    });
    findings.collect()
}

fn title_numbers(numbered: &[(u64, &Record)]) -> Vec<Finding> {
    let agrees = |(number, record): &&(u64, &Record)| {
        record.heading.as_ref().is_some_and(|title| title.number == Some(*number))
    };
    let are_titles_numbered = numbered.iter().any(|entry| agrees(&entry));
    let findings = numbered.iter().filter_map(|&(number, record)| {
        let title =
            record.heading.as_ref().filter(|title| title.is_marked || are_titles_numbered)?;
        let written = title.number.filter(|written| *written != number)?;
        let line =
            record.document.title().map(|heading| record.document.line_of(heading.text.start));
        let message = format!("the title has number {written}, and the file name has {number}");
        let hint =
            format!("write {number} in the title, and check that the rest of it is this record's");
        Some(rules::TITLE_NUMBER.finding(message).at(&record.path, line).hint(hint))
    });
    findings.collect()
}

/// Each part of each link's path in `index`, whole and up to each of its dots.
fn linked_stems(index: &Record) -> HashSet<String> {
    let mut stems = HashSet::new();
    for link in &index.document.targets {
        for part in links::file_of(&link.target).split(['/', ':']) {
            stems.insert(part.to_owned());
            stems.extend(part.match_indices('.').map(|(dot, _)| part[..dot].to_owned()));
        }
    }
    stems
}

/// Reports the `records` of one folder that `index` leaves out. A page counts as the folder's list
/// only if it links to at least half of the records, and to more than one.
fn unindexed(index: &Record, linked: &HashSet<String>, records: &[&Record]) -> Vec<Finding> {
    let (listed, omitted): (Vec<&Record>, Vec<&Record>) =
        records.iter().copied().partition(|record| {
            linked.contains(&record.name.stem)
                || record.own_folder().is_some_and(|one| linked.contains(one))
        });
    if listed.len() < omitted.len().max(2) {
        return Vec::new();
    }
    let findings = omitted.into_iter().map(|record| {
        let target = links::relative(&index.path, &record.path);
        let link = index.dialect().markup.link(
            &record.title(),
            &target,
            &index.path,
            &index.document.text,
        );
        rules::UNINDEXED
            .finding(format!("the list leaves out `{target}`"))
            .at(&index.path, None)
            .about(&record.path)
            .hint(format!("add {link}"))
    });
    findings.collect()
}
