//! What a run has read, so that a watcher can tell whether running again could give another result.

mod differences;
mod exact;
mod git_state;
mod query;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use super::path::{self, upwards};
use super::{Error, FileChange, Kind, PathPolicy, ReadSet, Seen, View, lock};
use crate::config::STATE_FOLDER;
use crate::text::ContentHash;
use git_state::GitState;

pub use differences::Difference;
pub(super) use exact::Dependency;
pub(super) use query::{Query, QueryResult};

pub struct WatchSet {
    root: PathBuf,
    is_exact: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By real path, as first read or last written.
    reads: ReadSet,
    /// Only the paths that lead elsewhere, or nowhere.
    links: BTreeMap<String, Seen<String>>,
    /// The paths that lead through no link. Only an exact set has them. It is a map so that
    /// `at_or_below` can search it.
    unlinked: BTreeMap<String, ()>,
    /// By identity, each with its first answer.
    queries: HashMap<String, (Query, QueryResult)>,
    /// What the queries were asked through.
    fence: Option<Arc<PathPolicy>>,
    /// The folders that were listed.
    folders: BTreeSet<String>,
    /// What git's rules said of each path, by the path and whether it was known to be a folder.
    /// None if git could not say.
    ignored: BTreeMap<(String, bool), Option<bool>>,
    /// Files beyond the fence that a verdict or a query's answer hangs on.
    outer_files: BTreeSet<PathBuf>,
    /// Where git keeps its refs and its index, if it was asked.
    git_folders: BTreeSet<PathBuf>,
    /// Whether some of the project's files were read from git's index.
    is_sparse: bool,
    /// The paths that the run wrote or meant to, and the folders above them.
    own: BTreeSet<String>,
    committed: BTreeSet<String>,
    /// When other programs were at work for the run.
    calls: Vec<RangeInclusive<SystemTime>>,
    /// The reads of the cached facts that the run used, until they are copied in.
    included: Vec<Arc<WatchSet>>,
    has_failed_read: bool,
}

fn content_of(read: &Result<Option<Vec<u8>>, Error>) -> Seen<ContentHash> {
    Seen::of(read, |bytes| ContentHash::of(bytes))
}

fn kind_of(found: &Result<Option<(Kind, u64)>, Error>) -> Seen<Kind> {
    Seen::of(found, |(kind, _)| *kind)
}

fn link_of(real: &Result<String, Error>) -> Seen<String> {
    real.as_ref().map_or(Seen::Unreadable, |real| Seen::Present(real.clone()))
}

impl State {
    fn follow_git(&mut self, root: &Path) {
        let GitState { files, folders } = GitState::of(root);
        self.outer_files.extend(files);
        self.git_folders.extend(folders);
    }
}

impl WatchSet {
    pub fn new(root: &Path) -> Arc<Self> {
        Arc::new(Self { root: root.to_owned(), is_exact: false, state: Mutex::default() })
    }

    /// A file that was read whole and not through the fence, such as one named on the command line.
    pub fn note_outer_file(&self, file: &Path, read: &std::io::Result<Vec<u8>>) {
        let mut state = lock(&self.state);
        state.outer_files.insert(file.to_owned());
        let query = Query::OuterFile(file.to_owned());
        state.queries.insert(query.identity(), (query, Query::of_outer_file(file, read)));
    }

    pub(super) fn note_ignored(&self, path: &str, is_known_folder: bool, verdict: Option<bool>) {
        lock(&self.state).ignored.entry((path.to_owned(), is_known_folder)).or_insert(verdict);
    }

    /// A file of git's on which it depends what is ignored.
    pub(super) fn note_ignore_source(&self, file: PathBuf) {
        lock(&self.state).outer_files.insert(file);
    }

    pub(super) fn note_sparse_checkout(&self, index: PathBuf) {
        let mut state = lock(&self.state);
        state.is_sparse = true;
        state.outer_files.insert(index);
    }

