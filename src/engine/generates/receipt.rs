//! A step's receipt, and those that it had before.
//!
//! A store that is not committed stays as it is when git switches branches, while the files change.
//! The earlier receipts let files that come back be known for what they are.

use serde::{Deserialize, Serialize};

use super::inputs::{Hashes, Inputs};
use crate::answers::{Answers, Key, Lookup};
use crate::engine::once::CachedResult;
use crate::workspace::Transaction;

const MAX_EARLIER: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
pub struct Receipt {
    /// The step's name, for a person who opens the record, whose file name is only a hash.
    pub receipt: String,
    #[serde(flatten)]
    pub inputs: Inputs,
    /// None for files that a person wrote.
    pub wrote: Option<Hashes>,
    /// The files as they were when a person was told that they are stale.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stale: Option<Hashes>,
    /// The hash of the inputs at that time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stale_for: Option<String>,
    #[serde(flatten)]
    pub result: CachedResult,
}

#[derive(Default, Serialize, Deserialize)]
struct Earlier {
    /// The newest first.
    states: Vec<State>,
}

/// The receipt that applied while the files were so.
#[derive(Serialize, Deserialize)]
struct State {
    files: Hashes,
    receipt: Receipt,
}

pub struct Receipts<'a> {
    answers: &'a Answers,
    key: Key,
    pub latest: Option<Receipt>,
    /// Why there is no latest one although it has a file.
    pub damage: Option<String>,
    earlier: Earlier,
    /// The other side's receipt, if the file has a merge conflict.
    rival: Option<Receipt>,
}

impl<'a> Receipts<'a> {
    pub fn read(answers: &'a Answers, name: &str) -> Result<Self, String> {
        let key = Key::of("receipt").then(name);
        let (latest, damage) = match answers.get(key)? {
            Lookup::Found(receipt) => (Some(receipt), None),
            Lookup::Missing => (None, None),
            Lookup::Damaged(message) => (None, Some(message)),
        };
        // Losing the earlier receipts is safe: a file is then taken for a person's, and kept.
        let earlier = match answers.get_uncommitted(key)? {
            Lookup::Found(earlier) => earlier,
            Lookup::Missing | Lookup::Damaged(_) => Earlier::default(),
        };
        let rival = match answers.other_side(key)? {
            Lookup::Found(rival) => Some(rival),
            Lookup::Missing | Lookup::Damaged(_) => None,
        };
        Ok(Self { answers, key, latest, damage, earlier, rival })
    }

    /// The receipts that have applied to these very files, the newest first.
    pub fn of_files(&self, files: &Hashes) -> Vec<&Receipt> {
        let latest = self.latest.iter().chain(&self.rival).filter(|latest| {
            latest.wrote.as_ref() == Some(files) || latest.stale.as_ref() == Some(files)
        });
        let earlier = self.earlier.states.iter().filter(|state| state.files == *files);
        latest.chain(earlier.map(|state| &state.receipt)).collect()
    }

    /// Whether the step has ever written this text to this file.
    pub fn has_written(&self, path: &str, hash: &Option<String>) -> bool {
        let earlier = self.earlier.states.iter().map(|one| &one.receipt);
        let mut all = self.latest.iter().chain(&self.rival).chain(earlier);
        all.any(|one| one.wrote.as_ref().is_some_and(|wrote| wrote.get(path) == Some(hash)))
    }

    /// Makes `receipt` the latest when the step commits. Nothing is written if nothing is new.
    pub fn store(
        mut self,
        transaction: &Transaction,
        files: &Hashes,
        receipt: Receipt,
    ) -> Result<(), String> {
        let before = serde_json::json!(self.earlier);
        let is_new =
            self.rival.is_some() || serde_json::json!(self.latest) != serde_json::json!(receipt);
        if let Some(outgoing) = self.latest.take().filter(|_| is_new)
            && let Some(wrote) = outgoing.wrote.clone()
            && wrote != *files
        {
            self.earlier.add(wrote, outgoing);
        }
        if receipt.wrote.as_ref() != Some(files) {
            self.earlier.add(files.clone(), receipt.clone());
        }
        // Up to date files need no writable store, so the earlier receipts are kept only if they can be.
        if serde_json::json!(self.earlier) != before
            && let Ok(file) = self.answers.uncommitted_file(self.key, &self.earlier)
        {
            transaction.record_on_commit(file);
        }
        if is_new {
            self.answers.prepare()?;
            transaction.record_on_commit(self.answers.file(self.key, &receipt));
        }
        Ok(())
    }
}

impl Earlier {
    fn add(&mut self, files: Hashes, receipt: Receipt) {
        self.states.retain(|state| state.files != files);
        self.states.insert(0, State { files, receipt });
        self.states.truncate(MAX_EARLIER);
    }
}
