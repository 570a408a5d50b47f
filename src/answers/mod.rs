//! The store of what was paid for or cannot be done twice: one JSON file per hash.

mod inventory;
mod keyed_mutex;
mod payments;
mod recall;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::OwnedMutexGuard;

use crate::config::STATE_FOLDER;
use crate::storage::versioned::{self, Unreadable};
use crate::storage::{self, Draft, LockFolder, NamedLock, lock};
use crate::text::ContentHash;
use crate::text::markdown::conflict::{self, Sides};
use crate::workspace::git::{self, SetAside};
use crate::workspace::{ProjectFs, StoreFile, path};

pub use inventory::{Invocation, Stored};
pub use keyed_mutex::KeyedMutex;
pub use payments::Payment;

/// The folders of locks and of uncommitted records. They are inside the store, so that they hold
/// for everyone who shares it, and git ignores both.
const LOCKS: &str = ".locks";
const UNCOMMITTED: &str = ".local";

/// The version of the files. What goes into a hash is fixed with it.
const VERSION: u64 = 1;

/// The hash that names a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key([u8; 16]);

impl Key {
    pub fn of(text: &str) -> Self {
        Self(ContentHash::of(text).key())
    }

    /// The hash of a value's compact JSON, with its keys in the order that they have.
    pub fn of_json(value: &serde_json::Value) -> Self {
        Self::of(&value.to_string())
    }

    fn parse(hex: &str) -> Option<Self> {
        let hash = u128::from_str_radix(hex, 16).ok()?;
        Some(Self(hash.to_be_bytes())).filter(|key| hex == key.to_string())
    }

    fn file_name(self) -> String {
        format!("{self}.json")
    }

    /// The key that a record's file is named for.
    fn of_file(name: &str) -> Option<Self> {
        Self::parse(name.strip_suffix(".json")?)
    }

    /// The key of something that happens within what this key names.
    pub fn then(self, part: &str) -> Self {
        Self::of(&format!("{self}\n{part}"))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:032x}", u128::from_be_bytes(self.0))
    }
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    version: u64,
    hash: String,
    #[serde(flatten)]
    record: T,
}

pub enum Lookup<T> {
    Found(T),
    Missing,
    /// A miss to be reported, with the message for it.
    Damaged(String),
}

/// What to do if the file is already there.
#[derive(Clone, Copy, PartialEq)]
pub enum Existing {
    /// Another process got there first, and both must go on from the same answer.
    Adopt,
    Replace,
}

/// What a run does about a request that has no recorded answer.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum OnMiss {
    Ask,
    Fail,
    Skip,
}

pub struct Answers {
    /// Unless this is `Ask`, the run changes no record.
    pub on_miss: OnMiss,
    /// Answers from before this time are passed over. A watcher keeps it when a run is superseded.
    refresh: Option<SystemTime>,
    disk: Arc<ProjectFs>,
    folder: PathBuf,
    in_this_run: KeyedMutex,
    /// A watcher's runs share it, so that a new run waits for an answer that is on its way to the
    /// run before it.
    in_this_process: KeyedMutex,
    locks: LockFolder,
    /// When the store was found writable, by its own file system's clock.
    prepared_at: OnceLock<SystemTime>,
    written: Mutex<HashSet<Key>>,
    /// Stored with each new answer.
    pub invocation: OnceLock<Invocation>,
    used: Mutex<HashSet<Key>>,
    /// The names of each answer's [`Payment`] files, when the run began to look.
    payment_files: OnceLock<HashMap<Key, Vec<String>>>,
    set_aside: OnceLock<Result<SetAside, String>>,
    is_root_mentioned: OnceLock<bool>,
}

impl Answers {
    pub fn new(
        disk: Arc<ProjectFs>,
        folder: PathBuf,
        in_this_process: KeyedMutex,
        on_miss: OnMiss,
        refresh: Option<SystemTime>,
    ) -> Self {
        Self {
            on_miss,
            refresh,
            disk,
            locks: LockFolder::new(folder.join(LOCKS)),
            folder,
            in_this_run: KeyedMutex::default(),
            in_this_process,
            prepared_at: OnceLock::new(),
            invocation: OnceLock::new(),
            used: Mutex::default(),
            written: Mutex::default(),
            payment_files: OnceLock::new(),
            set_aside: OnceLock::new(),
            is_root_mentioned: OnceLock::new(),
        }
    }

