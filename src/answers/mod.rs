//! The store of what was paid for or cannot be done twice: one JSON file per hash.

mod claim;
mod inventory;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

use crate::config::STATE_FOLDER;
use crate::workspace::{Disk, lock};

pub use claim::Claim;
pub use inventory::{Invocation, Stored, Use};

/// The version of the files. What goes into a hash is fixed with it.
const VERSION: u64 = 1;

/// The hash that names a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key([u8; 16]);

impl Key {
    pub fn of(text: &str) -> Self {
        let mut bytes = [0; 16];
        blake3::Hasher::new().update(text.as_bytes()).finalize_xof().fill(&mut bytes);
        Self(bytes)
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

/// Whose turn it is for each key. A watcher's runs share one, so that a new run waits for an answer
/// that is on its way to the run before it.
#[derive(Clone, Default)]
pub struct Turns(Arc<Mutex<HashMap<Key, Weak<AsyncMutex<()>>>>>);

pub struct Answers {
    /// Unless this is `Ask`, the run changes no record.
    pub on_miss: OnMiss,
    /// Answers from before this time are passed over. A watcher keeps it when a run is superseded.
    refresh: Option<SystemTime>,
    disk: Arc<Disk>,
    folder: PathBuf,
    turns: Turns,
    written: Mutex<HashSet<Key>>,
    /// Stored with each new answer.
    pub invocation: OnceLock<Invocation>,
    used: Mutex<Use>,
}

impl Answers {
    pub fn new(
        disk: Arc<Disk>,
        folder: PathBuf,
        turns: Turns,
        on_miss: OnMiss,
        refresh: Option<SystemTime>,
    ) -> Self {
        Self {
            on_miss,
            refresh,
            disk,
            folder,
            turns,
            invocation: OnceLock::new(),
            used: Mutex::default(),
            written: Mutex::default(),
        }
    }

    /// Kept out of hashes, so that a clone at another path finds the same answers.
    pub fn project_root(&self) -> Cow<'_, str> {
        self.disk.root().to_string_lossy()
    }

    /// Held while a record is looked up and made, so that one question is asked once at a time.
    pub async fn reserve(&self, key: Key) -> OwnedMutexGuard<()> {
        let turn = {
            let mut in_flight = lock(&self.turns.0);
            // Before the map would grow, as it lasts as long as a watcher does.
            if in_flight.len() == in_flight.capacity() {
                in_flight.retain(|_, turn| turn.strong_count() > 0);
                let live = in_flight.len();
                in_flight.reserve(live);
            }
            let turn = in_flight.get(&key).and_then(Weak::upgrade).unwrap_or_default();
            in_flight.insert(key, Arc::downgrade(&turn));
            turn
        };
        turn.lock_owned().await
    }

    /// Waits for any other process that is making the record, so look it up afterwards.
    pub async fn claim(&self, key: Key) -> Option<Claim> {
        let state = self.disk.root().join(STATE_FOLDER);
        if self.folder.starts_with(&state) && !state.exists() {
            self.disk.make_state_folder().ok()?;
        }
        Claim::take(&state.join("claims"), &key.to_string()).await
    }

    /// Whether this run made the record.
    pub fn is_fresh(&self, key: Key) -> bool {
        lock(&self.written).contains(&key)
    }

    pub fn is_passed_over(&self, key: Key) -> bool {
        // A time in the future comes from another machine's clock.
        let is_recent = |began| {
            let written = fs::metadata(self.path(key)).and_then(|file| file.modified());
            written.is_ok_and(|time| (began..=SystemTime::now()).contains(&time))
        };
        self.refresh.is_some_and(|began| !self.is_fresh(key) && !is_recent(began))
    }

    pub fn get<T: DeserializeOwned>(&self, key: Key) -> Result<Lookup<T>, String> {
        let path = self.path(key);
        let bytes = match fs::read(&path) {
            Ok(bytes) => bytes,
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Lookup::Missing),
            Err(cause) => return Err(format!("cannot read `{}`: {cause}", self.shown(&path))),
        };
        let envelope = serde_json::from_slice::<Envelope<T>>(&bytes);
        let version = match &envelope {
            Ok(envelope) => Some(envelope.version),
            Err(_) => {
                serde_json::from_slice::<Value>(&bytes).unwrap_or_default()["version"].as_u64()
            }
        };
        if version.is_some_and(|version| version > VERSION) {
            return Err(format!("`{}` is from a newer specloom; upgrade", self.shown(&path)));
        }
        Ok(match envelope {
            Ok(envelope) if envelope.hash == key.to_string() => Lookup::Found(envelope.record),
            _ => {
                Lookup::Damaged(format!("`{}` is damaged and counts as missing", self.shown(&path)))
            }
        })
    }

    /// Finds out that a record could not be kept before it is paid for.
    pub fn prepare(&self) -> Result<(), String> {
        if !lock(&self.written).is_empty() {
            return Ok(());
        }
        if self.folder.starts_with(self.disk.root().join(STATE_FOLDER)) {
            self.disk.make_state_folder().map_err(|error| error.to_string())?;
        }
        let probe = self.draft();
        fs::create_dir_all(&self.folder)
            .and_then(|()| fs::write(&probe, "\n"))
            .and_then(|()| fs::remove_file(&probe))
            .map_err(|cause| self.cannot_record(&cause))
    }

    /// Returns the record that now stands under `key`.
    pub fn put<T>(&self, key: Key, record: T, existing: Existing) -> Result<T, String>
    where
        T: Serialize + DeserializeOwned,
    {
        let envelope = Envelope { version: VERSION, hash: key.to_string(), record };
        let (draft, path) = (self.draft(), self.path(key));
        let write = || -> io::Result<Option<T>> {
            let mut bytes = serde_json::to_vec_pretty(&envelope)?;
            bytes.push(b'\n');
            // Not synced: a file that a power cut empties is a miss, like one never written.
            File::create_new(&draft)?.write_all(&bytes)?;
            if existing == Existing::Adopt {
                // Unlike a rename, a link fails if the name is taken.
                match (fs::hard_link(&draft, &path), self.get(key)) {
                    (Ok(()), _) => return Ok(None),
                    (Err(_), Ok(Lookup::Found(first))) => return Ok(Some(first)),
                    (Err(_), Err(message)) => return Err(io::Error::other(message)),
                    (Err(_), Ok(_)) => {}
                }
            }
            fs::rename(&draft, &path).map(|()| None)
        };
        let adopted = write();
        let _ = fs::remove_file(&draft);
        let adopted = adopted.map_err(|cause| self.cannot_record(&cause))?;
        lock(&self.written).insert(key);
        Ok(adopted.unwrap_or(envelope.record))
    }

    pub fn remove(&self, key: Key) -> Result<(), String> {
        let path = self.path(key);
        match fs::remove_file(&path) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => {
                Err(format!("cannot remove `{}`: {cause}", self.shown(&path)))
            }
            _ => Ok(()),
        }
    }

    fn path(&self, key: Key) -> PathBuf {
        self.folder.join(format!("{key}.json"))
    }

    fn draft(&self) -> PathBuf {
        self.folder.join(format!(".{}-{:016x}.tmp", std::process::id(), fastrand::u64(..)))
    }

    fn shown<'a>(&self, path: &'a Path) -> std::path::Display<'a> {
        path.strip_prefix(self.disk.root()).unwrap_or(path).display()
    }

    fn cannot_record(&self, cause: &io::Error) -> String {
        let folder = self.shown(&self.folder);
        format!(
            "cannot record answers in `{folder}`: {cause}; `--answers DIR` names another folder"
        )
    }
}
