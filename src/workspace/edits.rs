//! What a step or a run did to files, as diffs and byte for byte, and putting that back.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Content, Error, Transaction, Workspace, hex, lock, path};
use crate::text::{diff, encoding};

/// A file that the run changed, or would change.
#[derive(Debug, Clone, Serialize)]
pub struct Write {
    pub path: String,
    pub diff: String,
    #[serde(skip)]
    pub kind: WriteKind,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum WriteKind {
    Written,
    Deleted,
    Moved,
}

pub struct Edit {
    pub path: String,
    pub before: Content,
    pub after: Content,
    moved_from: Option<String>,
    /// Whether the fence hides it. Such a file can only have been moved with its folder.
    pub is_secret: bool,
}

/// A file as it was before a run. A hash is none where the file is absent.
pub struct Original {
    pub path: String,
    pub before_hash: Option<String>,
    pub after_hash: Option<String>,
    pub before: Option<Vec<u8>>,
}

impl Edit {
    pub fn diff(&self) -> String {
        match &self.moved_from {
            Some(old) => rename_diff(old, &self.path),
            None => unified_diff(&self.path, &self.before, &self.after),
        }
    }

    pub fn hashes(&self) -> (Option<String>, Option<String>) {
        (hex(&self.before), hex(&self.after))
    }
}

impl Workspace {
    /// The net effect of the run, by path.
    pub fn writes(&self) -> Vec<Write> {
        let ledger = lock(&self.ledger);
        let source_of = |path: &String| {
            let old = ledger
                .moved_from
                .get(path)
                .filter(|old| ledger.committed.get(*old) == Some(&None))?;
            (ledger.originals.get(old) == ledger.committed.get(path)).then_some(old)
        };
        let sources: BTreeSet<&String> = ledger.committed.keys().filter_map(source_of).collect();
        let arrived = ledger
            .moved_from
            .iter()
            .filter(|(new, _)| matches!(ledger.committed.get(*new), Some(Some(_))));
        let edited_sources: BTreeSet<&String> = arrived.map(|(_, old)| old).collect();
        let pairs = ledger.originals.iter().zip(ledger.committed.values());
        let writes = pairs
            .filter(|((path, before), after)| before != after && !sources.contains(path))
            .map(|((path, before), after)| {
                let (diff, kind) = match (source_of(path), after) {
                    (Some(old), _) => (rename_diff(old, path), WriteKind::Moved),
                    (None, Some(_)) => (unified_diff(path, before, after), WriteKind::Written),
                    // A file that was edited on its way is written in its new place, and is not lost.
                    (None, None) if edited_sources.contains(path) => {
                        (unified_diff(path, before, after), WriteKind::Moved)
                    }
                    (None, None) => (unified_diff(path, before, after), WriteKind::Deleted),
                };
                Write { path: path.clone(), diff, kind }
            });
        writes.collect()
    }

    /// Like [`Workspace::writes`], with the bytes. A move is a deletion and a new file.
    pub fn edits(&self) -> Vec<Edit> {
        let ledger = lock(&self.ledger);
        let pairs = ledger.originals.iter().zip(ledger.committed.values());
        let changed = pairs.filter(|((_, before), after)| before != after);
        changed.map(|((path, before), after)| self.edit(path, before, after)).collect()
    }

    fn edit(&self, path: &str, before: &Content, after: &Content) -> Edit {
        Edit {
            path: path.to_owned(),
            before: before.clone(),
            after: after.clone(),
            moved_from: None,
            is_secret: self.fence.check_read(path, || false).is_err(),
        }
    }
}

impl Transaction {
    /// What committing will have done. A called workflow's writes count as its caller's.
    pub fn edits(&self) -> Vec<Edit> {
        let (state, view) = (lock(&self.state), lock(&self.view.state));
        let paths: BTreeSet<&String> = view.pending.keys().chain(state.replaced.keys()).collect();
        if paths.is_empty() || self.caller.is_some() {
            return Vec::new();
        }
        let (workspace, ledger) = (&self.workspace, lock(&self.workspace.ledger));
        let moved: BTreeSet<&String> =
            paths.iter().filter_map(|path| ledger.moved_from.get(*path)).collect();
        let edits = paths.difference(&moved).filter_map(|&path| {
            let committed = ledger.committed.get(path).cloned();
            let before = state.replaced.get(path).cloned();
            let before = before.or_else(|| workspace.current(&ledger, path).ok())?;
            let after = view.pending.get(path).cloned().or(committed)?;
            let moved_from = ledger.moved_from.get(path).filter(|_| before.is_none()).cloned();
            (before != after).then(|| Edit { moved_from, ..workspace.edit(path, &before, &after) })
        });
        edits.collect()
    }

    /// Puts back all of the files or none, since half of a move or a merge is worse than either.
    /// Returns those that it changed, or every obstacle.
    pub fn restore<'a>(&self, originals: &'a [Original]) -> Result<Vec<&'a Original>, Vec<String>> {
        let (mut restored, mut obstacles) = (Vec::new(), Vec::new());
        for original in originals {
            match self.stage_original(original) {
                Ok(true) => restored.push(original),
                Ok(false) => {}
                Err(obstacle) => obstacles.push(obstacle),
            }
        }
        if !obstacles.is_empty() {
            return Err(obstacles);
        }
        let deleted = restored.iter().filter(|one| one.before_hash.is_none());
        self.prune(deleted.flat_map(|one| path::folders_above(&one.path)));
        // Under the project's lock, this checks once more that each file is as it was just seen.
        self.commit().map_err(|error| vec![error.to_string()])?;
        Ok(restored)
    }

    fn stage_original(&self, original: &Original) -> Result<bool, String> {
        let Original { path, before_hash, after_hash, before } = original;
        let real = self.writable(path)?;
        if real != *path {
            return Err(Error::NotAFile(path.clone()).into());
        }
        let (now, before) = (hex(&self.content(&real)?), before.as_deref().map(Into::into));
        if now == *before_hash {
            Ok(false)
        } else if now != *after_hash {
            Err(format!("`{path}` has changed since"))
        } else if hex(&before) != *before_hash {
            Err(format!(
                "`{path}` was not kept, as it was too large, or held a secret whose key is gone"
            ))
        } else {
            Ok(self.stage(real, before).map(|()| true)?)
        }
    }
}

fn rename_diff(old: &str, new: &str) -> String {
    format!("rename from {old}\nrename to {new}\n")
}

fn unified_diff(path: &str, before: &Content, after: &Content) -> String {
    let side = |content: &Content, prefix: &str| match content {
        Some(bytes) => (format!("{prefix}/{path}"), encoding::decode(bytes).ok()),
        None => ("/dev/null".to_owned(), Some(String::new())),
    };
    match (side(before, "a"), side(after, "b")) {
        ((old_name, Some(old)), (new_name, Some(new))) if old != new => {
            diff::unified(&old, &new, Some((&old_name, &new_name)))
        }
        ((old_name, Some(_)), (new_name, Some(_))) => format!("--- {old_name}\n+++ {new_name}\n"),
        ((old_name, _), (new_name, _)) => {
            format!("Binary files {old_name} and {new_name} differ\n")
        }
    }
}
