//! The one door to the project's files. Everything here is synchronous.
//!
//! A [`Workspace`] lasts for one run. Each step sees it through a [`View`], which holds the step's
//! writes until it succeeds.

mod bundled;
mod bytes;
mod disk;
mod edits;
mod error;
mod fence;
mod files;
pub mod git;
mod ignores;
mod journal;
mod listing;
mod memo;
pub mod path;
mod pushed;
mod record;
mod sight;
mod sparse;
mod unfinished;
mod versions;
mod view;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use ignores::Ignores;
use journal::Journal;

pub use bundled::{bundled, bundled_below, bundled_source};
pub use disk::Disk;
pub use edits::{Edit, Original, Write, WriteKind};
pub use error::Error;
pub use fence::Fence;
pub use files::{Kind, read_outer_file};
pub use journal::{ALL_IS_WELL, recover};
pub use pushed::{Batch, Cache, Needs, Pushed, Reachable};
pub use record::{Difference, Record};
pub use view::{Author, Claim, View};

/// A file's bytes, or none for a file that is absent or deleted.
type Content = Option<Arc<[u8]>>;
type Writes = BTreeMap<String, Content>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Landing {
    OnDisk,
    /// Later steps see the writes, and the disk does not.
    InMemory,
}

pub struct Workspace {
    disk: Arc<Disk>,
    fence: Arc<Fence>,
    ignores: Ignores,
    landing: Landing,
    began: SystemTime,
    ledger: Mutex<Ledger>,
    unfinished: Mutex<unfinished::Unfinished>,
    memo: Mutex<Option<memo::Memo>>,
}

/// What the run has seen and done, by real path.
#[derive(Default)]
struct Ledger {
    /// Each file as the run first saw it or last landed it.
    seen: HashMap<String, Option<blake3::Hash>>,
    /// Each written file as it was before the run.
    originals: Writes,
    landed: Writes,
    /// Folders that go once they are empty: those that the run made, and those that it moved.
    prunable: BTreeSet<String>,
    /// When calls with effects were under way.
    effects: Vec<RangeInclusive<SystemTime>>,
    /// For each file that was moved, where from.
    moved_from: HashMap<String, String>,
}

struct Change {
    path: String,
    before: Content,
    after: Content,
    /// The file whose mode it takes: itself, unless it is being moved.
    mode_of: String,
}

impl Workspace {
    pub fn new(disk: Arc<Disk>, fence: Arc<Fence>, landing: Landing) -> Arc<Self> {
        let ignores = Ignores::new(disk.clone());
        Arc::new(Self {
            disk,
            fence,
            ignores,
            landing,
            began: SystemTime::now(),
            ledger: Mutex::default(),
            unfinished: Mutex::default(),
            memo: Mutex::default(),
        })
    }

    /// A warning, if listings have left out files because git could not say whether it tracks them.
    pub fn ignore_warning(&self) -> Option<String> {
        self.ignores.doubt()
    }

    fn current(&self, ledger: &Ledger, real: &str) -> Result<Content, Error> {
        match ledger.landed.get(real) {
            Some(content) if self.landing == Landing::InMemory => Ok(content.clone()),
            _ => Ok(self.disk.read(real)?.map(Arc::from)),
        }
    }

    /// Lands all of `writes` or none, and returns what they replaced.
    fn land(&self, writes: &Writes) -> Result<Writes, Error> {
        if !writes.is_empty() {
            self.forget_reads();
        }
        let mut ledger = lock(&self.ledger);
        let mut changes = self.changes(&ledger, writes)?;
        // A run that changes nothing takes no lock, so it works in a read-only project.
        if self.landing == Landing::OnDisk && !changes.is_empty() {
            let journal = Journal::open(&self.disk)?;
            // Another run may have landed while this one waited for the lock.
            changes = self.changes(&ledger, writes)?;
            journal.land(&changes, &mut ledger.prunable)?;
            if let Some(record) = &self.disk.record {
                record.note_landing(&changes, &ledger.prunable);
            }
        }
        ledger.seen.extend(writes.iter().map(|(path, after)| (path.clone(), hash(after))));
        let mut replaced = Writes::new();
        for Change { path, before, after, .. } in changes {
            ledger.originals.entry(path.clone()).or_insert_with(|| before.clone());
            ledger.landed.insert(path.clone(), after);
            replaced.insert(path, before);
        }
        Ok(replaced)
    }

    fn changes(&self, ledger: &Ledger, writes: &Writes) -> Result<Vec<Change>, Error> {
        let mut changes = Vec::new();
        for (path, after) in writes {
            let before = self.current(ledger, path)?;
            if before == *after {
                continue;
            }
            self.disk.files.check_changeable(path)?;
            if ledger.seen.get(path) != Some(&hash(&before)) {
                return Err(Error::ChangedMeanwhile(path.clone()));
            }
            let mode_of =
                ledger.moved_from.get(path).filter(|_| before.is_none()).unwrap_or(path).clone();
            changes.push(Change { path: path.clone(), before, after: after.clone(), mode_of });
        }
        Ok(changes)
    }
}

fn hash(content: &Content) -> Option<blake3::Hash> {
    content.as_deref().map(blake3::hash)
}

fn hex(content: &Content) -> Option<String> {
    hash(content).map(|hash| hash.to_string())
}

/// No state is left half-changed under these locks, so a poisoned one is still good.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
