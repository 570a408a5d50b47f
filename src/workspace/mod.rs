//! The one door to the project's files. Everything here is synchronous.
//!
//! A [`Workspace`] lasts for one run. Each step reads it through a [`View`], and writes in a
//! [`Transaction`], which is committed if the step succeeds.

mod bundled;
mod bytes;
mod client_files;
mod concurrent_edits;
mod edits;
mod error;
mod facts;
mod files;
pub mod git;
mod git_view;
mod ignores;
mod inputs;
mod isolation;
mod journal;
mod listing;
mod overlay;
pub mod path;
mod path_policy;
mod period;
mod project_fs;
mod ranges;
mod read_cache;
mod read_set;
mod read_task;
mod run_cache;
#[cfg(test)]
#[cfg(unix)]
pub mod scratch;
mod sparse;
mod transaction;
mod undo_log;
mod unfenced;
mod unrecorded;
mod view;
mod watch_set;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use crate::storage::lock;
use crate::text::ContentHash;
use ignores::Ignores;
use journal::{Epilogue, Journal};

pub use bundled::{bundled, bundled_below, bundled_source};
pub use client_files::{Batch, Cache, ClientFs, Needs, Reachable};
pub use edits::{Edit, Original, Write, WriteKind};
pub use error::Error;
pub use facts::{COARSEST_TIME, FactCache, Stamp, Version};
pub use files::{Kind, read_outer_file};
pub use isolation::{PARENT_VARIABLE, is_state_unwritable};
pub use journal::{Recovery, StoreFile, recover};
pub use path_policy::{PathPolicy, SITE_FOLDER, WriteRules};
pub use period::Period;
pub use project_fs::ProjectFs;
pub use read_set::{ReadSet, Seen};
pub use read_task::ReadTask;
pub use transaction::{ConflictCheck, FixBatch, Transaction, Unapplied};
pub use unrecorded::has_unrecorded_writes;
pub use view::{Author, View};
pub use watch_set::{Difference, WatchSet};

/// A file's bytes, or none for a file that is absent or deleted.
type Content = Option<Arc<[u8]>>;
/// A file's bytes with their hash, or none.
type Hashed = Option<(Arc<[u8]>, ContentHash)>;
type Writes = BTreeMap<String, Content>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WriteTarget {
    OnDisk,
    /// Later steps see the writes, and the disk does not.
    InMemory,
}

pub struct Workspace {
    disk: Arc<ProjectFs>,
    fence: Arc<PathPolicy>,
    ignores: Arc<Ignores>,
    target: WriteTarget,
    began: SystemTime,
    ledger: Mutex<Ledger>,
    unfinished: Mutex<undo_log::UndoLog>,
    isolation: Mutex<isolation::Isolation>,
    /// None if the commits are not a run's.
    marks: Mutex<Option<unrecorded::UnrecordedMarks>>,
    read_cache: Mutex<read_cache::ReadCache>,
    run_cache: Mutex<Vec<run_cache::Entry>>,
}

/// What the run has seen and done, by real path.
#[derive(Default)]
struct Ledger {
    /// Each file as the run saw it or last wrote it.
    seen: ReadSet,
    /// The files whose text a workflow has used, and so may be writing an update of.
    used: HashSet<String>,
    /// Each written file as it was before the run.
    originals: Writes,
    committed: Writes,
    /// How many commits have begun.
    commits: u64,
    /// Folders that go once they are empty: those that the run made, and those that it moved.
    prunable: BTreeSet<String>,
    /// When calls with effects were under way.
    effects: Vec<RangeInclusive<SystemTime>>,
    /// For each file that was moved, where from.
    moved_from: HashMap<String, String>,
    /// Whether a commit was left for the next run to settle. Until then nothing may be written or
    /// undone, as it is not known on top of what.
    has_left_journal: bool,
}

struct FileChange {
    path: String,
    before: Content,
    after: Content,
    /// The file whose mode it takes: itself, unless it is being moved.
    mode_of: String,
}

impl Workspace {
    pub fn new(disk: Arc<ProjectFs>, fence: Arc<PathPolicy>, target: WriteTarget) -> Arc<Self> {
        let ignores = Arc::new(Ignores::new(disk.clone()));
        Self::with_ignores(disk, fence, ignores, target)
    }

    fn for_reading(
        disk: Arc<ProjectFs>,
        fence: Arc<PathPolicy>,
        ignores: Arc<Ignores>,
    ) -> Arc<Self> {
        Self::with_ignores(disk, fence, ignores, WriteTarget::InMemory)
    }

