//! One attempt at a step or an item. It is timed, and its writes are committed only if it succeeds.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use super::Run;
use crate::event::{Event, Origin};
use crate::storage::lock;
use crate::tools::{AttemptTimer, Failure, IdempotencyKey, ToolContext};
use crate::workspace::Transaction;

/// Dropping an attempt, for any reason, undoes the writes that it has not committed.
pub struct Attempt<'a> {
    run: &'a Run,
    origin: &'a Origin,
    pub transaction: Arc<Transaction>,
    timer: AttemptTimer,
}

impl<'a> Attempt<'a> {
    pub fn new(run: &'a Run, origin: &'a Origin, transaction: Arc<Transaction>) -> Self {
        Self { run, origin, transaction, timer: AttemptTimer::start() }
    }

    /// `caller` is the call of the enclosing workflow, if any. The attempt shares its limits and
    /// scopes.
    pub fn call<'c>(
        &'c self,
        caller: Option<ToolContext<'c>>,
        idempotency: Option<IdempotencyKey>,
    ) -> ToolContext<'c> {
        let mut call = self.run.toolbox.context(&self.transaction, self.origin, &self.timer);
        call.idempotency = idempotency;
        if let Some(caller) = caller {
            call.agent = caller.agent;
            call.once = caller.once;
            call.observer = caller.observer;
            call.round = caller.round;
            call.is_for_coding_agent = caller.is_for_coding_agent;
        }
        call
    }

    /// Waits for `work` within `limit`, and commits if it succeeds. `work` is borrowed because
    /// moving a large future into another copies it.
    pub async fn settle<T>(
        &self,
        limit: Option<Duration>,
        work: Pin<&mut impl Future<Output = Result<T, Failure>>>,
    ) -> Result<T, Failure> {
        let output = match limit {
            None => work.await?,
            Some(limit) => tokio::select! {
                biased;
                result = work => result?,
                () = self.timer.reaches(limit) => {
                    let limit = humantime::format_duration(limit);
                    return Err(format!("timed out after {limit}; `timeout` on the step allows more").into());
                }
            },
        };
        if self.transaction.has_writes() {
            self.call(None, None).wait_to_commit().await?;
        }
        self.run.options.control.check()?;
        let recorder = lock(&self.run.usage.recorder).clone();
        let written = recorder.map(|recorder| (recorder, self.transaction.edits()));
        self.transaction.commit()?;
        if let Some((recorder, edits)) = written {
            recorder.wrote(self.origin, edits);
        }
        Ok(output)
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        for error in self.transaction.roll_back() {
            let message = format!("a write of this unfinished step could not be undone: {error}");
            self.run.emit(self.origin, &Event::Warning { message: &message });
        }
    }
}