    /// The project's root, which is kept out of hashes so that a clone at another path finds the
    /// same answers.
    pub fn project_root(&self) -> Cow<'_, str> {
        self.disk.root().to_string_lossy()
    }

    /// Whether the project's own files have the root's path in them, as they may have `/app`.
    pub fn is_root_mentioned(&self) -> bool {
        let search = || git::is_mentioned(self.disk.repository(), &self.project_root());
        *self.is_root_mentioned.get_or_init(search)
    }

    /// Keeps the rest of this run from looking up and making the same record meanwhile.
    pub async fn reserve(&self, key: Key) -> OwnedMutexGuard<()> {
        self.in_this_run.lock(key).await
    }

    /// Like [`Answers::reserve`], for the other runs of this process.
    pub async fn reserve_among_runs(&self, key: Key) -> OwnedMutexGuard<()> {
        self.in_this_process.lock(key).await
    }

    /// The lock on making a record, among all who share the store. None if it is held.
    pub fn try_lock(&self, key: Key) -> Result<Option<NamedLock>, String> {
        self.prepare()?;
        self.locks.try_lock(&key.to_string()).map_err(|cause| self.cannot_record(&cause))
    }

    /// Whether the record was written since this run began to record, by it or by another.
    pub fn is_new(&self, key: Key) -> bool {
        let Some(began) = self.prepared_at.get() else { return false };
        self.written_at(key).is_some_and(|time| time >= *began)
    }

    pub fn is_passed_over(&self, key: Key) -> bool {
        self.refresh.is_some_and(|began| {
            !lock(&self.written).contains(&key) && !self.is_written_since(key, began)
        })
    }

    pub fn is_refreshing(&self) -> bool {
        self.refresh.is_some()
    }

    /// A time in the future comes from another machine's clock, and does not count.
    pub fn is_written_since(&self, key: Key, began: SystemTime) -> bool {
        self.written_at(key).is_some_and(|time| (began..=SystemTime::now()).contains(&time))
    }

    fn written_at(&self, key: Key) -> Option<SystemTime> {
        fs::metadata(self.path(key)).ok()?.modified().ok()
    }

    pub fn get<T: DeserializeOwned>(&self, key: Key) -> Result<Lookup<T>, String> {
        self.read(key, self.path(key))
    }

    /// Reads a record of those that stay with the store and out of git.
    pub fn get_uncommitted<T: DeserializeOwned>(&self, key: Key) -> Result<Lookup<T>, String> {
        self.read(key, self.folder.join(UNCOMMITTED).join(key.file_name()))
    }

    /// Has a watcher run again when the record appears, as it does when answers are pulled.
    pub fn note_missing(&self, key: Key) {
        self.disk.note_outer_file(&self.path(key));
    }

    fn read<T: DeserializeOwned>(&self, key: Key, path: PathBuf) -> Result<Lookup<T>, String> {
        let bytes = match fs::read(&path) {
            Ok(bytes) => bytes,
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Lookup::Missing),
            Err(cause) => return Err(format!("cannot read `{}`: {cause}", self.shown(&path))),
        };
        let found = self.parse(key, &path, &bytes)?;
        // Each side of a merge conflict is a whole record.
        if let Lookup::Damaged(_) = found
            && let Some(Sides { ours, .. }) = conflict::sides(&String::from_utf8_lossy(&bytes))
        {
            return self.parse(key, &path, ours.as_bytes());
        }
        Ok(found)
    }

    /// The side that [`Answers::get`] does not give, of a record that has a merge conflict.
    pub fn other_side<T: DeserializeOwned>(&self, key: Key) -> Result<Lookup<T>, String> {
        let path = self.path(key);
        match fs::read_to_string(&path).ok().and_then(|text| conflict::sides(&text)) {
            Some(Sides { theirs, .. }) => self.parse(key, &path, theirs.as_bytes()),
            None => Ok(Lookup::Missing),
        }
    }

    fn parse<T: DeserializeOwned>(
        &self,
        key: Key,
        path: &Path,
        bytes: &[u8],
    ) -> Result<Lookup<T>, String> {
        match versioned::parse::<Envelope<T>>(bytes, VERSION) {
            Ok(envelope) if envelope.hash == key.to_string() => Ok(Lookup::Found(envelope.record)),
            Ok(_) | Err(Unreadable::Damaged(_)) => {
                let message = format!("`{}` is damaged and counts as missing", self.shown(path));
                Ok(Lookup::Damaged(message))
            }
            Err(Unreadable::Newer) => {
                Err(format!("`{}` is from a newer specloom; upgrade", self.shown(path)))
            }
        }
    }

    /// Whether the store is the project's own state, which is never committed.
    pub fn is_private(&self) -> bool {
        self.folder.starts_with(self.disk.root().join(STATE_FOLDER))
    }

    /// Checks that the store is writable, so that nothing is paid for that could not be kept.
    pub fn prepare(&self) -> Result<(), String> {
        if self.prepared_at.get().is_some() {
            return Ok(());
        }
        if self.is_private() {
            self.disk.make_state_folder().map_err(|error| error.to_string())?;
        }
        let probe = || {
            fs::create_dir_all(&self.folder)?;
            Draft::new(&self.folder.join("probe"), b"\n")?.file().metadata()?.modified()
        };
        let now = probe().map_err(|cause| self.cannot_record(&cause))?;
        self.prepared_at.get_or_init(|| now);
        Ok(())
    }

    /// Returns the record that now stands under `key`. It is not synced, as an answer that a power
    /// cut empties is only a miss.
    pub fn put<T>(&self, key: Key, record: T, existing: Existing) -> Result<T, String>
    where
        T: Serialize + DeserializeOwned,
    {
        let is_written = existing == Existing::Adopt && self.create(key, &record, false)?;
        if !is_written {
            if existing == Existing::Adopt
                && let Lookup::Found(first) = self.get(key)?
            {
                return Ok(first);
            }
            let written = self.draft(key, &record).and_then(Draft::replace);
            written.map_err(|cause| self.cannot_record(&cause))?;
        }
        lock(&self.written).insert(key);
        Ok(record)
    }

    /// For the record of an effect, which must outlast a power cut.
    pub fn put_durably(&self, key: Key, record: impl Serialize) -> Result<(), String> {
        let written = self.draft(key, record).and_then(Draft::synced).and_then(Draft::replace);
        written.map(drop).map_err(|cause| self.cannot_record(&cause))
    }

    /// Writes a record unless there is one. Returns whether it did.
    pub fn create(
        &self,
        key: Key,
        record: impl Serialize,
        is_durable: bool,
    ) -> Result<bool, String> {
        let create = || {
            let draft = self.draft(key, record)?;
            if is_durable { draft.synced()?.create() } else { draft.create() }
        };
        create().map_err(|cause| self.cannot_record(&cause))
    }

    /// A record as a file, for a commit to write together with a step's files.
    pub fn file(&self, key: Key, record: impl Serialize) -> StoreFile {
        self.file_in(&self.folder, key, record)
    }

    pub fn uncommitted_file(&self, key: Key, record: impl Serialize) -> Result<StoreFile, String> {
        self.prepare()?;
        let folder = self.folder.join(UNCOMMITTED);
        storage::create_ignored_folder(&folder).map_err(|cause| self.cannot_record(&cause))?;
        Ok(self.file_in(&folder, key, record))
    }

    pub fn remove(&self, key: Key) -> Result<(), String> {
        self.remove_file(&self.path(key))
    }

    fn remove_file(&self, path: &Path) -> Result<(), String> {
        storage::remove_file(path)
            .map_err(|cause| format!("cannot remove `{}`: {cause}", self.shown(path)))
    }

    fn path(&self, key: Key) -> PathBuf {
        self.folder.join(key.file_name())
    }

    fn file_in(&self, folder: &Path, key: Key, record: impl Serialize) -> StoreFile {
        let folder = folder.strip_prefix(self.disk.root()).unwrap_or(folder);
        StoreFile { path: folder.join(key.file_name()), text: text_of(key, record) }
    }

    /// The folder is made anew if need be, as git removes it with a branch's last answer.
    fn draft(&self, key: Key, record: impl Serialize) -> io::Result<Draft> {
        fs::create_dir_all(&self.folder)?;
        Draft::new(&self.path(key), text_of(key, record).as_bytes())
    }

    fn shown(&self, path: &Path) -> String {
        path::from_system(path.strip_prefix(self.disk.root()).unwrap_or(path))
    }

    fn cannot_record(&self, cause: &io::Error) -> String {
        let folder = self.shown(&self.folder);
        format!(
            "cannot record answers in `{folder}`: {cause}; `--answers DIR` names another folder"
        )
    }
}

/// Whether a file with this name and text is a whole record.
pub fn is_record(name: &str, text: &str) -> bool {
    let hash = || Some(versioned::parse::<Envelope<()>>(text.as_bytes(), VERSION).ok()?.hash);
    Key::of_file(name).is_some_and(|key| hash() == Some(key.to_string()))
}

fn text_of(key: Key, record: impl Serialize) -> String {
    let envelope = Envelope { version: VERSION, hash: key.to_string(), record };
    format!("{:#}\n", serde_json::json!(envelope))
}
