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
const DEBOUNCE: Duration = Duration::from_millis(5);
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
            match Events::new(root) {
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
        let Some(events) = &mut self.events else { return };
        match events.follow(&watch_set.folders()) {
            Ok(new) => self.touched.extend(new),
            Err(fault) => {
                self.events = None;
                self.fault = Some(fault);
            }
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

#[cfg(test)]
mod tests {
    use notify::{Event, EventKind};
    use tempfile::TempDir;
    use tokio::sync::mpsc::unbounded_channel;
    use tokio::time::sleep;

    use super::*;

    /// A debouncer that gets an event at each of these milliseconds, for a path named after it.
    fn with_events_at(times: Vec<u64>) -> (TempDir, Debouncer) {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        let (sender, receiver) = unbounded_channel();
        let mut events = Events::fed_by(receiver);
        events.follow(&[root.clone()].into()).unwrap();
        for time in times {
            let sender = sender.clone();
            tokio::spawn(async move {
                sleep(Duration::from_millis(time)).await;
                sender.send(Ok(Event::new(EventKind::Any).add_path(time.to_string().into())))
            });
        }
        (folder, Debouncer { events: Some(events), ..Debouncer::new(&root, true) })
    }

    fn paths<const N: usize>(names: [&str; N]) -> BTreeSet<PathBuf> {
        names.map(PathBuf::from).into()
    }

    #[tokio::test(start_paused = true)]
    async fn a_batch_ends_five_milliseconds_after_its_last_event() {
        let (folder, mut debouncer) = with_events_at(vec![100, 104, 108, 115]);
        let (watch_set, start) = (WatchSet::new(folder.path()), Instant::now());
        assert_eq!(debouncer.next(&watch_set).await, paths(["100", "104", "108"]));
        assert_eq!(start.elapsed().as_millis(), 113);
        assert_eq!(debouncer.next(&watch_set).await, paths(["115"]));
    }

    #[tokio::test(start_paused = true)]
    async fn events_that_never_stop_hold_a_batch_back_for_a_quarter_of_a_second() {
        let (folder, mut debouncer) = with_events_at((2..2000).step_by(2).collect());
        let start = Instant::now();
        debouncer.next(&WatchSet::new(folder.path())).await;
        assert_eq!(start.elapsed().as_millis(), 2 + 250);
    }

    #[tokio::test(start_paused = true)]
    async fn a_wait_that_is_dropped_within_a_burst_loses_no_path() {
        let (folder, mut debouncer) = with_events_at(vec![100, 104]);
        let watch_set = WatchSet::new(folder.path());
        assert!(timeout(Duration::from_millis(102), debouncer.next(&watch_set)).await.is_err());
        assert_eq!(debouncer.next(&watch_set).await, paths(["100", "104"]));
    }
}
