//! Captures: tool results that a user asked to keep. They outlast their runs, and can be searched.

use std::path::Path;

use rusqlite::{Params, params};
use serde::Serialize;
use serde_json::Value;

use super::database::{Error, History, to_json};
use super::pending_events::{MAX_TEXT_BYTES, text_of};
use super::{prune, recorder, timestamp};
use crate::redact::Redactor;
use crate::workspace::ProjectFs;

const MAX_CAPTURE_BYTES: usize = 1_000_000;
const MAX_WORDS: usize = 64;
/// The shortest query word, in bytes, that is also searched for as a substring.
const MIN_PART_LENGTH: usize = 3;

#[derive(Serialize)]
pub struct Capture {
    pub id: i64,
    pub tool: String,
    /// The tool's arguments, as JSON.
    pub arguments: String,
    pub text: String,
    pub captured_at: String,
}

/// The captures that hold any of the words in `query`, the best match first.
pub fn search_captures(root: &Path, query: &str, limit: u32) -> Result<Vec<Capture>, Error> {
    // Quote each word, so that none is read as FTS5 query syntax.
    let words: Vec<String> = words(query).map(|word| format!("\"{word}\"")).collect();
    if words.is_empty() {
        return Ok(Vec::new());
    }
    let values = params![words.join(" OR "), limit];
    History::read(root)?.select("captures MATCH ? ORDER BY rank LIMIT ?", values)
}

/// The results of [`search_captures`], then the captures that hold a word only as a substring,
/// newest first. The index treats a sentence without spaces, as in Japanese, as one word.
pub fn search_captures_loosely(
    root: &Path,
    query: &str,
    limit: u32,
) -> Result<Vec<Capture>, Error> {
    let mut found = search_captures(root, query, limit)?;
    // One or two Latin letters are in nearly every text.
    let parts: Vec<&str> = words(query).filter(|word| word.len() >= MIN_PART_LENGTH).collect();
    let ids: Vec<i64> = found.iter().map(|capture| capture.id).collect();
    let room = i64::from(limit) - found.len() as i64;
    // Words are alphanumeric, so they hold no `LIKE` wildcard that would need escaping.
    let which = "rowid NOT IN (SELECT value FROM json_each(?)) AND EXISTS (
        SELECT 1 FROM json_each(?) WHERE tool || ' ' || arguments || ' ' || text LIKE '%' || value || '%')
        ORDER BY rowid DESC LIMIT ?";
    found
        .extend(History::read(root)?.select(which, params![to_json(&ids), to_json(&parts), room])?);
    Ok(found)
}

fn words(query: &str) -> impl Iterator<Item = &str> {
    query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(MAX_WORDS)
}

impl History {
    /// Stores a tool call's redacted arguments and output, and returns the capture's id.
    pub fn capture(
        disk: &ProjectFs,
        tool: &str,
        (arguments, output): (&Value, &Value),
        redactor: &Redactor,
    ) -> Result<i64, Error> {
        let bound = recorder::prepare(disk)?;
        let mut arguments = text_of(arguments, MAX_TEXT_BYTES);
        let mut text = text_of(output, MAX_CAPTURE_BYTES.min(bound / 8));
        redactor.redact_all([&mut arguments, &mut text]);
        Self::create(disk.root())?.write(|database| {
            let row = params![tool, arguments, text, timestamp()];
            database.execute("INSERT INTO captures VALUES (?, ?, ?, ?)", row)?;
            let id = database.last_insert_rowid();
            // Keep the newest captures, up to a fifth of the size limit. Their index about doubles
            // that, which leaves most of the space to runs.
            database.execute(
                "DELETE FROM captures WHERE rowid < ?2 AND rowid IN (SELECT id FROM (
                   SELECT id, sum(octet_length(c1) + octet_length(c2) + 100) OVER (ORDER BY id DESC) AS size
                   FROM captures_content) WHERE size > ?1)",
                [(bound / 5) as i64, id],
            )?;
            prune::prune(database, bound, 0)?;
            Ok(id)
        })
    }

    /// Lists captures, newest first. `before` keeps only those with a lower id.
    pub fn captures(&self, before: Option<i64>, limit: u32) -> Result<Vec<Capture>, Error> {
        let values = params![before.unwrap_or(i64::MAX), limit];
        self.select("rowid < ? ORDER BY rowid DESC LIMIT ?", values)
    }

    fn select(&self, which: &str, values: impl Params) -> Result<Vec<Capture>, Error> {
        let mut statement =
            self.0.prepare(&format!("SELECT rowid, * FROM captures WHERE {which}"))?;
        let rows = statement.query_map(values, |row| {
            Ok(Capture {
                id: row.get(0)?,
                tool: row.get(1)?,
                arguments: row.get(2)?,
                text: row.get(3)?,
                captured_at: row.get(4)?,
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}
