//! Commits several files as one step, which neither a crash nor a person's edit can tear.
//!
//! Each file has a slot in the journal's folder, in which its new content is staged. Once the
//! manifest is written, each slot is swapped with its file. The slot then holds what was displaced,
//! so that can be checked for an edit, and swapping again undoes the write.

mod manifest;
mod recovery;
mod slot;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::files::{Files, is_absent};
use super::path_policy::is_git_data;
use super::{Error, FileChange, ProjectFs, hex, path};
use crate::storage::{FileLock, faults};
use crate::text::format::quoted_list;
use manifest::{Entry, Manifest};
use slot::Slot;

pub use manifest::{Epilogue, FinishedWrites, StoreFile};
pub use recovery::{Recovery, recover};

const LOCK: &str = ".specloom/lock";
const FOLDER: &str = ".specloom/journal";
const MANIFEST: &str = ".specloom/journal/landing.json";
/// Where text goes that may neither be put in its file nor thrown away.
const KEPT: &str = ".specloom/kept";
/// A commit takes seconds at most, so a holder that takes longer has been suspended.
const LOCK_TIMEOUT: Duration = Duration::from_secs(30);

/// Holds the project's commit lock for as long as it lives.
pub(super) struct Journal<'a> {
    disk: &'a ProjectFs,
    _lock: FileLock,
}

/// Whether recovery may write to a path that a journal or an undo log names. It must lead through
/// no link and lie outside git's data, since either file can come with a clone.
pub(super) fn is_safe_target(disk: &ProjectFs, path: &str) -> bool {
    disk.folder.resolve(path).is_ok_and(|real| real == path && !is_git_data(&real))
}

/// Whether another run is in the middle of a commit.
pub(super) fn is_locked(disk: &ProjectFs) -> bool {
    matches!(FileLock::try_existing(&disk.root().join(LOCK)), Ok(None))
}

impl<'a> Journal<'a> {
    pub fn open(disk: &'a ProjectFs) -> Result<Self, Error> {
        let journal = Self::lock(disk, LOCK_TIMEOUT)?.ok_or(Error::Busy(LOCK))?;
        let recovery = journal.recover()?;
        if !recovery.problems.is_empty() {
            return Err(Error::Recovered(recovery.notes().join("; ")));
        }
        Ok(journal)
    }

