//! Keeps a run that writes from building on another run's unfinished writes, which may yet be undone.
//!
//! A run holds the project's isolation lock exclusively while it has such writes on the disk. Other
//! runs that may write share the lock while they work, and give it up whenever they wait.

use std::io::ErrorKind;

use super::{Error, Transaction, Workspace, WriteTarget, journal, lock};
use crate::config;
use crate::storage::FileLock;

const LOCK: &str = ".specloom/unfinished.lock";
/// Set to the project's root for the programs that a run starts.
pub const PARENT_VARIABLE: &str = "SPECLOOM_PARENT";

#[derive(Default)]
pub(super) enum Isolation {
    #[default]
    Unlocked,
    Shared {
        _lock: FileLock,
    },
    Exclusive {
        _lock: FileLock,
    },
}

impl Workspace {
    /// None while another run has unfinished writes. Otherwise no run can make any until this one
    /// next waits, and the result is what the user should be told of crashed runs.
    pub fn try_isolate(&self) -> Result<Option<Vec<String>>, Error> {
        let mut isolation = lock(&self.isolation);
        if !matches!(*isolation, Isolation::Unlocked) || self.is_exempt() {
            return Ok(Some(Vec::new()));
        }
        match FileLock::try_share(&self.disk.root().join(LOCK)) {
            Ok(Some(_)) if self.is_another_run_committing() => return Ok(None),
            Ok(Some(shared)) => *isolation = Isolation::Shared { _lock: shared },
            Ok(None) => return Ok(None),
            // No run can have made unfinished writes without this lock.
            Err(cause) if is_state_unwritable(&cause) => return Ok(Some(Vec::new())),
            Err(cause) => return Err(Error::io("lock", LOCK)(cause)),
        }
        self.recover().map(Some)
    }

    /// Like [`Workspace::try_isolate`], but other runs then wait until this one's writes are finished.
    fn try_exclude_others(&self) -> Result<Option<Vec<String>>, Error> {
        let mut isolation = lock(&self.isolation);
        if matches!(*isolation, Isolation::Exclusive { .. }) || self.is_exempt() {
            return Ok(Some(Vec::new()));
        }
        *isolation = Isolation::Unlocked;
        self.disk.make_state_folder()?;
        let taken = FileLock::try_acquire(&self.disk.root().join(LOCK));
        let Some(exclusive) = taken.map_err(Error::io("lock", LOCK))? else { return Ok(None) };
        *isolation = Isolation::Exclusive { _lock: exclusive };
        self.recover().map(Some)
    }

    /// Gives up the lock, unless there are unfinished writes to guard.
    pub(super) fn end_isolation(&self) {
        if lock(&self.unfinished).is_empty() {
            *lock(&self.isolation) = Isolation::Unlocked;
        }
    }

    pub fn is_another_run_committing(&self) -> bool {
        self.target == WriteTarget::OnDisk && journal::is_locked(&self.disk)
    }

    /// The run that held the lock last may have been killed.
    fn recover(&self) -> Result<Vec<String>, Error> {
        let notes = journal::recover(&self.disk)?.notes();
        if !notes.is_empty() {
            self.forget_reads();
        }
        Ok(notes)
    }

    /// A run that a step's command has started is part of that step, and would wait for it for ever.
    fn is_exempt(&self) -> bool {
        self.target == WriteTarget::InMemory
            || config::variable(PARENT_VARIABLE)
                .is_some_and(|root| self.disk.root().as_os_str() == &*root)
    }
}

impl Transaction {
    /// Gets the isolation that [`Transaction::flush_for_subprocess`] needs. None if it must be waited for.
    pub fn try_isolate_for_early_writes(&self) -> Result<Option<Vec<String>>, Error> {
        if self.and_callers().any(Self::has_pending_changes) {
            self.workspace.try_exclude_others()
        } else {
            self.workspace.try_isolate()
        }
    }

    fn has_pending_changes(&self) -> bool {
        let pending = lock(&self.view.state).pending.clone();
        let changes = self.workspace.changes(&lock(&self.workspace.ledger), &pending);
        changes.is_ok_and(|changes| !changes.is_empty())
    }
}

/// Whether the failure shows that no run can lock or write anything in the state folder.
pub fn is_state_unwritable(cause: &std::io::Error) -> bool {
    matches!(
        cause.kind(),
        ErrorKind::NotFound
            | ErrorKind::NotADirectory
            | ErrorKind::PermissionDenied
            | ErrorKind::ReadOnlyFilesystem
            | ErrorKind::Unsupported
    )
}
