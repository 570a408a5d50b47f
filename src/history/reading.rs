//! Queries about past and running runs.

use rusqlite::{Params, params};
use serde_json::{Value, json};

use super::database::{Error, History, from_json, to_json};
use super::now;
use super::records::{Entry, Item, Results, State, Step, Summary};
use super::sealed::Keys;
use super::writer::HEARTBEAT;
use crate::workspace::Original;

#[derive(Default)]
pub struct Filter<'a> {
    pub name: Option<&'a str>,
    /// Only runs whose name, status, remarks or `#ID` have this text.
    pub text: Option<&'a str>,
    /// Only runs with a lower id.
    pub before: Option<i64>,
    pub limit: u32,
}

/// A run whose last heartbeat is older than this time is presumed to have been killed.
pub(super) fn presumed_dead_before() -> i64 {
    now() - 6 * HEARTBEAT.as_millis() as i64
}

impl History {
    /// Starts a read transaction, so that all later queries see the same snapshot.
    pub fn frozen(self) -> Result<Self, Error> {
        self.0.execute_batch("BEGIN")?;
        Ok(self)
    }

    /// Lists the runs that match `filter`, newest first.
    pub fn runs(&self, filter: &Filter) -> Result<Vec<Summary>, Error> {
        let runs = self.summaries(
            "name = ifnull(?1, name) AND id < ?2 AND (?4 IS NULL OR instr(lower(concat_ws(' ', name,
               iif(alive_at < ?5, 'interrupted killed', data ->> 'status'), '#' || id,
               iif(data ->> 'declined', 'declined', ''), iif(data ->> 'undone', 'undone', ''))), lower(?4)))
             ORDER BY id DESC LIMIT ?3",
            params![filter.name, filter.before.unwrap_or(i64::MAX), filter.limit, filter.text, presumed_dead_before()],
        );
        Ok(runs?.into_iter().map(|(summary, _)| summary).collect())
    }

    pub fn run(&self, id: i64) -> Result<Option<Summary>, Error> {
        Ok(self.summaries("id = ?", [id])?.pop().map(|(summary, _)| summary))
    }

    /// The newest run that changed a file on disk, or that is unfinished and may have. An
    /// unfinished run counts if it has a step other than the read-only tools in `readers`: its
    /// record lags behind its writes, and an undo must not skip it.
    pub fn last_to_write(&self, readers: &[&str]) -> Result<Option<Summary>, Error> {
        let which = "id IN (SELECT run FROM files WHERE before_hash IS NOT after_hash)
            OR (alive_at IS NOT NULL AND NOT data ->> 'preview' AND EXISTS (
              SELECT 1 FROM steps WHERE run = runs.id
              AND ifnull(steps.data ->> 'tool', '') NOT IN (SELECT value FROM json_each(?))))
            ORDER BY id DESC LIMIT 1";
        Ok(self.summaries(which, [to_json(&readers)])?.pop().map(|(summary, _)| summary))
    }

    /// The runs with an id above `newest` or in `followed`, each with its revision number.
    pub fn news(&self, newest: i64, followed: &[i64]) -> Result<Vec<(Summary, i64)>, Error> {
        self.summaries(
            "id > ? OR id IN (SELECT value FROM json_each(?)) ORDER BY id",
            params![newest, to_json(&followed)],
        )
    }

    fn summaries(&self, which: &str, values: impl Params) -> Result<Vec<(Summary, i64)>, Error> {
        let query = format!("SELECT data, alive_at, revision FROM runs WHERE {which}");
        let mut statement = self.0.prepare(&query)?;
        let rows = statement.query_map(values, |row| {
            Ok((row.get::<_, String>(0)?, row.get::<_, Option<i64>>(1)?, row.get(2)?))
        })?;
        let summaries = rows.map(|row| {
            let (data, alive_at, revision) = row?;
            let mut summary: Summary = from_json(&data)?;
            if alive_at.is_some_and(|time| time < presumed_dead_before()) {
                (summary.status, summary.killed) = (State::Interrupted, true);
            }
            Ok((summary, revision))
        });
        summaries.collect()
    }

    /// One JSON object with the run's summary, steps, refused calls and results.
    pub fn whole(&self, run: &Summary) -> Result<Value, Error> {
        let details = json!({"steps": self.steps(run)?, "refusals": self.refusals(run.id)?});
        let parts = [json!(run), details, json!(self.results(run)?)];
        let fields = parts.into_iter().filter_map(|part| match part {
            Value::Object(fields) => Some(fields),
            _ => None,
        });
        Ok(fields.flatten().collect())
    }

    fn refusals(&self, run: i64) -> Result<Vec<Value>, Error> {
        let query = "SELECT json_object(
              'path', data ->> 'path', 'tool', data ->> 'tool', 'error', data ->> 'result')
            FROM entries WHERE run = ? AND data ->> 'outcome' = 'refused' ORDER BY id";
        self.all(query, [run])
    }

    pub fn results(&self, run: &Summary) -> Result<Results, Error> {
        Ok(self.all("SELECT data FROM results WHERE run = ?", [run.id])?.pop().unwrap_or_default())
    }

    pub fn steps(&self, run: &Summary) -> Result<Vec<Step>, Error> {
        let mut steps: Vec<Step> =
            self.all("SELECT data FROM steps WHERE run = ? ORDER BY position", [run.id])?;
        settle(run, steps.iter_mut().map(|step| &mut step.status));
        Ok(steps)
    }

    /// The items of `step` that have started.
    pub fn items(&self, run: &Summary, step: &str) -> Result<Vec<Item>, Error> {
        let query = "SELECT data FROM items WHERE run = ? AND step = ? ORDER BY position";
        let mut items: Vec<Item> = self.all(query, params![run.id, step])?;
        settle(run, items.iter_mut().map(|item| &mut item.status));
        Ok(items)
    }

    /// The transcript of one item, or of the step itself if `item` is `None`.
    pub fn entries(&self, run: i64, step: &str, item: Option<usize>) -> Result<Vec<Entry>, Error> {
        let query = "SELECT data FROM entries WHERE run = ? AND step = ? AND item IS ? ORDER BY id";
        self.all(query, params![run, step, item.map(|index| index as i64)])
    }

    /// The transcripts of a step and of all its items.
    pub fn all_entries(&self, run: i64, step: &str) -> Result<Vec<Entry>, Error> {
        let query = "SELECT data FROM entries WHERE run = ? AND step = ? ORDER BY item, id";
        self.all(query, params![run, step])
    }

    /// The files that a run changed, with the earlier content that an undo restores.
    pub fn originals(&self, run: i64) -> Result<Vec<Original>, Error> {
        let query =
            "SELECT path, before_hash, after_hash, before FROM files WHERE run = ? ORDER BY path";
        let mut statement = self.0.prepare(query)?;
        let keys = Keys::of(&self.0);
        let rows = statement.query_map([run], |row| {
            let (path, before): (String, Option<Vec<u8>>) = (row.get(0)?, row.get(3)?);
            Ok(Original {
                path: keys.open_text(&path).unwrap_or(path),
                before_hash: row.get(1)?,
                after_hash: row.get(2)?,
                before: before.map(|bytes| keys.open(&bytes).unwrap_or(bytes)),
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}

/// Once a run has ended, marks its pending steps or items as skipped and its running ones as
/// interrupted.
fn settle<'a>(run: &Summary, states: impl Iterator<Item = &'a mut State>) {
    if run.status != State::Running {
        for state in states {
            *state = state.settled();
        }
    }
}