    /// None if another run holds the lock for all of `timeout`.
    fn lock(disk: &'a ProjectFs, timeout: Duration) -> Result<Option<Self>, Error> {
        disk.make_state_folder()?;
        let (path, began) = (disk.root().join(LOCK), Instant::now());
        loop {
            if let Some(lock) = FileLock::try_acquire(&path).map_err(Error::io("lock", LOCK))? {
                return Ok(Some(Self { disk, _lock: lock }));
            }
            if began.elapsed() >= timeout {
                return Ok(None);
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    /// Writes all of `changes` or none. `prunable` lists the folders that go once they are empty,
    /// and gains those that are made. After `Error::Unrecorded` and `Error::HalfCommitted` the
    /// journal stays, for the next run to recover from.
    pub fn commit(
        &self,
        changes: &[FileChange],
        prunable: &mut BTreeSet<String>,
        epilogue: &Epilogue,
        finish: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let manifest = match self.stage(changes, prunable, epilogue) {
            Ok(manifest) => manifest,
            Err(error) => return self.clear(&[]).and(Err(error)),
        };
        let slots = manifest.slots(self.disk);
        if let Err(error) = self.swap_in(&slots.iter().collect::<Vec<_>>()) {
            let undone = self.roll_back(&slots);
            let closed = undone.and_then(|kept| self.close(&manifest, true).map(|()| kept));
            let kept = closed.map_err(|error| Error::HalfCommitted(Box::new(error)))?;
            return Err(match kept {
                Some(kept) => Error::PartlyKept { cause: Box::new(error), kept },
                None => error,
            });
        }
        let has_deletions = changes.iter().any(|change| change.after.is_none());
        finish()
            .and_then(|()| epilogue.write_records(self.disk))
            .and_then(|()| self.close(&manifest, has_deletions))
            .map_err(|error| Error::Unrecorded(Box::new(error)))
    }

    /// Like [`Journal::commit`], for changes that belong to no step and so have nothing to record.
    pub fn commit_files(&self, changes: &[FileChange]) -> Result<(), Error> {
        self.commit(changes, &mut BTreeSet::new(), &Epilogue::default(), || Ok(()))
    }

    fn stage(
        &self,
        changes: &[FileChange],
        prunable: &mut BTreeSet<String>,
        epilogue: &Epilogue,
    ) -> Result<Manifest, Error> {
        let dir = &self.disk.dir;
        dir.create_dir_all(FOLDER).map_err(Error::io("create", FOLDER))?;
        // New files go first, so that a file which is being moved is never in neither place.
        let mut changes: Vec<&FileChange> = changes.iter().collect();
        changes.sort_by_key(|change| change.before.is_some());
        let mut files = Vec::new();
        for (index, FileChange { path, before, after, mode_of }) in changes.into_iter().enumerate()
        {
            let entry = Entry::new(path, hex(before), hex(after));
            let slot = Slot::new(self.disk, index, &entry);
            // What a crash left there would be taken for the slot.
            slot.remove_from_tree();
            if let Some(bytes) = after {
                slot.stage(bytes, mode_of).map_err(Error::io("write", path))?;
                let folders = path::folders_above(path);
                prunable.extend(folders.filter(|folder| !dir.exists(folder)).map(str::to_owned));
            }
            files.push(entry);
        }
        let manifest = Manifest::new(self.disk, files, prunable.clone(), epilogue.clone());
        manifest.write(self.disk).map_err(Error::io("write", MANIFEST))?;
        Ok(manifest)
    }

    /// Fails if any file turns out to have been edited, and leaves the undoing to the caller.
    fn swap_in(&self, slots: &[&Slot]) -> Result<(), Error> {
        let check = |slot: &Slot| match slot.content() == slot.entry.before {
            true => Ok(()),
            false => Err(Error::ChangedMeanwhile(slot.entry.path.clone())),
        };
        for slot in slots {
            slot.swap().map_err(Error::io("write", &slot.entry.path))?;
            check(slot)?;
        }
        // An editor that had a file open may have written to it since it was displaced.
        slots.iter().copied().try_for_each(check)
    }

    /// Swaps every file back, but for those that someone has saved over. Their earlier text is
    /// kept, and the result says where.
    fn roll_back(&self, slots: &[Slot]) -> Result<Option<String>, Error> {
        let mut displaced = Vec::new();
        for slot in slots.iter().rev() {
            let swap = || slot.swap().map_err(Error::io("restore", &slot.entry.path));
            slot.finish_swap().map_err(Error::io("restore", &slot.entry.path))?;
            if !slot.is_swapped() {
                continue;
            }
            if slot.target_content() == slot.entry.after {
                swap()?;
                if !slot.is_swapped() {
                    continue;
                }
                // The file was saved just before that swap, so the saved text goes back.
                swap()?;
            }
            displaced.push(slot);
        }
        self.keep(displaced)
    }

    /// Moves what the slots hold to a folder of its own, unless their files hold the same.
    fn keep(&self, mut slots: Vec<&Slot>) -> Result<Option<String>, Error> {
        slots.retain(|slot| slot.content().is_some() && slot.content() != slot.target_content());
        if slots.is_empty() {
            return Ok(None);
        }
        let folder = self.free_name_in_kept("files");
        let mut paths = Vec::new();
        for slot in slots {
            let path = &slot.entry.path;
            slot.move_to(&format!("{folder}/{path}")).map_err(Error::io("keep", path))?;
            paths.push(path);
        }
        Ok(Some(format!(
            "{} could not be put back, as the tree has changed; the earlier text is in `{folder}`",
            quoted_list(&paths)
        )))
    }

    /// Puts text that has no place in the project where a person can find it, and says where.
    pub fn keep_text(&self, path: &str, bytes: &[u8]) -> Result<String, Error> {
        let (dir, kept) = (&self.disk.dir, self.free_name_in_kept(path::split(path).1));
        let written = dir.create_dir_all(KEPT).and_then(|()| dir.write(&kept, bytes));
        written.map_err(Error::io("write", &kept))?;
        Ok(kept)
    }

    fn free_name_in_kept(&self, name: &str) -> String {
        let mut names = (1..).map(|number| format!("{KEPT}/{number}-{name}"));
        names.find(|name| !self.disk.dir.exists(name)).unwrap_or_default()
    }

    /// Ends a commit that is wholly done or wholly undone.
    fn close(&self, manifest: &Manifest, may_leave_folders_empty: bool) -> Result<(), Error> {
        let prune = || {
            // Deepest first. Removing a folder that is not empty fails, which is what keeps it.
            for folder in manifest.prune.iter().rev().filter(|folder| !is_git_data(folder)) {
                let _ = self.disk.dir.remove_dir(folder);
            }
        };
        if may_leave_folders_empty {
            prune();
        }
        let slots = manifest.slots(self.disk);
        let has_slots_in_the_tree = slots.iter().any(Slot::is_beside_target);
        self.clear(&slots)?;
        if may_leave_folders_empty && has_slots_in_the_tree {
            prune();
        }
        Ok(())
    }

    /// The manifest goes first: without it, what is left is only litter.
    fn clear(&self, slots: &[Slot]) -> Result<(), Error> {
        let removed = |result: std::io::Result<()>| match result {
            Err(cause) if !is_absent(&cause) => Err(Error::io("remove", FOLDER)(cause)),
            _ => Ok(()),
        };
        if self.disk.dir.exists(MANIFEST) {
            removed(faults::point().and_then(|()| self.disk.dir.remove_file(MANIFEST)))?;
        }
        slots.iter().for_each(Slot::remove_from_tree);
        removed(self.disk.dir.remove_dir_all(FOLDER))
    }
}
