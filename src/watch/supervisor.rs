//! The watcher's hold on one run: it delays model calls, and keeps track of the run's effects.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use futures_util::future::BoxFuture;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use crate::tools::Supervisor;

#[derive(Default)]
pub struct RunSupervisor {
    quiet_at: Option<Instant>,
    held_back: Notify,
    effects_under_way: AtomicUsize,
    has_side_effects: AtomicBool,
}

impl RunSupervisor {
    /// No model is asked before `quiet_at`, as more edits may follow.
    pub fn new(quiet_at: Option<Instant>) -> Self {
        Self { quiet_at, ..Self::default() }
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
}

impl Supervisor for RunSupervisor {
    fn before_model_call(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            if let Some(quiet_at) = self.quiet_at
                && quiet_at > Instant::now()
            {
                self.held_back.notify_one();
                sleep_until(quiet_at).await;
            }
        })
    }

    fn on_early_writes(&self) {
        self.has_side_effects.store(true, Relaxed);
    }

    fn on_effect_start(&self) {
        self.has_side_effects.store(true, Relaxed);
        self.effects_under_way.fetch_add(1, Relaxed);
    }

    fn on_effect_end(&self) {
        self.effects_under_way.fetch_sub(1, Relaxed);
    }
}
