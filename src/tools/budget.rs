//! `budget`: what a run may still spend on models.

use std::collections::HashSet;
use std::sync::Mutex;

use tokio::sync::Notify;

use super::{Failure, FailureKind};
use crate::answers::Key;
use crate::config::FILE_NAME;
use crate::storage::lock;

pub struct TokenBudget {
    limit: Option<u64>,
    state: Mutex<State>,
    settled: Notify,
}

#[derive(Default)]
struct State {
    spent: u64,
    /// What the requests in flight may yet cost.
    held: u64,
    is_exhausted: bool,
    /// The questions that this run has left unasked.
    unasked: HashSet<Key>,
    /// The questions that this run has paid for as parts of a batch.
    batched: HashSet<Key>,
}

/// Tokens set aside for one request. Dropping the value releases them.
pub struct Reservation<'a>(&'a TokenBudget, u64);

impl TokenBudget {
    pub fn new(limit: Option<u64>) -> Self {
        Self { limit, state: Mutex::default(), settled: Notify::new() }
    }

    /// Returns whether the question is a new one, as asking it twice would be paid for once.
    pub fn leave_unasked(&self, question: Key) -> bool {
        lock(&self.state).unasked.insert(question)
    }

    pub fn note_batched(&self, question: Key) {
        lock(&self.state).batched.insert(question);
    }

    pub fn is_batched(&self, question: Key) -> bool {
        lock(&self.state).batched.contains(&question)
    }

    /// Near the limit, requests wait for each other, so that together they pass it by one reply at most.
    pub async fn hold(
        &self,
        prompt: impl FnOnce() -> u64,
        reply: u64,
    ) -> Result<Reservation<'_>, Failure> {
        let Some(limit) = self.limit else { return Ok(Reservation(self, 0)) };
        let prompt = prompt();
        loop {
            let settled = self.settled.notified();
            {
                let mut state = lock(&self.state);
                // Once one request is refused, none is let through for being smaller.
                state.is_exhausted |= state.spent.saturating_add(prompt) > limit;
                if state.is_exhausted {
                    let message = format!(
                        "the run's budget of {limit} tokens is spent ({} paid, and a prompt does not fit in the rest); \
                         run again to go on, or raise `budget.tokens` in {FILE_NAME}",
                        state.spent
                    );
                    return Err(Failure::new(FailureKind::Fatal, message));
                }
                if state.held == 0 || state.spent + state.held + prompt + reply <= limit {
                    state.held += prompt + reply;
                    return Ok(Reservation(self, prompt + reply));
                }
            }
            settled.await;
        }
    }

    pub fn spend(&self, tokens: u64) {
        let mut state = lock(&self.state);
        state.spent = state.spent.saturating_add(tokens);
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        lock(&self.0.state).held -= self.1;
        self.0.settled.notify_waiters();
    }
}
