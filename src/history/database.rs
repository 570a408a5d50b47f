//! Opens the history database, which many processes may read and write at once.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use rusqlite::{Connection, ErrorCode, Params, Transaction, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::VARIABLE;
use crate::config::STATE_FOLDER;
use crate::storage::sqlite::{self, Mode};
use crate::storage::{is_on_network, lock};

const FILE: &str = ".specloom/history.db";
const VERSION: i32 = 1;
/// How long to wait for another process, whose own writes take milliseconds.
const BUSY_TIMEOUT: Duration = Duration::from_secs(3);

/// Serialises this process's writers, because SQLite waits for its own lock by sleeping.
static WRITE_LOCK: Mutex<()> = Mutex::new(());

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{FILE}` is from a newer specloom, and is left as it is; upgrade to use it")]
    Newer,
    #[error("`{FILE}` is locked by another program; close that program")]
    Locked,
    #[error("`{FILE}` is damaged ({0}); delete it, which loses only the record of past runs")]
    Damaged(String),
    #[error("`{FILE}` cannot be used: {0}; mend that, or set {VARIABLE}=off")]
    Unusable(String),
    #[error("{VARIABLE} is `{0}`, but must be `off` or a whole number of megabytes")]
    Setting(String),
    #[error("history is turned off by {VARIABLE}")]
    Off,
    #[error("this folder is no project, so it has no history; `specloom init` makes it one")]
    NoProject,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Locked,
            _ if sqlite::is_damage(&error) => Self::Damaged(error.to_string()),
            _ => Self::Unusable(error.to_string()),
        }
    }
}

/// A connection to a project's history database.
pub struct History(pub(super) Connection);

impl History {
    /// Opens the history for reading. It creates nothing: a project without a database has an empty
    /// history.
    pub fn read(root: &Path) -> Result<Self, Error> {
        let path = root.join(FILE);
        if path.exists() {
            // Open read-write, or the last reader could not remove the write-ahead log on closing.
            let history = Self::connect(&path, Mode::Existing);
            let found = history.and_then(|history| Ok((version(&history.0)?, history)));
            let (version, history) = match found {
                // In a read-only folder, SQLite cannot create its write-ahead log. As there is no
                // log, the main file holds everything.
                Err(Error::Unusable(_)) if !root.join(format!("{FILE}-wal")).exists() => {
                    let history = Self::connect(&path, Mode::Immutable)?;
                    (version(&history.0)?, history)
                }
                found => found?,
            };
            if version == VERSION {
                return Ok(history);
            }
        }
        let empty = Connection::open_in_memory()?;
        empty.execute_batch(include_str!("schema.sql"))?;
        Ok(Self(empty))
    }

    /// Opens the history for writing, and creates the database if needed. The state folder must
    /// exist.
    pub(super) fn create(root: &Path) -> Result<Self, Error> {
        let started = Instant::now();
        loop {
            match Self::connect(&root.join(FILE), Mode::Create).and_then(|new| new.set_up(root)) {
                // SQLite's busy timeout does not cover another process creating the same database.
                Err(Error::Locked) if started.elapsed() < BUSY_TIMEOUT => {
                    std::thread::sleep(Duration::from_millis(fastrand::u64(1..10)));
                }
                result => return result,
            }
        }
    }

    fn connect(path: &Path, mode: Mode) -> Result<Self, Error> {
        let connection = sqlite::open(path, mode, BUSY_TIMEOUT)?;
        // History is not essential, so no run should wait for an fsync.
        connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA foreign_keys = ON")?;
        // Checkpoint often, so that the work happens during the run and does not delay its exit.
        connection.pragma_update(None, "wal_autocheckpoint", 100)?;
        Ok(Self(connection))
    }

    fn set_up(mut self, root: &Path) -> Result<Self, Error> {
        let is_new = version(&self.0)? < VERSION;
        if is_new {
            self.0.execute_batch("PRAGMA auto_vacuum = INCREMENTAL")?;
        }
        // A write-ahead log needs shared memory, which machines on a network file system do not
        // have.
        if is_on_network(&root.join(STATE_FOLDER)) {
            self.0.execute_batch("PRAGMA journal_mode = DELETE")?;
        } else if is_new {
            self.0.execute_batch("PRAGMA journal_mode = WAL")?;
        }
        if is_new {
            self.write(|database| match version(database)? {
                VERSION => Ok(()),
                _ => Ok(database.execute_batch(include_str!("schema.sql"))?),
            })?;
        }
        Ok(self)
    }

    /// Runs `work` in a write transaction. If the database stays locked, `work` is not started.
    pub(super) fn write<T>(
        &mut self,
        work: impl FnOnce(&Transaction) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let queued = Instant::now();
        let _guard = lock(&WRITE_LOCK);
        // Count the time spent queuing, or each queued writer would wait a full timeout in turn.
        self.0
            .busy_timeout(BUSY_TIMEOUT.saturating_sub(queued.elapsed()).max(BUSY_TIMEOUT / 30))?;
        let transaction = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let result = work(&transaction)?;
        transaction.commit()?;
        Ok(result)
    }

    /// Runs a query and deserialises the JSON in the first column of each row.
    pub(super) fn all<T: DeserializeOwned>(
        &self,
        query: &str,
        parameters: impl Params,
    ) -> Result<Vec<T>, Error> {
        let mut statement = self.0.prepare(query)?;
        let rows = statement.query_map(parameters, |row| row.get::<_, String>(0))?;
        rows.map(|text| from_json(&text?)).collect()
    }

    /// The size and modification time of the database's files: a cheap way to tell that it changed.
    pub fn stamp(root: &Path) -> Vec<(u64, SystemTime)> {
        let files = [FILE.to_owned(), format!("{FILE}-wal")].map(PathBuf::from);
        let found = files.iter().filter_map(|file| root.join(file).metadata().ok());
        found.filter_map(|file| Some((file.len(), file.modified().ok()?))).collect()
    }
}

fn version(database: &Connection) -> Result<i32, Error> {
    let version = sqlite::version(database)?;
    if version > VERSION { Err(Error::Newer) } else { Ok(version) }
}

pub(super) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

pub(super) fn from_json<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    serde_json::from_str(text).map_err(|error| Error::Damaged(error.to_string()))
}
