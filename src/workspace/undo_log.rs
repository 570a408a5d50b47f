//! Writes that went to the disk before their step had succeeded, for another program to see. An undo
//! log of what they replaced is on the disk first, so that the next run can undo them after a crash.

use std::collections::BTreeMap;
use std::io::{self, Read};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use super::files::{Files, is_absent};
use super::journal::{FinishedWrites, Journal, is_safe_target};
use super::{Content, Error, FileChange, ProjectFs, Workspace, Writes, git, hex, lock};
use crate::storage::versioned::{self, Unreadable};
use crate::storage::{self, Draft, FileLock};

const VERSION: u64 = 1;
const FOLDER: &str = ".specloom/unfinished";

#[derive(Default)]
pub(super) struct UndoLog {
    files: BTreeMap<String, Entry>,
    /// The log's name. Its run holds a lock on it, which is how a crash is told from a live run.
    log: Option<(String, FileLock)>,
}

#[derive(Serialize, Deserialize)]
struct Log {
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
        for FileChange { path, before, after, .. } in &changes {
            let before = before.as_ref().map(|bytes| BASE64_STANDARD.encode(bytes));
            let entry = unfinished.files.entry(path.clone());
            entry.or_insert(Entry { before, written: Vec::new() }).written.push(hex(after));
        }
        if changes.is_empty() { Ok(()) } else { unfinished.store(&self.disk) }
    }

    /// What a commit that ends a step must strike off the log, if anything.
    pub(super) fn finished_writes(&self, replaced: &Writes) -> Option<FinishedWrites> {
        if replaced.is_empty() {
            return None;
        }
        let log = lock(&self.unfinished).log.as_ref()?.0.clone();
        Some(FinishedWrites { log, paths: replaced.keys().cloned().collect() })
    }

    /// These paths are to stay as they are, or have been put back.
    pub(super) fn note_finished(&self, finished: Option<&FinishedWrites>) -> Result<(), Error> {
        let Some(finished) = finished else { return Ok(()) };
        let mut unfinished = lock(&self.unfinished);
        unfinished.files.retain(|path, _| !finished.paths.contains(path));
        unfinished.store(&self.disk)
    }
}

impl UndoLog {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The new log is whole and locked before it takes the old one's place.
    fn store(&mut self, disk: &ProjectFs) -> Result<(), Error> {
        let name = match &self.log {
            Some((name, _)) => name.clone(),
            None => format!("{:016x}.json", fastrand::u64(..)),
        };
        let path = format!("{FOLDER}/{name}");
        let file = disk.root().join(&path);
        if self.files.is_empty() {
            let _held = self.log.take();
            return storage::remove_file(&file).map_err(Error::io("remove", &path));
        }
        disk.make_state_folder()?;
        let write = || -> io::Result<FileLock> {
            disk.dir.create_dir_all(FOLDER)?;
            let log = Log { version: VERSION, files: self.files.clone() };
            let draft = Draft::new(&file, &serde_json::to_vec(&log)?)?.synced()?;
            let held = FileLock::try_on(draft.file().try_clone()?)?;
            draft.replace()?;
            held.ok_or_else(|| io::ErrorKind::WouldBlock.into())
        };
        self.log = Some((name, write().map_err(Error::io("write", &path))?));
        Ok(())
    }
}

/// A log whose run has died, locked so that only one run deals with it.
struct Abandoned {
    lock: FileLock,
    /// None if it is damaged or cannot be read.
    log: Option<Log>,
}

impl Abandoned {
    fn open(disk: &ProjectFs, name: &str) -> Result<Option<Self>, Error> {
        let path = format!("{FOLDER}/{name}");
        let file = disk.root().join(&path);
        let lock = match FileLock::try_existing(&file) {
            // A live run may have replaced or removed it since it was opened.
            Ok(Some(lock)) if lock.is_at(&file) => lock,
            Ok(_) => return Ok(None),
            Err(cause) if is_absent(&cause) => return Ok(None),
            Err(cause) => return Err(Error::io("lock", &path)(cause)),
        };
        let mut bytes = Vec::new();
        if lock.file().read_to_end(&mut bytes).is_err() {
            return Ok(Some(Self { lock, log: None }));
        }
        match versioned::parse_leniently(&bytes, VERSION) {
            Ok(log) => Ok(Some(Self { lock, log: Some(log) })),
            Err(Unreadable::Damaged(_)) => Ok(Some(Self { lock, log: None })),
            Err(Unreadable::Newer) => Err(Error::NewerJournal(path)),
        }
    }
}

