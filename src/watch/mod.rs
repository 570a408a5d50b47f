//! Watch mode: runs a workflow again whenever something that its last run read has changed.

pub mod debounce;
mod events;
mod poll;
mod supervisor;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, mpsc};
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
use supervisor::RunSupervisor;

/// How often, during a run, the folders that it has newly read are added to the watcher.
const CATCH_UP: Duration = Duration::from_millis(200);
/// The watcher pauses after more than this many runs in a row were caused by the run before.
pub const MAX_SELF_TRIGGERED: usize = 3;
/// If a file that the run wrote changes again this soon, a program is assumed to have changed it.
const REACTION_TIME: Duration = Duration::from_secs(1);

/// How long the watcher idles before it would pause. A change while nothing runs must be a person's
/// edit, and not a feedback loop.
const PROBE: Duration = Duration::from_secs(2);

pub type Changes = BTreeMap<String, Difference>;

pub struct Settings {
    pub polls: bool,
    /// How long model calls are held back after the last edit.
    pub model_delay: Duration,
}

/// The watcher's caller, which prepares each run and displays its progress.
pub trait Host {
    /// Prepares a run, recording every read in `watch_set`. `cause` is empty for the first run.
    fn prepare(
        &mut self,
        cause: &Changes,
        watch_set: &Arc<WatchSet>,
        control: &Arc<RunControl>,
    ) -> Result<Job, Box<Report>>;
    fn on_event(&mut self, notice: Notice);
}

/// What the watcher reports to its [`Host`].
pub enum Notice<'a> {
    /// A model step is waiting for edits to stop. The findings are from the steps that have ended.
    HeldBack(&'a Job, Vec<Finding>),
    Finished(Option<&'a Job>, Box<Report>),
    Superseded,
    /// A superseded run has finished its pending model calls, with this usage.
    Drained(Usage),
    Watching {
        files: usize,
    },
    /// The watcher has paused, because the runs themselves keep changing these files.
    Paused(&'a Changes),
    /// File events are unavailable for this reason, so the watcher polls.
    Polling(String),
}

struct Watcher<'a, H> {
    host: &'a mut H,
    debouncer: Debouncer,
    interrupt: &'a CancellationToken,
    /// Superseded runs that still wait for model replies.
    draining: FuturesUnordered<LocalBoxFuture<'a, Report>>,
}

/// Runs the host's workflow, and again after each change, until `interrupt` is cancelled.
pub async fn watch(
    root: &Path,
    settings: Settings,
    host: &mut impl Host,
    interrupt: &CancellationToken,
) {
    let debouncer = Debouncer::new(root, settings.polls);
    let mut watcher = Watcher { host, debouncer, interrupt, draining: FuturesUnordered::new() };
    let (mut cause, mut quiet_at, mut self_triggered) = (Changes::new(), None, 0);
    let mut latest = None;
    while !interrupt.is_cancelled() {
        let watch_set = WatchSet::new(root);
        let superseded_by = watcher.run(&cause, &watch_set, quiet_at).await;
        // Freeing a large watch set takes milliseconds, so that waits until the result is shown.
        drop(latest.replace(watch_set.clone()));
        cause = match superseded_by {
            Some(edits) => {
                self_triggered = 0;
                edits
            }
            None => watcher.wait_for_cause(&watch_set, &mut self_triggered).await,
        };
        quiet_at = Instant::now().checked_add(settings.model_delay);
    }
    // Wait for the superseded runs, each of which rolls back its writes as it ends.
    while watcher.draining.next().await.is_some() {}
}

impl<H: Host> Watcher<'_, H> {
    /// Makes one run, which asks no model before `quiet_at`. Returns the edits that superseded it,
    /// if any did.
    async fn run(
        &mut self,
        cause: &Changes,
        watch_set: &Arc<WatchSet>,
        quiet_at: Option<Instant>,
    ) -> Option<Changes> {
        let supervisor = Arc::new(RunSupervisor::new(quiet_at));
        let control = Arc::new(RunControl::supervised_by(supervisor.clone()));
        let job = match self.host.prepare(cause, watch_set, &control) {
            Ok(job) => Arc::new(job),
            Err(report) => {
                self.host.on_event(Notice::Finished(None, report));
                return None;
            }
        };
        let (own, interrupt) = (job.clone(), self.interrupt);
        let (sender, found) = mpsc::channel();
        // Sending fails only once the run is superseded, and its findings are no longer wanted.
        let on_findings = move |findings: &[Finding]| drop(sender.send(findings.to_vec()));
        let mut running = Box::pin(async move { own.execute_with(interrupt, &on_findings).await });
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
                () = supervisor.holds_one_back(), if !is_announced => {
                    is_announced = true;
                    self.debouncer.follow(watch_set);
                    let so_far = job.as_reported(found.try_iter().flatten().collect());
                    self.host.on_event(Notice::HeldBack(&job, so_far));
                }
                // A running effect may itself change files, and that must not cancel the run.
                paths = self.debouncer.next(watch_set), if !supervisor.has_effects_under_way() => {
                    let changes = watch_set.differences(&paths);
                    touched.extend(paths);
                    let is_edit = changes.keys().any(|path| !watch_set.changed_during_a_call(path));
                    if is_edit && !supervisor.has_effects_under_way() {
                        break changes;
                    }
                }
                _ = catch_up.tick() => self.debouncer.follow(watch_set),
            }
        };
        control.supersede();
        self.host.on_event(Notice::Superseded);
        self.draining.push(running);
        // Wait for the superseded run to roll back, so that the next run does not see its writes.
        while supervisor.has_side_effects()
            && let Some(report) = self.draining.next().await
        {
            self.host.on_event(Notice::Drained(report.usage));
        }
        Some(edits)
    }

    /// Waits for the changes that start the next run. `self_triggered` counts consecutive runs that
    /// were each caused by the run before.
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
        let is_self_triggered = |path: &String| {
            watch_set.changed_during_a_call(path)
                || watch_set.has_committed(path) && ended.elapsed() < REACTION_TIME
        };
        *self_triggered =
            if changes.keys().all(is_self_triggered) { *self_triggered + 1 } else { 0 };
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

    /// Waits until something in `watch_set` has changed. Returns no changes after an interrupt.
    async fn wait_for_changes(&mut self, watch_set: &WatchSet) -> Changes {
        loop {
            if let Some(fault) = self.debouncer.fault.take() {
                self.host.on_event(Notice::Polling(fault));
            }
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
