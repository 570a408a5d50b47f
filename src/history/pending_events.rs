//! What a run hands to its writer: events made owned, with long texts cut, and nothing masked yet.

use std::io;
use std::time::Duration;

use serde_json::Value;

use super::explain_miss::Fingerprint;
use super::records::{CallStatus, Happening, Kind, State, Step};
use crate::event::{Event, Message, Miss, Usage};
use crate::finding::Finding;
use crate::workspace::{Edit, Write};

/// The most bytes that are kept of one text in a transcript.
pub const MAX_TEXT_BYTES: usize = 64_000;
pub const CUT: &str = "\n[cut short in history]";

pub struct Beginning {
    pub kind: Kind,
    pub name: String,
    pub via: &'static str,
    pub preview: bool,
    pub inputs: Value,
    pub steps: Vec<Step>,
}

pub struct Conclusion {
    pub status: State,
    pub outputs: Value,
    pub findings: Vec<Finding>,
    pub writes: Vec<Write>,
    /// What has landed on the disk.
    pub edits: Vec<Edit>,
    pub usage: Usage,
}

pub enum Note {
    Started,
    Listed(usize),
    /// Without a time, it is an item's end.
    Ended(State, Option<String>, Option<Duration>),
    Spent(Usage),
    Asked(Happening, Fingerprint, Option<Miss>),
    Happened(Happening),
    Wrote(Edit),
}

impl Note {
    /// `depth` is that of the event's origin.
    pub fn of(event: &Event, depth: usize) -> Option<Self> {
        let remark =
            |text: &str| Self::Happened(Happening::Note { text: cut(text, MAX_TEXT_BYTES) });
        let owned = |text: Option<&str>| text.map(|text| cut(text, MAX_TEXT_BYTES));
        Some(match *event {
            Event::StepStarted { .. } | Event::ItemStarted if depth == 0 => Self::Started,
            Event::ItemsFound { count } if depth == 0 => Self::Listed(count),
            Event::ItemFinished { status, error } if depth == 0 => {
                Self::Ended(status.into(), owned(error), None)
            }
            Event::StepFinished { status, detail, elapsed, .. } if depth == 0 => {
                Self::Ended(status.into(), owned(detail), Some(elapsed))
            }
            Event::StepFinished { status, detail, elapsed, .. } => {
                let (status, detail) = (status.into(), owned(detail));
                Self::Happened(Happening::Step { status, detail, elapsed_ms: millis(elapsed) })
            }
            Event::ModelAnswered { .. } | Event::ModelUnanswered => {
                let mut usage = Usage::default();
                usage.count(event);
                Self::Spent(usage)
            }
            Event::ModelAsked(asked) => {
                let messages = asked.messages.iter();
                let messages =
                    messages.map(|&(role, text)| Message { role, text: cut(text, MAX_TEXT_BYTES) });
                let request = Happening::Request {
                    model: asked.model.to_owned(),
                    turn: asked.turn,
                    messages: messages.collect(),
                    reused: asked.miss.is_none(),
                    why: None,
                    diff: None,
                };
                Self::Asked(request, Fingerprint::of(asked), asked.miss)
            }
            Event::ModelReplied { text, tools, tokens, elapsed } => {
                Self::Happened(Happening::Reply {
                    text: cut(text, MAX_TEXT_BYTES),
                    tools: tools.iter().map(|&name| cut(name, MAX_TEXT_BYTES)).collect(),
                    input_tokens: tokens.input,
                    output_tokens: tokens.output,
                    elapsed_ms: millis(elapsed),
                })
            }
            Event::ToolCalled { tool, error, details } => Self::Happened(Happening::Call {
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

/// A text as it is, and anything else as JSON, of which no more is made than will be kept.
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
    // A character that is split at the very end then lies beyond the cut.
    let mut json = Limited(Vec::new(), limit + 4);
    let _ = serde_json::to_writer(&mut json, value);
    cut(&String::from_utf8_lossy(&json.0), limit)
}
