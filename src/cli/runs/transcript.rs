//! Formats a step's transcript for a terminal.

use anstyle::Style;

use crate::cli::console::{BOLD, CYAN, DIM, GREEN, RED, YELLOW, paint, plain};
use crate::cli::table::{Cell, state, time};
use crate::event::{Caller, Role};
use crate::history::{CallStatus, Entry, EntryKind};
use crate::text::format::{count, shorten};

const MAX_LINES: usize = 20;
const MAX_LINE_LENGTH: usize = 400;
const INDENT: &str = "    ";

/// Formats `entries`, with their paths relative to `within`. Long texts are shortened unless
/// `is_whole`.
pub fn of(entries: &[Entry], within: &str, is_whole: bool) -> String {
    let lines = entries.iter().map(|Entry { path, what, .. }| {
        let below = path.strip_prefix(within).and_then(|rest| rest.strip_prefix('/'));
        let place = below.map_or_else(String::new, |rest| paint(DIM, format!("{rest}: ")));
        format!("  {place}{}", entry_text(what, is_whole))
    });
    lines.collect()
}

fn entry_text(what: &EntryKind, is_whole: bool) -> String {
    let block = |text: &str| quoted(text, INDENT, is_whole, |_| Style::new());
    let took = |elapsed: &u64| paint(DIM, format!("({})", time(Some(*elapsed))));
    match what {
        EntryKind::Request { model, turn, messages, why, diff: change, .. } => {
            let reuse = match why {
                Some(why) => paint(YELLOW, format!("not reused: {why}")),
                None => paint(GREEN, "reused"),
            };
            let mut text = format!("{} {reuse}\n", paint(BOLD, format!("turn {turn}, {model}:")));
            if let Some(change) = change {
                text += &diff(change, INDENT, is_whole);
            }
            // Tools' results are shown with their calls.
            for message in messages.iter().filter(|message| message.role != Role::Tool) {
                let role = if message.role == Role::System { "system" } else { "user" };
                text += &format!("  {}\n{}", paint(CYAN, role), block(&message.text));
            }
            text
        }
        EntryKind::Reply { text, input_tokens, output_tokens, elapsed_ms, .. } => {
            let tokens = paint(DIM, format!("tokens {input_tokens} in, {output_tokens} out"));
            format!("{} {tokens} {}\n{}", paint(CYAN, "model"), took(elapsed_ms), block(text))
        }
        EntryKind::Call { tool, caller, agent, arguments, outcome, result, elapsed_ms } => {
            let by = match caller {
                Caller::Step => "the step",
                Caller::Model => "the model",
                Caller::Check => "the check",
            };
            let agent = agent.as_ref().map_or_else(String::new, |agent| format!(" as `{agent}`"));
            let word = match outcome {
                CallStatus::Ok => paint(CYAN, "call"),
                CallStatus::Failed => paint(RED, "failed"),
                CallStatus::Refused => paint(RED, "refused"),
            };
            let arguments = shorten(arguments, if is_whole { usize::MAX } else { MAX_LINE_LENGTH });
            let (tool, by) = (paint(BOLD, tool), paint(DIM, format!("by {by}{agent}")));
            format!(
                "{word} {tool} {} {by} {}\n{}",
                plain(arguments),
                took(elapsed_ms),
                block(result)
            )
        }
        EntryKind::Write { file, diff: change } => {
            format!("{} {}\n{}", paint(CYAN, "wrote"), plain(file), diff(change, INDENT, is_whole))
        }
        EntryKind::Step { status, detail, elapsed_ms } => {
            let Cell(style, status) = state(*status);
            let detail = block(detail.as_deref().unwrap_or_default());
            format!("{} {}\n{detail}", paint(style, status), took(elapsed_ms))
        }
        EntryKind::Note { text } => paint(YELLOW, text) + "\n",
    }
}

pub fn diff(text: &str, indent: &str, is_whole: bool) -> String {
    quoted(text, indent, is_whole, |line| match line.as_bytes() {
        [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', b' ', ..] => BOLD,
        [b'+', ..] => GREEN,
        [b'-', ..] => RED,
        [b'@', ..] => CYAN,
        _ => Style::new(),
    })
}

fn quoted(text: &str, indent: &str, is_whole: bool, style: fn(&str) -> Style) -> String {
    let (most, longest) =
        if is_whole { (usize::MAX, usize::MAX) } else { (MAX_LINES, MAX_LINE_LENGTH) };
    let shown = text.lines().take(most).map(|line| paint(style(line), shorten(line, longest)));
    let rest = text.lines().count().checked_sub(most).filter(|rest| *rest > 0);
    let rest =
        rest.map(|rest| paint(DIM, format!("and {}, which --verbose shows", count(rest, "line"))));
    shown.chain(rest).map(|line| format!("{indent}{line}\n")).collect()
}
