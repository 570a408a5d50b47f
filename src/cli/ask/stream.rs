//! Prints the answer of `specloom ask` as it streams in.

use std::sync::Mutex;

use crate::cli::console::{self, DIM, paint, plain};
use crate::cli::progress::{Detail, Progress};
use crate::event::{Event, Listener, Origin, Status};
use crate::llm::reasoning;
use crate::storage::lock;

/// The step of the workflow whose reply is the answer.
const ANSWER: &str = "answer";
/// The step that looks up the cited files. Its events are hidden, as a missing file is reported as
/// a finding.
const LOOK_UP: &str = "files";

/// The [`Listener`] that prints the answer, and passes other events on to the progress display.
pub struct Stream {
    progress: Progress,
    shown: Mutex<Shown>,
}

#[derive(Default)]
struct Shown {
    reply: String,
    /// The part of `reply` that has been printed, which leaves out the model's reasoning.
    text: String,
    is_over: bool,
}

impl Stream {
    pub fn new(detail: Detail) -> Self {
        // Show only warnings and failures, and no live lines, which would be drawn over the answer.
        let progress =
            Progress::new(if detail == Detail::Verbose { detail } else { Detail::Quiet });
        progress.abandon();
        Self { progress, shown: Mutex::default() }
    }

    /// Prints the answer unless it was streamed. A recorded answer is never streamed.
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
            if !self.text.is_empty() {
                console::warn("that reply was not accepted; another follows");
            }
            *self = Self::default();
        }
        self.reply += piece;
        let answer = reasoning::strip_partial(&self.reply);
        // `answer` may be shorter than the printed text, while a possible reasoning tag is held
        // back.
        if !self.text.starts_with(&answer) {
            self.print(answer);
        }
    }

    fn end(&mut self) {
        if !self.is_over && !self.reply.is_empty() {
            self.is_over = true;
            self.print(reasoning::strip(&self.reply).text);
            self.end_line();
        }
    }

    /// Prints what `answer` adds to the text so far.
    fn print(&mut self, answer: String) {
        // Some models write only the tag that closes their reasoning, so printed text can turn out
        // to be reasoning.
        if !answer.starts_with(&self.text) {
            self.end_line();
            console::warn("that was the model's reasoning; its answer follows");
            self.text.clear();
        }
        console::out(&plain(&answer[self.text.len()..]));
        self.text = answer;
    }

    fn end_line(&self) {
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            console::out("\n");
        }
    }
}

impl Listener for Stream {
    fn on_event(&self, origin: &Origin, event: &Event) {
        match event {
            // Steps are skipped when there is no model, which is reported once, with the passages.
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
        self.progress.on_event(origin, event);
    }
}
