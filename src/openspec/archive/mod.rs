//! Archiving: merges a change's deltas into the specs and moves its folder, in one transaction.

mod all;
mod archived;
pub(super) mod base;
pub(super) mod base_file;
mod draft;
pub(super) mod dry_run;
pub(super) mod hazards;
pub(super) mod merge;
mod recording;
pub(super) mod retire;
mod stranded;
pub(super) mod verdict;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::audit::Order;
use super::parse::Spec;
use super::{Change, Error, Tree, unread};
use crate::finding::rules::audit;
use crate::finding::{self, Finding, Level};
use crate::text::format::count;
use crate::workspace::{self, Transaction, path};
use base::{Bases, unchecked_finding};
use dry_run::{Assumed, MergeOutcome, Trial, destination, rehearse};
use merge::Counts;
use recording::{record_bases, record_replaced};
use stranded::Stranded;

pub use all::{ArchivedAll, archive_all};
pub use base_file::{BASE_FILE, BaseFile};
pub use recording::rebase;

/// The refusals that the caller overrides.
pub struct Allow {
    pub open_tasks: bool,
    /// Allows overwriting text that came into a spec after the change was written.
    pub replace: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Archived {
    change: String,
    /// Where the change's folder went.
    path: String,
    specs: Vec<MergedSpec>,
    /// Warnings about what was merged.
    pub findings: Vec<Finding>,
    /// The other changes that cannot be archived any more as they are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stale: Option<Vec<Stranded>>,
}

#[derive(Serialize, JsonSchema)]
struct MergedSpec {
    spec: String,
    path: String,
    action: Action,
    #[serde(flatten)]
    counts: Counts,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Created,
    Updated,
    Retired,
    Unchanged,
}

/// The dry run's outcome for one spec, with the merged text written out.
struct Rewrite {
    id: String,
    before: Option<Arc<Spec>>,
    after: Option<Spec>,
    counts: Counts,
}

/// Archives `change`. If it is refused, the error names each rule, place and fix.
pub fn archive(
    tree: &Tree,
    transaction: &Transaction,
    change: &Change,
    allow: &Allow,
) -> Result<Archived, Error> {
    let changes = tree.changes()?;
    let is_touched =
        |other: &Change| other.deltas.iter().any(|delta| change.delta(&delta.spec).is_some());
    let archived = Bases::with(tree, &changes, is_touched, |bases| {
        archive_among(tree, transaction, change, &changes, bases, allow)
    })?;
    Ok(Archived { stale: Some(stranded::find(&tree.seen_in(transaction), change)?), ..archived })
}

fn archive_among(
    tree: &Tree,
    transaction: &Transaction,
    change: &Change,
    changes: &[Arc<Change>],
    bases: &Bases,
    allow: &Allow,
) -> Result<Archived, Error> {
    let Trial { specs, mut findings, unchecked } = rehearse(tree, change, &Assumed::new())
        .conclude(if allow.replace { None } else { Some(bases) }, tree.words);
    let unread = unread::in_change(tree, change)?;
    // Check the order, because a removal that is archived before the addition would remove nothing.
    let early = match changes.iter().position(|other| other.id == change.id) {
        Some(index) => Order::of(tree, changes).findings(index),
        None => Vec::new(),
    };
    // `check` only warns of these findings, but they stop an archive.
    let warnings =
        early.into_iter().chain(unchecked_finding(&unchecked)).chain(unread.iter().cloned());
    findings.extend(warnings.map(|finding| Finding { level: Level::Error, ..finding }));
    finding::sort(&mut findings);
    let mut reasons: Vec<String> =
        findings.iter().filter(|one| one.level == Level::Error).map(Finding::as_text).collect();
    let (done, all) = change.progress();
    if done < all && !allow.open_tasks {
        reasons.push(format!(
            "{} of {all} open; finish them, or pass `allow_open_tasks=true`",
            count(all - done, "task")
        ));
    }
    if !reasons.is_empty() {
        return Err(format!("`{}` was not archived\n{}", change.id, reasons.join("\n")).into());
    }
    let specs = specs.into_iter().map(|MergeOutcome { id, before, after, counts }| Rewrite {
        id,
        before,
        after: after.map(|draft| draft.whole(tree.words)),
        counts,
    });
    let specs: Vec<Rewrite> = specs.collect();
    for other in changes.iter().filter(|other| other.id != change.id) {
        record_bases(tree, transaction, bases, change, &specs, other)?;
    }
    record_replaced(tree, transaction, change)?;
    let merged =
        specs.into_iter().map(|spec| write(tree, transaction, spec)).collect::<Result<_, _>>()?;
    let path = destination(tree, change);
    transaction.move_folder(&change.folder, &path).map_err(|error| match error {
        workspace::Error::NotAFile(path) => Error::Refused(format!(
            "{}: `{path}` is a link or a special file; move it out of the change",
            audit::UNMOVABLE.name
        )),
        other => other.into(),
    })?;
    Ok(Archived { change: change.id.clone(), path, specs: merged, findings, stale: None })
}

fn write(
    tree: &Tree,
    transaction: &Transaction,
    Rewrite { id, before, after, counts }: Rewrite,
) -> Result<MergedSpec, Error> {
    let path = tree.root.spec_path(&id);
    let action = match (&before, &after) {
        _ if counts == Counts::default() => Action::Unchanged,
        (_, None) => Action::Retired,
        (None, _) => Action::Created,
        _ => Action::Updated,
    };
    match after {
        Some(after) if action != Action::Unchanged => {
            let text = after.page.text(after.page.all());
            let uses_crlf = before.is_some_and(|before| before.page.uses_crlf);
            let text = if uses_crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
            transaction.put_bytes(&path, Some(text.as_bytes()))?;
        }
        None if action == Action::Retired => {
            transaction.put_bytes(&path, None)?;
            let folders = path::upwards(&path).skip(1);
            transaction.prune(folders.take_while(|folder| *folder != tree.root.specs));
        }
        _ => {}
    }
    Ok(MergedSpec { spec: tree.spec_id(&id), path, action, counts })
}
