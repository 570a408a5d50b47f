//! The journal's list of what a commit does. Recovery has nothing else to go by.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{MANIFEST, Slot, is_safe_target};
use crate::storage::Draft;
use crate::workspace::{Error, ProjectFs, git};

/// Version 1 had no `after` and no epilogue, and its slots did not keep what they displaced.
pub const VERSION: u64 = 2;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub version: u64,
    /// The file at index N has the slot named N.
    pub files: Vec<Entry>,
    /// Folders to remove afterwards if they are empty.
    #[serde(default)]
    pub prune: BTreeSet<String>,
    /// What git's `HEAD` said, if files are deleted, so that a switch of branches can be told.
    pub head: Option<String>,
    #[serde(flatten)]
    pub epilogue: Epilogue,
}

/// A hash is none where the file is absent.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub path: String,
    pub before: Option<String>,
    pub after: Option<String>,
    /// Read only from version 1.
    #[serde(default, skip_serializing)]
    pub delete: bool,
}

/// What becomes true when the files are written, and so must be recorded even after a crash.
#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Epilogue {
    /// Receipts and `once` records.
    #[serde(default)]
    pub records: Vec<StoreFile>,
    pub finishes: Option<FinishedWrites>,
}

/// A file in the store of answers.
#[derive(Clone, Serialize, Deserialize)]
pub struct StoreFile {
    /// From the project's root, or absolute if the store lies elsewhere.
    pub path: PathBuf,
    pub text: String,
}

/// Early writes that are no longer to be undone after a crash.
#[derive(Clone, Serialize, Deserialize)]
pub struct FinishedWrites {
    /// The name of the undo log that lists them.
    pub log: String,
    pub paths: BTreeSet<String>,
}

impl Entry {
    pub fn new(path: &str, before: Option<String>, after: Option<String>) -> Self {
        Self { path: path.to_owned(), before, after, delete: false }
    }
}

impl Manifest {
    pub fn new(
        disk: &ProjectFs,
        files: Vec<Entry>,
        prune: BTreeSet<String>,
        epilogue: Epilogue,
    ) -> Self {
        let has_deletions = files.iter().any(|entry| entry.after.is_none());
        let head = if has_deletions { current_head(disk) } else { None };
        Self { version: VERSION, files, prune, head, epilogue }
    }

    pub fn is_from_another_branch(&self, disk: &ProjectFs) -> bool {
        self.head.is_some() && self.head != current_head(disk)
    }

    pub fn slots<'a>(&'a self, disk: &'a ProjectFs) -> Vec<Slot<'a>> {
        self.files.iter().enumerate().map(|(index, entry)| Slot::new(disk, index, entry)).collect()
    }

    pub fn write(&self, disk: &ProjectFs) -> io::Result<()> {
        let draft = Draft::new(&disk.root().join(MANIFEST), &serde_json::to_vec(self)?)?;
        // One swap is atomic without help, so a power cut cannot tear it.
        let is_one_swap = self.files.len() == 1 && self.epilogue.is_empty();
        let draft = if is_one_swap { draft } else { draft.synced()? };
        draft.replace().map(drop)
    }

    /// Whether it names only what a commit may write. A journal can come with a clone.
    pub fn is_sound(&self, disk: &ProjectFs) -> bool {
        let is_named_by_hash = |record: &StoreFile| {
            let name = record.path.file_name().and_then(|name| name.to_str());
            let hash = name.and_then(|name| name.strip_suffix(".json")).unwrap_or_default();
            hash.len() == 32 && hash.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        self.files.iter().all(|entry| is_safe_target(disk, &entry.path))
            && self.epilogue.records.iter().all(is_named_by_hash)
    }
}

fn current_head(disk: &ProjectFs) -> Option<String> {
    let settings = git::Settings::read(git::top(disk.root())?);
    std::fs::read_to_string(settings.own_folder.join("HEAD")).ok()
}

impl Epilogue {
    pub fn is_empty(&self) -> bool {
        self.records.is_empty() && self.finishes.is_none()
    }

    pub(in crate::workspace) fn write_records(&self, disk: &ProjectFs) -> Result<(), Error> {
        for StoreFile { path, text } in &self.records {
            let target = disk.root().join(path);
            let write = || {
                target.parent().map_or(Ok(()), std::fs::create_dir_all)?;
                Draft::new(&target, text.as_bytes())?.synced()?.replace()
            };
            write().map_err(Error::io("write", &path.to_string_lossy()))?;
        }
        Ok(())
    }
}
