//! `SPECLOOM_LOG`: a log on stderr, for finding out what the program does and where its time goes.

use std::io;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

use super::console;
use crate::config;

const VARIABLE: &str = "SPECLOOM_LOG";

/// Turns the log on, if the variable asks for it.
pub fn start() {
    let Some(written) = config::variable(VARIABLE) else { return };
    let Ok(level) = written.trim().parse::<LevelFilter>() else {
        console::warn(&format!(
            "{VARIABLE} is `{written}`, so nothing is logged; use `info` or `debug`"
        ));
        return;
    };
    // Libraries are left out. They log whole messages, with tokens that the redactor cannot know.
    let own_events = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let lines = fmt::layer().with_timer(fmt::time::uptime()).with_writer(Line::default);
    tracing_subscriber::registry().with(own_events).with(lines).init();
}

/// One event's text. It is printed only when whole, so that no secret is split between two writes.
#[derive(Default)]
struct Line(Vec<u8>);

impl io::Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        let text = String::from_utf8_lossy(&self.0);
        console::say(&console::plain(console::redacted(text.trim())));
    }
}
