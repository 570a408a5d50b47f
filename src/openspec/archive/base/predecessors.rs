//! Finds an entry's previous version, through edits, renames, moves, deletions and rebases.

use std::collections::HashMap;
use std::sync::Arc;

use super::entries::{Entry, EntryList};
use super::location::DeltaFile;
use super::snapshots::{Snapshots, cached};
use super::trace::Revision;
use crate::openspec::parse::fold;
use crate::openspec::word_diff::{is_mostly_same, wording_key};
use crate::workspace::git::history::{CommitId, HistoryError};

/// The delta files of one spec from which an entry may have been copied.
#[derive(Default)]
pub struct Sources {
    /// The files that are searched for every entry: deleted ones, and those that git cannot give.
    unindexed: Vec<Arc<DeltaFile>>,
    /// The active files, by the folded name and the wording of each entry that they ever committed.
    active: HashMap<(String, String), Vec<Arc<DeltaFile>>>,
}

/// An entry's keys in `Sources::active`. A removal has none.
fn source_keys(entry: &Entry) -> Vec<(String, String)> {
    let Some(wording) = &entry.wording else { return Vec::new() };
    entry.names.iter().map(|name| (fold(name), wording_key(wording))).collect()
}

impl Snapshots<'_> {
    /// The versions that `entry` was made from: one for each parent that has it, or else the last
    /// one before it was deleted. There are none for a new entry.
    pub fn predecessors(&self, entry: &Entry) -> Result<Vec<Entry>, HistoryError> {
        let mut in_place = Vec::new();
        for &parent in self.parents(entry.revision) {
            in_place.push((parent, self.namesake(Revision::Commit(parent), &entry.file, entry)?));
        }
        let is_unchanged =
            in_place.iter().flat_map(|(_, found)| found).any(|old| old.has_same_wording(entry));
        if !is_unchanged && entry.revision == Revision::Uncommitted {
            self.edited_entries.update(|count| count + 1);
        }
        let mut found = Vec::new();
        for (parent, old) in in_place {
            let moved = if is_unchanged { None } else { self.moved_from(parent, entry)? };
            found.extend(match (old, moved) {
                // Another file was moved over this one.
                (Some(_), Some(moved)) if moved.has_same_wording(entry) => Some(moved),
                (old, moved) => old.or(moved),
            });
        }
        if found.is_empty() {
            found.extend(self.restored_from(entry)?);
        }
        Ok(found.into_iter().map(|old| self.at_last_change(old)).collect())
    }

    /// The same entry in commits that are no ancestors. A rebase, squash, cherry-pick or stash
    /// copies an entry to a newer commit, and leaves such an original behind.
    pub fn originals(&self, entry: &Entry) -> Result<Vec<Entry>, HistoryError> {
        let ancestors = self.ancestors(entry.revision);
        let mut originals = Vec::new();
        for version in self.git.graph.versions(&entry.file.path) {
            let candidate = Revision::Commit(version.commit);
            let is_later = |own: CommitId| {
                self.git.graph.commit(version.commit).commit_time
                    > self.git.graph.commit(own).commit_time
                    || self.ancestors(candidate)[own]
            };
            if ancestors[version.commit]
                || matches!(entry.revision, Revision::Commit(own) if is_later(own))
            {
                continue;
            }
            let found = self.namesake(candidate, &entry.file, entry)?;
            originals.extend(found.filter(|original| original.has_same_wording(entry)));
        }
        Ok(originals)
    }

    /// Skips the commits that changed neither the delta nor its base file.
    fn at_last_change(&self, entry: Entry) -> Entry {
        let Revision::Commit(commit) = entry.revision else { return entry };
        let paths = [&entry.file.path, &entry.file.base_file_path].into_iter();
        let changes = paths.filter_map(|path| self.git.graph.version_at(commit, path));
        let last = changes.map(|version| version.commit).max().unwrap_or(commit);
        Entry { revision: Revision::Commit(last), ..entry }
    }

    /// The entry that `file` has at `revision` for the requirement that `entry` names.
    fn namesake(
        &self,
        revision: Revision,
        file: &Arc<DeltaFile>,
        entry: &Entry,
    ) -> Result<Option<Entry>, HistoryError> {
        let entries = self.entries(revision, file)?;
        Ok(entries.namesakes(entry).min_by_key(|other| other.names != entry.names).cloned())
    }

    /// The entry of `parent` that left its place as `entry` appeared, and is most like it.
    fn moved_from(&self, parent: CommitId, entry: &Entry) -> Result<Option<Entry>, HistoryError> {
        let mut candidates = Vec::new();
        for old in self.departures(parent, entry.revision)?.related_to(entry) {
            if self.could_have_become(old, entry)? {
                candidates.push(old.clone());
            }
        }
        Ok(candidates.into_iter().max_by_key(|old| {
            let is_same_change = old.file.change == entry.file.change;
            let is_same_spec = old.file.spec == entry.file.spec;
            (old.has_same_name(entry), old.has_same_wording(entry), is_same_change, is_same_spec)
        }))
    }

    /// The entries of `parent` that `child` no longer has in the same file.
    fn departures(
        &self,
        parent: CommitId,
        child: Revision,
    ) -> Result<Arc<EntryList>, HistoryError> {
        cached(&self.caches(child).departures, (parent, child), || {
            let mut departed = EntryList::default();
            for file in self.changed_files(parent, child) {
                if self.git.graph.blob_at(parent, &file.path).is_none() {
                    continue;
                }
                let remaining = self.entries(child, file)?;
                for old in &self.entries(Revision::Commit(parent), file)?.all {
                    if remaining.namesakes(old).next().is_none() {
                        departed.push(old.clone());
                    }
                }
            }
            Ok(departed)
        })
    }

    /// The files of `parent` that may differ in `child`.
    fn changed_files(&self, parent: CommitId, child: Revision) -> Vec<&Arc<DeltaFile>> {
        if let Revision::Commit(commit) = child
            && self.parents(child).first() == Some(&parent)
        {
            let changed = self.git.graph.commit(commit).changed.iter();
            return changed.filter_map(|path| self.git.files.get(path)).collect();
        }
        let differs = |file: &&Arc<DeltaFile>| {
            let Some(blob) = self.git.graph.blob_at(parent, &file.path) else { return false };
            match child {
                Revision::Commit(commit) => {
                    self.git.graph.blob_at(commit, &file.path) != Some(blob)
                }
                Revision::Uncommitted => file
                    .archived_as
                    .as_ref()
                    .is_none_or(|folder| !self.archive(child).folders.contains(folder)),
            }
        };
        self.git.files.values().filter(differs).collect()
    }

    /// Whether `old`, which is gone, is close enough to `new` to count as the same entry.
    fn could_have_become(&self, old: &Entry, new: &Entry) -> Result<bool, HistoryError> {
        let is_same_change = old.file.change == new.file.change;
        let is_alike = || match (&old.wording, &new.wording) {
            (Some(old), Some(new)) => is_mostly_same(old, new),
            (old, new) => old == new,
        };
        if !old.has_same_name(new) {
            // The header followed a rename in the spec, or had a mistake in it.
            return Ok(is_same_change
                && old.is_addition == new.is_addition
                && is_alike()
                && self.requirement(new.revision, old)?.is_none());
        }
        if is_same_change || old.has_same_wording(new) {
            return Ok(true);
        }
        // An entry that left because its change was archived has not moved to another change.
        let was_archived = || self.archive(new.revision).changes.contains(&old.file.change);
        let is_same_kind = old.wording.is_some() == new.wording.is_some();
        Ok(is_same_kind && (old.file.spec == new.file.spec || is_alike()) && !was_archived())
    }

    /// The files in which `restored_from` could find `entry`, in order of path.
    fn possible_sources(&self, entry: &Entry) -> Result<Vec<Arc<DeltaFile>>, HistoryError> {
        let spec = &entry.file.spec;
        let sources =
            cached(&self.sources, spec.clone(), || Ok::<_, HistoryError>(self.sources(spec)))?;
        let mut files = [self.files_of_change(&entry.file.change), &sources.unindexed].concat();
        for key in source_keys(entry) {
            files.extend(sources.active.get(&key).into_iter().flatten().cloned());
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup_by(|a, b| a.path == b.path);
        Ok(files)
    }

    fn sources(&self, spec: &str) -> Sources {
        let archive = self.archive(Revision::Uncommitted);
        let mut sources = Sources::default();
        for file in self.files_for_spec(spec) {
            if !self.is_active(file) {
                if file.archived_as.as_ref().is_none_or(|folder| !archive.folders.contains(folder))
                {
                    sources.unindexed.push(file.clone());
                }
                continue;
            }
            for version in self.git.graph.versions(&file.path) {
                // A version that git cannot give must fail only the entries that need it.
                let Ok(entries) = self.entries(Revision::Commit(version.commit), file) else {
                    sources.unindexed.push(file.clone());
                    break;
                };
                for key in entries.all.iter().flat_map(source_keys) {
                    sources.active.entry(key).or_default().push(file.clone());
                }
            }
        }
        sources
    }

    /// The last version of an entry that was deleted earlier and is now back, or that was copied
    /// here and deleted from its old change afterwards. A copy whose source stays is a new entry.
    fn restored_from(&self, entry: &Entry) -> Result<Option<Entry>, HistoryError> {
        let ancestors = self.ancestors(entry.revision);
        let archive_then = self.archive(entry.revision);
        let archive_now = self.archive(Revision::Uncommitted);
        let mut latest: Option<Entry> = None;
        for file in &self.possible_sources(entry)? {
            let is_same_change = file.change == entry.file.change;
            let is_in_archive = match &file.archived_as {
                Some(folder) => archive_now.folders.contains(folder),
                None => archive_then.changes.contains(&file.change),
            };
            if is_in_archive {
                continue;
            }
            let has_stayed = file.path != entry.file.path
                && self.namesake(Revision::Uncommitted, file, entry)?.is_some()
                && self.namesake(entry.revision, file, entry)?.is_some();
            if has_stayed {
                continue;
            }
            for version in self.git.graph.versions(&file.path).iter().rev() {
                let revision = Revision::Commit(version.commit);
                if !ancestors[version.commit] || revision == entry.revision {
                    continue;
                }
                let Some(old) = self.namesake(revision, file, entry)? else { continue };
                if is_same_change || (old.wording.is_some() && old.has_same_wording(entry)) {
                    if latest.as_ref().is_none_or(|latest| latest.revision < revision) {
                        latest = Some(old);
                    }
                    break;
                }
            }
        }
        Ok(latest)
    }
}
