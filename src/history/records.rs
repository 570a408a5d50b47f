//! What history holds. As JSON these types are both the stored format and the API's answers.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::event::{Caller, Message, Status, Usage};
use crate::finding::Finding;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    #[default]
    Pending,
    Running,
    Ok,
    Findings,
    Invalid,
    Failed,
    Skipped,
    Interrupted,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Ok => "ok",
            Self::Findings => "findings",
            Self::Invalid => "invalid",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Interrupted => "interrupted",
        }
    }

    /// What it has become, given that its run has ended.
    pub(super) fn settled(self) -> Self {
        match self {
            Self::Pending => Self::Skipped,
            Self::Running => Self::Interrupted,
            ended => ended,
        }
    }
}

impl From<Status> for State {
    fn from(status: Status) -> Self {
        match status {
            Status::Ok => Self::Ok,
            Status::Failed => Self::Failed,
            Status::Skipped => Self::Skipped,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Workflow,
    /// One tool call, made from outside any workflow.
    Call,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    pub id: i64,
    pub kind: Kind,
    pub name: String,
    /// What started it.
    pub via: String,
    /// Whether its writes stayed in memory.
    pub preview: bool,
    pub status: State,
    pub started_at: String,
    pub elapsed_ms: Option<u64>,
    pub usage: Usage,
    pub finding_count: usize,
    pub write_count: usize,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Results {
    pub inputs: Value,
    pub outputs: Value,
    pub findings: Vec<Sourced>,
    pub writes: Vec<Written>,
}

#[derive(Serialize, Deserialize)]
pub struct Sourced {
    #[serde(flatten)]
    pub finding: Finding,
    /// The line that it is about, as the run saw it.
    pub source: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Written {
    pub path: String,
    pub diff: String,
}

/// A step of the outermost workflow. What happens in a workflow that it calls is in its entries.
#[derive(Default, Serialize, Deserialize)]
pub struct Step {
    pub id: String,
    pub description: Option<String>,
    /// None for a model step.
    pub tool: Option<String>,
    pub needs: Vec<String>,
    pub status: State,
    /// Its error, or why it was skipped.
    pub detail: Option<String>,
    pub elapsed_ms: Option<u64>,
    pub item_count: Option<usize>,
    pub items_done: usize,
    #[serde(flatten)]
    pub spent: Spent,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Item {
    pub index: usize,
    pub label: String,
    pub status: State,
    pub detail: Option<String>,
    pub elapsed_ms: Option<u64>,
    #[serde(flatten)]
    pub spent: Spent,
}

#[derive(Default, Clone, Copy, Serialize, Deserialize)]
pub struct Spent {
    pub model_calls: u64,
    pub reused: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

/// One line of a transcript.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub path: String,
    /// Since the run began.
    pub at_ms: u64,
    #[serde(flatten)]
    pub what: Happening,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Happening {
    Request {
        model: String,
        turn: usize,
        /// Those that are new in this turn.
        messages: Vec<Message>,
        reused: bool,
        /// Why it was not.
        why: Option<String>,
        /// How its text differs from the last time, if that is why.
        diff: Option<String>,
    },
    Reply {
        text: String,
        /// The names of those that it asks for.
        tools: Vec<String>,
        input_tokens: u64,
        output_tokens: u64,
        elapsed_ms: u64,
    },
    Call {
        tool: String,
        caller: Caller,
        agent: Option<String>,
        /// JSON, unless it had to be cut.
        arguments: String,
        outcome: CallStatus,
        /// The output, or the error.
        result: String,
        elapsed_ms: u64,
    },
    Write {
        file: String,
        diff: String,
    },
    /// A step of a workflow that was called.
    Step {
        status: State,
        detail: Option<String>,
        elapsed_ms: u64,
    },
    Note {
        text: String,
    },
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CallStatus {
    Ok,
    Failed,
    Refused,
}
