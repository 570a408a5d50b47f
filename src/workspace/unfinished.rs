//! Writes that landed before their step had succeeded, for another program to see. A note of what
//! they replaced is on the disk first, so that the next run can undo them after a crash.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cap_std::fs::OpenOptions;
use serde::{Deserialize, Serialize};

use super::fence::is_git_data;
use super::journal::Journal;
use super::{Change, Content, Disk, Error, Workspace, Writes, hex, lock};

const VERSION: u64 = 1;
const FOLDER: &str = ".specloom/unfinished";

#[derive(Default)]
pub(super) struct Unfinished {
    files: BTreeMap<String, Entry>,
    /// The note's path. Its run holds a lock on it, which is how a crash is told from a live run.
    note: Option<(String, File)>,
}

#[derive(Serialize, Deserialize)]
struct Note {
    version: u64,
    files: BTreeMap<String, Entry>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    /// In base64; none for a new file.
    before: Option<String>,
    /// The hash of each content that the step gave it; none where it deleted the file.
    written: Vec<Option<String>>,
}

impl Workspace {
    pub(super) fn note_unfinished(&self, writes: &Writes) -> Result<(), Error> {
        let changes = self.changes(&lock(&self.ledger), writes)?;
        let mut unfinished = lock(&self.unfinished);
        for Change { path, before, after, .. } in &changes {
            let before = before.as_ref().map(|bytes| BASE64_STANDARD.encode(bytes));
            let entry = unfinished.files.entry(path.clone());
            entry.or_insert(Entry { before, written: Vec::new() }).written.push(hex(after));
        }
        if changes.is_empty() { Ok(()) } else { unfinished.store(&self.disk) }
    }

    /// These paths are to stay as they are, or have been put back.
    pub(super) fn note_finished(&self, replaced: &Writes) -> Result<(), Error> {
        if replaced.is_empty() {
            return Ok(());
        }
        let mut unfinished = lock(&self.unfinished);
        unfinished.files.retain(|path, _| !replaced.contains_key(path));
        unfinished.store(&self.disk)
    }
}

impl Unfinished {
    /// The new note is whole and locked before it takes the old one's place.
    fn store(&mut self, disk: &Disk) -> Result<(), Error> {
        let fresh = || format!("{FOLDER}/{:016x}.json", fastrand::u64(..));
        let path = self.note.as_ref().map_or_else(fresh, |(path, _)| path.clone());
        if self.files.is_empty() {
            let removed = self.note.take().map_or(Ok(()), |_held| disk.dir.remove_file(&path));
            return removed.map_err(Error::io("remove", &path));
        }
        disk.make_state_folder()?;
        let write = || -> io::Result<File> {
            disk.dir.create_dir_all(FOLDER)?;
            let draft = format!("{path}.new");
            let mut file = disk
                .dir
                .open_with(&draft, OpenOptions::new().create(true).truncate(true).write(true))?
                .into_std();
            file.lock()?;
            file.write_all(&serde_json::to_vec(&Note {
                version: VERSION,
                files: self.files.clone(),
            })?)?;
            file.sync_data()?;
            disk.dir.rename(&draft, &disk.dir, &path).map(|()| file)
        };
        self.note = Some((path.clone(), write().map_err(Error::io("write", &path))?));
        Ok(())
    }
}

/// Undoes what crashed runs left. Returns what the user should be told.
pub(super) fn undo_abandoned(disk: &Disk) -> Result<Vec<String>, Error> {
    let mut told = Vec::new();
    for (name, _) in
        disk.files.entries(FOLDER)?.into_iter().filter(|(name, _)| name.ends_with(".json"))
    {
        let path = format!("{FOLDER}/{name}");
        let Ok(file) = disk.dir.open(&path).map(cap_std::fs::File::into_std) else { continue };
        if file.try_lock().is_err() {
            continue;
        }
        // A live run may have replaced or removed it since it was opened, and holds the new one.
        let opened = io::read_to_string(&file).unwrap_or_default();
        if disk.dir.read_to_string(&path).is_ok_and(|now| now != opened) || !disk.dir.exists(&path)
        {
            continue;
        }
        let value: serde_json::Value = serde_json::from_str(&opened).unwrap_or_default();
        if value["version"].as_u64().is_some_and(|version| version > VERSION) {
            return Err(Error::NewerJournal(path));
        }
        match serde_json::from_value::<Note>(value) {
            Ok(note) => told.extend(undo(disk, note)?),
            Err(_) => told.push("a step of an earlier run was cut short, and may have left writes; check `git status`".into()),
        }
        disk.dir.remove_file(&path).map_err(Error::io("remove", &path))?;
    }
    Ok(told)
}

fn undo(disk: &Disk, note: Note) -> Result<Vec<String>, Error> {
    let journal = Journal::open(disk)?;
    let (mut changes, mut told) = (Vec::new(), Vec::new());
    let is_sound = |path: &String| {
        disk.files.resolve(path).is_ok_and(|real| real == *path && !is_git_data(&real))
    };
    for (path, Entry { before, written }) in
        note.files.into_iter().filter(|(path, _)| is_sound(path))
    {
        let now: Content = disk.files.read(&path)?.map(Into::into);
        let original =
            before.map(|coded| BASE64_STANDARD.decode(coded).map(Into::into)).transpose();
        match original {
            Ok(original) if original == now => {}
            Ok(after) if written.contains(&hex(&now)) => {
                told.push(format!(
                    "`{path}` was put back, as the step that wrote it was cut short"
                ));
                changes.push(Change { path: path.clone(), before: now, after, mode_of: path });
            }
            _ => told.push(format!(
                "`{path}` holds the work of a step that was cut short, and a later edit; it stays"
            )),
        }
    }
    journal.land(&changes, &mut BTreeSet::new()).map(|()| told)
}
