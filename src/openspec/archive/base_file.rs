//! The file in a change that holds the text which its entries were written against.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::openspec::{Change, Error, Tree};
use crate::storage::versioned::{self, Unreadable};
use crate::text::merge::Versions;
use crate::workspace::Transaction;

/// The base file's name. The file is hidden, so that the OpenSpec CLI ignores it.
pub const BASE_FILE: &str = ".specloom-base.json";
const VERSION: u64 = 1;

/// By spec, and by the name that a requirement has there.
type ByRequirement<T> = BTreeMap<String, BTreeMap<String, T>>;

/// The stored form of a change's bases. `guessed` and `confirmed` are optional, so an older reader
/// that ignores them still finds only recorded texts in `specs`.
#[derive(Clone, Hash, Serialize, Deserialize)]
pub struct BaseFile {
    version: u64,
    specs: ByRequirement<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    guessed: ByRequirement<String>,
    /// Counts each `openspec.rebase` that had no new text to store, because the spec had gone back
    /// to the stored text. Without the count, such a rebase would leave the file unchanged.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    confirmed: ByRequirement<u32>,
}

/// All that a base file says of one requirement.
#[derive(PartialEq)]
pub struct StoredBase {
    pub text: String,
    pub is_guess: bool,
    pub confirmations: u32,
}

impl BaseFile {
    pub fn empty() -> Self {
        Self {
            version: VERSION,
            specs: BTreeMap::new(),
            guessed: BTreeMap::new(),
            confirmed: BTreeMap::new(),
        }
    }

    pub fn load(tree: &Tree, change: &Change) -> Result<Self, Error> {
        Self::read(tree, &change.path(BASE_FILE))
    }

    pub fn read(tree: &Tree, path: &str) -> Result<Self, Error> {
        match tree.view.peek_optional(path)? {
            Some(text) => Ok(Self::parse(path, &text)?),
            None => Ok(Self::empty()),
        }
    }

    pub fn parse(path: &str, text: &str) -> Result<Self, String> {
        versioned::parse_leniently(text.as_bytes(), VERSION).map_err(|why| match why {
            Unreadable::Newer => format!("`{path}` is from a newer specloom; upgrade"),
            Unreadable::Damaged(_) => format!(
                "`{path}` is damaged; restore it, or compare the change with the specs and delete it"
            ),
        })
    }

    /// The recorded text, and never a guess.
    pub fn get(&self, spec: &str, name: &str) -> Option<&str> {
        lookup(&self.specs, spec, name).map(String::as_str)
    }

    /// What is stored under the first of `names` that has anything.
    pub fn stored(&self, spec: &str, names: [&str; 2]) -> Option<StoredBase> {
        names.into_iter().find_map(|name| {
            let recorded = lookup(&self.specs, spec, name);
            Some(StoredBase {
                text: recorded.or(lookup(&self.guessed, spec, name))?.clone(),
                is_guess: recorded.is_none(),
                confirmations: lookup(&self.confirmed, spec, name).copied().unwrap_or(0),
            })
        })
    }

    pub fn set(&mut self, spec: &str, name: &str, text: &str) {
        if self.get(spec, name) != Some(text) {
            remove(&mut self.confirmed, spec, name);
        }
        remove(&mut self.guessed, spec, name);
        insert(&mut self.specs, spec, name, text.to_owned());
    }

    /// A guess never takes the place of a recorded text.
    pub fn set_guess(&mut self, spec: &str, name: &str, text: &str) {
        if self.get(spec, name).is_none() {
            insert(&mut self.guessed, spec, name, text.to_owned());
        }
    }

    pub fn set_confirmations(&mut self, spec: &str, name: &str, confirmations: u32) {
        insert(&mut self.confirmed, spec, name, confirmations);
    }

    /// Keeps what is stored of one requirement under its new name. Returns whether there was anything.
    pub fn rename_requirement(&mut self, spec: &str, from: &str, to: &str) -> bool {
        rename(self.specs.get_mut(spec), from, to)
            | rename(self.guessed.get_mut(spec), from, to)
            | rename(self.confirmed.get_mut(spec), from, to)
    }

    pub fn rename_spec(&mut self, from: &str, to: &str) -> bool {
        rename(Some(&mut self.specs), from, to)
            | rename(Some(&mut self.guessed), from, to)
            | rename(Some(&mut self.confirmed), from, to)
    }

    /// None if the sides have recorded different first texts for one requirement.
    pub fn merged(files: Versions<&Self>) -> Option<Self> {
        let tables = [files.ours, files.theirs].map(|file| file.specs.iter().chain(&file.guessed));
        let specs = tables.into_iter().flatten();
        let keys: BTreeSet<_> =
            specs.flat_map(|(spec, names)| names.keys().map(move |name| (spec, name))).collect();
        let mut merged = Self::empty();
        for (spec, name) in keys {
            let versions = files.map(|file| file.stored(spec, [name, name]));
            let stored = match versions.each_ref().settled() {
                Some(stored) => stored.as_ref(),
                // With the older text, the entry counts as stale until it has taken in both edits.
                None => Some(versions.base.as_ref()?),
            };
            let Some(StoredBase { text, is_guess, confirmations }) = stored else { continue };
            match is_guess {
                true => merged.set_guess(spec, name, text),
                false => merged.set(spec, name, text),
            }
            if *confirmations > 0 {
                merged.set_confirmations(spec, name, *confirmations);
            }
        }
        Some(merged)
    }

    pub fn save(&self, transaction: &Transaction, change: &Change) -> Result<(), Error> {
        Ok(transaction.put_bytes(&change.path(BASE_FILE), Some(self.to_text().as_bytes()))?)
    }

    pub fn to_text(&self) -> String {
        serde_json::to_string_pretty(self).expect("maps with text keys are valid JSON") + "\n"
    }
}

fn lookup<'a, T>(table: &'a ByRequirement<T>, spec: &str, name: &str) -> Option<&'a T> {
    table.get(spec)?.get(name)
}

fn insert<T>(table: &mut ByRequirement<T>, spec: &str, name: &str, value: T) {
    table.entry(spec.to_owned()).or_default().insert(name.to_owned(), value);
}

fn rename<T>(table: Option<&mut BTreeMap<String, T>>, from: &str, to: &str) -> bool {
    let Some(table) = table else { return false };
    table.remove(from).map(|value| table.insert(to.to_owned(), value)).is_some()
}

fn remove<T>(table: &mut ByRequirement<T>, spec: &str, name: &str) {
    if let Some(names) = table.get_mut(spec) {
        names.remove(name);
    }
    table.retain(|_, names| !names.is_empty());
}
