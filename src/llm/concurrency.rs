//! Enforces a provider's `concurrency`. A watcher or a server opens the project again for each run,
//! and runs overlap, so the requests in flight are counted for the whole process.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use tokio::sync::watch;

use crate::storage::lock;

/// Each provider's limit, by the provider's name.
static LIMITS: Mutex<BTreeMap<String, Arc<ConcurrencyLimit>>> = Mutex::new(BTreeMap::new());

/// A semaphore whose size can change while its permits are in use.
#[derive(Default)]
pub struct ConcurrencyLimit {
    /// The request that is next holds this lock, so that requests start in the order they came.
    queue: tokio::sync::Mutex<()>,
    load: watch::Sender<Load>,
}

#[derive(Default)]
struct Load {
    in_flight: usize,
    limit: usize,
}

/// Counts as one request in flight until it is dropped.
pub struct RequestPermit<'a>(&'a ConcurrencyLimit);

impl ConcurrencyLimit {
    /// Returns the provider's process-wide limit and sets it to `limit`, also for runs in progress.
    pub fn shared(provider: &str, limit: usize) -> Arc<Self> {
        let shared = lock(&LIMITS).entry(provider.to_owned()).or_default().clone();
        shared.load.send_modify(|load| load.limit = limit);
        shared
    }

    pub async fn acquire(&self) -> RequestPermit<'_> {
        let _next = self.queue.lock().await;
        // The wait fails only if the sender is gone, and `self` holds it.
        let _ = self.load.subscribe().wait_for(|load| load.in_flight < load.limit).await;
        self.load.send_modify(|load| load.in_flight += 1);
        RequestPermit(self)
    }
}

impl Drop for RequestPermit<'_> {
    fn drop(&mut self) {
        self.0.load.send_modify(|load| load.in_flight -= 1);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn an_edited_limit_counts_the_requests_that_are_already_in_flight() {
        let earlier = ConcurrencyLimit::shared("edited", 2);
        let [first, second] = [(); 2].map(|()| earlier.acquire().now_or_never().unwrap());
        let later = ConcurrencyLimit::shared("edited", 1);
        drop(first);
        assert!(later.acquire().now_or_never().is_none());
        assert!(ConcurrencyLimit::shared("another", 1).acquire().now_or_never().is_some());

        let mut waiting = Box::pin(earlier.acquire());
        assert!((&mut waiting).now_or_never().is_none());
        ConcurrencyLimit::shared("edited", 2);
        let _third = waiting.now_or_never().unwrap();
        assert!(later.acquire().now_or_never().is_none());
        drop(second);
        assert!(later.acquire().now_or_never().is_some());
    }
}
