//! Reading on another thread, so that a long check holds up no other step and can be cancelled.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::facts::Tracer;
use super::read_cache::ReadHold;
use super::{Author, Error, View, Workspace};

/// What a view has that serves a [`ReadTask`].
#[derive(Default)]
pub(super) struct TaskState {
    is_cancelled: Arc<AtomicBool>,
    tracer: OnceLock<Tracer>,
}

/// Stays with the step while another thread reads for it. Dropping it cancels the reading: every
/// later read fails.
pub struct ReadTask {
    view: Arc<View>,
    may_trace: bool,
    hold: ReadHold,
}

impl ReadTask {
    /// `run_may_write` rules out the facts of earlier runs. A run that writes must have seen each
    /// file itself, to tell whether a person has edited it since.
    pub fn new(step: &Arc<View>, run_may_write: bool) -> Self {
        let mut view = View::unshared(&step.workspace, Some(step), step.author);
        view.task = Some(TaskState::default());
        let may_trace = !run_may_write && !step.has_staged_writes();
        Self { view: Arc::new(view), may_trace, hold: step.workspace.hold_reads() }
    }

    /// The job for the other thread.
    pub fn job<T, F: FnOnce(&View) -> T>(&self, work: F) -> impl FnOnce() -> T + use<T, F> {
        let (view, may_trace, moment) = (self.view.clone(), self.may_trace, self.hold.moment);
        move || {
            if may_trace
                && let Some(task) = &view.task
                && let Some(tracer) = Tracer::new(&view.workspace, moment)
            {
                task.tracer.get_or_init(|| tracer);
            }
            let result = work(&view);
            if let Some(tracer) = view.tracer() {
                tracer.finish();
            }
            result
        }
    }
}

impl Drop for ReadTask {
    fn drop(&mut self) {
        if let Some(task) = &self.view.task {
            task.is_cancelled.store(true, Relaxed);
        }
    }
}

impl View {
    /// For a long loop that reads no file.
    pub fn check_cancelled(&self) -> Result<(), Error> {
        match &self.task {
            Some(task) if task.is_cancelled.load(Relaxed) => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }

    pub(super) fn tracer(&self) -> Option<&Tracer> {
        self.task.as_ref()?.tracer.get()
    }

    /// A view of another workspace, which is cancelled when this one is.
    pub(super) fn cancelled_alike(&self, workspace: &Arc<Workspace>) -> Self {
        let mut view = Self::unshared(workspace, None, Author::Workflow);
        view.task = self.task.as_ref().map(|task| TaskState {
            is_cancelled: task.is_cancelled.clone(),
            tracer: OnceLock::new(),
        });
        view
    }
}
