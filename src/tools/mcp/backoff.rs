//! Exponential backoff for restarting an MCP server. The time is passed in, so that tests need not
//! wait.

use std::time::Duration;

use tokio::time::Instant;

use crate::backoff::Backoff;

const BACKOFF: Backoff = Backoff { first: Duration::from_millis(250), max: Duration::from_secs(4) };
/// How long calls wait for a server that was lost to come back.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Decides when a server may be started again, and whether callers wait for that.
#[derive(Default)]
pub struct RestartBackoff {
    /// Failed starts and crashes since a call was last answered.
    failures: u32,
    not_before: Option<Instant>,
    /// Until this time, callers wait for a lost server rather than fail.
    reconnect_until: Option<Instant>,
    /// Why the last start failed, if it did.
    failure: Option<String>,
}

impl RestartBackoff {
    /// When to try next. Returns the last failure instead if the caller should not wait that long.
    pub fn next_try(&self, now: Instant) -> Result<Instant, String> {
        let at = self.not_before.unwrap_or(now).max(now);
        match &self.failure {
            Some(message) if at > now && self.reconnect_until.is_none_or(|until| at > until) => {
                Err(message.clone())
            }
            _ => Ok(at),
        }
    }

    pub fn started(&mut self) {
        self.failure = None;
        self.reconnect_until = None;
    }

    /// Records a lost connection. A server that was working may be restarted at once.
    pub fn lost(&mut self, was_working: bool, now: Instant) {
        if was_working {
            *self = Self::default();
        } else {
            self.back_off(now);
        }
        self.reconnect_until = Some(now + RECONNECT_TIMEOUT);
    }

    /// Records a failed start, and returns whether the caller should wait for another try.
    pub fn failed(&mut self, message: &str, is_transient: bool, now: Instant) -> bool {
        self.back_off(now);
        self.failure = Some(message.to_owned());
        if !is_transient {
            self.reconnect_until = None;
        }
        self.next_try(now).is_ok()
    }

    fn back_off(&mut self, now: Instant) {
        self.not_before = Some(now + BACKOFF.wait(self.failures));
        self.failures = self.failures.saturating_add(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_never_started_fails_at_once_and_is_tried_again_later() {
        let (mut backoff, now) = (RestartBackoff::default(), Instant::now());
        for _ in 0..100 {
            assert!(!backoff.failed("no", true, now));
        }
        assert_eq!(backoff.next_try(now), Err("no".into()));
        assert_eq!(backoff.next_try(now + BACKOFF.max), Ok(now + BACKOFF.max));
    }

    #[test]
    fn a_lost_server_is_waited_for_with_longer_and_longer_pauses() {
        let (mut backoff, start) = (RestartBackoff::default(), Instant::now());
        backoff.lost(true, start);
        let mut tries = vec![backoff.next_try(start).unwrap()];
        while let Some(&now) = tries.last().filter(|now| backoff.failed("no", true, **now)) {
            tries.push(backoff.next_try(now).unwrap());
        }
        let after: Vec<_> = tries.iter().map(|at| (*at - start).as_millis()).collect();
        assert_eq!(after, [0, 250, 750, 1750, 3750, 7750]);
    }

    #[test]
    fn only_an_answer_ends_a_run_of_crashes() {
        let (mut backoff, now) = (RestartBackoff::default(), Instant::now());
        for wait in [250, 500, 1000] {
            backoff.lost(false, now);
            assert_eq!(backoff.next_try(now), Ok(now + Duration::from_millis(wait)));
            backoff.started();
        }
        backoff.lost(true, now);
        assert_eq!(backoff.next_try(now), Ok(now));
    }
}
