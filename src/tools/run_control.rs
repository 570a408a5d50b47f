//! A watcher's or a server's hold on a run: when it may start to spend, and whether a newer run has taken its place.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::{Failure, FailureKind};

/// The default holds nothing back.
#[derive(Default)]
pub struct Pace {
    quiet_at: Option<Instant>,
    held_back: Notify,
    superseded: CancellationToken,
    reads_on: bool,
    effects_under_way: AtomicUsize,
    has_left_traces: AtomicBool,
}

/// Counts an effect as under way until it is dropped.
pub(super) struct UnderWay<'a>(&'a Pace);

impl Pace {
    /// No model is asked before `quiet_at`.
    pub fn new(quiet_at: Option<Instant>) -> Self {
        Self { quiet_at, ..Self::default() }
    }

    /// Once superseded, such a run spends nothing more, but goes on to learn what else it would read.
    pub fn reading_on() -> Self {
        Self { reads_on: true, ..Self::default() }
    }

    /// Nothing more is started or landed. What has been sent is still waited for and recorded.
    pub fn supersede(&self) {
        self.superseded.cancel();
    }

    pub fn is_superseded(&self) -> bool {
        self.superseded.is_cancelled()
    }

    pub fn check(&self) -> Result<(), Failure> {
        if self.is_superseded() && !self.reads_on { Err(Self::stopped()) } else { Ok(()) }
    }

    pub fn stopped() -> Failure {
        Failure::new(FailureKind::Fatal, "a newer run has taken this one's place")
    }

    pub async fn unless_superseded<T>(&self, wait: impl Future<Output = T>) -> Result<T, Failure> {
        let result = self.superseded.run_until_cancelled(wait).await;
        result.filter(|_| !self.is_superseded()).ok_or_else(Self::stopped)
    }

    pub async fn wait_for_quiet(&self) {
        if let Some(quiet_at) = self.quiet_at.filter(|quiet_at| *quiet_at > Instant::now()) {
            self.held_back.notify_one();
            sleep_until(quiet_at).await;
        }
    }

    /// Ends once a model request is waiting for quiet.
    pub async fn holds_one_back(&self) {
        self.held_back.notified().await;
    }

    pub fn has_effects_under_way(&self) -> bool {
        self.effects_under_way.load(Relaxed) > 0
    }

    /// Whether the run has had effects, or has put writes on the disk that it may yet undo.
    pub fn has_left_traces(&self) -> bool {
        self.has_left_traces.load(Relaxed)
    }

    pub(super) fn note_trace(&self) {
        self.has_left_traces.store(true, Relaxed);
    }

    pub(super) fn start_effect(&self) -> UnderWay<'_> {
        self.note_trace();
        self.effects_under_way.fetch_add(1, Relaxed);
        UnderWay(self)
    }
}

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        self.0.effects_under_way.fetch_sub(1, Relaxed);
    }
}
