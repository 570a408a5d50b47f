//! Finds the problems that the OpenSpec CLI's validation misses.

mod order;
mod sequence;
mod setup;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::archive::base::{Bases, unchecked_finding};
use super::archive::dry_run::rehearse;
use super::archive::hazards::spec_hazards;
use super::{Change, Error, Tree, fix, unread, validate};
use crate::finding::rules::{audit, openspec};
use crate::finding::{self, Finding, Level};

pub(super) use order::Order;

#[derive(Default, Serialize, JsonSchema)]
pub struct Audit {
    /// In an order in which to archive them.
    pub changes: Vec<Standing>,
    pub findings: Vec<Finding>,
}

impl Audit {
    /// Whether git could not give some entry's base, so that a stale entry may have been missed.
    pub fn has_unchecked_entries(&self) -> bool {
        self.findings.iter().any(|finding| finding.rule == audit::UNKNOWN_BASE.name)
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Standing {
    id: String,
    #[serde(skip)]
    pub folder: String,
    /// The changes that must be archived first, in order.
    pub needs: Vec<String>,
    /// The changes that claim a requirement that this one claims.
    pub overlaps: Vec<String>,
    /// The rules that would refuse it even then.
    pub refused_by: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Reports only what concerns this change.
    pub only: Option<&'a Change>,
    /// Leaves out what validation reports too.
    pub after_validate: bool,
    /// Leaves `Audit::changes` empty.
    pub findings_only: bool,
    pub with_fixes: bool,
}

impl Options<'_> {
    fn is_chosen(&self, change: &Change) -> bool {
        self.only.is_none_or(|only| only.id == change.id)
    }
}

pub fn audit(tree: &Tree, options: Options) -> Result<Audit, Error> {
    let changes = tree.changes()?;
    let is_chosen = |change: &Change| options.is_chosen(change);
    Bases::with(tree, &changes, is_chosen, |bases| audit_among(tree, &changes, bases, options))
}

fn audit_among(
    tree: &Tree,
    changes: &[Arc<Change>],
    bases: &Bases,
    options: Options,
) -> Result<Audit, Error> {
    let Options { only, after_validate, findings_only, with_fixes } = options;
    let is_chosen = |change: &Change| options.is_chosen(change);
    let order = Order::of(tree, changes);
    let overlaps = order
        .overlaps
        .iter()
        .filter(|(between, _)| between.iter().any(|one| is_chosen(&changes[*one])));
    let mut findings: Vec<Finding> = overlaps.map(|(_, finding)| finding.clone()).collect();
    if only.is_none() {
        findings.extend_from_slice(&setup::project(tree)?);
        findings.extend_from_slice(&unread::in_project(tree, changes)?);
        let specs =
            tree.spec_names()?.into_par_iter().filter_map(|id| tree.spec(&id).ok().flatten());
        let specs = specs.filter(|spec| !(after_validate && spec.page.is_utf16));
        findings.par_extend(specs.flat_map_iter(|spec| spec_hazards(&spec, tree.words).to_vec()));
    }
    // Do the work that needs no history first, while another thread reads git.
    let chosen = order.sequence.par_iter().filter(|index| is_chosen(&changes[**index]));
    let rehearsals = chosen.map(|&index| {
        let change = &changes[index];
        let rehearsal = rehearse(tree, change, &order.assumed(tree, index));
        (index, rehearsal, setup::change(tree, change), unread::in_change(tree, change))
    });
    let rehearsals: Vec<_> = rehearsals.collect();
    let mut standings = Vec::new();
    let mut unchecked = Vec::new();
    for (index, rehearsal, setup, unread) in rehearsals {
        tree.view.check_cancelled()?;
        findings.extend_from_slice(&setup);
        let change = &changes[index];
        let trial = rehearsal.conclude(Some(bases), tree.words);
        let mut found = trial.findings;
        let unread = Arc::unwrap_or_clone(unread?);
        let refusals = found.iter().filter(|finding| finding.level == Level::Error);
        let mut refused_by: Vec<String> =
            refusals.chain(&unread).map(|finding| finding.rule.clone()).collect();
        if !trial.unchecked.is_empty() {
            refused_by.push(audit::UNKNOWN_BASE.name.to_owned());
        }
        unchecked.extend(trial.unchecked);
        refused_by.sort();
        refused_by.dedup();
        if after_validate && !refused_by.is_empty() {
            drop_repeats(tree, change, &mut found);
        }
        if with_fixes {
            fix::for_dry_run(tree, change, &trial.specs, bases, &mut found);
        }
        findings.extend(found.into_iter().chain(unread).chain(order.findings(index)));
        findings.extend(finished(change, refused_by.is_empty() && !order.must_wait(index)));
        if findings_only {
            continue;
        }
        let id_of = |other: usize| changes[other].id.clone();
        let needs = order.prerequisites(index).into_iter().map(id_of).collect();
        let mut overlaps: Vec<String> = order.rivals(index).into_iter().map(id_of).collect();
        overlaps.sort();
        let (id, folder) = (change.id.clone(), change.folder.clone());
        standings.push(Standing { id, folder, needs, overlaps, refused_by });
    }
    findings.extend(unchecked_finding(&unchecked));
    if with_fixes {
        fix::for_unread_files(tree, changes, &mut findings);
    }
    finding::sort(&mut findings);
    Ok(Audit { changes: standings, findings })
}

/// Drops the findings that validation reports too, or that only follow from an invalid delta or
/// spec.
fn drop_repeats(tree: &Tree, change: &Change, found: &mut Vec<Finding>) {
    let mut errors = validate::change(tree, change);
    errors.retain(|finding| finding.level == Level::Error);
    let mut dropped_scenarios = HashSet::new();
    let mut files_with_other_errors = HashSet::new();
    for error in &errors {
        if error.rule == openspec::DROPPED_SCENARIO.name {
            dropped_scenarios.insert((error.path.as_deref(), error.line));
        } else {
            files_with_other_errors.insert(error.path.as_deref());
        }
    }
    let spec_of_file: HashMap<&str, &str> =
        change.deltas.iter().map(|delta| (delta.page.path.as_str(), delta.spec.as_str())).collect();
    found.retain(|finding| {
        let path = finding.path.as_deref();
        if finding.rule == audit::INVALID_SPEC.name {
            let spec = path.and_then(|path| spec_of_file.get(path));
            spec.is_none_or(|spec| validate::is_valid_spec(tree, spec))
                && !files_with_other_errors.contains(&path)
        } else if finding.rule == audit::LOST_SCENARIO.name {
            !dropped_scenarios.contains(&(path, finding.line))
        } else {
            finding.rule != audit::INVALID_CHANGE.name
        }
    });
}

fn finished(change: &Change, is_ready: bool) -> Option<Finding> {
    if !change.is_finished() {
        return None;
    }
    let file = change.task_files.first()?;
    let first = if is_ready { "" } else { "mend what stands in its way, then " };
    let finding = file.page.finding(
        &audit::FINISHED,
        0,
        format!("`{}` is finished but not archived", change.id),
    );
    Some(finding.hint(format!("{first}run `specloom run archive change={}`", change.id)))
}
