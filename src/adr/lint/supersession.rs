//! Checks for successors that are missing, form a cycle, or do not say what they replace.

use std::collections::HashSet;

use super::links;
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
    let named = log.named_by(record, Role::Supersedes);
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
