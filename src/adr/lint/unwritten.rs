//! Checks for records that still hold paragraphs of their own folder's template.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::adr::log::Log;
use crate::adr::markup::lines;
use crate::adr::record::Record;
use crate::adr::template;
use crate::finding::Finding;
use crate::finding::rules::adr as rules;
use crate::text::format::{count, shorten, single_spaced};

/// In bytes. A shorter paragraph, such as "None.", may well be meant.
const LEAST_LENGTH: usize = 20;

pub fn check(log: &Log) -> Vec<Finding> {
    let mut folders: BTreeMap<&str, Vec<&Record>> = BTreeMap::new();
    for record in log.records().filter(|_| !log.found.templates.is_empty()) {
        folders.entry(&record.folder).or_default().push(record);
    }
    let mut findings = Vec::new();
    for (folder, records) in folders {
        let templates = template::serving(&log.found, folder).into_iter();
        let prompts = templates.flat_map(paragraphs).map(|(_, text)| text);
        let prompts: HashSet<String> = prompts.filter(|text| text.len() >= LEAST_LENGTH).collect();
        if !prompts.is_empty() {
            findings.extend(in_folder(&records, &prompts));
        }
    }
    findings
}

fn in_folder(records: &[&Record], prompts: &HashSet<String>) -> Vec<Finding> {
    let texts: Vec<Vec<(usize, String)>> = records.iter().map(|one| paragraphs(one)).collect();
    let is_written = |own: &[(usize, String)]| own.iter().any(|(_, text)| !prompts.contains(text));
    // A paragraph that most written records keep, such as a licence, is meant to stay.
    let written: Vec<_> = texts.iter().filter(|own| is_written(own)).collect();
    let mut times: HashMap<&str, usize> = HashMap::new();
    for own in &written {
        for text in own.iter().map(|(_, text)| text.as_str()).collect::<HashSet<_>>() {
            *times.entry(text).or_default() += 1;
        }
    }
    let is_kept = |text: &str| times.get(text).is_some_and(|&n| n > 1 && 2 * n >= written.len());
    let findings = records.iter().zip(&texts).filter_map(|(record, own)| {
        let left = own.iter().filter(|(_, text)| prompts.contains(text));
        let left: Vec<_> = left.filter(|(_, text)| !is_written(own) || !is_kept(text)).collect();
        let (start, first) = left.first()?;
        let message = format!(
            "{} of the folder's template {} left, from `{}` on",
            count(left.len(), "paragraph"),
            if left.len() == 1 { "is" } else { "are" },
            shorten(first, 40)
        );
        let line = record.document.line_of(*start);
        let finding = rules::TEMPLATE_LEFTOVER.finding(message).at(&record.path, Some(line));
        Some(finding.about("paragraphs").hint("write the record's own text in their place"))
    });
    findings.collect()
}

/// The paragraphs of prose in the sections, each with its offset and on one line.
fn paragraphs(record: &Record) -> Vec<(usize, String)> {
    let document = &record.document;
    let mut found = Vec::new();
    for heading in document.sections() {
        let all: Vec<(usize, &str)> = lines(&document.prose, document.under(heading)).collect();
        for run in all.split(|(_, line)| line.trim().is_empty()) {
            let Some(&(start, _)) = run.first() else { continue };
            let text =
                single_spaced(&run.iter().map(|(_, line)| *line).collect::<Vec<_>>().join(" "));
            let end = run.last().map_or(start, |(start, line)| start + line.len());
            let is_field = record.fields.iter().any(|one| (start..end).contains(&one.span.start));
            let is_table = document.tables.iter().any(|table| table.whole.contains(&start));
            // What ends in a colon introduces the record's own text.
            let is_label = text.trim_end_matches(['*', '_']).ends_with([':', '：']);
            if text.contains(char::is_alphabetic) && !is_field && !is_table && !is_label {
                found.push((start, text));
            }
        }
    }
    found
}
