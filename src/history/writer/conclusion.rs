//! Writes the end of a run: its results, and the file contents that an undo needs.

use std::borrow::Cow;
use std::time::Duration;

use rusqlite::{Connection, params};
use serde_json::Value;

use super::Writer;
use crate::history::database::Error;
use crate::history::mask;
use crate::history::pending_events::{CUT, MAX_TEXT_BYTES, RunEnd, cut, millis, text_of};
use crate::history::prune::prune;
use crate::history::records::Written;
use crate::history::sealed::Keys;
use crate::redact::Redactor;
use crate::text::encoding;
use crate::workspace::Edit;

impl Writer {
    pub(super) fn conclude(
        &mut self,
        database: &Connection,
        conclusion: RunEnd,
        elapsed: Duration,
    ) -> Result<(), Error> {
        let RunEnd { status, outputs, findings, writes, edits, usage } = conclusion;
        let summary = &mut self.summary;
        summary.status = status;
        summary.usage = usage;
        summary.elapsed_ms = Some(millis(elapsed));
        summary.finding_count = findings.len();
        summary.write_count = writes.len();
        self.results.outputs = storable(outputs, &self.redactor);
        let mut room = self.bound / 8;
        for finding in findings {
            let mut sourced = mask::finding(&self.redactor, finding);
            sourced.source = sourced.source.map(|line| cut(&line, 1000));
            let size =
                sourced.finding.message.len() + sourced.source.as_ref().map_or(0, String::len);
            let Some(left) = room.checked_sub(size + 300) else { break };
            room = left;
            self.results.findings.push(sourced);
        }
        for write in writes {
            let (mut path, mut diff) = (write.path, cut(&write.diff, MAX_TEXT_BYTES.min(room)));
            room = room.saturating_sub(diff.len());
            self.redactor.redact_all([&mut path, &mut diff]);
            self.results.writes.push(Written { path, diff });
        }
        self.write_results(database)?;
        self.keep_originals(database, edits)?;
        prune(database, self.bound, self.summary.id)
    }

    fn keep_originals(&self, database: &Connection, edits: Vec<Edit>) -> Result<(), Error> {
        let mut insert = database.prepare("REPLACE INTO files VALUES (?, ?, ?, ?, ?)")?;
        let mut room = self.bound / 4;
        let keys = Keys::of(database);
        for edit in edits {
            let (before_hash, after_hash) = edit.hashes();
            let path = match self.redactor.redacted(&edit.path) {
                Cow::Owned(masked) => keys.seal_text(&edit.path).unwrap_or(masked),
                Cow::Borrowed(path) => path.to_owned(),
            };
            let before = match edit.before.as_deref() {
                Some(bytes) if edit.is_secret || bytes.len() > room => None,
                Some(bytes) if self.holds_secret(bytes) => keys.seal(bytes).map(Cow::Owned),
                plain => plain.map(Cow::Borrowed),
            };
            room = room.saturating_sub(before.as_deref().map_or(0, <[u8]>::len));
            insert.execute(params![self.summary.id, path, before_hash, after_hash, before])?;
        }
        Ok(())
    }

    fn holds_secret(&self, bytes: &[u8]) -> bool {
        let text = encoding::decode(bytes);
        let text = text.unwrap_or_else(|_| String::from_utf8_lossy(bytes).into_owned());
        self.redactor.finds_secret_in(&text)
    }
}

/// Redacts a value. One that is too large to store is replaced by the start of its text.
pub(super) fn storable(mut value: Value, redactor: &Redactor) -> Value {
    let text = text_of(&value, 2 * MAX_TEXT_BYTES);
    if text.ends_with(CUT) {
        value = text.into();
    }
    redactor.redact_value(&mut value);
    value
}
