//! What makes two calls with effects the same call.

use std::collections::HashMap;
use std::sync::Mutex;

use serde_json::Value;

use crate::answers::Key;
use crate::redact::Redactor;
use crate::storage::lock;
use crate::tools::Tool;

/// Ties a call to what asked for it, so that asking again does not repeat its effect.
#[derive(Debug, Clone, Copy)]
pub struct IdempotencyKey {
    /// The call's place: a turn or a `once` key, and the steps and items on the way down from it.
    pub key: Key,
    pub source: CallSource,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CallSource {
    NewTurn,
    /// A model's turn whose effects have happened already.
    RecordedTurn,
    /// A workflow under `once`, of which an earlier run may have done a part.
    Once,
    /// A step under `once`, whose call is the same one whatever its arguments have become.
    OnceStep,
    /// A model step's `check`. It is made anew for every answer, so repeating it is safe.
    Check,
}

impl IdempotencyKey {
    pub fn for_check() -> Self {
        Self { key: Key::of("check"), source: CallSource::Check }
    }

    pub fn then(self, part: &str) -> Self {
        Self { key: self.key.then(part), ..self }
    }
}

#[derive(Clone, Copy)]
pub struct Identity {
    /// The hash of the tool and of what it sends, with keys sorted.
    pub(super) canonical: Key,
    /// The hash of the arguments as they were written, by which release 0.1.0 knew a call.
    pub(super) as_written: Key,
}

impl Identity {
    pub fn of(tool: &dyn Tool, arguments: &Value, redactor: &Redactor) -> Self {
        let (name, mut sent) = (&tool.spec().name, tool.what_is_sent(arguments));
        // A token that is renewed between two runs does not make the call another.
        redactor.name_secrets(&mut sent);
        sent.sort_all_objects();
        Self {
            canonical: Key::of(&format!("{name}\n{sent}")),
            as_written: Key::of(&format!("{name}\n{arguments}")),
        }
    }

    pub(super) fn within(self, place: Key) -> Key {
        place.then(&self.canonical.to_string())
    }

    pub(super) fn in_release(self, place: Key) -> Key {
        place.then(&self.as_written.to_string())
    }
}

/// One attempt at a step under `once`. Its effects are known by what they send and by how often
/// that was sent before, so they are found again when a list has shifted or a prompt is reworded.
pub struct OnceScope {
    pub(super) key: Key,
    /// For each call, the places at which it has been done, in order.
    done: Mutex<HashMap<Key, Vec<Key>>>,
}

impl OnceScope {
    pub fn new(key: Key) -> Self {
        Self { key, done: Mutex::default() }
    }

    /// Where the call's result is stored. A retry comes to the same place, and so gets the same key.
    pub(super) fn key_for(&self, identity: Identity, place: Key) -> Key {
        let done = lock(&self.done);
        let places = done.get(&identity.canonical).map_or(&[][..], Vec::as_slice);
        let earlier = places.iter().position(|known| *known == place).unwrap_or(places.len());
        identity.within(self.key).then(&earlier.to_string())
    }

    /// Only a call that succeeded is counted, so that the stored results have no gaps.
    pub(super) fn count(&self, identity: Identity, place: Key) {
        let mut done = lock(&self.done);
        let places = done.entry(identity.canonical).or_default();
        if !places.contains(&place) {
            places.push(place);
        }
    }
}
