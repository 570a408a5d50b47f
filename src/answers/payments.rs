//! Which run paid for an answer, and how much. In a store that may be committed this is kept apart
//! from the answer, so that one answer is the same bytes on every branch.

use std::collections::HashMap;
use std::fs;

use serde::{Deserialize, Serialize};

use super::{Answers, Envelope, Invocation, Key, VERSION, text_of};
use crate::event::Tokens;
use crate::storage::{Draft, versioned};

/// A file in it is named for its answer and for its own content, so two of them never conflict.
const FOLDER: &str = "payments";

#[derive(Serialize, Deserialize)]
pub struct Payment {
    pub tokens: Tokens,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Invocation>,
}

impl Answers {
    pub fn add_payment(&self, key: Key, payment: &Payment) -> Result<(), String> {
        let (folder, text) = (self.folder.join(FOLDER), text_of(key, payment));
        let file = folder.join(format!("{key}.{:.8}", Key::of(&text).to_string()));
        let written = fs::create_dir_all(folder).and_then(|()| Draft::new(&file, text.as_bytes()));
        written.and_then(Draft::replace).map(drop).map_err(|cause| self.cannot_record(&cause))
    }

    /// None stands for one that cannot be read.
    pub fn payments(&self, key: Key) -> impl Iterator<Item = Option<Payment>> {
        self.payment_files(key).iter().map(|name| {
            let bytes = fs::read(self.folder.join(FOLDER).join(name)).ok()?;
            Some(versioned::parse::<Envelope<Payment>>(&bytes, VERSION).ok()?.record)
        })
    }

    /// Removes a model's answer with its payments.
    pub fn remove_answer(&self, key: Key) -> Result<(), String> {
        self.remove(key)?;
        for name in self.payment_files(key) {
            self.remove_file(&self.folder.join(FOLDER).join(name))?;
        }
        Ok(())
    }

    fn payment_files(&self, key: Key) -> &[String] {
        let list = || {
            let mut files: HashMap<Key, Vec<String>> = HashMap::new();
            // An answer with no payment still replays, and is never pruned.
            for entry in fs::read_dir(self.folder.join(FOLDER)).into_iter().flatten().flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                if let Some(key) = name.split_once('.').and_then(|(hash, _)| Key::parse(hash)) {
                    files.entry(key).or_default().push(name);
                }
            }
            files.values_mut().for_each(|names| names.sort());
            files
        };
        self.payment_files.get_or_init(list).get(&key).map_or(&[], Vec::as_slice)
    }
}
