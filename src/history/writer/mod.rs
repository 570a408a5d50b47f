//! Writes one run to the database, a batch of events at a time.

mod conclusion;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::{Connection, Statement, params};

use super::database::{Error, to_json};
use super::explain_miss::{Place, Request};
use super::pending_events::{MAX_TEXT_BYTES, PendingEvent, RunStart, cut, millis};
use super::recorder::Queue;
use super::records::{Entry, EntryKind, Results, Spent, State, Summary};
use super::tally::Tally;
use super::{VARIABLE, mask, now, timestamp};
use crate::event::{Origin, Usage};
use crate::redact::Redactor;

/// How often an idle run updates its row, so that readers can tell it from a killed one.
pub const HEARTBEAT: Duration = Duration::from_secs(5);

/// The writer thread's state for one run.
pub struct Writer {
    summary: Summary,
    results: Results,
    tally: Tally,
    redactor: Arc<Redactor>,
    /// The database's size limit in bytes.
    bound: usize,
    /// The bytes left for transcripts, so that one run cannot fill the database.
    transcript_room: usize,
    /// The bytes left for the rows of items.
    item_room: usize,
    /// The steps whose transcripts already say that the rest was not kept.
    cut_short: HashSet<String>,
    /// The paths of the steps and items whose latest turn was a cache miss.
    missed: HashSet<String>,
    written_at: Instant,
}

impl Writer {
    pub fn new(run_start: RunStart, redactor: Arc<Redactor>, bound: usize) -> Self {
        let RunStart { kind, mut name, via, preview, inputs, steps } = run_start;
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
            declined: false,
            undone: false,
            killed: false,
        };
        Self {
            summary,
            results: Results {
                inputs: conclusion::storable(inputs, &redactor),
                ..Results::default()
            },
            tally: Tally::new(steps),
            redactor,
            bound,
            transcript_room: bound / 4,
            item_room: bound / 8,
            cut_short: HashSet::new(),
            missed: HashSet::new(),
            written_at: Instant::now(),
        }
    }

    /// Inserts the run and returns its id. The row is incomplete until `write` is called, so call
    /// both in one transaction.
    pub fn begin(&mut self, database: &Connection) -> Result<i64, Error> {
        let insert = "INSERT INTO runs (name, revision, data) VALUES (?, 0, '')";
        database.execute(insert, [&self.summary.name])?;
        self.summary.id = database.last_insert_rowid();
        self.write_results(database)?;
        Ok(self.summary.id)
    }

    pub fn is_heartbeat_due(&self) -> bool {
        self.written_at.elapsed() > HEARTBEAT
    }

    /// Writes a batch of events, and returns whether the run has ended.
    pub fn write(&mut self, database: &Connection, batch: Queue) -> Result<bool, Error> {
        let run = self.summary.id;
        let mut insert =
            database.prepare("INSERT INTO entries (run, step, item, data) VALUES (?, ?, ?, ?)")?;
        for (origin, at, event) in batch.events {
            self.record_event(database, &mut insert, origin, at, event)?;
        }
        let mut replace = database.prepare("REPLACE INTO items VALUES (?, ?, ?, ?)")?;
        self.tally.drain_items(|step, item| {
            self.redactor.redact_all(item.detail.iter_mut().chain([&mut item.label]));
            let data = to_json(item);
            // With no space left, delete the item's row, or it would show as running for ever.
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

    /// Adds an event to the transcript, or to the tally of steps and items.
    fn record_event(
        &mut self,
        database: &Connection,
        insert: &mut Statement,
        mut origin: Origin,
        at: Duration,
        event: PendingEvent,
    ) -> Result<(), Error> {
        let (mut what, asked) = match event {
            PendingEvent::Entry(what) => (what, None),
            PendingEvent::Request(what, fingerprint, miss) => (what, Some((fingerprint, miss))),
            PendingEvent::Wrote(edit) => {
                let diff = cut(&edit.diff(), MAX_TEXT_BYTES);
                (EntryKind::Write { file: edit.path, diff }, None)
            }
            event => {
                if let PendingEvent::Spent(usage) = event {
                    self.add_usage(usage);
                }
                self.summary.declined |= matches!(event, PendingEvent::Approved(false));
                self.tally.count(&origin, at, event);
                return Ok(());
            }
        };
        if self.transcript_room == 0 || self.item_room == 0 {
            if !self.cut_short.insert(origin.step.clone()) {
                return Ok(());
            }
            let text = format!("the rest is not kept, as the run is too large; raise {VARIABLE}");
            what = EntryKind::Note { text };
            origin.item = None;
        }
        self.redactor.redact(&mut origin.path);
        mask::entry(&self.redactor, &mut what);
        let mut remembered = None;
        if let (EntryKind::Request { model, turn, messages, why, diff, .. }, Some(asked)) =
            (&mut what, &asked)
        {
            let (fingerprint, miss) = asked;
            let place = Place { name: &self.summary.name, path: &origin.path, turn: *turn };
            let follows_new_reply = self.missed.remove(&origin.path) && *turn > 1;
            if let Some(miss) = *miss {
                let request = Request { model, messages, fingerprint, follows_new_reply };
                let (reason, change) = place.explain(database, miss, &request)?;
                *why = Some(reason);
                *diff = change;
                self.missed.insert(origin.path.clone());
            }
            // A dry run's request is not remembered, so that the real run gets the same
            // explanation.
            if miss.is_none() || fingerprint.may_send {
                remembered = Some((place, fingerprint));
            }
        }
        let data = to_json(&Entry { path: origin.path.clone(), at_ms: millis(at), what });
        self.transcript_room = self.transcript_room.saturating_sub(data.len());
        let item = origin.item.map(|index| index as i64);
        let entry = insert.insert(params![self.summary.id, origin.step, item, data])?;
        if let Some((place, fingerprint)) = remembered {
            place.remember(database, entry, fingerprint)?;
        }
        Ok(())
    }

    /// Keeps the usage current for live readers. The run's own totals replace it at the end.
    fn add_usage(&mut self, more: Usage) {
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
