//! Exponential backoff: how long to wait before trying again. Each caller decides what is retried,
//! and how often.

use std::time::Duration;

/// Waits that start at `first` and double, up to `max`.
#[derive(Clone, Copy)]
pub struct Backoff {
    pub first: Duration,
    pub max: Duration,
}

impl Backoff {
    /// The wait before the next try, when `retries` tries have followed the first.
    pub fn wait(self, retries: u32) -> Duration {
        self.first.saturating_mul(2u32.saturating_pow(retries)).min(self.max)
    }

    /// Between half of [`Backoff::wait`] and all of it, so that calls which failed together do not
    /// come back together.
    pub fn wait_with_jitter(self, retries: u32) -> Duration {
        self.wait(retries).mul_f64(0.5 + fastrand::f64() / 2.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BACKOFF: Backoff =
        Backoff { first: Duration::from_millis(250), max: Duration::from_millis(1500) };

    #[test]
    fn waits_double_up_to_the_limit() {
        let waits = [0, 1, 2, 3, 32, u32::MAX].map(|retries| BACKOFF.wait(retries).as_millis());
        assert_eq!(waits, [250, 500, 1000, 1500, 1500, 1500]);
    }

    #[test]
    fn jitter_spreads_waits_over_the_upper_half() {
        let waits: Vec<_> = (0..100).map(|_| BACKOFF.wait_with_jitter(2).as_millis()).collect();
        assert!(waits.iter().all(|wait| (500..=1000).contains(wait)), "{waits:?}");
        assert!(waits.iter().any(|wait| *wait != waits[0]));
    }
}
