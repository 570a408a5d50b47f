//! Explains a cache miss: how a model request differs from the same step's previous request.

use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::database::{Error, from_json, to_json};
use super::pending_events::CUT;
use super::records::{Entry, EntryKind};
use crate::event::{Message, Miss, RequestDetails, Role};
use crate::text::ContentHash;
use crate::text::diff;

/// Hashes of the parts of a request that a transcript does not show.
#[derive(Serialize, Deserialize)]
pub struct Fingerprint {
    key: String,
    settings: String,
    tools: String,
    output: String,
    #[serde(skip)]
    pub may_send: bool,
}

impl Fingerprint {
    pub fn of(asked: &RequestDetails) -> Self {
        let hash = |text: &str| ContentHash::of(text).short(16);
        Self {
            key: asked.key.to_owned(),
            settings: hash(asked.settings),
            tools: hash(asked.tools),
            output: hash(asked.output),
            may_send: asked.may_send,
        }
    }
}

/// Identifies a model request across runs: the workflow's name, the step or item's path, and the
/// turn.
pub struct Place<'a> {
    pub name: &'a str,
    pub path: &'a str,
    pub turn: usize,
}

/// A model request that had no recorded answer.
pub struct Request<'a> {
    pub model: &'a str,
    pub messages: &'a [Message],
    pub fingerprint: &'a Fingerprint,
    /// Whether the previous turn was also a cache miss in this run.
    pub follows_new_reply: bool,
}

impl Place<'_> {
    /// Stores the transcript entry `entry` as the latest request at this place.
    pub fn remember(
        &self,
        database: &Connection,
        entry: i64,
        fingerprint: &Fingerprint,
    ) -> Result<(), Error> {
        let row = params![self.name, self.path, self.turn as i64, entry, to_json(fingerprint)];
        let mut replace = database.prepare_cached("REPLACE INTO turns VALUES (?, ?, ?, ?, ?)")?;
        Ok(replace.execute(row).map(drop)?)
    }

    /// Returns the reason for the miss, and a diff if a message's text has changed.
    pub fn explain(
        &self,
        database: &Connection,
        miss: Miss,
        request: &Request,
    ) -> Result<(String, Option<String>), Error> {
        let without_diff = |why: &str| Ok((why.to_owned(), None));
        match miss {
            Miss::Refreshed => return without_diff("`--refresh` passed over the recorded answer"),
            Miss::Damaged => return without_diff("the recorded answer is damaged"),
            Miss::Absent if request.follows_new_reply => {
                return without_diff("it follows a reply that is new");
            }
            Miss::Absent => {}
        }
        let query = "SELECT run, data, fingerprint FROM turns JOIN entries ON id = entry
                     WHERE name = ? AND path = ? AND turn = ?";
        let place = params![self.name, self.path, self.turn as i64];
        let last = database.prepare_cached(query)?.query_row(place, |row| {
            Ok((row.get::<_, i64>(0)?, row.get::<_, String>(1)?, row.get::<_, String>(2)?))
        });
        let first = "history has no earlier request from here";
        let Some((run, entry, old)) = last.optional()? else { return without_diff(first) };
        let EntryKind::Request { model, messages, .. } = from_json::<Entry>(&entry)?.what else {
            return without_diff(first);
        };
        let (old, new) = (from_json::<Fingerprint>(&old)?, request.fingerprint);
        if old.key == new.key {
            return without_diff(&format!(
                "run {run} made the same request, but its answer is not recorded: the request or \
                 the step failed, or the answer was deleted"
            ));
        }
        let model_change = format!("the model (it was {model})");
        let (text_changes, diff) = compare(&messages, request.messages, self.turn);
        let parts = [
            (model != request.model, model_change.as_str()),
            (old.settings != new.settings, "the model's settings"),
            (old.tools != new.tools, "the tools on offer"),
            (old.output != new.output, "the answer's schema"),
        ];
        let changed = parts.into_iter().filter(|(differs, _)| *differs).map(|(_, part)| part);
        let mut changed: Vec<&str> = changed.chain(text_changes).collect();
        changed.dedup();
        if changed.is_empty() {
            let is_cut = request.messages.iter().any(|message| message.text.ends_with(CUT));
            changed.push(match self.turn {
                1 if is_cut => "the prompt, past the part that history keeps,",
                1 => "text that history does not keep, such as a secret,",
                _ => "an earlier turn, or text that history does not keep,",
            });
        }
        Ok((format!("{} changed since run {run}", changed.join(" and ")), diff))
    }
}

/// Names the kinds of message that differ, and returns their diff.
fn compare(old: &[Message], new: &[Message], turn: usize) -> (Vec<&'static str>, Option<String>) {
    let roles = [
        (Role::System, "the system prompt"),
        (Role::Tool, "a tool's result"),
        (Role::User, if turn == 1 { "the prompt" } else { "what was sent back to the model" }),
    ];
    let (mut changed, mut diffs) = (Vec::new(), String::new());
    for (role, name) in roles {
        let [old, new] = [old, new].map(|messages| {
            let texts = messages.iter().filter(|message| message.role == role);
            texts.map(|message| format!("{}\n", message.text)).collect::<String>()
        });
        if old != new {
            changed.push(name);
            diffs += &diff::unified(&old, &new, None);
        }
    }
    (changed, Some(diffs).filter(|diffs| !diffs.is_empty()))
}
