//! Puts several files on the disk as one step that a crash cannot leave half done.
//!
//! New contents are staged in the journal's folder. Renaming the manifest into place is the point
//! of no return: a crash before it changes nothing, and one after it is completed by the next run.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, ErrorKind, Write};

use cap_std::fs::OpenOptions;
use serde::{Deserialize, Serialize};

use super::fence::is_git_data;
use super::files::is_absent;
use super::{Change, Disk, Error, hex, path};

const VERSION: u64 = 1;
const LOCK: &str = ".specloom/lock";
const FOLDER: &str = ".specloom/journal";
const MANIFEST: &str = ".specloom/journal/landing.json";
/// Where recovery puts what it will neither land nor throw away.
const KEPT: &str = ".specloom/kept";
/// The one note of a recovery that gives nobody a file to look at.
pub const ALL_IS_WELL: &str = "finished writing the files of an earlier run that was cut short";

#[derive(Serialize, Deserialize)]
struct Manifest {
    version: u64,
    files: Vec<Entry>,
    /// Folders to remove afterwards if they are empty.
    #[serde(default)]
    prune: BTreeSet<String>,
}

/// The new content of the file at index N is staged under the name N.
#[derive(Serialize, Deserialize)]
struct Entry {
    path: String,
    /// The hash of the file being replaced; none for a new one.
    before: Option<String>,
    delete: bool,
}

/// Holds the project's lock for as long as it lives.
pub(super) struct Journal<'a> {
    disk: &'a Disk,
    _lock: File,
}

/// Completes a landing that a crash cut short, and undoes the writes of steps that never ended.
/// Returns what the user should be told.
pub fn recover(disk: &Disk) -> Result<Vec<String>, Error> {
    let mut notes = Vec::new();
    if disk.dir.exists(MANIFEST) {
        notes = Journal::lock(disk)?.finish_interrupted()?;
    }
    notes.extend(super::unfinished::undo_abandoned(disk)?);
    Ok(notes)
}

impl<'a> Journal<'a> {
    pub fn open(disk: &'a Disk) -> Result<Self, Error> {
        let journal = Self::lock(disk)?;
        journal.finish_interrupted()?;
        Ok(journal)
    }

    fn lock(disk: &'a Disk) -> Result<Self, Error> {
        disk.make_state_folder()?;
        let file = disk.dir.open_with(LOCK, OpenOptions::new().create(true).write(true));
        let file = file.map_err(Error::io("open", LOCK))?.into_std();
        file.lock().map_err(Error::io("lock", LOCK))?;
        Ok(Self { disk, _lock: file })
    }

    /// `prunable` lists the folders that go once they are empty, and gains those that are made.
    pub fn land(&self, changes: &[Change], prunable: &mut BTreeSet<String>) -> Result<(), Error> {
        let landed =
            self.stage_all(changes, prunable).and_then(|()| self.place_all(changes, prunable));
        if landed.is_err() || changes.iter().any(|change| change.after.is_none()) {
            self.prune(prunable);
        }
        let cleared = self.clear();
        landed.and(cleared)
    }

    /// Deepest first. Removing a folder that is not empty fails, which is what keeps it.
    fn prune(&self, folders: &BTreeSet<String>) {
        folders
            .iter()
            .rev()
            .filter(|folder| !is_git_data(folder))
            .for_each(|folder| drop(self.disk.dir.remove_dir(folder)));
    }

    fn stage_all(&self, changes: &[Change], prunable: &BTreeSet<String>) -> Result<(), Error> {
        self.disk.dir.create_dir_all(FOLDER).map_err(Error::io("create", FOLDER))?;
        for (index, Change { path, after, mode_of, .. }) in changes.iter().enumerate() {
            if let Some(bytes) = after {
                self.stage(&staged(index), bytes, mode_of).map_err(Error::io("write", path))?;
            }
        }
        // One rename is atomic without help.
        if changes.len() < 2 {
            return Ok(());
        }
        let files = changes.iter().map(|change| Entry {
            path: change.path.clone(),
            before: hex(&change.before),
            delete: change.after.is_none(),
        });
        let manifest =
            Manifest { version: VERSION, files: files.collect(), prune: prunable.clone() };
        let write = || {
            let draft = format!("{MANIFEST}.new");
            self.stage(&draft, &serde_json::to_vec(&manifest)?, MANIFEST)?;
            self.disk.dir.rename(&draft, &self.disk.dir, MANIFEST)
        };
        write().map_err(Error::io("write", MANIFEST))
    }

