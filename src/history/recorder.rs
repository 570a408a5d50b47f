//! Records a run. The run only queues events, and a background thread writes them to the database.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::database::{Error, History};
use super::pending_events::{PendingEvent, RunEnd, RunStart};
use super::writer::Writer;
use crate::config::{FILE_NAME, STATE_FOLDER};
use crate::event::{Event, Listener, Origin};
use crate::redact::Redactor;
use crate::storage::lock;
use crate::workspace::{Edit, ProjectFs};

/// How often queued events are written: often enough for the web page to look live, and seldom
/// enough for a fast run to be one batch.
const BATCH_INTERVAL: Duration = Duration::from_millis(100);
/// A queue this long is written early, so that the run does not wait for a backlog at its end.
const BACKLOG: usize = 500;

/// The [`Listener`] that records one run in history.
pub struct Recorder {
    shared: Arc<Shared>,
    thread: Mutex<Option<JoinHandle<Result<(), Error>>>>,
}

/// The state that the run and the writer thread share.
struct Shared {
    began: Instant,
    queue: Mutex<Queue>,
    is_due: Condvar,
}

#[derive(Default)]
pub(super) struct Queue {
    pub events: Vec<(Origin, Duration, PendingEvent)>,
    pub conclusion: Option<(RunEnd, Duration)>,
    /// Set when the writer thread has ended, so that the queue stops growing.
    is_abandoned: bool,
}

/// Creates the state folder, and returns the database's size limit in bytes.
pub(super) fn prepare(disk: &ProjectFs) -> Result<usize, Error> {
    let bound = super::bound()?.ok_or(Error::Off)?;
    let marks = [STATE_FOLDER, FILE_NAME, "openspec", ".git"];
    if !marks.iter().any(|mark| disk.root().join(mark).exists()) {
        return Err(Error::NoProject);
    }
    disk.make_state_folder().map_err(|error| Error::Unusable(error.to_string()))?;
    Ok(bound)
}

impl Recorder {
    /// Fails if it is already clear that a run could not be recorded.
    pub fn check(disk: &ProjectFs) -> Result<(), Error> {
        prepare(disk)?;
        History::read(disk.root()).map(drop)
    }

    /// Starts the writer thread, which calls `on_id` with the run's id once readers can see the
    /// run.
    pub fn start(
        disk: &ProjectFs,
        run_start: RunStart,
        redactor: Arc<Redactor>,
        on_id: impl FnOnce(i64) + Send + 'static,
    ) -> Result<Self, Error> {
        let bound = prepare(disk)?;
        let root = PathBuf::from(disk.root());
        let shared = Arc::new(Shared {
            began: Instant::now(),
            queue: Mutex::default(),
            is_due: Condvar::new(),
        });
        let for_thread = shared.clone();
        let thread = std::thread::Builder::new().name("history".into()).spawn(move || {
            let writer = Writer::new(run_start, redactor, bound);
            let written = for_thread.write_all(&root, writer, on_id);
            *lock(&for_thread.queue) = Queue { is_abandoned: true, ..Queue::default() };
            written
        });
        let thread = thread.map_err(|cause| Error::Unusable(cause.to_string()))?;
        Ok(Self { shared, thread: Mutex::new(Some(thread)) })
    }

    pub fn wrote(&self, origin: &Origin, edits: Vec<Edit>) {
        for edit in edits {
            self.queue(origin, PendingEvent::Wrote(edit));
        }
    }

    /// Records the run's end, and waits until everything is written.
    pub fn finish(&self, conclusion: RunEnd) -> Result<(), Error> {
        lock(&self.shared.queue).conclusion = Some((conclusion, self.shared.began.elapsed()));
        self.shared.is_due.notify_one();
        let Some(thread) = lock(&self.thread).take() else { return Ok(()) };
        thread.join().unwrap_or_else(|_| Err(Error::Unusable("its writer crashed".into())))
    }

    fn queue(&self, origin: &Origin, pending: PendingEvent) {
        let mut queue = lock(&self.shared.queue);
        if !queue.is_abandoned {
            queue.events.push((origin.clone(), self.shared.began.elapsed(), pending));
            if queue.events.len() == BACKLOG {
                self.shared.is_due.notify_one();
            }
        }
    }
}

impl Listener for Recorder {
    fn on_event(&self, origin: &Origin, event: &Event) {
        if let Some(pending) = PendingEvent::of(event, origin.depth) {
            self.queue(origin, pending);
        }
    }
}

impl Shared {
    fn write_all(
        &self,
        root: &Path,
        mut writer: Writer,
        on_id: impl FnOnce(i64),
    ) -> Result<(), Error> {
        let mut history = History::create(root)?;
        // A short run has already ended by now, and is written in this one transaction.
        let (id, mut has_ended) = history.write(|database| {
            Ok((writer.begin(database)?, writer.write(database, self.take_batch())?))
        })?;
        on_id(id);
        while !has_ended {
            let waited =
                self.is_due.wait_timeout_while(lock(&self.queue), BATCH_INTERVAL, |queue| {
                    queue.conclusion.is_none() && queue.events.len() < BACKLOG
                });
            let (queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
            let (is_idle, is_last) = (queue.events.is_empty(), queue.conclusion.is_some());
            drop(queue);
            if is_idle && !is_last && !writer.is_heartbeat_due() {
                continue;
            }
            match history.write(|database| writer.write(database, self.take_batch())) {
                Ok(was_last) => has_ended = was_last,
                // The events are still queued, so try again with the next batch.
                Err(Error::Locked) if !is_last => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn take_batch(&self) -> Queue {
        std::mem::take(&mut lock(&self.queue))
    }
}

impl History {
    pub fn mark_undone(root: &Path, run: i64) -> Result<(), Error> {
        let update = "UPDATE runs SET data = json_set(data, '$.undone', json('true')) WHERE id = ?";
        Self::create(root)?.write(|database| Ok(database.execute(update, [run]).map(drop)?))
    }
}
