//! Tool results that someone asked to keep. They outlast their runs, and can be searched.

use std::path::Path;

use rusqlite::{Params, params};
use serde::Serialize;
use serde_json::Value;

use super::database::{Error, History};
use super::mask::Secrets;
use super::notes::{LONGEST_TEXT, text_of};
use super::{prune, recorder, timestamp};
use crate::workspace::Disk;

const LONGEST_CAPTURE: usize = 1_000_000;
const MOST_WORDS: usize = 64;

#[derive(Serialize)]
pub struct Capture {
    pub id: i64,
    pub tool: String,
    /// JSON.
    pub arguments: String,
    pub text: String,
    pub captured_at: String,
}

/// The captures that hold any of the words in `query`, the best match first.
pub fn search_captures(root: &Path, query: &str, limit: u32) -> Result<Vec<Capture>, Error> {
    // Quoted, so that no word is taken for the index's own syntax.
    let words = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let words: Vec<String> = words.take(MOST_WORDS).map(|word| format!("\"{word}\"")).collect();
    if words.is_empty() {
        return Ok(Vec::new());
    }
    let values = params![words.join(" OR "), limit];
    History::read(root)?.select("captures MATCH ? ORDER BY rank LIMIT ?", values)
}

impl History {
    /// Returns the capture's id.
    pub fn capture(
        disk: &Disk,
        tool: &str,
        (arguments, output): (&Value, &Value),
        secrets: Vec<String>,
    ) -> Result<i64, Error> {
        let bound = recorder::prepare(disk)?;
        let mut arguments = text_of(arguments, LONGEST_TEXT);
        let mut text = text_of(output, LONGEST_CAPTURE.min(bound / 8));
        Secrets::new(secrets).texts([&mut arguments, &mut text]);
        Self::create(disk.root())?.write(|database| {
            let row = params![tool, arguments, text, timestamp()];
            database.execute("INSERT INTO captures VALUES (?, ?, ?, ?)", row)?;
            let id = database.last_insert_rowid();
            // With their index they take about twice this, which leaves most of the room to runs.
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

    /// The newest first.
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
