//! Finds the active changes that an archive has made unarchivable.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::base::Bases;
use super::dry_run::rehearse;
use crate::finding::Safety;
use crate::finding::rules::audit::{
    EXISTING_REQUIREMENT, LOST_SCENARIO, MISSING_REQUIREMENT, STALE_BASE,
};
use crate::openspec::audit::Order;
use crate::openspec::parse::fold;
use crate::openspec::{Change, Error, Tree, fix};
use crate::text::format::shell_quoted;

#[derive(Serialize, JsonSchema)]
pub struct Stranded {
    pub change: String,
    /// The requirements for which its entries no longer fit.
    requirements: Vec<String>,
    /// What to do about it.
    fix: String,
}

/// `tree` shows the project after `archived` has gone into the archive.
pub fn find(tree: &Tree, archived: &Change) -> Result<Vec<Stranded>, Error> {
    let entries = |change: &Change| -> Vec<_> {
        let all = change
            .deltas
            .iter()
            .flat_map(|delta| delta.names().map(move |entry| (delta.clone(), entry)));
        all.map(|(delta, (_, name, line))| (delta, name.to_owned(), line)).collect()
    };
    let altered: HashSet<_> =
        entries(archived).iter().map(|(delta, name, _)| (delta.spec.clone(), fold(name))).collect();
    let shared = |change: &Change| {
        let mut shared = entries(change);
        shared.retain(|(delta, name, _)| altered.contains(&(delta.spec.clone(), fold(name))));
        shared
    };
    let changes = tree.changes()?;
    let is_affected = |change: &Change| !shared(change).is_empty();
    if !changes.iter().any(|change| is_affected(change)) {
        return Ok(Vec::new());
    }
    let order = Order::of(tree, &changes);
    let rules = [STALE_BASE, LOST_SCENARIO, MISSING_REQUIREMENT, EXISTING_REQUIREMENT]
        .map(|rule| rule.name);
    let judge = |bases: &Bases, index: usize, change: &Change| {
        let mut trial =
            rehearse(tree, change, &order.assumed(tree, index)).conclude(Some(bases), tree.words);
        fix::for_dry_run(tree, change, &trial.specs, bases, &mut trial.findings);
        let (mut requirements, mut is_fixable) = (Vec::new(), true);
        for (delta, name, line) in shared(change) {
            let place = (Some(&delta.page.path), Some(line + 1));
            let faults: Vec<_> = trial
                .findings
                .iter()
                .filter(|one| rules.contains(&&*one.rule) && (one.path.as_ref(), one.line) == place)
                .collect();
            if !faults.is_empty() {
                requirements.push(name);
            }
            is_fixable &= faults
                .iter()
                .all(|one| one.details.fix.as_ref().is_some_and(|fix| fix.safety == Safety::Safe));
        }
        let check = format!("specloom check change={}", shell_quoted(&change.id));
        let fix = match is_fixable {
            true => format!("`{check} --fix` merges the newer text in"),
            false => format!("`{check}` shows what `--fix` cannot merge, for you to settle"),
        };
        (!requirements.is_empty()).then(|| Stranded {
            change: change.id.clone(),
            requirements,
            fix,
        })
    };
    Ok(Bases::with(tree, &changes, is_affected, |bases| {
        let affected = changes.iter().enumerate().filter(|(_, change)| is_affected(change));
        affected.filter_map(|(index, change)| judge(bases, index, change)).collect()
    }))
}
