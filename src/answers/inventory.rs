//! What the store holds and what a run used of it, for `answers prune`.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Answers, Key, Lookup};
use crate::workspace::git::Scope;
use crate::workspace::lock;

/// The run that first asked a question, in enough detail to replay it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Invocation {
    /// A name, or a path from the root.
    pub workflow: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Only the hash of those that differ from their defaults, as an input may be a secret.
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
    pub run: Option<Invocation>,
    pub bytes: u64,
}

#[derive(Default, Clone)]
pub struct Use {
    pub keys: HashSet<Key>,
    /// Whether a real run might ask questions that this one never reached.
    pub is_partial: bool,
}

impl Answers {
    pub fn note_use(&self, key: Key) {
        lock(&self.used).keys.insert(key);
    }

    pub fn note_unexplored(&self) {
        lock(&self.used).is_partial = true;
    }

    pub fn used(&self) -> Use {
        lock(&self.used).clone()
    }

    pub fn inventory(&self) -> Result<Vec<Stored>, String> {
        let unlisted = |cause| format!("cannot list `{}`: {cause}", self.shown(&self.folder));
        let entries = match fs::read_dir(&self.folder) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(unlisted)?,
        };
        let mut stored = Vec::new();
        for entry in entries {
            let entry = entry.map_err(unlisted)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let hash =
                name.strip_suffix(".json").and_then(|hex| u128::from_str_radix(hex, 16).ok());
            let Some(key) = hash.map(|hash| Key(hash.to_be_bytes())) else { continue };
            if let Lookup::Found(record) = self.get::<Value>(key)?
                && record.get("reply").is_some()
                && name == format!("{key}.json")
            {
                let run = Invocation::deserialize(&record["run"]).ok();
                stored.push(Stored { key, run, bytes: entry.metadata().map_err(unlisted)?.len() });
            }
        }
        stored.sort_by_key(|one| one.key.0);
        Ok(stored)
    }
}
