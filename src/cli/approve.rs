//! Asks for a step's approval at the terminal.

use std::io::Write;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::sync::Mutex;
use tokio::task::{JoinError, JoinHandle, spawn_blocking};

use super::console::{self, BOLD, paint};
use super::progress::Progress;
use crate::engine::Approver;

type Line = Option<std::io::Result<String>>;

pub struct TerminalApprover {
    progress: Arc<Progress>,
    /// Held while a question is on the screen, so that only one is asked at a time.
    question_lock: Mutex<()>,
}

/// Gives the screen back to the progress display, also when the question is abandoned.
struct Paused<'a> {
    progress: &'a Progress,
    is_answered: bool,
}

impl Drop for Paused<'_> {
    fn drop(&mut self) {
        if !self.is_answered {
            console::say("");
        }
        self.progress.resume();
    }
}

impl TerminalApprover {
    pub fn new(progress: Arc<Progress>) -> Self {
        Self { progress, question_lock: Mutex::new(()) }
    }
}

impl Approver for TerminalApprover {
    fn approves<'a>(&'a self, question: &'a str) -> BoxFuture<'a, bool> {
        Box::pin(async move {
            let _guard = self.question_lock.lock().await;
            self.progress.pause();
            let mut paused = Paused { progress: &self.progress, is_answered: false };
            let prompt = console::for_stderr(&format!("{} [y/N] ", paint(BOLD, question)));
            let _ = std::io::stderr().write_all(prompt.as_bytes());
            let answer = next_line().await;
            paused.is_answered = matches!(answer, Ok(Some(_)));
            matches!(answer, Ok(Some(Ok(line))) if matches!(line.trim().to_lowercase().as_str(), "y" | "yes"))
        })
    }
}

/// Reads a line from stdin. A blocking read cannot be cancelled, so one that an abandoned question
/// left waiting is reused by the next.
async fn next_line() -> Result<Line, JoinError> {
    static READING: Mutex<Option<JoinHandle<Line>>> = Mutex::const_new(None);
    let mut reading = READING.lock().await;
    // Discard a line that was typed while no question was open.
    reading.take_if(|read| read.is_finished());
    let line =
        reading.get_or_insert_with(|| spawn_blocking(|| std::io::stdin().lines().next())).await;
    *reading = None;
    line
}
