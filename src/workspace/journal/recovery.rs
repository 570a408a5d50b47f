//! What to do about a commit that a crash cut short. It is completed only if the files are as the
//! crash left them. Otherwise it is dropped whole, and never applied in part.

use std::time::Duration;

use super::manifest::{Entry, Manifest, VERSION};
use super::{FOLDER, Journal, KEPT, MANIFEST, Slot};
use crate::storage::versioned::{self, Unreadable};
use crate::workspace::files::Files;
use crate::workspace::{Error, ProjectFs, path, undo_log};

const COMPLETED: &str = "finished writing the files of an earlier run that was cut short";
const DROPPED: &str = "an earlier run was cut short while it wrote, and its files have been changed \
                       or put back since, so its writes were dropped";
const NOT_BEGUN: &str =
    "an earlier run was cut short before it had replaced any file, so its writes were dropped";
const UNDER_WAY: &str = "another run is in the middle of writing its files";
/// How long a run that is starting waits for another's commit to end.
const COMMIT_TIMEOUT: Duration = Duration::from_secs(2);

/// What was found of runs that crashed.
#[derive(Default, Debug)]
pub struct Recovery {
    /// An interrupted commit was finished, which needs nobody's attention.
    pub has_completed_commit: bool,
    /// What a person should look into before more is written.
    pub problems: Vec<String>,
}

impl Recovery {
    fn completed() -> Self {
        Self { has_completed_commit: true, problems: Vec::new() }
    }

    fn problem(message: impl Into<String>) -> Self {
        Self { has_completed_commit: false, problems: vec![message.into()] }
    }

    /// All that the user should be told.
    pub fn notes(&self) -> Vec<String> {
        let completed = self.has_completed_commit.then(|| COMPLETED.to_owned());
        completed.into_iter().chain(self.problems.iter().cloned()).collect()
    }
}

/// Settles a commit that a crash cut short, and undoes the writes of steps that never ended.
pub fn recover(disk: &ProjectFs) -> Result<Recovery, Error> {
    let mut recovery = Recovery::default();
    if disk.dir.exists(MANIFEST) {
        match Journal::lock(disk, COMMIT_TIMEOUT)? {
            Some(journal) => recovery = journal.recover()?,
            None => return Ok(Recovery::problem(UNDER_WAY)),
        }
    }
    recovery.problems.extend(undo_log::undo_abandoned(disk)?);
    Ok(recovery)
}

