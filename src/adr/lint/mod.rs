//! Checks on a project's records. Every rule is run; those that are off are dropped when reported.

pub(super) mod content;
mod folder;
mod links;
pub(super) mod style;

use super::change::succeeds;
use super::log::Log;
use super::record::Record;
use super::vocabulary::Role;
use crate::finding::Finding;
use crate::finding::rules::adr as rules;
use crate::text::words::quoted_list;
use crate::workspace::View;

pub fn lint(view: &View, log: &Log) -> Vec<Finding> {
    let files = log.found.records.iter().chain(&log.found.templates).chain(&log.found.indexes);
    let files = files.filter(|file| log.covers(&file.path));
    let files = files.filter_map(|file| Some((&file.path, file.unreadable.as_ref()?)));
    let unreadable =
        files.chain(log.obstacles().map(|(path, cause)| (path, cause))).map(|(path, cause)| {
            let hint =
                "nothing in it was checked; make it readable, with records as UTF-8 Markdown";
            rules::UNREADABLE.finding(cause).at(path, None).hint(hint)
        });
    let mut findings: Vec<Finding> = unreadable.collect();
    findings.extend(folder::check(log));
    for record in log.records().filter(|record| record.unreadable.is_none()) {
        findings.extend(supersession(view, log, record));
        findings.extend(links::check(view, record));
        findings.extend(content::front_matter(record));
        findings.extend(content::leftovers(log, record));
        findings.extend(style::check(record));
    }
    findings
}

fn supersession(view: &View, log: &Log, record: &Record) -> Vec<Finding> {
    let mut findings = Vec::new();
    for reference in record.named(Role::SupersededBy) {
        // A successor may be a document of another kind, or in another repository.
        let is_elsewhere = |target: &String| !links::is_dead(view, &record.path, target);
        if log.candidates(record, reference).is_empty()
            && !reference.target.as_ref().is_some_and(is_elsewhere)
        {
            let named = reference.target.as_ref().unwrap_or(&reference.text);
            let finding = rules::MISSING_SUCCESSOR
                .finding(format!("it is superseded by `{named}`, which does not exist"));
            findings.push(
                finding
                    .at(&record.path, Some(reference.line))
                    .about(named)
                    .hint("link to the record that replaces it"),
            );
        }
    }
    if succeeds(log, record, record) {
        let line = record.named(Role::SupersededBy).next().map(|reference| reference.line);
        let message = format!(
            "its successors lead back to it, through {}",
            quoted_list(&record.superseded_by)
        );
        let hint =
            "only the older record says \"Superseded by\"; the newer one says \"Supersedes\"";
        findings.push(rules::SUPERSESSION_CYCLE.finding(message).at(&record.path, line).hint(hint));
    }
    let named = log.named_by(record, Role::Supersedes);
    for old in record.supersedes.iter().filter(|old| !named.iter().any(|named| named.path == **old))
    {
        let finding = rules::MISSING_SUPERSEDES
            .finding(format!("it does not say that it supersedes `{old}`"));
        findings.push(
            finding
                .at(&record.path, None)
                .about(old)
                .hint("add a \"Supersedes\" line with a link, as `adr.set_status` does"),
        );
    }
    findings
}
