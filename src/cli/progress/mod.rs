//! Shows the event stream on stderr: a line for each thing that ends, and on a terminal a live line
//! for each step that is running.

mod live;
mod wording;

use std::collections::HashMap;
use std::sync::Mutex;

use super::console::{self, DIM, YELLOW, paint, plain};
use crate::event::{Event, Listener, Origin, Status};
use crate::workspace::lock;
use live::Live;
use wording::{Tally, status_word};

pub use wording::{duration, grouped, spending};

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Detail {
    Quiet,
    Normal,
    Verbose,
}

/// How many failed items of one step get a line. The step's own line counts them all.
const MOST_FAILED_ITEMS: usize = 10;

pub struct Progress {
    detail: Detail,
    state: Mutex<State>,
}

struct State {
    /// The outermost steps that are running.
    tallies: HashMap<String, Tally>,
    live: Option<Live>,
    /// Lines held back while a question is on the screen.
    held: Option<Vec<String>>,
}

impl Progress {
    pub fn new(detail: Detail) -> Self {
        let is_live = detail > Detail::Quiet && console::is_live_terminal();
        let state = State { tallies: HashMap::new(), live: is_live.then(Live::new), held: None };
        Self { detail, state: Mutex::new(state) }
    }

    pub fn pause(&self) {
        let mut state = lock(&self.state);
        state.live.iter().for_each(Live::hide);
        state.held = Some(Vec::new());
    }

    /// Shows nothing more, not even the end of a question.
    pub fn abandon(&self) {
        lock(&self.state).live.take().iter().for_each(Live::hide);
    }

    pub fn resume(&self) {
        let mut state = lock(&self.state);
        state.held.take().iter().flatten().for_each(|line| console::say(line));
        state.live.iter().for_each(Live::show);
    }

    /// The line for an event, and the least detail that shows it.
    fn line(
        &self,
        origin: &Origin,
        event: &Event,
        tally: &Tally,
        is_live: bool,
    ) -> Option<(Detail, String)> {
        let aside = |word: &str, text: String| {
            format!("{} {}", paint(DIM, format!("{word:>7}")), paint(DIM, text))
        };
        let warning = |word: &str, text: String| {
            format!("{} {}", paint(YELLOW, format!("{word:>7}")), plain(text))
        };
        let Origin { path, depth, .. } = origin;
        let inner = if *depth == 0 { Detail::Normal } else { Detail::Verbose };
        Some(match *event {
            Event::StepStarted { .. } => (Detail::Verbose, aside("start", path.clone())),
            // In a log, this is the only sign of life until a long list is done.
            Event::ItemsFound { count } if count > 1 && !is_live => {
                (inner, aside("start", format!("{path}: {count} items")))
            }
            Event::ItemsFound { .. }
            | Event::ItemStarted
            | Event::ModelAsked(_)
            | Event::ModelReplied { .. }
            | Event::Narrowed
            | Event::ModelText { .. }
            | Event::ModelUnanswered
            | Event::NotRun { .. } => {
                return None;
            }
            Event::ItemFinished { status, error } => {
                let is_news = *depth == 0
                    && error.is_some()
                    && !tally.is_repeating
                    && tally.failed <= MOST_FAILED_ITEMS;
                let text = error.map_or_else(|| path.clone(), |error| format!("{path}: {error}"));
                (
                    if is_news { Detail::Quiet } else { Detail::Verbose },
                    format!("{} {}", status_word(status), plain(text)),
                )
            }
            Event::StepFinished { status, detail, is_left_out, elapsed } => {
                let tally = Some(tally).filter(|_| *depth == 0);
                let least = if *depth == 0 && (status == Status::Failed || is_left_out) {
                    Detail::Quiet
                } else {
                    inner
                };
                (least, wording::finished(path, status, detail, elapsed, tally))
            }
            Event::Retrying { error, wait } => {
                (Detail::Normal, warning("retry", format!("{path} in {}: {error}", duration(wait))))
            }
            Event::ModelAnswered { model, tokens, reused } => {
                let (word, tokens) = (
                    if reused { "reused" } else { "paid" },
                    format!("{} in, {} out", tokens.input, tokens.output),
                );
                (Detail::Verbose, aside(word, format!("{path}: {model}, tokens {tokens}")))
            }
            Event::ToolCalled { tool, error, .. } => {
                let outcome = error.map_or_else(String::new, |error| format!(": {error}"));
                (Detail::Verbose, aside("call", format!("{path}: {tool}{outcome}")))
            }
            Event::Progress { done, total, message } => {
                let words = wording::progress(done, total, message);
                (Detail::Verbose, aside("working", format!("{path}: {words}")))
            }
            Event::ServerStarting { server } => {
                (Detail::Normal, aside("start", format!("server `{server}`")))
            }
            Event::Warning { message } => {
                (Detail::Quiet, warning("warning", format!("{path}: {message}")))
            }
        })
    }
}

impl Listener for Progress {
    fn hear(&self, origin: &Origin, event: &Event) {
        let State { tallies, live, held } = &mut *lock(&self.state);
        let tally = tallies.entry(origin.step.clone()).or_default();
        tally.count(origin, event);
        let line = self.line(origin, event, tally, live.is_some());
        match (event, &mut *live) {
            (Event::StepStarted { description }, Some(live)) if origin.depth == 0 => {
                live.add(&origin.step, *description)
            }
            (Event::StepFinished { .. }, Some(live)) if origin.depth == 0 => {
                live.remove(&origin.step)
            }
            (_, Some(live)) => live.update(&origin.step, tally.so_far()),
            (_, None) => {}
        }
        if matches!(event, Event::StepFinished { .. }) && origin.depth == 0 {
            tallies.remove(&origin.step);
        }
        let Some((_, line)) = line.filter(|(least, _)| self.detail >= *least) else { return };
        let line = line.trim_end().replace('\n', "\n        ");
        match (held, live) {
            (Some(held), _) => held.push(line),
            (None, Some(live)) => live.print(&line),
            (None, None) => console::say(&line),
        }
    }
}
