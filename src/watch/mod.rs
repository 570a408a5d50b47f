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
use crate::tools::RunControl;
use crate::workspace::{Difference, WatchSet};
use debounce::Debouncer;

/// How often the folders that a run in progress has come to read are listened to.
const CATCH_UP: Duration = Duration::from_millis(200);
pub const MAX_SELF_TRIGGERED: usize = 3;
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
        watch_set: &Arc<WatchSet>,
        control: &Arc<RunControl>,
    ) -> Result<Job, Box<Report>>;
    fn on_event(&mut self, notice: Notice);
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
    debouncer: Debouncer,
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
    let debouncer = Debouncer::new(root, settings.polls);
    let mut watcher = Watcher { host, debouncer, interrupt, draining: FuturesUnordered::new() };
    let (mut cause, mut quiet_at, mut self_triggered) = (Changes::new(), None, 0);
    while !interrupt.is_cancelled() {
        let (watch_set, control) = (WatchSet::new(root), Arc::new(RunControl::new(quiet_at)));
        cause = match watcher.run(&cause, &watch_set, &control).await {
            Some(edits) => {
                self_triggered = 0;
                edits
            }
            None => watcher.wait_for_cause(&watch_set, &mut self_triggered).await,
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
        watch_set: &Arc<WatchSet>,
        control: &Arc<RunControl>,
    ) -> Option<Changes> {
        let job = match self.host.prepare(cause, watch_set, control) {
            Ok(job) => Arc::new(job),
            Err(report) => {
                self.host.on_event(Notice::Finished(None, report));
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
                        self.host.on_event(Notice::Finished(Some(&job), Box::new(report)));
                    }
                    self.debouncer.look_again(touched);
                    return None;
                }
                Some(report) = self.draining.next() => self.host.on_event(Notice::Drained(report.usage)),
                () = control.holds_one_back(), if !is_announced => {
                    is_announced = true;
                    self.debouncer.follow(watch_set);
                    self.host.on_event(Notice::HeldBack(&job, job.findings_so_far()));
                }
                // What changes during an effect may be its work, and must not cut the run short.
                paths = self.debouncer.next(watch_set), if !control.has_effects_under_way() => {
                    let changes = watch_set.differences(&paths);
                    touched.extend(paths);
                    let is_edit = changes.keys().any(|path| !watch_set.changed_during_a_call(path));
                    if is_edit && !control.has_effects_under_way() {
                        break changes;
                    }
                }
                _ = catch_up.tick() => self.debouncer.follow(watch_set),
            }
        };
        control.supersede();
        self.host.on_event(Notice::Superseded);
        self.draining.push(running);
        // The next run must see what this one undoes.
        while control.has_side_effects()
            && let Some(report) = self.draining.next().await
        {
            self.host.on_event(Notice::Drained(report.usage));
        }
        Some(edits)
    }

    /// `self_triggered` counts the runs in a row that the run before has caused.
    async fn wait_for_cause(
        &mut self,
        watch_set: &WatchSet,
        self_triggered: &mut usize,
    ) -> Changes {
        let ended = Instant::now();
        watch_set.take_in_own_writes();
        self.debouncer.narrow_to(watch_set);
        self.debouncer.follow(watch_set);
        if !self.interrupt.is_cancelled() {
            self.host.on_event(Notice::Watching { files: watch_set.file_count() });
        }
        let changes = self.wait_for_changes(watch_set).await;
        let is_own_doing = |path: &String| {
            watch_set.changed_during_a_call(path)
                || watch_set.has_committed(path) && ended.elapsed() < REACTION_TIME
        };
        *self_triggered = if changes.keys().all(is_own_doing) { *self_triggered + 1 } else { 0 };
        if *self_triggered == MAX_SELF_TRIGGERED {
            watch_set.take_in_all();
            if let Ok(edits) = timeout(PROBE, self.wait_for_changes(watch_set)).await {
                *self_triggered = 0;
                return changes.into_iter().chain(edits).collect();
            }
        }
        if *self_triggered <= MAX_SELF_TRIGGERED || changes.is_empty() {
            return changes;
        }
        *self_triggered = 0;
        watch_set.take_in_all();
        self.host.on_event(Notice::Paused(&changes));
        self.wait_for_changes(watch_set).await
    }

    /// Empty after an interrupt.
    async fn wait_for_changes(&mut self, watch_set: &WatchSet) -> Changes {
        loop {
            self.debouncer
                .fault
                .take()
                .into_iter()
                .for_each(|fault| self.host.on_event(Notice::Polling(fault)));
            tokio::select! {
                () = self.interrupt.cancelled() => return Changes::new(),
                Some(report) = self.draining.next() => self.host.on_event(Notice::Drained(report.usage)),
                paths = self.debouncer.next(watch_set) => {
                    let changes = watch_set.differences(&paths);
                    if !changes.is_empty() {
                        return changes;
                    }
                    self.debouncer.follow(watch_set);
                }
            }
        }
    }
}
