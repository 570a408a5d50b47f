//! Formats progress events, durations and usage as text.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::cli::console::{BOLD, DIM, GREEN, RED, YELLOW, paint, plain};
use crate::event::{Event, Origin, Status, Usage};
use crate::text::format::{count, grouped, shorten};

/// What an outermost step has done so far, including the workflows that it called.
#[derive(Default)]
pub struct Tally {
    items: Option<usize>,
    done: usize,
    skipped: usize,
    pub failed: usize,
    rounds: usize,
    pub fallbacks: usize,
    last_error: Option<String>,
    /// Whether the last failed item had the same error as the failed item before it.
    pub is_repeating: bool,
    /// How many steps or items were not run, by reason.
    not_run: BTreeMap<&'static str, usize>,
    usage: Usage,
    /// An MCP server's latest progress report for a running call.
    progress: Option<String>,
}

impl Tally {
    pub fn count(&mut self, origin: &Origin, event: &Event) {
        self.usage.count(event);
        match *event {
            Event::NotRun { why } => *self.not_run.entry(why).or_default() += 1,
            Event::ItemsFound { count } if origin.depth == 0 => self.items = Some(count),
            Event::ItemFinished { status, error } if origin.depth == 0 => {
                self.done += 1;
                self.skipped += usize::from(status == Status::Skipped);
                self.failed += usize::from(status == Status::Failed);
                if let Some(error) = error {
                    let is_same =
                        self.last_error.replace(error.to_owned()).is_some_and(|last| last == error);
                    // Items that lack a recorded answer each get a line, although their errors are
                    // the same.
                    self.is_repeating = is_same && self.usage.unanswered == 0;
                }
            }
            Event::Progress { done, total, message } => {
                self.progress = Some(progress(done, total, message))
            }
            Event::RoundFinished { .. } if origin.depth == 0 => self.rounds += 1,
            Event::FallingBack { .. } => self.fallbacks += 1,
            Event::ToolCalled { .. } => self.progress = None,
            _ => {}
        }
    }

    pub fn so_far(&self) -> String {
        let items = self.items.map(|all| format!("{}/{all} items", self.done));
        let failed = (self.failed > 0).then(|| format!("{} failed", self.failed));
        let parts = items.into_iter().chain(failed).chain(spending(&self.usage));
        parts.chain(self.progress.as_ref().map(plain)).collect::<Vec<_>>().join(", ")
    }

    fn in_all(&self) -> Vec<String> {
        let items = self.items.map(|all| {
            if all == 0 { "no items, so nothing was done".into() } else { count(all, "item") }
        });
        let skipped = (self.skipped > 0).then(|| format!("{} skipped", self.skipped));
        let not_run = self.not_run.iter().map(|(why, number)| {
            if (self.items, *number) == (None, 1) {
                (*why).to_owned()
            } else {
                format!("{number} {why}")
            }
        });
        let rounds = (self.rounds > 0).then(|| count(self.rounds, "round"));
        let parts = items.into_iter().chain(rounds).chain(skipped).chain(not_run);
        parts.chain(spending(&self.usage)).collect()
    }
}

