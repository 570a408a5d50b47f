//! The types that history stores. As JSON they are both the stored format and the API's responses.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::event::{Caller, Message, Status, Usage};
use crate::finding::Finding;

/// The status of a run, a step or an item.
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

    /// The final state of a step or an item whose run has ended.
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

/// The overview of one run, as listings show it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    pub id: i64,
    pub kind: Kind,
    pub name: String,
    /// What started the run.
    pub via: String,
    /// Whether the run's writes stayed in memory.
    pub preview: bool,
    pub status: State,
    pub started_at: String,
    pub elapsed_ms: Option<u64>,
    pub usage: Usage,
    pub finding_count: usize,
    pub write_count: usize,
    /// Whether a person said no to one of its steps.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub declined: bool,
    /// Whether `runs undo` has put its files back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undone: bool,
    /// Whether its process ended before it did.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub killed: bool,
}

impl Summary {
    /// The words for what its status does not say.
    pub fn remarks(&self) -> impl Iterator<Item = &'static str> {
        let all = [(self.declined, "declined"), (self.killed, "killed"), (self.undone, "undone")];
        all.into_iter().filter(|(holds, _)| *holds).map(|(_, word)| word)
    }
}

/// A run's inputs, and what it produced.
#[derive(Default, Serialize, Deserialize)]
pub struct Results {
    pub inputs: Value,
    pub outputs: Value,
    pub findings: Vec<Sourced>,
    pub writes: Vec<Written>,
}

/// A finding with its line of source text.
#[derive(Serialize, Deserialize)]
pub struct Sourced {
    #[serde(flatten)]
    pub finding: Finding,
    /// The line that the finding points at, as the run saw it.
    pub source: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Written {
    pub path: String,
    pub diff: String,
}

/// A step of the outermost workflow. The steps of a workflow that it calls are in its transcript.
#[derive(Default, Serialize, Deserialize)]
pub struct Step {
    pub id: String,
    pub description: Option<String>,
    /// `None` for a model step.
    pub tool: Option<String>,
    pub needs: Vec<String>,
    /// The keys that change how it runs, such as `repeat` and `always`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<String>,
    pub status: State,
    /// The step's error, or why it was skipped.
    pub detail: Option<String>,
    pub elapsed_ms: Option<u64>,
    pub item_count: Option<usize>,
    pub items_done: usize,
    /// How many of its findings are errors, before any baseline.
    #[serde(default)]
    pub error_count: usize,
    #[serde(flatten)]
    pub flags: Flags,
    #[serde(flatten)]
    pub spent: Spent,
}

/// One item of a `for_each` step.
#[derive(Default, Serialize, Deserialize)]
pub struct Item {
    pub index: usize,
    pub label: String,
    pub status: State,
    pub detail: Option<String>,
    pub elapsed_ms: Option<u64>,
    #[serde(flatten)]
    pub flags: Flags,
    #[serde(flatten)]
    pub spent: Spent,
}

/// What the status of a step or an item does not say.
#[derive(Default, Serialize, Deserialize)]
pub struct Flags {
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub awaits_approval: bool,
    /// Whether it failed under `on_error: continue`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tolerated: bool,
}

/// The model usage of a step or an item.
#[derive(Default, Clone, Copy, Serialize, Deserialize)]
pub struct Spent {
    pub model_calls: u64,
    pub reused: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Spent {
    pub fn add(&mut self, more: Self) {
        self.model_calls = self.model_calls.saturating_add(more.model_calls);
        self.reused = self.reused.saturating_add(more.reused);
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
    }

    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl From<Usage> for Spent {
    fn from(Usage { model_calls, reused, input_tokens, output_tokens, .. }: Usage) -> Self {
        Self { model_calls, reused, input_tokens, output_tokens }
    }
}

/// One line of a transcript.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub path: String,
    /// Milliseconds since the run began.
    pub at_ms: u64,
    #[serde(flatten)]
    pub what: EntryKind,
}

/// What a transcript entry records.
#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum EntryKind {
    Request {
        model: String,
        turn: usize,
        /// The messages that are new in this turn.
        messages: Vec<Message>,
        reused: bool,
        /// Why no recorded answer was reused.
        why: Option<String>,
        /// How the messages differ from the previous run's, if that caused the cache miss.
        diff: Option<String>,
    },
    Reply {
        text: String,
        /// The names of the tools that the model calls.
        tools: Vec<String>,
        input_tokens: u64,
        output_tokens: u64,
        elapsed_ms: u64,
    },
    Call {
        tool: String,
        caller: Caller,
        agent: Option<String>,
        /// JSON, unless it was truncated.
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
