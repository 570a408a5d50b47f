//! The file in a change that holds the text which its entries were written against.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::openspec::{Change, Tree};

/// Hidden, so that the OpenSpec CLI passes over it.
pub const RECORD: &str = ".specloom-base.json";
const VERSION: u64 = 1;

/// The text of requirements, by spec and by the name that they have there.
#[derive(Serialize, Deserialize)]
pub struct Record {
    version: u64,
    specs: BTreeMap<String, BTreeMap<String, String>>,
}

impl Record {
    pub fn empty() -> Self {
        Self { version: VERSION, specs: BTreeMap::new() }
    }

    pub fn load(tree: &Tree, change: &Change) -> Result<Self, String> {
        Self::read(tree, &change.path(RECORD))
    }

    pub fn read(tree: &Tree, path: &str) -> Result<Self, String> {
        let Some(text) = tree.view.peek_optional(path)? else { return Ok(Self::empty()) };
        let value: Value = serde_json::from_str(&text).unwrap_or_default();
        if value["version"].as_u64().is_some_and(|version| version > VERSION) {
            return Err(format!("`{path}` is from a newer specloom; upgrade"));
        }
        serde_json::from_value(value).map_err(|_| format!("`{path}` is damaged; restore it, or compare the change with the specs and delete it"))
    }

    pub fn get(&self, spec: &str, name: &str) -> Option<&str> {
        self.specs.get(spec)?.get(name).map(String::as_str)
    }

    pub fn set(&mut self, spec: &str, name: &str, text: &str) {
        self.specs.entry(spec.to_owned()).or_default().insert(name.to_owned(), text.to_owned());
    }

    pub fn save(&self, tree: &Tree, change: &Change) -> Result<(), String> {
        let text = serde_json::to_string_pretty(self).map_err(|error| error.to_string())?;
        Ok(tree.view.put_bytes(&change.path(RECORD), Some(format!("{text}\n").as_bytes()))?)
    }
}
