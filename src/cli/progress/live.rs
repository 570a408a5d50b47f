//! The lines at the bottom of a terminal that change as steps run.

use std::collections::HashMap;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::cli::console::{self, BOLD, CYAN, DIM, paint};

/// More lines than a small terminal holds could not be redrawn in place.
const MAX_LINES: usize = 12;
const TICK: Duration = Duration::from_millis(100);

pub struct Live {
    area: MultiProgress,
    /// Each running step's line and description.
    lines: HashMap<String, (ProgressBar, String)>,
}

impl Live {
    pub fn new() -> Self {
        Self { area: MultiProgress::new(), lines: HashMap::new() }
    }

    pub fn add(&mut self, step: &str, description: Option<&str>) {
        if self.lines.len() == MAX_LINES {
            return;
        }
        let template = format!(
            "      {CYAN}{{spinner}}{CYAN:#} {{prefix}} {DIM}{{elapsed}}{DIM:#} {{wide_msg}}"
        );
        let style = ProgressStyle::with_template(&console::for_stderr(&template));
        let style =
            style.unwrap_or_else(|_| ProgressStyle::default_spinner()).tick_chars("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏ ");
        let line = ProgressBar::new_spinner()
            .with_style(style)
            .with_prefix(console::for_stderr(&paint(BOLD, step)));
        let line = self.area.add(line);
        line.enable_steady_tick(TICK);
        let description = description.and_then(|text| text.lines().next()).unwrap_or_default();
        self.lines.insert(step.to_owned(), (line, paint(DIM, description)));
        self.update(step, String::new());
    }

    pub fn update(&self, step: &str, counts: String) {
        if let Some((line, description)) = self.lines.get(step) {
            line.set_message(console::for_stderr(format!("{counts}  {description}").trim_start()));
        }
    }

    pub fn remove(&mut self, step: &str) {
        if let Some((line, _)) = self.lines.remove(step) {
            line.finish_and_clear();
            self.area.remove(&line);
        }
    }

    pub fn print(&self, line: &str) {
        self.area.suspend(|| console::say(line));
    }

    pub fn hide(&self) {
        let _ = self.area.clear();
        self.area.set_draw_target(ProgressDrawTarget::hidden());
    }

    pub fn show(&self) {
        self.area.set_draw_target(ProgressDrawTarget::stderr());
    }
}
