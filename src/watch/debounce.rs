//! Gathers the paths at which something has happened. Whether it matters is for the record to say.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout};

use super::events::Events;
use super::poll::Poller;
use crate::workspace::WatchSet;

/// One save is several events, which are over once there has been none for this long.
const DEBOUNCE: Duration = Duration::from_millis(10);
/// A folder that is never quiet must not hold a run back for ever.
const MAX_DEBOUNCE: Duration = Duration::from_millis(250);
const POLL_INTERVAL: Duration = Duration::from_millis(300);

pub struct Debouncer {
    root: PathBuf,
    /// None while polling.
    events: Option<Events>,
    poller: Poller,
    next_look: Instant,
    touched: BTreeSet<PathBuf>,
    /// Why events were given up, until the user has been told.
    pub fault: Option<String>,
}

impl Debouncer {
    pub fn new(root: &Path, polls: bool) -> Self {
        let (events, fault) = match (!polls).then(Events::new).transpose() {
            Ok(events) => (events, None),
            Err(fault) => (None, Some(fault)),
        };
        Self {
            root: root.to_owned(),
            events,
            poller: Poller::default(),
            next_look: Instant::now(),
            touched: BTreeSet::new(),
            fault,
        }
    }

    /// Listens to what `record` has read so far.
    pub fn follow(&mut self, watch_set: &WatchSet) {
        match self.events.as_mut().map(|events| events.follow(&watch_set.folders())) {
            Some(Ok(new)) => self.touched.extend(new),
            Some(Err(fault)) => (self.events, self.fault) = (None, Some(fault)),
            None => {}
        }
    }

    /// Stops listening to what only earlier runs read.
    pub fn narrow_to(&mut self, watch_set: &WatchSet) {
        let folders = watch_set.folders();
        self.events
            .iter_mut()
            .for_each(|events| events.keep_only(|folder| folders.contains(folder)));
    }

    pub fn look_again(&mut self, paths: BTreeSet<PathBuf>) {
        self.touched.extend(paths);
    }

    /// Waits until something has been touched. Nothing is lost if this is dropped while it waits.
    pub async fn next(&mut self, watch_set: &WatchSet) -> BTreeSet<PathBuf> {
        while self.touched.is_empty() {
            match &mut self.events {
                Some(events) if events.is_following(&self.root) => {
                    self.touched.extend(events.next().await)
                }
                // No event would tell of the root's return.
                Some(_) => {
                    self.wait_for_next_look().await;
                    self.follow(watch_set);
                }
                None => {
                    self.wait_for_next_look().await;
                    let paths = watch_set.files().into_iter().chain(watch_set.folders());
                    self.touched.extend(self.poller.look(paths));
                }
            }
        }
        let deadline = Instant::now() + MAX_DEBOUNCE;
        while let Some(events) = self.events.as_mut().filter(|_| Instant::now() < deadline)
            && let Ok(paths) = timeout(DEBOUNCE, events.next()).await
        {
            self.touched.extend(paths);
        }
        std::mem::take(&mut self.touched)
    }

    async fn wait_for_next_look(&mut self) {
        sleep_until(self.next_look).await;
        self.next_look = Instant::now() + POLL_INTERVAL;
    }
}
