//! Checks for successors that are missing, form a cycle, or do not say what they replace.

use std::collections::HashSet;

use super::links;
use crate::adr::Status;
use crate::adr::log::Log;
use crate::adr::record::Record;
use crate::adr::vocabulary::Role;
use crate::finding::Finding;
use crate::finding::rules::adr as rules;
use crate::text::format::quoted_list;
use crate::workspace::View;

/// `in_cycles` holds the paths of the records whose successors lead back to them.
pub fn check(view: &View, log: &Log, record: &Record, in_cycles: &HashSet<&str>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for reference in record.named(Role::SupersededBy) {
        // A successor may be a document of another kind, or in another repository.
        let is_elsewhere = |target: &String| !links::is_dead(view, record, target);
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
    if in_cycles.contains(record.path.as_str()) {
        let line = record.named(Role::SupersededBy).next().map(|reference| reference.line);
        let message = format!(
            "its successors lead back to it, through {}",
            quoted_list(&record.superseded_by)
        );
        let hint =
            "only the older record says \"Superseded by\"; the newer one says \"Supersedes\"";
        findings.push(rules::SUPERSESSION_CYCLE.finding(message).at(&record.path, line).hint(hint));
    }
    findings.extend(rejected_successor(log, record));
    let named = log.named_by(record, Role::Supersedes);
    if record.status() == Some(Status::Accepted) {
        findings.extend(named.iter().filter(|old| old.is_in_force()).map(|old| {
            let message = format!(
                "it is still in force, though the accepted `{}` supersedes it",
                record.path
            );
            let hint = format!(
                "`specloom tools call adr.set_status adr={} status=accepted` marks it",
                record.path
            );
            rules::UNMARKED_PREDECESSOR
                .finding(message)
                .at(&old.path, None)
                .about(&record.path)
                .hint(hint)
        }));
    }
    let named: HashSet<&String> = named.iter().map(|old| &old.path).collect();
    for old in record.supersedes.iter().filter(|old| !named.contains(old)) {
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

/// Reports a record that nothing replaces after all, as each of its successors was rejected.
fn rejected_successor(log: &Log, record: &Record) -> Option<Finding> {
    let is_rejected =
        |path: &String| log.at(path).is_some_and(|new| new.status() == Some(Status::Rejected));
    let successors = &record.superseded_by;
    if record.status() != Some(Status::Superseded)
        || successors.is_empty()
        || !successors.iter().all(is_rejected)
    {
        return None;
    }
    let line = record.named(Role::SupersededBy).next().map(|reference| reference.line);
    let message = format!(
        "it is superseded by {}, which was rejected, so neither is in force",
        quoted_list(successors)
    );
    let hint = format!(
        "if it still holds, run `specloom tools call adr.set_status adr={} status=accepted`",
        record.path
    );
    Some(rules::REJECTED_SUCCESSOR.finding(message).at(&record.path, line).hint(hint))
}
