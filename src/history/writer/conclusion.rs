//! The end of a run: its results, and what undoing it needs.

use std::time::Duration;

use rusqlite::{Connection, params};
use serde_json::Value;

use super::Writer;
use crate::history::database::Error;
use crate::history::mask::Secrets;
use crate::history::notes::{CUT, Conclusion, LONGEST_TEXT, cut, millis, text_of};
use crate::history::prune::prune;
use crate::history::records::Written;
use crate::text::encoding;
use crate::workspace::Edit;

impl Writer {
    pub(super) fn conclude(
        &mut self,
        database: &Connection,
        conclusion: Conclusion,
        elapsed: Duration,
    ) -> Result<(), Error> {
        let Conclusion { status, outputs, findings, writes, edits, usage } = conclusion;
        let summary = &mut self.summary;
        (summary.status, summary.usage, summary.elapsed_ms) =
            (status, usage, Some(millis(elapsed)));
        (summary.finding_count, summary.write_count) = (findings.len(), writes.len());
        self.results.outputs = kept(outputs, &self.secrets);
        let mut room = self.bound / 8;
        for finding in findings {
            let mut sourced = self.secrets.finding(finding);
            sourced.source = sourced.source.map(|line| cut(&line, 1000));
            let size =
                sourced.finding.message.len() + sourced.source.as_ref().map_or(0, String::len);
            let Some(left) = room.checked_sub(size + 300) else { break };
            room = left;
            self.results.findings.push(sourced);
        }
        for write in writes {
            let (mut path, mut diff) = (write.path, cut(&write.diff, LONGEST_TEXT.min(room)));
            room = room.saturating_sub(diff.len());
            self.secrets.texts([&mut path, &mut diff]);
            self.results.writes.push(Written { path, diff });
        }
        self.write_results(database)?;
        self.keep_originals(database, edits)?;
        prune(database, self.bound, self.summary.id)
    }

    fn keep_originals(&self, database: &Connection, edits: Vec<Edit>) -> Result<(), Error> {
        let mut insert = database.prepare("REPLACE INTO files VALUES (?, ?, ?, ?, ?)")?;
        let mut room = self.bound / 4;
        for edit in edits {
            let (mut path, (before_hash, after_hash)) = (edit.path.clone(), edit.hashes());
            self.secrets.text(&mut path);
            let before = edit.before.as_deref().filter(|bytes| {
                // Masked, it would restore another text than the one that was there.
                let text = encoding::decode(bytes);
                let text = text.unwrap_or_else(|_| String::from_utf8_lossy(bytes).into_owned());
                !edit.is_secret && bytes.len() <= room && !self.secrets.are_in(&text)
            });
            room -= before.map_or(0, <[u8]>::len);
            insert.execute(params![self.summary.id, path, before_hash, after_hash, before])?;
        }
        Ok(())
    }
}

/// A value that is too large to keep becomes the start of its text.
pub(super) fn kept(mut value: Value, secrets: &Secrets) -> Value {
    let text = text_of(&value, 2 * LONGEST_TEXT);
    if text.ends_with(CUT) {
        value = text.into();
    }
    secrets.value(&mut value);
    value
}
