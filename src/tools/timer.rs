use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep};

use crate::storage::lock;

/// How often a paused timer checks whether it runs again.
const STOPPED_POLL: Duration = Duration::from_millis(50);

/// Times one attempt. It stops while the attempt queues, so a long list does not time itself out.
pub struct AttemptTimer(Mutex<State>);

struct State {
    used: Duration,
    running_since: Option<Instant>,
}

impl AttemptTimer {
    pub fn start() -> Self {
        Self(Mutex::new(State { used: Duration::ZERO, running_since: Some(Instant::now()) }))
    }

    pub async fn stopped_during<T>(&self, wait: impl Future<Output = T>) -> T {
        let used = self.used();
        *lock(&self.0) = State { used, running_since: None };
        let result = wait.await;
        lock(&self.0).running_since = Some(Instant::now());
        result
    }

    pub async fn queue_for<'a>(&self, slots: &'a Semaphore) -> Option<SemaphorePermit<'a>> {
        // It fails only for a closed semaphore, and ours never close.
        self.stopped_during(slots.acquire()).await.ok()
    }

    /// Ends once the clock has run for `limit`.
    pub async fn reaches(&self, limit: Duration) {
        while let Some(left) = limit.checked_sub(self.used()).filter(|left| !left.is_zero()) {
            let stopped = lock(&self.0).running_since.is_none();
            sleep(if stopped { left.max(STOPPED_POLL) } else { left }).await;
        }
    }

    fn used(&self) -> Duration {
        let state = lock(&self.0);
        state.used + state.running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}
