//! Archives every finished change, each after those that it needs.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::base::Bases;
use super::dry_run::{Assumed, rehearse};
use super::{Allow, Archived, archive};
use crate::config::Config;
use crate::finding::rules::audit::STALE_BASE;
use crate::finding::{Finding, Safety};
use crate::openspec::audit::Order;
use crate::openspec::{Error, Roots, fix};
use crate::workspace::{FixBatch, Transaction};

#[derive(Default, Serialize, JsonSchema)]
pub struct ArchivedAll {
    /// In the order in which they were archived.
    archived: Vec<Archived>,
    /// The changes whose entries took in newer text of the specs first.
    merged: Vec<String>,
    left: Vec<Left>,
    /// Warnings about what was merged.
    pub findings: Vec<Finding>,
}

#[derive(Serialize, JsonSchema)]
struct Left {
    change: String,
    /// Whether it has tasks, and all are ticked.
    finished: bool,
    reason: String,
}

pub fn archive_all(transaction: &Arc<Transaction>, config: &Config) -> Result<ArchivedAll, Error> {
    let mut result = ArchivedAll::default();
    let mut finished = Vec::new();
    for tree in Roots::find(transaction, config)?.chosen()? {
        let changes = tree.changes()?;
        for change in Order::of(&tree, &changes).sequence.into_iter().map(|index| &changes[index]) {
            let reason = match (change.refuse_gaps(), change.progress()) {
                (Err(gap), _) => gap.to_string(),
                (_, (_, 0)) => "it has no tasks, so nothing says that it is finished".to_owned(),
                (_, (done, all)) if done < all => format!("{done} of its {all} tasks are done"),
                _ => {
                    finished.push((change.id.clone(), change.folder.clone()));
                    continue;
                }
            };
            result.left.push(Left { change: change.id.clone(), finished: false, reason });
        }
    }
    for (change, folder) in finished {
        // A change that is refused must leave nothing behind, not even its merge.
        let own = transaction.nested();
        let mut conflicts = Vec::new();
        let attempt =
            merge_newer_text(&own, config, &folder, &mut conflicts).and_then(|has_merged| {
                let roots = Roots::find(&own, config)?;
                let (tree, change) = roots.change(&folder)?;
                let mut archived =
                    archive(&tree, &own, &change, &Allow { open_tasks: false, replace: false })?;
                tree.apply_own_rules(&mut archived.findings);
                Ok((archived, has_merged))
            });
        match attempt {
            Ok((mut archived, has_merged)) => {
                own.commit()?;
                result.merged.extend(has_merged.then_some(change));
                result.findings.append(&mut archived.findings);
                result.archived.push(archived);
            }
            Err(Error::Refused(refusal)) => {
                let reasons = refusal
                    .strip_prefix(&format!("`{change}` was not archived\n"))
                    .unwrap_or(&refusal);
                conflicts.insert(0, reasons.to_owned());
                result.left.push(Left { change, finished: true, reason: conflicts.join("\n") });
            }
            Err(error) => return Err(error),
        }
    }
    let gone: Vec<String> = result.archived.iter().map(|one| one.change.clone()).collect();
    for stale in result.archived.iter_mut().flat_map(|one| &mut one.stale) {
        stale.retain(|other| !gone.contains(&other.change));
    }
    Ok(result)
}

/// Applies the three-way merge to the change's stale entries. Returns whether there was any to apply.
fn merge_newer_text(
    transaction: &Transaction,
    config: &Config,
    folder: &str,
    conflicts: &mut Vec<String>,
) -> Result<bool, Error> {
    let roots = Roots::find(transaction, config)?;
    let (tree, change) = roots.change(folder)?;
    let mut findings = Bases::with(
        &tree,
        &tree.changes()?,
        |other| other.id == change.id,
        |bases| {
            let mut trial =
                rehearse(&tree, &change, &Assumed::new()).conclude(Some(bases), tree.words);
            fix::for_dry_run(&tree, &change, &trial.specs, bases, &mut trial.findings);
            trial.findings
        },
    );
    findings.retain(|finding| finding.rule == STALE_BASE.name);
    conflicts.extend(findings.iter_mut().filter_map(|finding| finding.details.postscript.take()));
    let mut fixes = findings.iter().filter_map(|finding| finding.details.fix.as_deref());
    let Some(fix) = fixes.find(|fix| fix.safety == Safety::Safe) else { return Ok(false) };
    let mut batch = FixBatch::new(transaction);
    batch.add(fix).map_err(|reason| reason.to_string())?;
    batch.stage()?;
    Ok(true)
}
