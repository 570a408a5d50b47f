//! The two output streams: results go to stdout, and progress to stderr.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use clap::ColorChoice;
use serde::Serialize;

use crate::redact::Redactor;
use crate::text::format::{is_unprintable, printable};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

static LOST_OUTPUT: AtomicBool = AtomicBool::new(false);
static LOST_READER: AtomicBool = AtomicBool::new(false);

static IS_READ_BY_RUNNER: LazyLock<AtomicBool> =
    LazyLock::new(|| std::env::var_os("GITHUB_ACTIONS").is_some().into());

/// From now on, no text is written in a way that GitHub's runner would take for a command.
pub fn guard_against_runner() {
    IS_READ_BY_RUNNER.store(true, Ordering::Relaxed);
}

/// Breaks up GitHub Actions workflow commands. The runner obeys a line that starts with `::`, and
/// `##[` anywhere, on both streams.
fn defused(text: &str) -> Cow<'_, str> {
    if !IS_READ_BY_RUNNER.load(Ordering::Relaxed) {
        return text.into();
    }
    let lines = text.split_inclusive('\n').map(|line| {
        let bare = anstream::adapter::strip_str(line).to_string();
        match (bare.trim_start().starts_with("::"), bare.contains("##[")) {
            (false, false) => line.to_owned(),
            (true, _) => bare.replacen("::", ": :", 1).replace("##[", "## ["),
            (false, true) => bare.replace("##[", "## ["),
        }
    });
    lines.collect::<String>().into()
}

pub fn choose_color(choice: ColorChoice) {
    match choice {
        ColorChoice::Auto => {}
        ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
    }
}

/// Applies a style to text. Control characters are escaped, so the text may be untrusted.
pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", printable(&text.to_string()))
}

pub fn plain(text: impl Display) -> String {
    paint(Style::new(), text)
}

/// Escapes every control character except in colour codes, in case a caller has let one through.
fn only_colors(text: &str) -> String {
    let mut pieces = text.split('\u{1b}');
    let mut safe = printable(pieces.next().unwrap_or_default()).into_owned();
    for piece in pieces {
        let parameter = |c: char| c.is_ascii_digit() || c == ';';
        let after_parameters =
            piece.strip_prefix('[').map(|rest| rest.trim_start_matches(parameter));
        let is_color = after_parameters.is_some_and(|rest| rest.starts_with('m'));
        safe += if is_color { "\u{1b}" } else { "\\u{1b}" };
        safe += &printable(piece);
    }
    safe
}

/// Writes to stdout, dropping colours unless they are wanted.
pub fn out(text: &str) {
    let mut stdout = anstream::stdout().lock();
    note_loss(
        stdout.write_all(defused(&only_colors(text)).as_bytes()).and_then(|()| stdout.flush()),
    );
}

/// Writes to stdout unchanged. The caller must have escaped the text for its format.
pub fn verbatim(text: &str) {
    let mut stdout = std::io::stdout().lock();
    note_loss(stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()));
}

pub fn json(value: &impl Serialize) {
    print_json(serde_json::to_string_pretty(value).unwrap_or_default());
}

pub fn json_line(value: &impl Serialize) {
    print_json(serde_json::to_string(value).unwrap_or_default());
}

fn print_json(text: String) {
    // JSON escapes the C0 controls, but not DEL, the C1 controls or those that reorder text.
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    verbatim(&(escaped.replace("##[", "##\\u005b") + "\n"));
}

/// Writes a line to stderr. There is nowhere to report it if that fails.
pub fn say(line: &str) {
    let _ = anstream::stderr()
        .write_all(for_stderr(&defused(&only_colors(&format!("{line}\n")))).as_bytes());
}

/// Strips colours if stderr does not want them. Doing so up front keeps a styled line to one write.
pub fn for_stderr(text: &str) -> String {
    match anstream::AutoStream::choice(&std::io::stderr()) {
        anstream::ColorChoice::Never => anstream::adapter::strip_str(text).to_string(),
        _ => text.to_owned(),
    }
}

pub fn warn(message: &str) {
    say(&format!("{}: {}", paint(YELLOW.bold(), "warning"), plain(redacted(message))));
}

pub fn error(message: &str) {
    say(&format!("{}: {}", paint(RED.bold(), "error"), plain(redacted(message))));
}

pub fn redacted(message: &str) -> Cow<'_, str> {
    Redactor::of_environment().redacted(message)
}

/// Whether a result could not be written, in which case the run must not exit as a success.
pub fn lost_output() -> bool {
    LOST_OUTPUT.load(Ordering::Relaxed)
}

/// Whether the program that read stdout has ended.
pub fn has_no_reader() -> bool {
    LOST_READER.load(Ordering::Relaxed)
}

/// Whether stderr is a terminal that can be redrawn.
pub fn is_live_terminal() -> bool {
    std::io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Records a failed write to stdout. A closed pipe, as from `head`, is not an error.
fn note_loss(written: std::io::Result<()>) {
    let Err(cause) = written else { return };
    if cause.kind() == ErrorKind::BrokenPipe {
        LOST_READER.store(true, Ordering::Relaxed);
    } else if !LOST_OUTPUT.swap(true, Ordering::Relaxed) {
        error(&format!("cannot write the result: {cause}"));
    }
}
