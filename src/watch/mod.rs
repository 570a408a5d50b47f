//! Turns the record of what a run read into the next run.

mod debounce;
mod events;
mod poll;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};
use tokio_util::sync::CancellationToken;

use crate::engine::{Job, Report};
use crate::event::Usage;
use crate::finding::Finding;
use crate::tools::Pace;
use crate::workspace::{Difference, Record};
use debounce::Sensor;

/// How often the folders that a run in progress has come to read are listened to.
const CATCH_UP: Duration = Duration::from_millis(200);
pub const MOST_SELF_TRIGGERED: usize = 3;
/// A file that the run wrote, and that changes this soon after, was changed by a program.
const REACTION_TIME: Duration = Duration::from_secs(1);

/// Before it pauses, the watcher waits this long. What changes while nothing runs is a person's doing.
const PROBE: Duration = Duration::from_secs(2);

pub type Changes = BTreeMap<String, Difference>;

pub struct Settings {
    pub polls: bool,
    /// How long after the last edit a model may be asked.
    pub model_delay: Duration,
}

/// What sets up each run, and shows what becomes of it.
pub trait Host {
    /// All that is read for it must go into `record`. `cause` is empty for the first run.
    fn prepare(
        &mut self,
        cause: &Changes,
        record: &Arc<Record>,
        pace: &Arc<Pace>,
    ) -> Result<Job, Box<Report>>;
    fn hear(&mut self, notice: Notice);
}

pub enum Notice<'a> {
    /// A model step is waiting for quiet, and this is what the free steps have found.
    HeldBack(&'a Job, Vec<Finding>),
    Finished(Option<&'a Job>, Box<Report>),
    Superseded,
    /// What a superseded run has paid for, and recorded.
    Drained(Usage),
    Watching {
        files: usize,
    },
    /// The runs keep changing these themselves.
    Paused(&'a Changes),
    /// Events cannot be had, for this reason.
    Polling(String),
}

struct Watcher<'a, H> {
    host: &'a mut H,
    sensor: Sensor,
    interrupt: &'a CancellationToken,
    /// Superseded runs that still wait for answers.
    draining: FuturesUnordered<LocalBoxFuture<'a, Report>>,
}

/// Ends when `interrupt` is cancelled.
pub async fn watch(
    root: &Path,
    settings: Settings,
    host: &mut impl Host,
    interrupt: &CancellationToken,
) {
    let sensor = Sensor::new(root, settings.polls);
    let mut watcher = Watcher { host, sensor, interrupt, draining: FuturesUnordered::new() };
    let (mut cause, mut quiet_at, mut self_triggered) = (Changes::new(), None, 0);
    while !interrupt.is_cancelled() {
        let (record, pace) = (Record::new(root), Arc::new(Pace::new(quiet_at)));
        cause = match watcher.run(&cause, &record, &pace).await {
            Some(edits) => {
                self_triggered = 0;
                edits
            }
            None => watcher.wait_for_cause(&record, &mut self_triggered).await,
        };
        quiet_at = Instant::now().checked_add(settings.model_delay);
    }
    // Each undoes its own writes as it ends.
    while watcher.draining.next().await.is_some() {}
}

impl<H: Host> Watcher<'_, H> {
    /// Returns the edits that superseded the run, if any did.
    async fn run(
        &mut self,
        cause: &Changes,
        record: &Arc<Record>,
        pace: &Arc<Pace>,
    ) -> Option<Changes> {
        let job = match self.host.prepare(cause, record, pace) {
            Ok(job) => Arc::new(job),
            Err(report) => {
                self.host.hear(Notice::Finished(None, report));
                return None;
            }
        };
        let (own, interrupt) = (job.clone(), self.interrupt);
        let mut running = Box::pin(async move { own.execute(interrupt).await });
        let mut catch_up = interval_at(Instant::now() + CATCH_UP, CATCH_UP);
        catch_up.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut touched, mut is_announced) = (BTreeSet::new(), false);
        let edits = loop {
            tokio::select! {
                biased;
                report = &mut running => {
                    if !interrupt.is_cancelled() {
                        self.host.hear(Notice::Finished(Some(&job), Box::new(report)));
                    }
                    self.sensor.look_again(touched);
                    return None;
                }
                Some(report) = self.draining.next() => self.host.hear(Notice::Drained(report.usage)),
                () = pace.holds_one_back(), if !is_announced => {
                    is_announced = true;
                    self.sensor.follow(record);
                    self.host.hear(Notice::HeldBack(&job, job.findings_so_far()));
                }
                // What changes during an effect may be its work, and must not cut the run short.
                paths = self.sensor.next(record), if !pace.has_effects_under_way() => {
                    let changes = record.differences(&paths);
                    touched.extend(paths);
                    let is_edit = changes.keys().any(|path| !record.changed_during_a_call(path));
                    if is_edit && !pace.has_effects_under_way() {
                        break changes;
                    }
                }
                _ = catch_up.tick() => self.sensor.follow(record),
            }
        };
        pace.supersede();
        self.host.hear(Notice::Superseded);
        self.draining.push(running);
        // The next run must see what this one undoes.
        while pace.has_left_traces()
            && let Some(report) = self.draining.next().await
        {
            self.host.hear(Notice::Drained(report.usage));
        }
        Some(edits)
    }

    /// `self_triggered` counts the runs in a row that the run before has caused.
    async fn wait_for_cause(&mut self, record: &Record, self_triggered: &mut usize) -> Changes {
        let ended = Instant::now();
        record.take_in_own_writes();
        self.sensor.narrow_to(record);
        self.sensor.follow(record);
        if !self.interrupt.is_cancelled() {
            self.host.hear(Notice::Watching { files: record.file_count() });
        }
        let changes = self.wait_for_changes(record).await;
        let is_own_doing = |path: &String| {
            record.changed_during_a_call(path)
                || record.has_landed(path) && ended.elapsed() < REACTION_TIME
        };
        *self_triggered = if changes.keys().all(is_own_doing) { *self_triggered + 1 } else { 0 };
        if *self_triggered == MOST_SELF_TRIGGERED {
            record.take_in_all();
            if let Ok(edits) = timeout(PROBE, self.wait_for_changes(record)).await {
                *self_triggered = 0;
                return changes.into_iter().chain(edits).collect();
            }
        }
        if *self_triggered <= MOST_SELF_TRIGGERED || changes.is_empty() {
            return changes;
        }
        *self_triggered = 0;
        record.take_in_all();
        self.host.hear(Notice::Paused(&changes));
        self.wait_for_changes(record).await
    }

    /// Empty after an interrupt.
    async fn wait_for_changes(&mut self, record: &Record) -> Changes {
        loop {
            self.sensor
                .fault
                .take()
                .into_iter()
                .for_each(|fault| self.host.hear(Notice::Polling(fault)));
            tokio::select! {
                () = self.interrupt.cancelled() => return Changes::new(),
                Some(report) = self.draining.next() => self.host.hear(Notice::Drained(report.usage)),
                paths = self.sensor.next(record) => {
                    let changes = record.differences(&paths);
                    if !changes.is_empty() {
                        return changes;
                    }
                    self.sensor.follow(record);
                }
            }
        }
    }
}
