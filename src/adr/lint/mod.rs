//! Checks on a project's records. Every rule is run; those that are off are dropped when reported.

pub(super) mod content;
mod folder;
mod links;
pub(super) mod style;
mod supersession;

use super::log::Log;
use super::lookup;
use crate::finding::Finding;
use crate::finding::rules::adr as rules;
use crate::text::markdown::conflict;
use crate::workspace::View;

pub fn lint(view: &View, log: &Log) -> Vec<Finding> {
    let files = log.found.records.iter().chain(&log.found.templates).chain(&log.found.indexes);
    let files = files.filter(|file| log.covers(&file.path));
    let mut findings = Vec::new();
    for file in files.clone() {
        let conflicts = conflict::find(&file.document.text);
        findings
            .extend(conflicts.iter().map(|one| rules::CONFLICT_MARKER.conflict(&file.path, one)));
    }
    let files = files.filter_map(|file| Some((&file.path, file.unreadable.as_ref()?)));
    let unreadable =
        files.chain(log.obstacles().map(|(path, cause)| (path, cause))).map(|(path, cause)| {
            let hint =
                "nothing in it was checked; make it readable, with records as UTF-8 Markdown";
            rules::UNREADABLE.finding(cause).at(path, None).hint(hint)
        });
    findings.extend(unreadable);
    findings.extend(folder::check(log));
    let in_cycles = lookup::in_cycles(&log.found.records);
    for record in log.records().filter(|record| record.unreadable.is_none()) {
        findings.extend(supersession::check(view, log, record, &in_cycles));
        findings.extend(links::check(view, record));
        findings.extend(content::front_matter(record));
        findings.extend(content::leftovers(log, record));
        findings.extend(style::check(record));
    }
    findings
}