/// Whether the run that keeps the log is still going.
pub(super) fn is_live(disk: &ProjectFs, finished: &FinishedWrites) -> bool {
    matches!(FileLock::try_existing(&disk.root().join(FOLDER).join(&finished.log)), Ok(None))
}

/// Takes the writes of a step that did end off the log of a run that then crashed.
pub(super) fn strike_off(disk: &ProjectFs, finished: &FinishedWrites) -> Result<(), Error> {
    if !log_names(disk)?.contains(&finished.log) {
        return Ok(());
    }
    if let Some(Abandoned { lock, log: Some(mut log) }) = Abandoned::open(disk, &finished.log)? {
        log.files.retain(|path, _| !finished.paths.contains(path));
        UndoLog { files: log.files, log: Some((finished.log.clone(), lock)) }.store(disk)?;
    }
    Ok(())
}

/// Undoes what crashed runs left. Returns what the user should be told.
pub(super) fn undo_abandoned(disk: &ProjectFs) -> Result<Vec<String>, Error> {
    let mut told = Vec::new();
    for name in log_names(disk)? {
        match Abandoned::open(disk, &name) {
            Ok(Some(_)) => {}
            Ok(None) => continue,
            Err(error @ Error::Io { .. }) => {
                told.push(format!(
                    "{error}, so a step that was cut short may have left writes; check `git status`"
                ));
                continue;
            }
            Err(error) => return Err(error),
        }
        // The journal comes first, as a commit that it completes strikes writes off the log.
        let journal = Journal::open(disk)?;
        let Some(Abandoned { lock: _held, log }) = Abandoned::open(disk, &name)? else { continue };
        match log {
            Some(log) => told.extend(undo(disk, &journal, log)?),
            None => told.push(
                "a step of an earlier run was cut short, and may have left writes; check `git status`"
                    .into(),
            ),
        }
        let path = format!("{FOLDER}/{name}");
        disk.dir.remove_file(&path).map_err(Error::io("remove", &path))?;
    }
    Ok(told)
}

fn log_names(disk: &ProjectFs) -> Result<Vec<String>, Error> {
    let names = disk.folder.entries(FOLDER)?.into_iter().map(|(name, _)| name);
    Ok(names.filter(|name| name.ends_with(".json")).collect())
}

/// Whether a person has committed the file as it is, and so has taken it over.
fn is_committed(disk: &ProjectFs, path: &str, now: &Content) -> bool {
    let committed = git::blobs(disk.root(), &[format!("HEAD:./{path}")]);
    now.is_some() && committed.is_some_and(|blobs| blobs == [now.as_deref().map(<[u8]>::to_vec)])
}

fn undo(disk: &ProjectFs, journal: &Journal, log: Log) -> Result<Vec<String>, Error> {
    let (mut changes, mut told) = (Vec::new(), Vec::new());
    for (path, Entry { before, written }) in log.files {
        if !is_safe_target(disk, &path) {
            continue;
        }
        let now: Content = disk.folder.read(&path)?.map(Into::into);
        let original =
            before.map(|coded| BASE64_STANDARD.decode(coded).map(Into::into)).transpose();
        match original {
            Ok(original) if original == now => {}
            Ok(earlier) if written.contains(&hex(&now)) && is_committed(disk, &path, &now) => {
                let mut note = format!(
                    "`{path}` is the work of a step that was cut short, and stays, as git has it"
                );
                if let Some(earlier) = earlier {
                    note +=
                        &format!("; the earlier text is `{}`", journal.keep_text(&path, &earlier)?);
                }
                told.push(note);
            }
            Ok(after) if written.contains(&hex(&now)) => {
                told.push(format!(
                    "`{path}` was put back, as the step that wrote it was cut short"
                ));
                changes.push(FileChange { path: path.clone(), before: now, after, mode_of: path });
            }
            _ => told.push(format!(
                "`{path}` holds the work of a step that was cut short, and a later edit; it stays"
            )),
        }
    }
    journal.commit_files(&changes)?;
    Ok(told)
}