    fn with_ignores(
        disk: Arc<ProjectFs>,
        fence: Arc<PathPolicy>,
        ignores: Arc<Ignores>,
        target: WriteTarget,
    ) -> Arc<Self> {
        Arc::new(Self {
            disk,
            fence,
            ignores,
            target,
            began: SystemTime::now(),
            ledger: Mutex::default(),
            unfinished: Mutex::default(),
            isolation: Mutex::default(),
            marks: Mutex::default(),
            read_cache: Mutex::default(),
            run_cache: Mutex::default(),
        })
    }

    /// A warning, if listings have left out files because git could not say whether it tracks them.
    pub fn ignore_warning(&self) -> Option<String> {
        self.ignores.doubt()
    }

    fn current(&self, ledger: &Ledger, real: &str) -> Result<Content, Error> {
        self.committed_in_memory(ledger, real).map_or_else(|| self.on_disk(real), Ok)
    }

    fn committed_in_memory(&self, ledger: &Ledger, real: &str) -> Option<Content> {
        if self.target == WriteTarget::InMemory {
            ledger.committed.get(real).cloned()
        } else {
            None
        }
    }

    fn on_disk(&self, real: &str) -> Result<Content, Error> {
        Ok(self.disk.read(real)?.map(Arc::from))
    }

    /// Commits all of `writes` or none, and returns what they replaced. The `epilogue` is done if they
    /// reach the disk.
    fn commit(&self, writes: &Writes, epilogue: &Epilogue) -> Result<Writes, Error> {
        let committed = self.apply(writes, epilogue);
        // This comes last, since another thread may have listed a folder halfway through.
        if !writes.is_empty() {
            self.forget_reads();
        }
        committed
    }

    fn apply(&self, writes: &Writes, epilogue: &Epilogue) -> Result<Writes, Error> {
        let mut ledger = lock(&self.ledger);
        ledger.commits += u64::from(!writes.is_empty());
        if ledger.has_left_journal && !writes.is_empty() {
            return Err(Error::AfterFailedCommit);
        }
        let mut changes = self.changes(&ledger, writes)?;
        let mut outcome = Ok(());
        if self.target == WriteTarget::OnDisk && changes.is_empty() && epilogue.finishes.is_none() {
            // A run that changes nothing takes no lock, so it works in a read-only project.
            epilogue.write_records(&self.disk)?;
        } else if self.target == WriteTarget::OnDisk {
            let journal = Journal::open(&self.disk)?;
            // Another run may have committed while this one waited for the lock.
            changes = self.changes(&ledger, writes)?;
            tracing::debug!(files = changes.len(), "committing");
            self.mark_commit()?;
            let finish = || self.note_finished(epilogue.finishes.as_ref());
            let committed = journal.commit(&changes, &mut ledger.prunable, epilogue, finish);
            ledger.has_left_journal =
                matches!(committed, Err(Error::Unrecorded(_) | Error::HalfCommitted(_)));
            match committed {
                Err(error @ Error::Unrecorded(_)) => outcome = Err(error),
                committed => committed?,
            }
            if let Some(watch_set) = &self.disk.watch_set {
                watch_set.note_commit(&changes, &ledger.prunable);
            }
        }
        for (path, after) in writes {
            ledger.seen.set_content(path, Seen::of_content(after));
            ledger.used.remove(path);
        }
        let mut replaced = Writes::new();
        for FileChange { path, before, after, .. } in changes {
            ledger.originals.entry(path.clone()).or_insert_with(|| before.clone());
            ledger.committed.insert(path.clone(), after);
            replaced.insert(path, before);
        }
        outcome.map(|()| replaced)
    }

    fn changes(&self, ledger: &Ledger, writes: &Writes) -> Result<Vec<FileChange>, Error> {
        let mut changes = Vec::new();
        for (path, after) in writes {
            let before = self.current(ledger, path)?;
            let is_as_seen = ledger.seen.contents.get(path) == Some(&Seen::of_content(&before));
            // Two runs that each add one to a number write the same text, and one update is lost.
            let is_update =
                || ledger.used.contains(path) && !self.was_changed_by_an_effect(ledger, path);
            if before == *after && (is_as_seen || !is_update()) {
                continue;
            }
            self.disk.files.check_changeable(path)?;
            if !is_as_seen {
                return Err(Error::ChangedMeanwhile(path.clone()));
            }
            let mode_of =
                ledger.moved_from.get(path).filter(|_| before.is_none()).unwrap_or(path).clone();
            changes.push(FileChange { path: path.clone(), before, after: after.clone(), mode_of });
        }
        Ok(changes)
    }
}

fn hex(content: &Content) -> Option<String> {
    content.as_deref().map(|bytes| ContentHash::of(bytes).to_string())
}

fn hashed(content: Content) -> Hashed {
    let bytes = content?;
    let hash = ContentHash::of(&bytes);
    Some((bytes, hash))
}
