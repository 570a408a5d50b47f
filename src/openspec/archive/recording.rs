//! Writes base files: on `openspec.rebase`, and when an archive alters a requirement that other
//! changes touch.

use super::Rewrite;
use super::base::{Base, Bases, Source, touched_requirements};
use super::base_file::BaseFile;
use crate::openspec::parse::{Block, Delta, fold};
use crate::openspec::{Change, Error, Tree};
use crate::workspace::Transaction;

/// Records the specs' present texts as the bases of the change's entries. Returns the spec and the
/// requirement name of each entry.
pub fn rebase(
    tree: &Tree,
    transaction: &Transaction,
    change: &Change,
) -> Result<Vec<(String, String)>, Error> {
    // Load the base file first, so that one from a newer specloom is refused and not overwritten.
    let earlier = BaseFile::load(tree, change)?;
    let (mut base_file, rebased) = present_texts(tree, change)?;
    if rebased.is_empty() {
        return Ok(rebased);
    }
    let changes = tree.changes()?;
    let confirm = |bases: &Bases| -> Result<(), Error> {
        for delta in &change.deltas {
            let Some(spec) = tree.spec(&delta.spec)? else { continue };
            for touched in touched_requirements(delta) {
                let Some(current) = touched.target(&spec) else { continue };
                let stored = earlier.stored(&delta.spec, touched.names());
                let confirmations = stored.map_or(0, |stored| stored.confirmations);
                if confirmations > 0 {
                    base_file.set_confirmations(&delta.spec, &current.name, confirmations);
                }
                if let Ok(Some(base)) = bases.find(change, &base_file, delta, &touched, current)
                    && base.is_stale(&touched, current)
                {
                    let next = confirmations.wrapping_add(1).max(1);
                    base_file.set_confirmations(&delta.spec, &current.name, next);
                }
            }
        }
        Ok(())
    };
    Bases::with(tree, &changes, |other| other.id == change.id, confirm)?;
    base_file.save(transaction, change)?;
    Ok(rebased)
}

/// Stores the texts that an archive replaces. The base file is archived with the change, and later
/// shows what an entry on another branch was written against.
pub(super) fn record_replaced(
    tree: &Tree,
    transaction: &Transaction,
    change: &Change,
) -> Result<(), Error> {
    // Load the base file first, so that one from a newer specloom is refused and not overwritten.
    BaseFile::load(tree, change)?;
    let (base_file, names) = present_texts(tree, change)?;
    if names.is_empty() { Ok(()) } else { base_file.save(transaction, change) }
}

/// A base file with the present text of each requirement that the change touches, and a list of
/// their specs and names.
fn present_texts(tree: &Tree, change: &Change) -> Result<(BaseFile, Vec<(String, String)>), Error> {
    let mut base_file = BaseFile::empty();
    let mut names = Vec::new();
    for delta in &change.deltas {
        let Some(spec) = tree.spec(&delta.spec)? else { continue };
        for current in touched_requirements(delta).filter_map(|touched| touched.target(&spec)) {
            base_file.set(&delta.spec, &current.name, current.content());
            names.push((tree.spec_id(&delta.spec), current.name.clone()));
        }
    }
    Ok((base_file, names))
}

/// Stores the bases of the `other` change's entries for the requirements that this archive will
/// alter.
pub(super) fn record_bases(
    tree: &Tree,
    transaction: &Transaction,
    bases: &Bases,
    change: &Change,
    specs: &[Rewrite],
    other: &Change,
) -> Result<(), Error> {
    let mut found: Vec<(&str, &str, Base)> = Vec::new();
    for Rewrite { id, before, after, .. } in specs {
        let (Some(ours), Some(theirs), Some(after)) = (change.delta(id), other.delta(id), after)
        else {
            continue;
        };
        for new in &after.blocks {
            let old = before.as_ref().and_then(|before| before.block(ours.former_name(&new.name)));
            if let Some(base) = base_to_store(tree, bases, other, theirs, old, new)? {
                found.push((id, &new.name, base));
            }
        }
    }
    if found.is_empty() {
        return Ok(());
    }
    let mut base_file = BaseFile::load(tree, other)?;
    for (spec, name, base) in found {
        base.store(&mut base_file, spec, name);
    }
    base_file.save(transaction, other)
}

/// The base of `delta`'s entry for a requirement that is about to go from `old` to `new`.
fn base_to_store(
    tree: &Tree,
    bases: &Bases,
    change: &Change,
    delta: &Delta,
    old: Option<&Block>,
    new: &Block,
) -> Result<Option<Base>, Error> {
    let recorded = |text: &str| Base { text: text.to_owned(), source: Source::Recorded };
    let Some(old) = old else {
        // A rival ADDED will have to become a MODIFIED, which has then seen none of this text.
        let is_rival = delta.added.iter().any(|block| fold(&block.name) == fold(&new.name));
        return Ok(is_rival.then(|| recorded("")));
    };
    if old.content() == new.content() {
        return Ok(None);
    }
    let Some(touched) =
        touched_requirements(delta).find(|touched| touched.names().contains(&&*old.name))
    else {
        return Ok(None);
    };
    if touched.changes_nothing(old) {
        return Ok(Some(recorded(old.content())));
    }
    Ok(match bases.find(change, &BaseFile::load(tree, change)?, delta, &touched, old) {
        Ok(Some(base)) => Some(base),
        // Without history, the present text is the earliest one that the entry is known to have
        // seen.
        Ok(None) => Some(recorded(old.content())),
        // Storing a base now would hide, even in a full clone, that the entry was never checked.
        Err(_) => None,
    })
}
