//! Shows the event stream on stderr: a line for each thing that ends, and on a terminal a live line
//! for each step that is running.

mod live;
mod wording;

use std::collections::HashMap;
use std::sync::Mutex;

use super::console;
use crate::event::{Event, Listener, Origin, Status};
use crate::storage::lock;
use live::Live;
use wording::Tally;

pub use wording::{duration, spending};

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Detail {
    Quiet,
    Normal,
    Verbose,
}

/// How many failed items of one step get a line. The step's own line counts them all.
const MAX_FAILED_ITEMS: usize = 10;

/// The [`Listener`] that shows a run's progress.
pub struct Progress {
    detail: Detail,
    state: Mutex<State>,
}

struct State {
    /// The counts of each outermost step that is running.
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
        if let Some(live) = &state.live {
            live.hide();
        }
        state.held = Some(Vec::new());
    }

    /// Removes the live lines for good, so that not even `resume` shows them again.
    pub fn abandon(&self) {
        if let Some(live) = lock(&self.state).live.take() {
            live.hide();
        }
    }

    pub fn resume(&self) {
        let mut state = lock(&self.state);
        for line in state.held.take().unwrap_or_default() {
            console::say(&line);
        }
        if let Some(live) = &state.live {
            live.show();
        }
    }

    /// The line to print for an event, or `None` if the level of detail hides it.
    fn line(&self, origin: &Origin, event: &Event, tally: &Tally, is_live: bool) -> Option<String> {
        let is_shown = self.detail >= least_detail(origin, event, tally);
        // A live line shows the number of items. A log needs a line for it, as its only sign of
        // progress.
        let is_on_live_line = is_live && matches!(event, Event::ItemsFound { .. });
        if is_shown && !is_on_live_line { wording::line(origin, event, tally) } else { None }
    }
}

/// The lowest level of detail at which `event` is shown.
fn least_detail(origin: &Origin, event: &Event, tally: &Tally) -> Detail {
    let is_outermost = origin.depth == 0;
    let is_new_failure = !tally.is_repeating && tally.failed <= MAX_FAILED_ITEMS;
    match *event {
        Event::Warning { .. } => Detail::Quiet,
        Event::Retrying { .. } | Event::ServerStarting { .. } => Detail::Normal,
        // When a provider is down, every item falls back for the same reason.
        Event::FallingBack { .. } if tally.fallbacks == 1 => Detail::Normal,
        _ if !is_outermost => Detail::Verbose,
        Event::ItemFinished { error: Some(_), .. } if is_new_failure => Detail::Quiet,
        Event::StepFinished { status: Status::Failed, .. }
        | Event::StepFinished { is_left_out: true, .. } => Detail::Quiet,
        Event::StepFinished { .. } | Event::ItemsFound { .. } => Detail::Normal,
        _ => Detail::Verbose,
    }
}

impl Listener for Progress {
    fn on_event(&self, origin: &Origin, event: &Event) {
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
        let Some(line) = line else { return };
        let line = line.trim_end().replace('\n', "\n        ");
        match (held, live) {
            (Some(held), _) => held.push(line),
            (None, Some(live)) => live.print(&line),
            (None, None) => console::say(&line),
        }
    }
}
