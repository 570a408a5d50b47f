//! What a transcript needs to know of a model request and of a tool call.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A model request, and whether it had a recorded answer.
#[derive(Debug)]
pub struct RequestDetails<'a> {
    pub model: &'a str,
    /// The turn of the conversation, counted from 1.
    pub turn: usize,
    /// The messages that are new in this turn.
    pub messages: &'a [(Role, &'a str)],
    /// Why the cache missed, or `None` if a recorded answer is reused.
    pub miss: Option<Miss>,
    /// False if the run's mode sends no requests, as in a dry run.
    pub may_send: bool,
    /// The hash of the whole request.
    pub key: &'a str,
    /// `settings`, `tools` and `output` are opaque: they are only compared between requests.
    pub settings: &'a str,
    pub tools: &'a str,
    pub output: &'a str,
}

/// Why a request was not answered from the recorded answers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Miss {
    Absent,
    Refreshed,
    Damaged,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    User,
    Tool,
}

#[derive(Serialize, Deserialize)]
pub struct Message {
    pub role: Role,
    pub text: String,
}

/// The details of a tool call that has ended or was refused.
#[derive(Debug)]
pub struct CallDetails<'a> {
    pub caller: Caller,
    pub agent: Option<&'a str>,
    pub arguments: &'a Value,
    pub output: Option<&'a Value>,
    /// Whether a check refused the call before it was made.
    pub is_refused: bool,
    pub elapsed: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Caller {
    Step,
    Model,
    /// A model step's `check`.
    Check,
}

impl<'a> CallDetails<'a> {
    pub fn refused(caller: Caller, agent: Option<&'a str>, arguments: &'a Value) -> Self {
        Self { caller, agent, arguments, output: None, is_refused: true, elapsed: Duration::ZERO }
    }
}
