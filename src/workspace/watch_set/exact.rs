//! A watch set as the record of what one cached fact has read.

use std::collections::{BTreeSet, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use super::{State, WatchSet};
use crate::storage::lock;
use crate::workspace::{Error, Seen, path};

/// A path on which a watch set's reads depend.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Dependency {
    /// It was read, listed or looked at.
    Read(PathBuf),
    Absent(PathBuf),
    /// A folder above one of the others.
    Route(PathBuf),
}

impl Dependency {
    pub fn path(&self) -> &Path {
        let (Self::Read(path) | Self::Absent(path) | Self::Route(path)) = self;
        path
    }
}

impl WatchSet {
    /// A watcher overlooks what is not worth a run, such as an editor's swap file. This one overlooks
    /// nothing.
    pub(in crate::workspace) fn exact(root: &Path) -> Arc<Self> {
        Arc::new(Self { root: root.to_owned(), is_exact: true, state: Mutex::default() })
    }

    pub(in crate::workspace) fn is_exact(&self) -> bool {
        self.is_exact
    }

    pub(in crate::workspace) fn note_failure(&self, error: &Error) {
        if matches!(error, Error::Io { cause, .. } if cause.kind() != ErrorKind::PermissionDenied) {
            lock(&self.state).has_failed_read = true;
        }
    }

    /// Whether a read has failed for a cause that may pass with no change to the files.
    pub(in crate::workspace) fn has_failed_read(&self) -> bool {
        lock(&self.state).has_failed_read
    }

    /// Grows whenever there is a new dependency.
    pub(in crate::workspace) fn size(&self) -> usize {
        let state = lock(&self.state);
        let reads = state.reads.contents.len() + state.reads.kinds.len() + state.folders.len();
        let links = state.links.len() + state.unlinked.len();
        reads + links + state.outer_files.len() + state.git_folders.len()
    }

    pub(in crate::workspace) fn dependencies(&self) -> Vec<Dependency> {
        let State { reads, links, unlinked, folders, outer_files, git_folders, .. } =
            &*lock(&self.state);
        let is_only_resolved = |path: &&String| {
            !reads.contents.contains_key(*path) && !reads.kinds.contains_key(*path)
        };
        let resolved = links.keys().chain(unlinked.keys().filter(is_only_resolved));
        let contents = reads.contents.iter().map(|(path, seen)| (path, *seen == Seen::Absent));
        let kinds = reads.kinds.iter().map(|(path, seen)| (path, *seen == Seen::Absent));
        let others = resolved.chain(folders).map(|path| (path, false));
        let mut dependencies = Vec::new();
        let mut routes = BTreeSet::from([""]);
        for (path, is_absent) in contents.chain(kinds).chain(others) {
            let absolute = self.root.join(path);
            dependencies.push(match is_absent {
                true => Dependency::Absent(absolute),
                false => Dependency::Read(absolute),
            });
            for folder in path::upwards(path::split(path).0) {
                if !routes.insert(folder) {
                    break;
                }
                dependencies.push(Dependency::Route(self.root.join(folder)));
            }
        }
        dependencies.extend(outer_files.iter().chain(git_folders).cloned().map(Dependency::Read));
        dependencies
    }

    /// Counts what `other` has read as read by this one. Copying it is put off until the watcher asks,
    /// which is after the run's result is shown.
    pub(in crate::workspace) fn include(&self, other: Arc<Self>) {
        lock(&self.state).included.push(other);
    }

    /// The state, with all that was included.
    pub(super) fn whole_state(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        let mut copied = HashSet::new();
        for other in std::mem::take(&mut state.included) {
            if copied.insert(Arc::as_ptr(&other)) {
                state.copy_from(&lock(&other.state));
            }
        }
        state
    }
}

impl State {
    fn copy_from(&mut self, other: &Self) {
        for (path, seen) in &other.reads.contents {
            self.reads.note_content(path, seen.clone());
        }
        for (path, seen) in &other.reads.kinds {
            let own = self.reads.kinds.entry(path.clone()).or_insert_with(|| seen.clone());
            if own != seen {
                *own = Seen::ChangedWhileRead;
            }
        }
        for (path, seen) in &other.links {
            self.links.entry(path.clone()).or_insert_with(|| seen.clone());
        }
        for (identity, (query, theirs)) in &other.queries {
            let first = || (query.clone(), theirs.clone());
            let (_, ours) = self.queries.entry(identity.clone()).or_insert_with(first);
            if ours == theirs {
                continue;
            }
            // The run has used two answers. No later answer equals this one, so it runs again.
            let paths = ours.keys().chain(theirs.keys());
            let differing = paths.filter(|path| ours.get(*path) != theirs.get(*path));
            for path in differing.cloned().collect::<Vec<_>>() {
                ours.insert(path, "changed while it was read".to_owned());
            }
        }
        for (path, verdict) in &other.ignored {
            self.ignored.entry(path.clone()).or_insert(*verdict);
        }
        self.fence = self.fence.take().or_else(|| other.fence.clone());
        self.folders.extend(other.folders.iter().cloned());
        self.outer_files.extend(other.outer_files.iter().cloned());
        self.git_folders.extend(other.git_folders.iter().cloned());
    }
}
