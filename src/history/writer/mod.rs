//! Writes one run, a batch of notes at a time.

mod conclusion;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::{Connection, Statement, params};

use super::database::{Error, to_json};
use super::explain_miss::{Place, Request};
use super::pending_events::{Beginning, MAX_TEXT_BYTES, Note, cut, millis};
use super::recorder::Queue;
use super::records::{Entry, Happening, Results, Spent, State, Summary};
use super::tally::Tally;
use super::{VARIABLE, mask, now, timestamp};
use crate::event::{Origin, Usage};
use crate::redact::Redactor;

pub const HEARTBEAT: Duration = Duration::from_secs(5);

pub struct Writer {
    summary: Summary,
    results: Results,
    tally: Tally,
    redactor: Arc<Redactor>,
    bound: usize,
    /// The bytes left for transcripts, so that one run cannot fill the database.
    room: usize,
    item_room: usize,
    /// The steps whose transcripts say that the room has run out.
    cut_short: HashSet<String>,
    /// The paths whose latest turn was not reused.
    paying: HashSet<String>,
    written_at: Instant,
}

impl Writer {
    pub fn new(beginning: Beginning, redactor: Arc<Redactor>, bound: usize) -> Self {
        let Beginning { kind, mut name, via, preview, inputs, steps } = beginning;
        redactor.redact(&mut name);
        let summary = Summary {
            id: 0,
            kind,
            name,
            via: via.to_owned(),
            preview,
            status: State::Running,
            started_at: timestamp(),
            elapsed_ms: None,
            usage: Usage::default(),
            finding_count: 0,
            write_count: 0,
        };
        Self {
            summary,
            results: Results { inputs: conclusion::kept(inputs, &redactor), ..Results::default() },
            tally: Tally::new(steps),
            redactor,
            bound,
            room: bound / 4,
            item_room: bound / 8,
            cut_short: HashSet::new(),
            paying: HashSet::new(),
            written_at: Instant::now(),
        }
    }

    /// Returns the run's id. A `write` must follow before anyone reads it.
    pub fn begin(&mut self, database: &Connection) -> Result<i64, Error> {
        let insert = "INSERT INTO runs (name, revision, data) VALUES (?, 0, '')";
        database.execute(insert, [&self.summary.name])?;
        self.summary.id = database.last_insert_rowid();
        self.write_results(database)?;
        Ok(self.summary.id)
    }

    pub fn must_show_life(&self) -> bool {
        self.written_at.elapsed() > HEARTBEAT
    }

    /// Returns whether the run has ended.
    pub fn write(&mut self, database: &Connection, batch: Queue) -> Result<bool, Error> {
        let run = self.summary.id;
        let mut insert =
            database.prepare("INSERT INTO entries (run, step, item, data) VALUES (?, ?, ?, ?)")?;
        for (origin, at, note) in batch.notes {
            self.take(database, &mut insert, origin, at, note)?;
        }
        let mut replace = database.prepare("REPLACE INTO items VALUES (?, ?, ?, ?)")?;
        self.tally.drain_items(|step, item| {
            self.redactor.redact_all(item.detail.iter_mut().chain([&mut item.label]));
            let data = to_json(item);
            // One that was written as running must not stay so.
            if self.item_room == 0 {
                let forget = "DELETE FROM items WHERE (run, step, position) = (?, ?, ?)";
                return database.execute(forget, params![run, step, item.index as i64]).map(drop);
            }
            self.item_room = self.item_room.saturating_sub(data.len());
            replace.execute(params![run, step, item.index as i64, data]).map(drop)
        })?;
        let mut replace = database.prepare("REPLACE INTO steps VALUES (?, ?, ?)")?;
        for position in self.tally.take_changed_steps() {
            let step = &mut self.tally.steps[position];
            self.redactor.redact_all(&mut step.detail);
            replace.execute(params![run, position as i64, to_json(step)])?;
        }
        let has_ended = batch.conclusion.is_some();
        if let Some((conclusion, elapsed)) = batch.conclusion {
            self.conclude(database, conclusion, elapsed)?;
        }
        database.execute(
            "UPDATE runs SET alive_at = ?, revision = revision + 1, data = ? WHERE id = ?",
            params![(!has_ended).then(now), to_json(&self.summary), run],
        )?;
        self.written_at = Instant::now();
        Ok(has_ended)
    }

    fn take(
        &mut self,
        database: &Connection,
        insert: &mut Statement,
        mut origin: Origin,
        at: Duration,
        note: Note,
    ) -> Result<(), Error> {
        let (mut what, asked) = match note {
            Note::Happened(what) => (what, None),
            Note::Asked(what, fingerprint, miss) => (what, Some((fingerprint, miss))),
            Note::Wrote(edit) => {
                let diff = cut(&edit.diff(), MAX_TEXT_BYTES);
                (Happening::Write { file: edit.path, diff }, None)
            }
            note => {
                if let Note::Spent(usage) = note {
                    self.count(usage);
                }
                self.tally.count(&origin, at, note);
                return Ok(());
            }
        };
        if self.room == 0 || self.item_room == 0 {
            if !self.cut_short.insert(origin.step.clone()) {
                return Ok(());
            }
            let text = format!("the rest is not kept, as the run is too large; raise {VARIABLE}");
            (what, origin.item) = (Happening::Note { text }, None);
        }
        self.redactor.redact(&mut origin.path);
        mask::happening(&self.redactor, &mut what);
        let mut remembered = None;
        if let (Happening::Request { model, turn, messages, why, diff, .. }, Some(asked)) =
            (&mut what, &asked)
        {
            let (fingerprint, miss) = asked;
            let place = Place { name: &self.summary.name, path: &origin.path, turn: *turn };
            let follows_new_reply = self.paying.remove(&origin.path) && *turn > 1;
            if let Some(miss) = *miss {
                let request = Request { model, messages, fingerprint, follows_new_reply };
                let (reason, change) = place.explain(database, miss, &request)?;
                (*why, *diff) = (Some(reason), change);
                self.paying.insert(origin.path.clone());
            }
            // A dry run must not use up the explanation of the run that it previews.
            remembered = (miss.is_none() || fingerprint.may_send).then_some((place, fingerprint));
        }
        let data = to_json(&Entry { path: origin.path.clone(), at_ms: millis(at), what });
        self.room = self.room.saturating_sub(data.len());
        let item = origin.item.map(|index| index as i64);
        let entry = insert.insert(params![self.summary.id, origin.step, item, data])?;
        remembered.map_or(Ok(()), |(place, print)| place.remember(database, entry, print))
    }

    /// For those who watch. The run's own totals replace these at its end.
    fn count(&mut self, more: Usage) {
        let usage = &mut self.summary.usage;
        let mut spent = Spent::from(*usage);
        spent.add(more.into());
        let Spent { model_calls, reused, input_tokens, output_tokens } = spent;
        *usage = Usage { model_calls, reused, input_tokens, output_tokens, ..*usage };
    }

    fn write_results(&self, database: &Connection) -> Result<(), Error> {
        let row = params![self.summary.id, to_json(&self.results)];
        Ok(database.execute("REPLACE INTO results VALUES (?, ?)", row).map(drop)?)
    }
}
