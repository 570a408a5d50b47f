use std::io::Write;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::sync::Mutex;

use super::console::{self, BOLD, paint};
use super::progress::Progress;
use crate::engine::Approver;

pub struct TerminalApprover {
    progress: Arc<Progress>,
    /// One question at a time.
    turn: Mutex<()>,
}

/// Gives the screen back to the progress display, also when the question is abandoned.
struct Paused<'a>(&'a Progress);

impl Drop for Paused<'_> {
    fn drop(&mut self) {
        self.0.resume();
    }
}

impl TerminalApprover {
    pub fn new(progress: Arc<Progress>) -> Self {
        Self { progress, turn: Mutex::new(()) }
    }
}

impl Approver for TerminalApprover {
    fn approves<'a>(&'a self, question: &'a str) -> BoxFuture<'a, bool> {
        Box::pin(async move {
            let _turn = self.turn.lock().await;
            self.progress.pause();
            let _paused = Paused(&self.progress);
            let prompt = console::for_stderr(&format!("{} [y/N] ", paint(BOLD, question)));
            let _ = std::io::stderr().write_all(prompt.as_bytes());
            let answer = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await;
            matches!(answer, Ok(Some(Ok(line))) if matches!(line.trim().to_lowercase().as_str(), "y" | "yes"))
        })
    }
}