    pub(super) fn note_content(&self, real: &str, read: &Result<Option<Vec<u8>>, Error>) {
        if path::within(STATE_FOLDER, real) {
            return;
        }
        let now = content_of(read);
        lock(&self.state).reads.note_content(real, now);
    }

    pub(super) fn note_kind(&self, real: &str, found: &Result<Option<(Kind, u64)>, Error>) {
        lock(&self.state).reads.note_kind(real, kind_of(found));
    }

    pub(super) fn note_link(&self, named: &str, real: &Result<String, Error>) {
        if !real.as_ref().is_ok_and(|real| real == named) {
            lock(&self.state).links.entry(named.to_owned()).or_insert_with(|| link_of(real));
        } else if self.is_exact {
            lock(&self.state).unlinked.insert(named.to_owned(), ());
        }
    }

    pub(super) fn note_folder(&self, real: &str) {
        lock(&self.state).folders.insert(real.to_owned());
    }

    pub(super) fn note_own(&self, real: &str) {
        lock(&self.state).own.extend(upwards(real).map(str::to_owned));
    }

    pub(super) fn note_commit(&self, changes: &[FileChange], folders: &BTreeSet<String>) {
        let mut state = lock(&self.state);
        state.own.extend(folders.iter().cloned());
        for FileChange { path, after, .. } in changes {
            state.reads.set_content(path, Seen::of_content(after));
            state.committed.insert(path.clone());
        }
    }

    pub(super) fn note_call(&self, span: RangeInclusive<SystemTime>) {
        lock(&self.state).calls.push(span);
    }

    /// The folders in which a change could matter. Some may not exist.
    pub fn folders(&self) -> BTreeSet<PathBuf> {
        let state = self.whole_state();
        let paths =
            state.reads.contents.keys().chain(state.reads.kinds.keys()).chain(state.links.keys());
        let holding = paths.map(|path| path::split(path).0);
        let mut folders = BTreeSet::from([""]);
        for folder in holding.chain(state.folders.iter().map(String::as_str)) {
            for above in upwards(folder) {
                if !folders.insert(above) {
                    break;
                }
            }
        }
        let inner = folders.into_iter().map(|folder| self.root.join(folder).components().collect());
        // A folder that does not exist yet shows up in the nearest one that does.
        let holding =
            |file: &PathBuf| file.ancestors().skip(1).find_map(|up| dunce::canonicalize(up).ok());
        let outer = state.outer_files.iter().filter_map(holding);
        inner.chain(outer).chain(state.git_folders.iter().cloned()).collect()
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let state = self.whole_state();
        let inner = state.reads.contents.keys().map(|file| self.root.join(file));
        inner.chain(state.outer_files.iter().cloned()).collect()
    }

    /// How many of the project's files were read.
    pub fn file_count(&self) -> usize {
        self.whole_state().reads.contents.values().filter(|seen| **seen != Seen::Absent).count()
    }

    /// Whether the run itself has written `path`.
    pub fn has_committed(&self, path: &str) -> bool {
        lock(&self.state).committed.contains(path)
    }

    /// Whether `path` last changed while another program was at work for the run.
    pub fn changed_during_a_call(&self, path: &str) -> bool {
        // What is gone left its time on the folder.
        let changed = upwards(path)
            .find_map(|path| self.root.join(path).symlink_metadata().ok()?.modified().ok());
        changed.is_some_and(|time| lock(&self.state).calls.iter().any(|span| span.contains(&time)))
    }
}

impl View {
    pub(super) fn note_query(
        &self,
        query: impl FnOnce() -> Query,
        answer: impl FnOnce() -> QueryResult,
    ) {
        let Some(watch_set) = &self.workspace.disk.watch_set else { return };
        let query = query();
        let identity = query.identity();
        if lock(&watch_set.state).queries.contains_key(&identity) {
            return;
        }
        let answer = answer();
        let mut state = lock(&watch_set.state);
        state.fence.get_or_insert_with(|| Arc::new(self.workspace.fence.without_write_rules()));
        if query.asks_git() {
            state.follow_git(&watch_set.root);
        }
        state.queries.insert(identity, (query, answer));
    }
}
