//! What a transcript needs to know of a model request and of a tool call.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug)]
pub struct Asked<'a> {
    pub model: &'a str,
    /// From 1.
    pub turn: usize,
    /// Those that are new in this turn.
    pub messages: &'a [(Role, &'a str)],
    /// None if the answer is reused.
    pub miss: Option<Miss>,
    /// False where this kind of run asks no model.
    pub may_send: bool,
    /// The hash of the whole request.
    pub key: &'a str,
    /// These three are only compared with those of other requests.
    pub settings: &'a str,
    pub tools: &'a str,
    pub output: &'a str,
}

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

#[derive(Debug)]
pub struct Called<'a> {
    pub caller: Caller,
    pub agent: Option<&'a str>,
    pub arguments: &'a Value,
    pub output: Option<&'a Value>,
    /// Whether the checks kept it from being made.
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

impl<'a> Called<'a> {
    pub fn refused(caller: Caller, agent: Option<&'a str>, arguments: &'a Value) -> Self {
        Self { caller, agent, arguments, output: None, is_refused: true, elapsed: Duration::ZERO }
    }
}
