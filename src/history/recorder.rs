//! The run's side of recording. It only queues notes; a thread of its own does all the rest.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::database::{Error, History};
use super::pending_events::{Beginning, Conclusion, Note};
use super::writer::Writer;
use crate::config::{FILE_NAME, STATE_FOLDER};
use crate::event::{Event, Listener, Origin};
use crate::redact::Redactor;
use crate::workspace::{Edit, ProjectFs, lock};

/// Often enough for a page to look live, and seldom enough for a fast run to be one batch.
const BATCH: Duration = Duration::from_millis(100);
/// So many notes are written at once, beside the run, or it would wait for them at its end.
const BACKLOG: usize = 500;

pub struct Recorder {
    shared: Arc<Shared>,
    thread: Mutex<Option<JoinHandle<Result<(), Error>>>>,
}

struct Shared {
    began: Instant,
    queue: Mutex<Queue>,
    is_due: Condvar,
}

#[derive(Default)]
pub(super) struct Queue {
    pub notes: Vec<(Origin, Duration, Note)>,
    pub conclusion: Option<(Conclusion, Duration)>,
    /// Set once nothing takes from the queue any more.
    is_abandoned: bool,
}

/// Makes the state folder, and gives the bound on the database's size.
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
    /// Fails if it is plain already that a run would not be recorded.
    pub fn check(disk: &ProjectFs) -> Result<(), Error> {
        prepare(disk)?;
        History::read(disk.root()).map(drop)
    }

    /// `numbered` is called on the writer's thread with the run's id, once readers can see the run.
    pub fn start(
        disk: &ProjectFs,
        beginning: Beginning,
        redactor: Arc<Redactor>,
        numbered: impl FnOnce(i64) + Send + 'static,
    ) -> Result<Self, Error> {
        let (bound, root) = (prepare(disk)?, PathBuf::from(disk.root()));
        let (began, queue, is_due) = (Instant::now(), Mutex::default(), Condvar::new());
        let shared = Arc::new(Shared { began, queue, is_due });
        let theirs = shared.clone();
        let thread = std::thread::Builder::new().name("history".into()).spawn(move || {
            let writer = Writer::new(beginning, redactor, bound);
            let written = theirs.write_all(&root, writer, numbered);
            *lock(&theirs.queue) = Queue { is_abandoned: true, ..Queue::default() };
            written
        });
        let thread = thread.map_err(|cause| Error::Unusable(cause.to_string()))?;
        Ok(Self { shared, thread: Mutex::new(Some(thread)) })
    }

    pub fn wrote(&self, origin: &Origin, edits: Vec<Edit>) {
        edits.into_iter().for_each(|edit| self.queue(origin, Note::Wrote(edit)));
    }

    /// Waits until all is written.
    pub fn finish(&self, conclusion: Conclusion) -> Result<(), Error> {
        lock(&self.shared.queue).conclusion = Some((conclusion, self.shared.began.elapsed()));
        self.shared.is_due.notify_one();
        let Some(thread) = lock(&self.thread).take() else { return Ok(()) };
        thread.join().unwrap_or_else(|_| Err(Error::Unusable("its writer crashed".into())))
    }

    fn queue(&self, origin: &Origin, note: Note) {
        let mut queue = lock(&self.shared.queue);
        if !queue.is_abandoned {
            queue.notes.push((origin.clone(), self.shared.began.elapsed(), note));
            if queue.notes.len() == BACKLOG {
                self.shared.is_due.notify_one();
            }
        }
    }
}

impl Listener for Recorder {
    fn on_event(&self, origin: &Origin, event: &Event) {
        if let Some(note) = Note::of(event, origin.depth) {
            self.queue(origin, note);
        }
    }
}

impl Shared {
    fn write_all(
        &self,
        root: &Path,
        mut writer: Writer,
        numbered: impl FnOnce(i64),
    ) -> Result<(), Error> {
        let mut history = History::create(root)?;
        // A short run has ended by now, and is written at once.
        let (id, mut has_ended) = history.write(|database| {
            Ok((writer.begin(database)?, writer.write(database, self.take_batch())?))
        })?;
        numbered(id);
        while !has_ended {
            let waited = self.is_due.wait_timeout_while(lock(&self.queue), BATCH, |queue| {
                queue.conclusion.is_none() && queue.notes.len() < BACKLOG
            });
            let (queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
            let (is_idle, is_last) = (queue.notes.is_empty(), queue.conclusion.is_some());
            drop(queue);
            if is_idle && !is_last && !writer.must_show_life() {
                continue;
            }
            match history.write(|database| writer.write(database, self.take_batch())) {
                Ok(was_last) => has_ended = was_last,
                // The notes are still queued, and the lock may be gone before the run is.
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
