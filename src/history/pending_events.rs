//! The events that a run queues for the history writer. They own their data and long texts are
//! truncated, but nothing is redacted yet.

use std::io;
use std::time::Duration;

use serde_json::Value;

use super::explain_miss::Fingerprint;
use super::records::{CallStatus, EntryKind, Kind, State, Step};
use crate::event::{Ending, Event, Message, Miss, Usage};
use crate::finding::Finding;
use crate::workspace::{Edit, Write};

/// The most bytes that are kept of one text in a transcript.
pub const MAX_TEXT_BYTES: usize = 64_000;
/// Ends a text that was truncated.
pub const CUT: &str = "\n[cut short in history]";

/// What is known about a run when it starts.
pub struct RunStart {
    pub kind: Kind,
    pub name: String,
    pub via: &'static str,
    pub preview: bool,
    pub inputs: Value,
    pub steps: Vec<Step>,
}

/// What is known about a run when it ends.
pub struct RunEnd {
    pub status: State,
    pub outputs: Value,
    pub findings: Vec<Finding>,
    pub writes: Vec<Write>,
    /// The edits that were committed to disk.
    pub edits: Vec<Edit>,
    pub usage: Usage,
}

/// An owned copy of an [`Event`], waiting in the queue to be written.
pub enum PendingEvent {
    Started,
    /// A `for_each` step has this many items.
    Listed(usize),
    /// A step or an item ended. Only a step's end has a duration.
    Ended(State, Option<String>, Option<Duration>),
    ApprovalAsked,
    Approved(bool),
    Ending(Ending),
    Spent(Usage),
    Request(EntryKind, Fingerprint, Option<Miss>),
    Entry(EntryKind),
    Wrote(Edit),
}

impl PendingEvent {
    /// Converts an event, or returns `None` if history does not record it. `depth` is 0 for a step
    /// of the outermost workflow.
    pub fn of(event: &Event, depth: usize) -> Option<Self> {
        let remark = |text: &str| Self::Entry(EntryKind::Note { text: cut(text, MAX_TEXT_BYTES) });
        let owned = |text: Option<&str>| text.map(|text| cut(text, MAX_TEXT_BYTES));
        Some(match *event {
            Event::StepStarted { .. } | Event::ItemStarted if depth == 0 => Self::Started,
            Event::ApprovalAsked => Self::ApprovalAsked,
            Event::ApprovalAnswered { is_approved } => Self::Approved(is_approved),
            Event::Ending(ending) if depth == 0 => Self::Ending(ending),
            Event::ItemsFound { count } if depth == 0 => Self::Listed(count),
            Event::ItemFinished { status, error } if depth == 0 => {
                Self::Ended(status.into(), owned(error), None)
            }
            Event::StepFinished { status, detail, elapsed, .. } if depth == 0 => {
                Self::Ended(status.into(), owned(detail), Some(elapsed))
            }
            Event::StepFinished { status, detail, elapsed, .. } => {
                let (status, detail) = (status.into(), owned(detail));
                Self::Entry(EntryKind::Step { status, detail, elapsed_ms: millis(elapsed) })
            }
            Event::ModelAnswered { .. } | Event::ModelUnanswered { .. } => {
                let mut usage = Usage::default();
                usage.count(event);
                Self::Spent(usage)
            }
            Event::ModelAsked(asked) => {
                let messages = asked.messages.iter();
                let messages =
                    messages.map(|&(role, text)| Message { role, text: cut(text, MAX_TEXT_BYTES) });
                let request = EntryKind::Request {
                    model: asked.model.to_owned(),
                    turn: asked.turn,
                    messages: messages.collect(),
                    reused: asked.miss.is_none(),
                    why: None,
                    diff: None,
                };
                Self::Request(request, Fingerprint::of(asked), asked.miss)
            }
            Event::ModelReplied { text, tools, tokens, elapsed } => Self::Entry(EntryKind::Reply {
                text: cut(text, MAX_TEXT_BYTES),
                tools: tools.iter().map(|&name| cut(name, MAX_TEXT_BYTES)).collect(),
                input_tokens: tokens.input,
                output_tokens: tokens.output,
                elapsed_ms: millis(elapsed),
            }),
            Event::ToolCalled { tool, error, details } => Self::Entry(EntryKind::Call {
                tool: cut(tool, MAX_TEXT_BYTES),
                caller: details.caller,
                agent: details.agent.map(str::to_owned),
                arguments: text_of(details.arguments, MAX_TEXT_BYTES),
                outcome: match error {
                    None => CallStatus::Ok,
                    Some(_) if details.is_refused => CallStatus::Refused,
                    Some(_) => CallStatus::Failed,
                },
                result: owned(error)
                    .or_else(|| Some(text_of(details.output?, MAX_TEXT_BYTES)))
                    .unwrap_or_default(),
                elapsed_ms: millis(details.elapsed),
            }),
            Event::Retrying { error, .. } => remark(&format!("tried again after: {error}")),
            Event::RoundFinished { number, is_met } => {
                remark(&format!("after round {number}, `until` is {is_met}"))
            }
            Event::FallingBack { error } => remark(&format!("fell back after: {error}")),
            Event::AnsweredBy { model } => remark(&format!("answered by {model}")),
            Event::NotRun { why } => remark(&format!("not run: {why}")),
            Event::Warning { message } => remark(message),
            _ => return None,
        })
    }
}

pub fn millis(elapsed: Duration) -> u64 {
    elapsed.as_millis().try_into().unwrap_or(u64::MAX)
}

pub fn cut(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}{CUT}", &text[..text.floor_char_boundary(limit)])
}

/// A string as it is, and any other value as JSON. Serialisation stops at about `limit` bytes.
pub fn text_of(value: &Value, limit: usize) -> String {
    struct Limited(Vec<u8>, usize);
    impl io::Write for Limited {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let taken = bytes.len().min(self.1 - self.0.len());
            self.0.extend_from_slice(&bytes[..taken]);
            Ok(taken)
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    if let Value::String(text) = value {
        return cut(text, limit);
    }
    // Allow four more bytes, so that a UTF-8 character split at the end lies beyond the cut.
    let mut json = Limited(Vec::new(), limit + 4);
    let _ = serde_json::to_writer(&mut json, value);
    cut(&String::from_utf8_lossy(&json.0), limit)
}
