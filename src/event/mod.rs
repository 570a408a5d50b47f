//! The one stream of events that a run emits, and the plain data that they carry.

mod details;
mod tool_spec;
mod usage;

use std::time::Duration;

use serde::Serialize;

pub use details::{Asked, Called, Caller, Message, Miss, Role};
pub use tool_spec::{Access, ToolSpec};
pub use usage::{Tokens, Usage};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Failed,
    Skipped,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
        }
    }
}

/// Where in a run something happened.
#[derive(Debug, Clone, Default)]
pub struct Origin {
    /// The step of the outermost workflow.
    pub step: String,
    /// The way down to the step or item, such as `review[docs/a.md]/summary`.
    pub path: String,
    /// How many workflows deep that is; 0 in the outermost.
    pub depth: usize,
    /// The index of the outermost step's item, since labels need not differ.
    pub item: Option<usize>,
}

impl Origin {
    pub fn outermost(step: &str) -> Self {
        Self { step: step.to_owned(), path: step.to_owned(), depth: 0, item: None }
    }

    pub fn item(&self, index: usize, label: &str) -> Self {
        Self {
            step: self.step.clone(),
            path: format!("{}[{label}]", self.path),
            depth: self.depth,
            item: if self.depth == 0 { Some(index) } else { self.item },
        }
    }

    /// A step of the workflow that this one calls.
    pub fn inside(&self, step: &str) -> Self {
        Self {
            step: self.step.clone(),
            path: format!("{}/{step}", self.path),
            depth: self.depth + 1,
            item: self.item,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    StepStarted {
        description: Option<&'a str>,
    },
    /// A `for_each` list has been worked out.
    ItemsFound {
        count: usize,
    },
    ItemStarted,
    ItemFinished {
        status: Status,
        error: Option<&'a str>,
    },
    /// `detail` is the error of a failed step, or the reason for a skipped one.
    StepFinished {
        status: Status,
        detail: Option<&'a str>,
        /// Whether it was skipped by this kind of run, and not by the workflow's own choice.
        is_left_out: bool,
        elapsed: Duration,
    },
    Retrying {
        error: &'a str,
        wait: Duration,
    },
    /// A request has been looked for among the recorded answers.
    ModelAsked(&'a Asked<'a>),
    /// The reply that a conversation goes on with, paid for or reused.
    ModelReplied {
        text: &'a str,
        tools: &'a [&'a str],
        tokens: Tokens,
        elapsed: Duration,
    },
    /// A piece of a reply that is on its way. An empty one starts the reply over.
    ModelText {
        text: &'a str,
    },
    ModelAnswered {
        model: &'a str,
        tokens: Tokens,
        reused: bool,
    },
    /// A step or an item was done already, by `once` or `generates`.
    NotRun {
        why: &'static str,
    },
    /// A tool gave only the files that have changed, so the run says nothing of the others.
    Narrowed,
    /// A request has no recorded answer and may not be sent.
    ModelUnanswered,
    /// A call ended, or was refused.
    ToolCalled {
        tool: &'a str,
        error: Option<&'a str>,
        details: &'a Called<'a>,
    },
    /// An MCP server says how far a call has got, in units of its own.
    Progress {
        done: f64,
        total: Option<f64>,
        message: Option<&'a str>,
    },
    /// The run is waiting for an MCP server that is slow to start.
    ServerStarting {
        server: &'a str,
    },
    Warning {
        message: &'a str,
    },
}

/// Hears events as they happen, on the run's own thread, so it must not wait for anything.
pub trait Listener: Send + Sync {
    fn on_event(&self, origin: &Origin, event: &Event);
}

/// For a run that nobody is waiting to see.
pub struct NullListener;

impl Listener for NullListener {
    fn on_event(&self, _: &Origin, _: &Event) {}
}
