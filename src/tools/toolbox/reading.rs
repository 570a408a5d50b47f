//! Runs the work of a tool that only reads on another thread. The scheduler's thread stays free for
//! other steps, time limits and interrupts, and dropping the call cancels the work.

use std::cell::RefCell;
use std::panic::resume_unwind;
use std::pin::pin;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::FutureExt;
use futures_util::future::maybe_done;

use super::ToolContext;
use crate::config::Config;
use crate::event::Event;
use crate::tools::Failure;
use crate::workspace::{Author, ReadTask, View};

/// What a tool may reach on the other thread.
#[derive(Clone, Copy)]
pub struct ReadContext<'a> {
    pub view: &'a View,
    pub config: &'a Config,
    /// Whether findings are to come with their fixes.
    pub with_fixes: bool,
    notices: &'a RefCell<Vec<Notice>>,
}

/// An event that is emitted once the work is back on the scheduler's thread.
enum Notice {
    Warning(String),
    Remark(String),
    Narrowed,
}

impl ReadContext<'_> {
    pub fn warn(&self, message: impl Into<String>) {
        self.notices.borrow_mut().push(Notice::Warning(message.into()));
    }

    /// Says something that only `--verbose` shows.
    pub fn remark(&self, message: String) {
        self.notices.borrow_mut().push(Notice::Remark(message));
    }

    /// Says that the result covers only a part of the project.
    pub fn note_narrowed(&self) {
        self.notices.borrow_mut().push(Notice::Narrowed);
    }
}

impl ToolContext<'_> {
    /// A call must make one read at a time, since each stops and starts the attempt's timer.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(ReadContext) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let toolbox = self.toolbox;
        // Isolation from other runs ends with any wait, so it comes last. It must not be waited for
        // as a reader, or a writer that the other run waits for could be waiting for this call.
        let _reading = loop {
            self.isolate().await?;
            if let Ok(reading) = toolbox.readers.try_read() {
                break reading;
            }
            drop(self.timer.stopped_during(toolbox.readers.read()).await);
        };
        let task = ReadTask::new(self.view, toolbox.may_write.load(Relaxed));
        let config = toolbox.shared.config.clone();
        let with_fixes = toolbox.shared.with_fixes && self.view.author == Author::Workflow;
        let thread = tokio::task::spawn_blocking(task.job(move |view| {
            let notices = RefCell::default();
            let result = work(ReadContext { view, config: &config, with_fixes, notices: &notices });
            (result, notices.into_inner())
        }));
        // Results are taken up in the order of the calls, so that a run does not depend on which
        // thread is faster. The first poll joins the queue.
        let mut turn = pin!(maybe_done(toolbox.reading_order.lock()));
        (&mut turn).now_or_never();
        let ended = toolbox.shared.control.await_reading(thread).await?;
        self.timer.stopped_during(turn).await;
        let (result, notices) = match ended {
            Ok(ended) => ended,
            Err(error) if error.is_panic() => resume_unwind(error.into_panic()),
            Err(error) => return Err(error.to_string().into()),
        };
        for notice in &notices {
            self.emit(&match notice {
                Notice::Warning(message) => Event::Warning { message },
                Notice::Remark(message) => Event::Remark { message },
                Notice::Narrowed => Event::Narrowed,
            });
        }
        result
    }

    /// Waits for the tools that are reading, so that none sees half of what the caller changes next.
    pub(super) async fn wait_for_readers(&self) {
        drop(self.timer.stopped_during(self.toolbox.readers.write()).await);
    }
}
