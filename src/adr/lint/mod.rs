//! Checks on a project's records. Every rule is run; those that are off are dropped when reported.

pub(super) mod content;
mod fixes;
mod folder;
mod index;
mod links;
mod renumber;
pub(super) mod style;
mod supersession;
mod unread;
mod unwritten;

use super::log::Log;
use super::lookup;
use crate::finding::Finding;
use crate::finding::rules::adr as rules;
use crate::text::markdown::conflict;
use crate::workspace::View;

pub use fixes::add as add_fixes;
pub use unread::unread_folders;

pub fn lint(view: &View, log: &Log) -> Vec<Finding> {
    let mut findings = Vec::new();
    for file in log.documents() {
        let conflicts = conflict::find(&file.document.text);
        findings
            .extend(conflicts.iter().map(|one| rules::CONFLICT_MARKER.conflict(&file.path, one)));
    }
    findings.extend(unread::check(log));
    findings.extend(unwritten::check(log));
    findings.extend(folder::check(log));
    findings.extend(index::check(log));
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
