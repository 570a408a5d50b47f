//! Collects the paths that file events or polling report. The `WatchSet` decides which of them
//! matter.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout};

use super::events::Events;
use super::poll::Poller;
use crate::workspace::WatchSet;

/// One save causes several events. The burst is over once there has been none for this long.
const DEBOUNCE: Duration = Duration::from_millis(10);
/// A folder that is never quiet must not hold a run back for ever.
const MAX_DEBOUNCE: Duration = Duration::from_millis(250);
const POLL_INTERVAL: Duration = Duration::from_millis(300);

/// Batches touched paths. It uses file events, and falls back on polling if they fail.
pub struct Debouncer {
    root: PathBuf,
    /// `None` while polling.
    events: Option<Events>,
    poller: Poller,
    next_poll: Instant,
    touched: BTreeSet<PathBuf>,
    /// Why file events failed, kept until the user has been told.
    pub fault: Option<String>,
}

impl Debouncer {
    pub fn new(root: &Path, polls: bool) -> Self {
        let (events, fault) = if polls {
            (None, None)
        } else {
            match Events::new() {
                Ok(events) => (Some(events), None),
                Err(fault) => (None, Some(fault)),
            }
        };
        Self {
            root: root.to_owned(),
            events,
            poller: Poller::default(),
            next_poll: Instant::now(),
            touched: BTreeSet::new(),
            fault,
        }
    }

    /// Starts watching the folders that the run has read so far.
    pub fn follow(&mut self, watch_set: &WatchSet) {
        match self.events.as_mut().map(|events| events.follow(&watch_set.folders())) {
            Some(Ok(new)) => self.touched.extend(new),
            Some(Err(fault)) => {
                self.events = None;
                self.fault = Some(fault);
            }
            None => {}
        }
    }

    /// Stops watching the folders that only earlier runs read.
    pub fn narrow_to(&mut self, watch_set: &WatchSet) {
        let folders = watch_set.folders();
        if let Some(events) = &mut self.events {
            events.keep_only(|folder| folders.contains(folder));
        }
    }

    pub fn look_again(&mut self, paths: BTreeSet<PathBuf>) {
        self.touched.extend(paths);
    }

    /// Waits for the next batch of touched paths. Cancel-safe: dropping the future loses nothing.
    pub async fn next(&mut self, watch_set: &WatchSet) -> BTreeSet<PathBuf> {
        while self.touched.is_empty() {
            match &mut self.events {
                Some(events) if events.is_following(&self.root) => {
                    self.touched.extend(events.next().await)
                }
                // The root folder is gone, and no event would report its return, so poll for it.
                Some(_) => {
                    self.wait_for_next_poll().await;
                    self.follow(watch_set);
                }
                None => {
                    self.wait_for_next_poll().await;
                    let paths = watch_set.files().into_iter().chain(watch_set.folders());
                    self.touched.extend(self.poller.look(paths));
                }
            }
        }
        let deadline = Instant::now() + MAX_DEBOUNCE;
        while Instant::now() < deadline
            && let Some(events) = &mut self.events
            && let Ok(paths) = timeout(DEBOUNCE, events.next()).await
        {
            self.touched.extend(paths);
        }
        std::mem::take(&mut self.touched)
    }

    async fn wait_for_next_poll(&mut self) {
        sleep_until(self.next_poll).await;
        self.next_poll = Instant::now() + POLL_INTERVAL;
    }
}