pub fn line(origin: &Origin, event: &Event, tally: &Tally) -> Option<String> {
    let aside = |word: &str, text: String| {
        format!("{} {}", paint(DIM, format!("{word:>7}")), paint(DIM, text))
    };
    let warning = |word: &str, text: String| {
        format!("{} {}", paint(YELLOW, format!("{word:>7}")), plain(text))
    };
    let path = &origin.path;
    Some(match *event {
        Event::StepStarted { .. } => aside("start", path.clone()),
        Event::ItemsFound { count } if count > 1 => {
            aside("start", format!("{path}: {count} items"))
        }
        Event::ItemsFound { .. }
        | Event::ItemStarted
        | Event::ModelAsked(_)
        | Event::ModelReplied { .. }
        | Event::ApprovalAsked
        | Event::ApprovalAnswered { .. }
        | Event::Ending(_)
        | Event::Narrowed
        | Event::Unexplored
        | Event::ModelText { .. }
        | Event::ModelUnanswered { .. }
        | Event::NotRun { .. } => return None,
        Event::ItemFinished { status, error } => {
            let text = error.map_or_else(|| path.clone(), |error| format!("{path}: {error}"));
            format!("{} {}", status_word(status), plain(text))
        }
        Event::StepFinished { status, detail, elapsed, .. } => {
            let tally = if origin.depth == 0 { Some(tally) } else { None };
            finished(path, status, detail, elapsed, tally)
        }
        Event::Retrying { error, wait } => {
            warning("retry", format!("{path} in {}: {error}", duration(wait)))
        }
        Event::RoundFinished { number, is_met } => {
            aside("round", format!("{path}: after round {number}, `until` is {is_met}"))
        }
        Event::FallingBack { error } => {
            warning("retry", format!("{path} on its fallback: {error}"))
        }
        Event::AnsweredBy { model } => aside("note", format!("{path}: answered by {model}")),
        Event::ModelAnswered { model, tokens, reused } => {
            let tokens = format!("{} in, {} out", tokens.input, tokens.output);
            aside(
                if reused { "reused" } else { "paid" },
                format!("{path}: {model}, tokens {tokens}"),
            )
        }
        Event::ToolCalled { tool, error, .. } => {
            let outcome = error.map_or_else(String::new, |error| format!(": {error}"));
            aside("call", format!("{path}: {tool}{outcome}"))
        }
        Event::Progress { done, total, message } => {
            aside("working", format!("{path}: {}", progress(done, total, message)))
        }
        Event::ServerStarting { server } => aside("start", format!("server `{server}`")),
        Event::Remark { message } => aside("note", format!("{path}: {message}")),
        Event::Warning { message } => warning("warning", format!("{path}: {message}")),
    })
}

fn progress(done: f64, total: Option<f64>, message: Option<&str>) -> String {
    let amount = match total.filter(|total| *total > 0.0) {
        Some(total) => format!("{:.0}%", 100.0 * done / total),
        None => done.to_string(),
    };
    let message = message.and_then(|text| text.lines().next()).unwrap_or_default();
    format!("{amount} {}", shorten(message, 200)).trim_end().to_owned()
}

fn status_word(status: Status) -> String {
    let colour = match status {
        Status::Ok => GREEN,
        Status::Failed => RED,
        Status::Skipped => YELLOW,
    };
    paint(colour.bold(), format!("{:>7}", status.name()))
}

fn finished(
    path: &str,
    status: Status,
    detail: Option<&str>,
    elapsed: Duration,
    tally: Option<&Tally>,
) -> String {
    let about = match (detail, tally) {
        // The failed items have had their own lines, so give only the count.
        (Some(_), Some(Tally { items: Some(all), failed: failed @ 1.., .. }))
            if status == Status::Failed =>
        {
            format!("{failed} of {} failed", count(all, "item"))
        }
        (Some(detail), _) => detail.to_owned(),
        (None, tally) => tally.map(Tally::in_all).unwrap_or_default().join(", "),
    };
    let about = if about.is_empty() { about } else { format!(": {}", plain(about)) };
    let time = if status == Status::Ok {
        paint(DIM, format!(" ({})", duration(elapsed)))
    } else {
        String::new()
    };
    format!("{} {}{about}{time}", status_word(status), paint(BOLD, path))
}

/// Describes model calls, tokens and cost. `None` if no model was asked.
pub fn spending(usage: &Usage) -> Option<String> {
    if usage.model_calls + usage.reused + usage.unanswered == 0 {
        return None;
    }
    let amount = |tokens: u64, cost: Option<f64>| {
        count(grouped(tokens), "token")
            + &cost.map_or_else(String::new, |cost| format!(", cost {cost:.4}"))
    };
    let mut words = count(usage.model_calls, "model call");
    if usage.model_calls > 0 {
        words += &format!(" ({})", amount(usage.tokens(), usage.cost));
    }
    if usage.reused > 0 {
        words += &format!(
            ", {} reused (saving {})",
            usage.reused,
            amount(usage.saved_tokens, usage.saved_cost)
        );
    }
    if usage.unanswered > 0 {
        words += &format!(", at least {} would be paid", usage.unanswered);
    }
    Some(words)
}

pub fn duration(elapsed: Duration) -> String {
    match elapsed.as_secs() {
        0 => format!("{} ms", elapsed.as_millis()),
        1..60 => format!("{:.1} s", elapsed.as_secs_f64()),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}
