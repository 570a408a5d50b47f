//! Fixes for what validation and the audit find. Each keeps every word of prose, and none invents a
//! requirement, a scenario or a purpose.

mod delta_sections;
mod earlier_versions;
mod entries;
mod files;
mod headings;
mod purpose;
mod scenarios;
mod spec_sections;
mod stale;
mod tasks;
#[cfg(test)]
mod tests;
pub(super) mod three_way;

use std::collections::HashSet;

use super::archive::base::Bases;
use super::archive::dry_run::MergeOutcome;
use super::archive::verdict::structural_fault;
use super::parse::{Delta, MarkdownFile, Spec};
use super::{Change, Tree, validate};
use crate::finding::rules::{Rule, audit};
use crate::finding::{Finding, Fix, Level, Safety, share};
use headings::Kind;

pub use files::for_unread_files;
pub(super) use purpose::with_purpose;
pub use scenarios::for_dropped_scenarios;

/// A new text for a whole file.
struct Rewrite {
    text: String,
    safety: Safety,
    message: String,
}

impl Rewrite {
    fn new(text: String, safety: Safety, message: impl Into<String>) -> Self {
        Self { text, safety, message: message.into() }
    }

    /// Becomes the fix of the file's findings that have none yet, and that `validate` does not find in
    /// the new text. A text with an error of its own is no fix.
    fn offer(
        &self,
        page: &MarkdownFile,
        findings: &mut [Finding],
        validate: impl Fn(MarkdownFile) -> Vec<Finding>,
    ) {
        if self.text == page.source.text {
            return;
        }
        let is_here = |finding: &Finding| finding.path.as_ref() == Some(&page.path);
        let before: HashSet<&str> =
            findings.iter().filter(|one| is_here(one)).map(|one| &*one.key).collect();
        let after = validate(MarkdownFile::new(&page.path, &self.text));
        if after.iter().any(|one| one.level == Level::Error && !before.contains(&*one.key)) {
            return;
        }
        let left: HashSet<&str> = after.iter().map(|finding| &*finding.key).collect();
        let was_found: HashSet<String> = validate(MarkdownFile::new(&page.path, &page.source.text))
            .into_iter()
            .map(|one| one.key)
            .collect();
        let mended = findings.iter_mut().filter(|one| {
            one.details.fix.is_none() && was_found.contains(&one.key) && !left.contains(&*one.key)
        });
        share(self.fix(page), mended);
    }

    fn fix(&self, page: &MarkdownFile) -> Option<Fix> {
        Fix::new(self.safety, &self.message, page.edits_to(&self.text))
    }
}

/// The findings of one rule in one file.
fn of_rule<'a>(
    findings: &'a mut [Finding],
    rule: &'a Rule,
    path: &'a str,
) -> impl Iterator<Item = &'a mut Finding> {
    findings
        .iter_mut()
        .filter(move |one| one.rule == rule.name && one.path.as_deref() == Some(path))
}

/// `new`, with the line breaks that `old` ends in.
fn ending_like(old: &str, new: &str) -> String {
    format!("{}{}", new.trim_end(), &old[old.trim_end().len()..])
}

/// The line of a finding, counted from 0.
fn line_of(finding: &Finding) -> usize {
    finding.line.unwrap_or(1).saturating_sub(1)
}

/// Adds fixes to what the validation of a spec found.
pub fn for_spec(tree: &Tree, name: &str, findings: &mut [Finding]) {
    let Ok(Some(spec)) = tree.spec(name) else { return };
    if !findings.iter().any(|finding| finding.level == Level::Error) {
        return;
    }
    let (page, words) = (&*spec.page, tree.words);
    let tidy = headings::repair(page, words, Kind::Spec);
    let (text, safety) = spec_sections::restructure(&MarkdownFile::verbatim(&tidy), words);
    let restructured = Rewrite::new(text, safety, "restructure it as a spec");
    let with_purpose = |text: &str| purpose::supply(tree, name, text);
    let mut rewrites = Vec::from_iter(with_purpose(&restructured.text));
    if restructured.text != page.source.text {
        for both in &mut rewrites {
            both.message = format!("{}, and {}", restructured.message, both.message);
            both.safety = both.safety.max(safety);
        }
        rewrites.push(restructured);
        rewrites.extend(with_purpose(&page.source.text));
    }
    rewrites.sort_by_key(|rewrite| rewrite.safety);
    for rewrite in rewrites {
        rewrite
            .offer(page, findings, |page| validate::parsed_spec(&Spec::parse(page, words), words));
    }
}

/// Adds fixes to what the validation of a change found, but for those that need its history.
pub fn for_change(tree: &Tree, change: &Change, findings: &mut [Finding]) {
    if findings.is_empty() {
        return;
    }
    for delta in &change.deltas {
        if delta.validation.get().is_none_or(Vec::is_empty) {
            continue;
        }
        let validate =
            |page| validate::delta::delta(&Delta::parse(&delta.spec, page, tree.words), tree.words);
        for rewrite in delta_sections::rewrites(tree, delta) {
            rewrite.offer(&delta.page, findings, validate);
        }
    }
    tasks::add(change, findings);
    files::add(tree, change, findings);
}

/// Adds fixes to what the dry run of a change's archive found. `specs` are those that it merged into.
pub(super) fn for_dry_run(
    tree: &Tree,
    change: &Change,
    specs: &[MergeOutcome],
    bases: &Bases,
    findings: &mut [Finding],
) {
    if findings.is_empty() {
        return;
    }
    for MergeOutcome { id, before, .. } in specs {
        let Some(delta) = change.delta(id) else { continue };
        let page = &delta.page;
        if of_rule(findings, &audit::STRAY_HEADING, &page.path).next().is_some() {
            let text = headings::repair(page, tree.words, Kind::Delta);
            let fix = Rewrite::new(text, Safety::Safe, "make the heading bold text").fix(page);
            share(fix, of_rule(findings, &audit::STRAY_HEADING, &page.path));
        }
        // A spec whose requirements cannot all be seen would seem to lack them.
        if before.as_ref().is_none_or(|spec| is_sound(spec, tree)) {
            entries::add(tree, change, delta, before.as_deref(), findings);
        }
        if let Some(spec) = before {
            scenarios::add(tree, change, delta, spec, bases, &audit::LOST_SCENARIO, findings);
        }
    }
    stale::add(tree, change, bases, findings);
}

/// Whether merging sees each requirement that a reader sees.
fn is_sound(spec: &Spec, tree: &Tree) -> bool {
    let fault = structural_fault(spec, tree.words);
    spec.section.is_some() && fault.is_none() && spec.listed(tree.words).len() <= spec.blocks.len()
}
