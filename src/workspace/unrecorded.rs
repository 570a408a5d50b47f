//! Marks for writes that history does not hold, so that `runs undo last` cannot pass over them.
//!
//! A run makes a mark before it commits, and removes it once history has its files. Whatever keeps
//! the run from history, from a kill to a locked database, thus leaves the mark.

use super::files::Files;
use super::{Error, ProjectFs, Workspace, lock};

const FOLDER: &str = ".specloom/unrecorded";

#[derive(Default)]
pub(super) struct UnrecordedMarks {
    own: Option<String>,
    /// The marks that were there at the run's first commit, and so stand for earlier writes.
    earlier: Vec<String>,
}

/// Whether the last run to write may be missing from history.
pub fn has_unrecorded_writes(disk: &ProjectFs) -> Result<bool, Error> {
    Ok(!marks(disk)?.is_empty())
}

fn marks(disk: &ProjectFs) -> Result<Vec<String>, Error> {
    let entries = disk.folder.entries(FOLDER)?;
    Ok(entries.into_iter().map(|(name, _)| format!("{FOLDER}/{name}")).collect())
}

impl Workspace {
    /// Makes this workspace's commits count as a run's. Those of an undo do not.
    pub fn mark_commits(&self) {
        lock(&self.marks).get_or_insert_default();
    }

    /// Each commit gets a new name, so that a run which saw the last one does not remove this one.
    pub(super) fn mark_commit(&self) -> Result<(), Error> {
        let Some(UnrecordedMarks { own, earlier }) = &mut *lock(&self.marks) else { return Ok(()) };
        let (dir, mark) = (&self.disk.dir, format!("{FOLDER}/{:016x}", fastrand::u64(..)));
        if own.as_ref().is_none_or(|last| dir.rename(last, dir, &mark).is_err()) {
            *earlier = marks(&self.disk)?;
            let created = dir.create_dir_all(FOLDER).and_then(|()| dir.create(&mark));
            created.map_err(Error::io("write", FOLDER))?;
        }
        *own = Some(mark);
        Ok(())
    }

    /// Ends a run. A mark that cannot be removed only makes `runs undo last` ask for a number.
    pub fn settle_marks(&self, is_recorded: bool) {
        let has_written = {
            let ledger = lock(&self.ledger);
            ledger.originals.values().ne(ledger.committed.values())
        };
        let Some(UnrecordedMarks { own, earlier }) = &mut *lock(&self.marks) else { return };
        let mut obsolete = if has_written { std::mem::take(earlier) } else { Vec::new() };
        if is_recorded || !has_written {
            obsolete.extend(own.take());
        }
        for mark in obsolete {
            let _ = self.disk.dir.remove_file(mark);
        }
    }
}
