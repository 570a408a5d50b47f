//! Archiving: merges a change's deltas into the specs and moves its folder, as one landing.

mod archived;
pub(super) mod base;
mod draft;
pub(super) mod hazards;
mod history;
pub(super) mod merge;
mod record;
pub(super) mod retire;
pub(super) mod taken_in;
pub(super) mod trial;
pub(super) mod verdict;

use std::rc::Rc;

use schemars::JsonSchema;
use serde::Serialize;

use super::audit::Order;
use super::parse::{Block, Spec, fold};
use super::tree::{SPECS, spec_path};
use super::{Change, Tree};
use crate::finding::rules::audit;
use crate::finding::{self, Finding, Level};
use crate::text::words::count;
use crate::workspace::{Error, path};
use base::{Bases, claims};
use merge::Counts;
use record::Record;
use trial::{Assumed, Outcome, Trial, destination, rehearse};

pub struct Allow {
    pub open_tasks: bool,
    /// Overwriting text that came into a spec after the change was written.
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

/// A trial's outcome for one spec, with the merged text written out.
struct Rewrite {
    id: String,
    before: Option<Rc<Spec>>,
    after: Option<Spec>,
    counts: Counts,
}

/// The error is the whole refusal, naming each rule, place and fix.
pub fn archive(tree: &Tree, change: &Change, allow: &Allow) -> Result<Archived, String> {
    let changes = tree.changes()?;
    let is_touched =
        |other: &&Change| other.deltas.iter().any(|delta| change.delta(&delta.spec).is_some());
    Bases::with(tree, changes.iter().filter(is_touched), |bases| {
        archive_among(tree, change, &changes, bases, allow)
    })
}

fn archive_among(
    tree: &Tree,
    change: &Change,
    changes: &[Change],
    bases: &Bases,
    allow: &Allow,
) -> Result<Archived, String> {
    let Trial { specs, mut findings } = rehearse(tree, change, &Assumed::new())
        .conclude(Some(bases).filter(|_| !allow.replace), tree.words);
    // Merged too early, a removal would find nothing, and the requirement would come in after it.
    let early = Order::of(tree, changes).finding(change);
    findings.extend(early.map(|finding| Finding { level: Level::Error, ..finding }));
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
        return Err(format!("`{}` was not archived\n{}", change.id, reasons.join("\n")));
    }
    let specs = specs.into_iter().map(|Outcome { id, before, after, counts }| Rewrite {
        id,
        before,
        after: after.map(|draft| draft.whole(tree.words)),
        counts,
    });
    let specs: Vec<Rewrite> = specs.collect();
    // Archived with the change, this tells what a block on some other branch was written against.
    rebase(tree, change)?;
    for other in changes.iter().filter(|other| other.id != change.id) {
        record_bases(tree, bases, change, &specs, other)?;
    }
    let merged = specs.into_iter().map(|spec| write(tree, spec)).collect::<Result<_, _>>()?;
    let path = destination(change);
    tree.view.move_folder(&change.folder, &path).map_err(|error| match error {
        Error::NotAFile(path) => format!(
            "{}: `{path}` is a link or a special file; move it out of the change",
            audit::UNMOVABLE.name
        ),
        other => other.to_string(),
    })?;
    Ok(Archived { change: change.id.clone(), path, specs: merged, findings })
}

/// Says that the change's entries are meant for the specs as they are now. Returns what they name.
pub fn rebase(tree: &Tree, change: &Change) -> Result<Vec<(String, String)>, String> {
    // Read first, so that a newer version's record is not overwritten.
    Record::load(tree, change)?;
    let mut record = Record::empty();
    let mut rebased = Vec::new();
    for delta in &change.deltas {
        let Some(spec) = tree.spec(&delta.spec)? else { continue };
        for current in claims(delta).filter_map(|claim| spec.block(claim.name)) {
            record.set(&delta.spec, &current.name, current.content());
            rebased.push((delta.spec.clone(), current.name.clone()));
        }
    }
    if !rebased.is_empty() {
        record.save(tree, change)?;
    }
    Ok(rebased)
}

/// Notes in `other` the text that it was written against, where this archive is about to alter it.
fn record_bases(
    tree: &Tree,
    bases: &Bases,
    change: &Change,
    specs: &[Rewrite],
    other: &Change,
) -> Result<(), String> {
    let mut record = None;
    for Rewrite { id, before, after, .. } in specs {
        let (Some(ours), Some(theirs), Some(after)) = (change.delta(id), other.delta(id), after)
        else {
            continue;
        };
        for new in &after.blocks {
            let old = before.as_ref().and_then(|before| before.block(ours.former_name(&new.name)));
            let claim = old.and_then(|old| claims(theirs).find(|claim| claim.name == old.name));
            // A rival ADDED will have to become a MODIFIED, which has then seen none of this text.
            let is_rival = old.is_none()
                && theirs.added.iter().any(|block| fold(&block.name) == fold(&new.name));
            if is_rival
                || (claim.is_some() && old.is_some_and(|old| old.content() != new.content()))
            {
                let record = match &mut record {
                    Some(record) => record,
                    None => record.insert(Record::load(tree, other)?),
                };
                let earlier = claim
                    .zip(old)
                    .and_then(|(claim, old)| bases.outdated(other, record, theirs, &claim, old));
                record.set(
                    id,
                    &new.name,
                    earlier.as_deref().or(old.map(Block::content)).unwrap_or_default(),
                );
            }
        }
    }
    record.map_or(Ok(()), |record| record.save(tree, other))
}

fn write(tree: &Tree, Rewrite { id, before, after, counts }: Rewrite) -> Result<MergedSpec, Error> {
    let path = spec_path(&id);
    let action = match (&before, &after) {
        _ if counts == Counts::default() => Action::Unchanged,
        (_, None) => Action::Retired,
        (None, _) => Action::Created,
        _ => Action::Updated,
    };
    match after.filter(|_| action != Action::Unchanged) {
        Some(after) => {
            let text = after.page.text(after.page.all());
            let uses_crlf = before.is_some_and(|before| before.page.uses_crlf);
            let text = if uses_crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
            tree.view.put_bytes(&path, Some(text.as_bytes()))?;
        }
        None if action == Action::Retired => {
            tree.view.put_bytes(&path, None)?;
            let folders = std::iter::successors(Some(path::split(&path).0), |folder| {
                Some(path::split(folder).0)
            });
            tree.view.prune(folders.take_while(|folder| *folder != SPECS));
        }
        None => {}
    }
    Ok(MergedSpec { spec: id, path, action, counts })
}
