//! `once`: a step that has succeeded for a key is never run for it again.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Run;
use crate::answers::{Existing, Key, Lookup};
use crate::finding::Finding;
use crate::tools::{Failure, FailureKind};
use crate::workspace::View;

#[derive(Serialize, Deserialize)]
struct Record {
    /// For people, as the file's name says nothing.
    once: String,
    #[serde(flatten)]
    result: Remembered,
}

/// What a step gave, for the runs that leave it out. Without its findings they would pass falsely.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Remembered {
    pub output: Value,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
}

pub struct Once {
    name: String,
    pub key: Key,
}

impl Once {
    pub fn new(workflow: &str, step: &str, key: &str) -> Result<Self, Failure> {
        if key.trim().is_empty() {
            return Err(Failure::refused("`once` gave an empty key"));
        }
        let name = format!("{workflow}/{step}/{key}");
        Ok(Self { key: Key::of("once").then(&name), name })
    }

    pub fn is_done(&self, run: &Run) -> bool {
        matches!(run.toolbox.answers.get::<Record>(self.key), Ok(Lookup::Found(_)))
    }

    pub fn earlier_result(&self, run: &Run) -> Result<Option<Remembered>, Failure> {
        match run.toolbox.answers.get::<Record>(self.key)? {
            Lookup::Found(record) => Ok(Some(record.result)),
            Lookup::Damaged(message) if !run.options.yes => Err(Failure::new(
                FailureKind::Fatal,
                format!("{message}, but this was done once; `--yes` does it again"),
            )),
            // Or it would be done and then forgotten.
            _ if !run.options.is_preview() => Ok(run.toolbox.answers.prepare().map(|()| None)?),
            _ => Ok(None),
        }
    }

    /// It is done when its writes have landed, or at once if it reached outside, as that cannot be undone.
    pub fn remember(&self, run: &Run, view: &View, result: &Remembered) -> Result<(), String> {
        let (answers, key) = (run.toolbox.answers.clone(), self.key);
        let record = Record { once: self.name.clone(), result: result.clone() };
        let store = move || answers.put(key, record, Existing::Replace).map(drop);
        if view.has_gone_outside() {
            return store();
        }
        view.after_landing(store);
        Ok(())
    }
}