    /// Writes `bytes` through to the disk, with the mode of the file that they will replace.
    fn stage(&self, staged: &str, bytes: &[u8], target: &str) -> io::Result<()> {
        let options = OpenOptions::new().create_new(true).write(true).clone();
        let mut file = self.disk.dir.open_with(staged, &options)?;
        if let Ok(old) = self.disk.dir.metadata(target) {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_data()
    }

    fn place_all(&self, changes: &[Change], made: &mut BTreeSet<String>) -> Result<(), Error> {
        for (index, change) in changes.iter().enumerate() {
            let from = change.after.as_ref().map(|_| staged(index));
            if let Err(cause) = self.place(from.as_deref(), &change.path, made) {
                let _ = self.disk.dir.remove_file(MANIFEST);
                self.undo(&changes[..index])?;
                return Err(Error::io("write", &change.path)(cause));
            }
        }
        Ok(())
    }

    fn undo(&self, changes: &[Change]) -> Result<(), Error> {
        for (index, Change { path, before, .. }) in changes.iter().enumerate().rev() {
            let restore = || {
                let from = staged(format_args!("undo-{index}"));
                before.iter().try_for_each(|bytes| self.stage(&from, bytes, path))?;
                self.place(before.as_ref().map(|_| from.as_str()), path, &mut BTreeSet::new())
            };
            restore().map_err(Error::io("restore", path))?;
        }
        Ok(())
    }

    /// Moves a staged file to `target`, or deletes `target` if there is none.
    fn place(
        &self,
        staged: Option<&str>,
        target: &str,
        made: &mut BTreeSet<String>,
    ) -> io::Result<()> {
        let dir = &self.disk.dir;
        let Some(staged) = staged else { return dir.remove_file(target) };
        for (end, _) in target.match_indices('/') {
            let folder = &target[..end];
            if !dir.is_dir(folder) {
                if dir.exists(folder) {
                    return Err(io::Error::other(format!("`{folder}` is a file, not a folder")));
                }
                dir.create_dir(folder)?;
                made.insert(folder.to_owned());
            }
        }
        match dir.rename(staged, dir, target) {
            Err(cause) if cause.kind() == ErrorKind::CrossesDevices => {
                let beside = format!("{target}.specloom-new");
                let _ = dir.remove_file(&beside);
                self.stage(&beside, &dir.read(staged)?, target)
                    .and_then(|()| dir.rename(&beside, dir, target))
                    .inspect_err(|_| drop(dir.remove_file(&beside)))?;
                dir.remove_file(staged)
            }
            renamed => renamed,
        }
    }

    fn finish_interrupted(&self) -> Result<Vec<String>, Error> {
        let notes = match self.disk.read(MANIFEST)? {
            Some(bytes) => self.replay(&bytes)?,
            None => Vec::new(),
        };
        self.clear()?;
        Ok(notes)
    }

    fn replay(&self, manifest: &[u8]) -> Result<Vec<String>, Error> {
        let value: serde_json::Value = serde_json::from_slice(manifest).unwrap_or_default();
        if value["version"].as_u64().is_some_and(|version| version > VERSION) {
            return Err(Error::NewerJournal(MANIFEST.to_owned()));
        }
        let is_sound = |entry: &Entry| {
            self.disk
                .resolve(&entry.path)
                .is_ok_and(|real| real == entry.path && !is_git_data(&real))
        };
        let manifest = serde_json::from_value::<Manifest>(value).ok();
        let Some(manifest) = manifest.filter(|manifest| manifest.files.iter().all(is_sound)) else {
            let kept = self.keep(FOLDER, "journal")?;
            return Ok(vec![format!(
                "an earlier run was cut short and its journal is damaged, so some of its files may \
                 be written and others not; check `git status` (the journal is kept in `{kept}`)"
            )]);
        };
        let mut notes = vec![ALL_IS_WELL.into()];
        for (index, Entry { path, before, delete }) in manifest.files.iter().enumerate() {
            let staged = staged(index);
            if !self.disk.dir.exists(if *delete { path } else { &staged }) {
                continue;
            }
            let now = self.disk.read(path)?.map(|bytes| blake3::hash(&bytes).to_string());
            if now == *before {
                let from = (!delete).then_some(staged.as_str());
                self.place(from, path, &mut BTreeSet::new()).map_err(Error::io("write", path))?;
            } else if *delete {
                notes.push(format!("`{path}` was edited since, so it was not deleted"));
            } else {
                let kept = self.keep(&staged, path::split(path).1)?;
                notes.push(format!(
                    "`{path}` was edited since and stays; that run's text is `{kept}`"
                ));
            }
        }
        self.prune(&manifest.prune);
        Ok(notes)
    }

    fn keep(&self, from: &str, name: &str) -> Result<String, Error> {
        let dir = &self.disk.dir;
        let mut names = (1..).map(|number| format!("{KEPT}/{number}-{name}"));
        let kept = names.find(|name| !dir.exists(name)).unwrap_or_default();
        let moved = dir.create_dir_all(KEPT).and_then(|()| dir.rename(from, dir, &kept));
        moved.map_err(Error::io("move", from))?;
        Ok(kept)
    }

    /// The manifest goes first: without it, what is left is only litter.
    fn clear(&self) -> Result<(), Error> {
        for removed in [self.disk.dir.remove_file(MANIFEST), self.disk.dir.remove_dir_all(FOLDER)] {
            match removed {
                Err(cause) if !is_absent(&cause) => return Err(Error::io("remove", FOLDER)(cause)),
                _ => {}
            }
        }
        Ok(())
    }
}

fn staged(name: impl std::fmt::Display) -> String {
    format!("{FOLDER}/{name}")
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn change(path: &str, before: Option<&str>, after: Option<&str>) -> Change {
        let content = |text: Option<&str>| text.map(|text| text.as_bytes().into());
        Change {
            path: path.into(),
            before: content(before),
            after: content(after),
            mode_of: path.into(),
        }
    }

    /// A project in which `a` is replaced, `new/b` made and `c` deleted, cut after `placed` files.
    fn crashed_after(placed: usize) -> (tempfile::TempDir, Disk) {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a"), "old a").unwrap();
        fs::write(folder.path().join("c"), "old c").unwrap();
        let disk = Disk::open(folder.path()).unwrap();
        let changes = [
            change("a", Some("old a"), Some("new a")),
            change("new/b", None, Some("new b")),
            change("c", Some("old c"), None),
        ];
        let journal = Journal::open(&disk).unwrap();
        journal.stage_all(&changes, &BTreeSet::new()).unwrap();
        journal.place_all(&changes[..placed], &mut BTreeSet::new()).unwrap();
        drop(journal);
        (folder, disk)
    }

    fn files(disk: &Disk) -> [Option<String>; 3] {
        ["a", "new/b", "c"].map(|path| disk.dir.read_to_string(path).ok())
    }

    #[test]
    fn a_crash_after_the_manifest_is_completed() {
        for placed in 0..=3 {
            let (_folder, disk) = crashed_after(placed);
            assert_eq!(recover(&disk).unwrap().len(), 1);
            assert_eq!(files(&disk), [Some("new a".into()), Some("new b".into()), None]);
            assert!(!disk.dir.exists(FOLDER));
        }
    }

    #[test]
    fn a_crash_before_the_manifest_changes_nothing() {
        let (_folder, disk) = crashed_after(0);
        disk.dir.remove_file(MANIFEST).unwrap();
        drop(Journal::open(&disk).unwrap());
        assert_eq!(files(&disk), [Some("old a".into()), None, Some("old c".into())]);
        assert!(!disk.dir.exists(FOLDER));
    }

    #[test]
    fn an_edit_after_the_crash_is_kept() {
        let (_folder, disk) = crashed_after(0);
        disk.dir.write("a", "typed a").unwrap();
        disk.dir.write("c", "typed c").unwrap();
        let notes = recover(&disk).unwrap();
        let typed = [Some("typed a".into()), Some("new b".into()), Some("typed c".into())];
        assert_eq!(files(&disk), typed);
        assert!(notes[1].contains(".specloom/kept/1-a"), "{notes:?}");
        assert_eq!(disk.dir.read_to_string(".specloom/kept/1-a").unwrap(), "new a");
    }

    #[test]
    fn a_damaged_or_newer_manifest_lands_nothing() {
        let (_folder, disk) = crashed_after(0);
        disk.dir.write(MANIFEST, r#"{"version": 2}"#).unwrap();
        assert!(matches!(recover(&disk), Err(Error::NewerJournal(_))));
        assert!(disk.dir.exists(staged(0)));
        disk.dir.write(MANIFEST, "{").unwrap();
        assert!(recover(&disk).unwrap()[0].contains("damaged"));
        assert_eq!(files(&disk), [Some("old a".into()), None, Some("old c".into())]);
    }

    #[test]
    fn a_failure_midway_is_undone() {
        let (_folder, disk) = crashed_after(0);
        disk.dir.remove_file(MANIFEST).unwrap();
        let changes = [
            change("a", Some("old a"), Some("new a")),
            change("new/b", None, Some("new b")),
            change("c/under-a-file", None, Some("x")),
        ];
        assert!(Journal::open(&disk).unwrap().land(&changes, &mut BTreeSet::new()).is_err());
        assert_eq!(files(&disk), [Some("old a".into()), None, Some("old c".into())]);
        assert!(!disk.dir.exists("new"));
    }
}
