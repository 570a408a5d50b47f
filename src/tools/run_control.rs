//! How a watcher or a server steers a run: when it may start to call models, and whether a newer
//! run has superseded it.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::{Failure, FailureKind};

/// The default never delays or stops a run.
#[derive(Default)]
pub struct RunControl {
    quiet_at: Option<Instant>,
    held_back: Notify,
    superseded: CancellationToken,
    is_discovery_only: bool,
    effects_under_way: AtomicUsize,
    has_side_effects: AtomicBool,
}

/// Counts an effect as under way until it is dropped.
pub(super) struct RunningEffect<'a>(&'a RunControl);

impl RunControl {
    /// No model is asked before `quiet_at`.
    pub fn new(quiet_at: Option<Instant>) -> Self {
        Self { quiet_at, ..Self::default() }
    }

    /// Once superseded, such a run spends nothing more, but goes on to learn what else it would read.
    pub fn discovery_only() -> Self {
        Self { is_discovery_only: true, ..Self::default() }
    }

    /// Nothing more is started or committed. What has been sent is still waited for and recorded.
    pub fn supersede(&self) {
        self.superseded.cancel();
    }

    pub fn is_superseded(&self) -> bool {
        self.superseded.is_cancelled()
    }

    pub fn check(&self) -> Result<(), Failure> {
        if self.is_superseded() && !self.is_discovery_only { Err(Self::stopped()) } else { Ok(()) }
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
    pub fn has_side_effects(&self) -> bool {
        self.has_side_effects.load(Relaxed)
    }

    pub(super) fn note_side_effect(&self) {
        self.has_side_effects.store(true, Relaxed);
    }

    pub(super) fn start_effect(&self) -> RunningEffect<'_> {
        self.note_side_effect();
        self.effects_under_way.fetch_add(1, Relaxed);
        RunningEffect(self)
    }
}

impl Drop for RunningEffect<'_> {
    fn drop(&mut self) {
        self.0.effects_under_way.fetch_sub(1, Relaxed);
    }
}