impl Journal<'_> {
    pub(super) fn recover(&self) -> Result<Recovery, Error> {
        let Some(bytes) = self.disk.folder.read(MANIFEST)? else {
            return self.clear(&[]).map(|()| Recovery::default());
        };
        match versioned::parse_leniently::<Manifest>(&bytes, VERSION) {
            Err(Unreadable::Newer) => Err(Error::NewerJournal(MANIFEST.to_owned())),
            Ok(manifest) if manifest.is_sound(self.disk) && manifest.version == 1 => {
                self.recover_version_1(manifest)
            }
            Ok(manifest) if manifest.is_sound(self.disk) => self.recover_from(&manifest),
            _ => self.set_aside("its journal is damaged"),
        }
    }

    fn recover_from(&self, manifest: &Manifest) -> Result<Recovery, Error> {
        // Its run has failed to finish it, but has not ended yet.
        if let Some(finished) = &manifest.epilogue.finishes
            && undo_log::is_live(self.disk, finished)
        {
            return Ok(Recovery::problem(UNDER_WAY));
        }
        let slots = manifest.slots(self.disk);
        for slot in &slots {
            slot.finish_swap().map_err(Error::io("restore", &slot.entry.path))?;
        }
        let (swapped, waiting): (Vec<&Slot>, Vec<&Slot>) =
            slots.iter().partition(|slot| slot.is_swapped());
        let is_old = |slot: &&Slot| slot.target_content() == slot.entry.before;
        let is_new = |slot: &&Slot| slot.target_content() == slot.entry.after;
        let displaced_no_edit = swapped.iter().all(|slot| slot.content() == slot.entry.before);
        let is_as_left =
            displaced_no_edit && swapped.iter().all(is_new) && waiting.iter().all(is_old);
        // `git reset --hard` leaves new files, so with only those written it would leave no sign.
        let has_begun = swapped.iter().any(|slot| slot.entry.before.is_some());
        let is_complete = if waiting.is_empty() {
            // Later edits do not matter, as they were made to the finished commit.
            displaced_no_edit && !swapped.iter().any(is_old)
        } else {
            is_as_left && has_begun && self.swap_in(&waiting).is_ok()
        };
        if is_complete {
            if let Some(finished) = &manifest.epilogue.finishes {
                undo_log::strike_off(self.disk, finished)?;
            }
            manifest.epilogue.write_records(self.disk)?;
            self.close(manifest, true)?;
            return Ok(Recovery::completed());
        }
        // The files that the run deleted may not belong in another branch's tree.
        let written = || swapped.iter().filter(|slot| slot.entry.after.is_some());
        let is_another_tree = manifest.is_from_another_branch(self.disk) && !written().any(is_new);
        let kept = if is_another_tree { self.keep(swapped)? } else { self.roll_back(&slots)? };
        self.close(manifest, true)?;
        let note = if is_as_left && !has_begun { NOT_BEGUN } else { DROPPED };
        let mut recovery = Recovery::problem(note);
        recovery.problems.extend(kept);
        Ok(recovery)
    }

    /// Version 1 renamed each slot over its file, in order. So it can be completed, but not undone.
    fn recover_version_1(&self, mut manifest: Manifest) -> Result<Recovery, Error> {
        let staged: Vec<_> = manifest.slots(self.disk).iter().map(Slot::content).collect();
        for (entry, staged) in manifest.files.iter_mut().zip(staged) {
            entry.after = staged;
        }
        let slots = manifest.slots(self.disk);
        let is_old = |slot: &Slot| slot.target_content() == slot.entry.before;
        let is_placed = |slot: &Slot| match slot.entry {
            Entry { delete: true, .. } => slot.target_content().is_none(),
            Entry { after, .. } => after.is_none(),
        };
        let (placed, waiting) =
            slots.split_at(slots.iter().take_while(|slot| is_placed(slot)).count());
        // A file that git has put back looks as if it was never touched, but for its time.
        let written_at = self.disk.modified(MANIFEST);
        let is_untouched = |slot: &Slot| {
            is_old(slot) && !is_placed(slot) && self.disk.modified(&slot.entry.path) <= written_at
        };
        let is_as_left = !placed.iter().any(is_old) && waiting.iter().all(is_untouched);
        let waiting: Vec<&Slot> = waiting.iter().collect();
        if is_as_left && self.swap_in(&waiting).is_ok() {
            self.close(&manifest, true)?;
            return Ok(Recovery::completed());
        }
        // A new file that is only the copy of one which was being moved can go without loss.
        let is_copy = |slot: &Slot| {
            let (content, mut sources) = (slot.target_content(), manifest.files.iter());
            slot.entry.before.is_none() && sources.any(|one| one.delete && one.before == content)
        };
        if slots.iter().all(|slot| is_old(slot) || is_copy(slot)) {
            for slot in slots.iter().filter(|slot| !is_old(slot)) {
                let path = &slot.entry.path;
                self.disk.dir.remove_file(path).map_err(Error::io("remove", path))?;
                for folder in path::upwards(path).skip(1) {
                    if folder.is_empty() || self.disk.dir.remove_dir(folder).is_err() {
                        break;
                    }
                }
            }
            self.close(&manifest, true)?;
            return Ok(Recovery::problem(DROPPED));
        }
        self.set_aside("its files have been changed since")
    }

    /// Leaves the project as it is, and keeps the whole journal for a person to look at.
    fn set_aside(&self, why: &str) -> Result<Recovery, Error> {
        let (dir, kept) = (&self.disk.dir, self.free_name_in_kept("journal"));
        let moved = dir.create_dir_all(KEPT).and_then(|()| dir.rename(FOLDER, dir, &kept));
        moved.map_err(Error::io("move", FOLDER))?;
        Ok(Recovery::problem(format!(
            "an earlier run was cut short and {why}, so some of its files may be written and \
             others not; check `git status` (the journal is kept in `{kept}`)"
        )))
    }
}
