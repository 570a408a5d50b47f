//! Prints the answer as it arrives.

use std::sync::Mutex;

use crate::cli::console::{self, DIM, paint, plain};
use crate::cli::progress::{Detail, Progress};
use crate::event::{Event, Listener, Origin, Status};
use crate::workspace::lock;

/// The step of the workflow whose reply is the answer.
const ANSWER: &str = "answer";
/// The step that looks the cited files up. What it fails to find is reported as a finding.
const LOOK_UP: &str = "files";

pub struct Stream {
    progress: Progress,
    /// The reply so far.
    shown: Mutex<Shown>,
}

#[derive(Default)]
struct Shown {
    text: String,
    is_over: bool,
}

impl Stream {
    pub fn new(detail: Detail) -> Self {
        // Only warnings and failures, and no live lines, as they would be drawn over the answer.
        let progress =
            Progress::new(if detail == Detail::Verbose { detail } else { Detail::Quiet });
        progress.abandon();
        Self { progress, shown: Mutex::default() }
    }

    /// Prints the answer if it has not been streamed, as a recorded one is not.
    pub fn finish(&self, answer: Option<&str>) {
        let mut shown = lock(&self.shown);
        shown.end();
        if let Some(answer) = answer.filter(|answer| answer.trim() != shown.text.trim()) {
            console::out(&format!("{}\n", plain(answer.trim_end())));
        }
    }
}

impl Shown {
    fn add(&mut self, piece: &str) {
        if self.is_over {
            console::warn("that reply was not accepted; another follows");
            *self = Self::default();
        }
        console::out(&plain(piece));
        self.text += piece;
    }

    fn end(&mut self) {
        if !self.is_over && !self.text.is_empty() {
            self.is_over = true;
            console::out(if self.text.ends_with('\n') { "" } else { "\n" });
        }
    }
}

impl Listener for Stream {
    fn hear(&self, origin: &Origin, event: &Event) {
        match event {
            // Without a model. That is said once, with the passages.
            Event::StepFinished { status: Status::Skipped, .. } => return,
            _ if origin.path.split('[').next() == Some(LOOK_UP) => return,
            // A first search with embeddings can take minutes.
            Event::Progress { done: 0.0, total: Some(total @ 100.0..), message: Some(message) } => {
                console::say(&paint(DIM, format!("{message}: {total} to do")));
            }
            _ if origin.path != ANSWER => {}
            Event::ModelText { text } if !text.is_empty() => lock(&self.shown).add(text),
            _ => lock(&self.shown).end(),
        }
        self.progress.hear(origin, event);
    }
}
