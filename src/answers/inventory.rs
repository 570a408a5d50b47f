//! What the store holds, and what a run used of it.

use std::collections::HashSet;
use std::fs;
use std::io::{ErrorKind, Read};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Answers, Key, Lookup};
use crate::storage::lock;
use crate::workspace::git::Scope;

/// The run that first asked a question, in enough detail to replay it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Invocation {
    /// A name, or a path from the root.
    pub workflow: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// A hash of the inputs that differ from their defaults. The values are not stored, as one may
    /// be a secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inputs: Option<String>,
    /// Tells apart the values of `permissions.env`, and is too short to give one away.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub env: Option<String>,
    #[serde(flatten)]
    pub scope: Scope,
}

/// A model's answer. Effects, receipts and `once` records cannot be had again, so none is listed.
pub struct Stored {
    pub key: Key,
    /// The runs that paid for it. None stands for one that is not known.
    pub runs: Vec<Option<Invocation>>,
    pub bytes: u64,
}

impl Answers {
    pub fn note_use(&self, key: Key) {
        lock(&self.used).insert(key);
    }

    pub fn used(&self) -> HashSet<Key> {
        lock(&self.used).clone()
    }

    pub fn inventory(&self) -> Result<Vec<Stored>, String> {
        let mut stored = Vec::new();
        for key in self.keys()? {
            if let Lookup::Found(record) = self.get::<Value>(key)?
                && record.get("reply").is_some()
            {
                let mut runs: Vec<_> = self.payments(key).map(|payment| payment?.run).collect();
                let own = Invocation::deserialize(&record["run"]).ok();
                if own.is_some() || runs.is_empty() {
                    runs.push(own);
                }
                let bytes = fs::metadata(self.path(key)).map_or(0, |file| file.len());
                stored.push(Stored { key, runs, bytes });
            }
        }
        Ok(stored)
    }

    /// The name of each `generates` step that has a receipt.
    pub fn receipt_names(&self) -> Result<Vec<String>, String> {
        /// The name is the first field after the version and the hash.
        const HEAD_BYTES: u64 = 128;
        let mut names = Vec::new();
        for key in self.keys()? {
            let mut head = Vec::new();
            // Most records are answers, which may be long, so only a receipt is read whole.
            let read = fs::File::open(self.path(key))
                .and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
            if (read.is_err() || String::from_utf8_lossy(&head).contains("\"receipt\""))
                && let Lookup::Found(record) = self.get::<Value>(key)?
            {
                names.extend(record["receipt"].as_str().map(str::to_owned));
            }
        }
        Ok(names)
    }

    /// The keys of all the records in the store, sorted.
    fn keys(&self) -> Result<Vec<Key>, String> {
        let unlisted = |cause| format!("cannot list `{}`: {cause}", self.shown(&self.folder));
        let entries = match fs::read_dir(&self.folder) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(unlisted)?,
        };
        let mut keys = Vec::new();
        for entry in entries {
            let name = entry.map_err(unlisted)?.file_name().to_string_lossy().into_owned();
            keys.extend(Key::of_file(&name));
        }
        keys.sort_by_key(|key| key.0);
        Ok(keys)
    }
}
