//! Adapts concurrency to a provider's rate limit: a 429 halves it, and successes raise it slowly.

use std::sync::Mutex;

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::storage::lock;

const UNLIMITED: usize = Semaphore::MAX_PERMITS / 2;
const ANSWERS_PER_RAISE: u32 = 10;

/// A semaphore with one permit for each request that the provider is thought to take at once.
pub struct Throttle {
    pub permits: Semaphore,
    state: Mutex<State>,
}

struct State {
    limit: usize,
    /// How many permits are in use beyond the limit. They are forgotten when they are released.
    excess: usize,
    /// The successes since the last 429 or the last raise of the limit.
    answers: u32,
}

/// One request in flight.
pub struct Pass<'a> {
    throttle: &'a Throttle,
    permit: Option<SemaphorePermit<'a>>,
    limit_at_start: usize,
}

impl Throttle {
    pub fn new() -> Self {
        let state = State { limit: UNLIMITED, excess: 0, answers: 0 };
        Self { permits: Semaphore::new(UNLIMITED), state: Mutex::new(state) }
    }

    pub fn pass<'a>(&'a self, permit: Option<SemaphorePermit<'a>>) -> Pass<'a> {
        Pass { throttle: self, permit, limit_at_start: lock(&self.state).limit }
    }
}

impl Pass<'_> {
    /// Records a 429 and lowers the limit. Returns whether other requests were in flight, in which
    /// case lower concurrency may be enough to succeed.
    pub fn note_rate_limit(&self) -> bool {
        let Throttle { permits, state } = self.throttle;
        let mut state = lock(state);
        state.answers = 0;
        // Another request of the same burst has already lowered the limit.
        if state.limit < self.limit_at_start {
            return true;
        }
        let in_flight = (state.limit + state.excess).saturating_sub(permits.available_permits());
        let limit = (in_flight / 2).clamp(1, state.limit);
        let surplus = state.limit - limit;
        state.excess += surplus - permits.forget_permits(surplus);
        state.limit = limit;
        in_flight > 1
    }

    /// Records a success, and raises the limit after enough of them.
    pub fn note_answer(self) {
        let mut state = lock(&self.throttle.state);
        state.answers += 1;
        if state.answers >= ANSWERS_PER_RAISE {
            state.answers = 0;
            if state.limit < UNLIMITED {
                state.limit += 1;
                self.throttle.permits.add_permits(1);
            }
        }
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.throttle.state);
        if let Some(permit) = self.permit.take()
            && state.excess > 0
        {
            state.excess -= 1;
            permit.forget();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_of_refusals_halves_the_limit_once_and_answers_raise_it() {
        let throttle = Throttle::new();
        let pass = || throttle.pass(throttle.permits.try_acquire().ok());
        let burst: Vec<Pass> = (0..8).map(|_| pass()).collect();
        assert!(burst.into_iter().all(|pass| pass.note_rate_limit()));
        assert_eq!(throttle.permits.available_permits(), 4);
        (0..ANSWERS_PER_RAISE).for_each(|_| pass().note_answer());
        assert_eq!(throttle.permits.available_permits(), 5);
        assert!(!pass().note_rate_limit());
        assert_eq!(throttle.permits.available_permits(), 1);
    }
}
