//! What the OpenSpec CLI's validation misses.

mod order;
mod setup;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::archive::base::{Bases, unchecked_finding};
use super::archive::dry_run::rehearse;
use super::archive::hazards::spec_hazards;
use super::{Change, Tree, unread, validate};
use crate::finding::rules::{audit, openspec};
use crate::finding::{self, Finding, Level};

pub(super) use order::Order;

#[derive(Serialize, JsonSchema)]
pub struct Audit {
    /// In an order in which to archive them.
    changes: Vec<Standing>,
    pub findings: Vec<Finding>,
}

impl Audit {
    /// Whether git could not give some entry's base, so that a stale entry may have been missed.
    pub fn has_unchecked_entries(&self) -> bool {
        self.findings.iter().any(|finding| finding.rule == audit::UNKNOWN_BASE.name)
    }
}

#[derive(Serialize, JsonSchema)]
struct Standing {
    id: String,
    /// The changes that must be archived first, in order.
    needs: Vec<String>,
    /// The changes that claim a requirement that this one claims.
    overlaps: Vec<String>,
    /// The rules that would refuse it even then.
    refused_by: Vec<String>,
}

/// With `only`, what concerns that change. `after_validate` leaves out what validation reports too.
pub fn audit(tree: &Tree, only: Option<&Change>, after_validate: bool) -> Result<Audit, String> {
    let changes = tree.changes()?;
    let chosen = |change: &Change| is_chosen(change, only);
    Bases::with(tree, &changes, chosen, |bases| {
        audit_among(tree, &changes, bases, only, after_validate)
    })
}

fn is_chosen(change: &Change, only: Option<&Change>) -> bool {
    only.is_none_or(|only| only.id == change.id)
}

fn audit_among(
    tree: &Tree,
    changes: &[Change],
    bases: &Bases,
    only: Option<&Change>,
    after_validate: bool,
) -> Result<Audit, String> {
    let is_chosen = |change: &Change| is_chosen(change, only);
    let order = Order::of(tree, changes);
    let overlaps = order
        .overlaps
        .iter()
        .filter(|(between, _)| between.iter().any(|one| is_chosen(&changes[*one])));
    let mut findings: Vec<Finding> = overlaps.map(|(_, finding)| finding.clone()).collect();
    if only.is_none() {
        findings.extend(setup::project(tree)?);
        findings.extend(unread::in_project(tree, changes)?);
        let specs = tree.spec_ids()?.into_iter().filter_map(|id| tree.spec(&id).ok().flatten());
        let specs = specs.filter(|spec| !(after_validate && spec.page.is_utf16()));
        findings.extend(specs.flat_map(|spec| spec_hazards(&spec, tree.words).to_vec()));
    }
    // All that needs no history comes first, while git is being asked.
    let mut rehearsals = Vec::new();
    for &index in order.sequence.iter().filter(|index| is_chosen(&changes[**index])) {
        findings.extend(setup::change(tree, &changes[index]));
        rehearsals.push((index, rehearse(tree, &changes[index], &order.assumed(tree, index))));
    }
    let (mut standings, mut unchecked) = (Vec::new(), Vec::new());
    for (index, rehearsal) in rehearsals {
        let change = &changes[index];
        let trial = rehearsal.conclude(Some(bases), tree.words);
        let mut found = trial.findings;
        let unread = unread::in_change(tree, change)?;
        let refusals = found.iter().filter(|finding| finding.level == Level::Error);
        let mut refused_by: Vec<String> =
            refusals.chain(&unread).map(|finding| finding.rule.clone()).collect();
        if !trial.unchecked.is_empty() {
            refused_by.push(audit::UNKNOWN_BASE.name.to_owned());
        }
        unchecked.extend(trial.unchecked);
        refused_by.sort();
        refused_by.dedup();
        let needs: Vec<String> =
            order.prerequisites(index).iter().map(|one| changes[*one].id.clone()).collect();
        if after_validate && !refused_by.is_empty() {
            drop_repeats(tree, change, &mut found);
        }
        findings.extend(found.into_iter().chain(unread).chain(order.findings(change)));
        findings.extend(finished(change, refused_by.is_empty() && needs.is_empty()));
        let rivals = order
            .overlaps
            .iter()
            .filter(|(between, _)| between.contains(&index))
            .flat_map(|(between, _)| between);
        let rivals: BTreeSet<&String> =
            rivals.filter(|one| **one != index).map(|one| &changes[*one].id).collect();
        standings.push(Standing {
            id: change.id.clone(),
            needs,
            overlaps: rivals.into_iter().cloned().collect(),
            refused_by,
        });
    }
    findings.extend(unchecked_finding(&unchecked));
    finding::sort(&mut findings);
    Ok(Audit { changes: standings, findings })
}

/// Drops what validation says too, and what merely follows from a delta or a spec that it rejects.
fn drop_repeats(tree: &Tree, change: &Change, found: &mut Vec<Finding>) {
    let mut errors = validate::change(tree, change);
    errors.retain(|finding| finding.level == Level::Error);
    let is_into_invalid_spec = |finding: &Finding| {
        let mut deltas =
            change.deltas.iter().filter(|delta| Some(&delta.page.path) == finding.path.as_ref());
        deltas.any(|delta| !validate::is_valid_spec(tree, &delta.spec))
    };
    found.retain(|finding| {
        let mut in_file = errors.iter().filter(|error| error.path == finding.path);
        match finding.rule.as_str() {
            rule if rule == audit::INVALID_CHANGE.name => false,
            rule if rule == audit::INVALID_SPEC.name && is_into_invalid_spec(finding) => false,
            rule if rule == audit::INVALID_SPEC.name => {
                in_file.all(|error| error.rule == openspec::DROPPED_SCENARIO.name)
            }
            rule if rule == audit::LOST_SCENARIO.name => !in_file.any(|error| {
                error.line == finding.line && error.rule == openspec::DROPPED_SCENARIO.name
            }),
            _ => true,
        }
    });
}

fn finished(change: &Change, is_ready: bool) -> Option<Finding> {
    let (done, all) = change.progress();
    let file = change.task_files.first().filter(|_| all > 0 && done == all)?;
    let first = if is_ready { "" } else { "mend what stands in its way, then " };
    let finding = file.page.finding(
        &audit::FINISHED,
        0,
        format!("`{}` is finished but not archived", change.id),
    );
    Some(finding.hint(format!("{first}run `specloom run archive change={}`", change.id)))
}
