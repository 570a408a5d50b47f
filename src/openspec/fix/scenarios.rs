//! Copies into a MODIFIED entry the scenarios of the spec that it lacks.

use std::collections::HashMap;
use std::sync::Arc;

use super::{line_of, of_rule};
use crate::finding::rules::{Rule, openspec::DROPPED_SCENARIO};
use crate::finding::{Finding, Fix, Safety, TextEdit};
use crate::openspec::archive::base::{Base, Bases, touched_requirements};
use crate::openspec::archive::base_file::BaseFile;
use crate::openspec::parse::{Block, Delta, Keywords, Spec};
use crate::openspec::parts::{Part, Parts};
use crate::openspec::word_diff::same_words;
use crate::openspec::{Change, Error, Tree};
use crate::text::format::count;

/// Adds fixes to what validation found in any of `chosen`. Git is read once, and only if it is needed.
pub fn for_dropped_scenarios(
    tree: &Tree,
    chosen: &[Arc<Change>],
    findings: &mut [Finding],
) -> Result<(), Error> {
    if !findings.iter().any(|finding| finding.rule == DROPPED_SCENARIO.name) {
        return Ok(());
    }
    Bases::with(
        tree,
        &tree.changes()?,
        |_| false,
        |bases| {
            for change in chosen {
                for delta in &change.deltas {
                    if let Ok(Some(spec)) = tree.spec(&delta.spec) {
                        add(tree, change, delta, &spec, bases, &DROPPED_SCENARIO, findings);
                    }
                }
            }
        },
    );
    Ok(())
}

pub(super) fn add(
    tree: &Tree,
    change: &Change,
    delta: &Delta,
    spec: &Spec,
    bases: &Bases,
    rule: &Rule,
    findings: &mut [Finding],
) {
    let mut findings = of_rule(findings, rule, &delta.page.path).peekable();
    if findings.peek().is_none() {
        return;
    }
    let Some(source) = delta.page.editable() else { return };
    let (words, base_file) = (tree.words, BaseFile::load(tree, change).ok());
    let entries: HashMap<_, _> = touched_requirements(delta).map(|one| (one.line, one)).collect();
    for finding in findings {
        let Some(touched) = entries.get(&line_of(finding)) else { continue };
        let (Some(entry), Some(current)) = (touched.block, touched.target(spec)) else { continue };
        let base = base_file
            .as_ref()
            .and_then(|file| bases.find(change, file, delta, touched, current).ok()?);
        let base = base.filter(Base::is_known);
        let seen = base.as_ref().map(|base| Parts::of(&base.text, words));
        let (now, own) = (Parts::of(current.content(), words), Parts::of(entry.content(), words));
        let is_lost =
            |one: &&Part| own.find(&one.key).is_none() && !delta.drops(&entry.name, &one.key.0);
        let missing: Vec<_> = now.scenarios.iter().filter(is_lost).collect();
        // An author who saw a scenario, under any name, may have meant it to go.
        let is_newer = |one: &&&Part| {
            seen.as_ref().is_some_and(|seen| {
                seen.find(&one.key).is_none()
                    && !seen.scenarios.iter().any(|old| same_words(old.body(), one.body()))
            })
        };
        let newer: Vec<_> = missing.iter().filter(is_newer).copied().collect();
        let (copied, safety) =
            if newer.is_empty() { (missing, Safety::Unsafe) } else { (newer, Safety::Safe) };
        let added: String = copied.iter().flat_map(|scenario| ["\n\n", scenario.text]).collect();
        let end = end_of_scenarios(entry, words);
        let edits =
            Vec::from_iter((!added.is_empty()).then(|| TextEdit::new(source, end..end, &added)));
        let message = format!(
            "copy {} into \"{}\" from the spec",
            count(copied.len(), "scenario"),
            entry.name
        );
        finding.details.fix = Fix::new(safety, message, edits).map(Arc::new);
    }
}

/// Where the entry's last scenario ends, above any rule or heading that closes the entry.
fn end_of_scenarios(entry: &Block, words: Keywords) -> usize {
    entry.span().end - Parts::of(entry.content(), words).tail.len()
}
