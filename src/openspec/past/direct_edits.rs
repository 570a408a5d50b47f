//! Finds the requirements that a commit or a branch has edited with no change behind the edit.

use std::collections::{BTreeSet, HashMap};

use super::replaced::Replaced;
use super::unmerged::Archived;
use crate::finding::Finding;
use crate::finding::rules::audit::DIRECT_EDIT;
use crate::openspec::parse::{Block, Delta};
use crate::openspec::word_diff::{contains_edits, same_words};
use crate::openspec::{Error, Tree};
use crate::text::date;
use crate::text::format::{count, quoted_list};
use crate::workspace::git::Changed;
use crate::workspace::path;

/// A note for each such spec. `archives` are by spec.
pub fn find(
    tree: &Tree,
    then: &Tree,
    changed: &[Changed],
    archives: &HashMap<&str, Vec<Archived>>,
    replaced: &Replaced,
) -> Result<Vec<Finding>, Error> {
    let edited: Vec<_> =
        changed.iter().filter_map(|one| Some((one, tree.root.spec_at(&one.path)?))).collect();
    let active = if edited.is_empty() { Vec::new() } else { tree.changes()? };
    let mut findings = Vec::new();
    for (file, id) in edited {
        let former_id = file.from.as_deref().and_then(|from| tree.root.spec_at(from)).unwrap_or(id);
        let (Ok(old), Ok(new)) = (then.spec(former_id), tree.spec(id)) else { continue };
        let [old, new] = [&old, &new].map(|spec| {
            let blocks = spec.iter().flat_map(|spec| spec.all_blocks(tree.words));
            blocks.map(|block| (&*block.name, &**block)).collect::<HashMap<_, _>>()
        });
        let unarchived = unarchived(tree, then, changed, id)?;
        let mut names: BTreeSet<&str> = old.keys().chain(new.keys()).copied().collect();
        names.retain(|name| {
            let edit = Edit { name, old: old.get(name).copied(), new: new.get(name).copied() };
            let mut recent = archives.get(id).into_iter().flatten().filter(|one| one.is_recent);
            !edit.is_unchanged()
                && !recent.any(|one| edit.is_archived(one, replaced))
                && !active
                    .iter()
                    .filter_map(|change| change.delta(id))
                    .any(|one| edit.is_synced(one))
                && !unarchived.iter().any(|delta| edit.is_named_in(delta))
        });
        if names.is_empty() {
            continue;
        }
        let message = format!(
            "{} of the spec `{}` changed with no change behind that: {}",
            count(names.len(), "requirement"),
            tree.spec_id(id),
            quoted_list(&Vec::from_iter(&names))
        );
        let line = names.iter().filter_map(|name| Some(new.get(name)?.lines.start + 1)).min();
        let hint = "`specloom diff` shows the edit, with the same `--since`; `specloom new` starts a change for it";
        findings.push(DIRECT_EDIT.finding(message).at(&file.path, line).hint(hint));
    }
    Ok(findings)
}

/// The base's archived deltas whose change is now neither in the archive nor active.
pub fn vanished<'a>(
    tree: &'a Tree,
    changed: &'a [Changed],
) -> Result<impl Iterator<Item = &'a String>, Error> {
    let folders = [tree.change_names()?, tree.folders_in(&tree.root.archive)?].concat();
    let has_vanished = move |file: &&String| {
        let folder = path::below(&tree.root.archive, file).and_then(|below| below.split_once('/'));
        folder.is_some_and(|(name, _)| {
            !folders.iter().any(|other| date::without_date(other) == date::without_date(name))
        })
    };
    Ok(changed.iter().map(|one| one.from.as_ref().unwrap_or(&one.path)).filter(has_vanished))
}

/// The deltas for a spec that the base has in its archive, and whose change has been taken back.
fn unarchived(
    tree: &Tree,
    then: &Tree,
    changed: &[Changed],
    spec: &str,
) -> Result<Vec<Delta>, Error> {
    let ending = format!("/specs/{spec}/spec.md");
    let (mut deltas, vanished) = (Vec::new(), Vec::from_iter(vanished(tree, changed)?));
    for file in changed.iter().map(|one| one.from.as_ref().unwrap_or(&one.path)) {
        if path::within(&tree.root.archive, file)
            && file.ends_with(&ending)
            && !tree.view.exists(file)
            && !vanished.contains(&file)
        {
            deltas.extend(then.page(file)?.map(|page| Delta::parse(spec, page, tree.words)));
        }
    }
    Ok(deltas)
}

/// One requirement, at the base and now.
struct Edit<'a> {
    name: &'a str,
    old: Option<&'a Block>,
    new: Option<&'a Block>,
}

impl Edit<'_> {
    fn is_unchanged(&self) -> bool {
        self.old.zip(self.new).is_some_and(|(old, new)| same_words(old.content(), new.content()))
    }

    fn is_named_in(&self, delta: &Delta) -> bool {
        delta.names().any(|(_, name, _)| name == self.name)
    }

    /// An archive accounts for the edit, unless the base had text that it never saw and that is gone.
    fn is_archived(&self, archived: &Archived, replaced: &Replaced) -> bool {
        let Archived { change, delta, .. } = archived;
        let keeps_base = |(old, new): (&Block, &Block)| {
            let seen = replaced.text(change, delta, self.name);
            seen.is_none_or(|seen| contains_edits(&seen, old.content(), new.content()))
        };
        self.is_named_in(delta) && self.old.zip(self.new).is_none_or(keeps_base)
    }

    /// Whether the spec was brought into line with an active change's delta.
    fn is_synced(&self, delta: &Delta) -> bool {
        let entry = delta.blocks().find(|(_, block)| block.name == self.name);
        match entry.zip(self.new) {
            Some(((_, entry), new)) => same_words(entry.content(), new.content()),
            None => {
                entry.is_none()
                    && self.is_named_in(delta)
                    && (self.old.is_none() || self.new.is_none())
            }
        }
    }
}
