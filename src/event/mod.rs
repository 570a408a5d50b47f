//! The one stream of events that a run emits, and the plain data that they carry.

mod details;
mod log;
mod tool_spec;
mod usage;

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use details::{CallDetails, Caller, Message, Miss, RequestDetails, Role};
pub use log::log;
pub use tool_spec::{Access, ToolSpec};
pub use usage::{Estimate, Tokens, Usage};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
    /// The path to the step or item, such as `review[docs/a.md]/summary`.
    pub path: String,
    /// The same without items and rounds, such as `review/summary`.
    pub ids: String,
    /// How many workflow calls deep the step is; 0 in the outermost workflow.
    pub depth: usize,
    /// The index of the outermost step's item, since labels need not be unique.
    pub item: Option<usize>,
}

impl Origin {
    pub fn outermost(step: &str) -> Self {
        let id = || step.to_owned();
        Self { step: id(), path: id(), ids: id(), depth: 0, item: None }
    }

    pub fn item(&self, index: usize, label: &str) -> Self {
        Self {
            step: self.step.clone(),
            path: format!("{}[{label}]", self.path),
            ids: self.ids.clone(),
            depth: self.depth,
            item: if self.depth == 0 { Some(index) } else { self.item },
        }
    }

    /// The origin of a round of `repeat` after the first.
    pub fn round(&self, number: u32) -> Self {
        Self { path: format!("{} (round {number})", self.path), ..self.clone() }
    }

    /// What stays the same for a result, whichever round gives it.
    pub fn path_without_rounds(&self) -> String {
        regex!(r" \(round [0-9]+\)").replace_all(&self.path, "").into_owned()
    }

    /// The origin of a step in the workflow that this step calls.
    pub fn inside(&self, step: &str) -> Self {
        Self {
            step: self.step.clone(),
            path: format!("{}/{step}", self.path),
            ids: format!("{}/{step}", self.ids),
            depth: self.depth + 1,
            item: self.item,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Ending {
    /// Whether it was stopped, or was never begun.
    pub is_cut_off: bool,
    /// Whether it failed under `on_error: continue`.
    pub is_tolerated: bool,
    /// How many of its findings are errors.
    pub errors: usize,
}

/// Something that happened in a run. Each event is sent with its [`Origin`].
#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    StepStarted {
        description: Option<&'a str>,
    },
    /// A step's `for_each` list has been evaluated.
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
        /// Whether the run's mode skipped the step, rather than the workflow's own logic.
        is_left_out: bool,
        elapsed: Duration,
    },
    /// A step or an item has put its question to a person.
    ApprovalAsked,
    ApprovalAnswered {
        is_approved: bool,
    },
    /// Comes before the end of a step or an item, with what its status does not say.
    Ending(Ending),
    Retrying {
        error: &'a str,
        wait: Duration,
    },
    /// A round of `repeat` has ended.
    RoundFinished {
        number: u32,
        /// Whether `until` holds.
        is_met: bool,
    },
    /// A model could not answer, so the next of the step's `fallback` is asked.
    FallingBack {
        error: &'a str,
    },
    /// The model whose answer a step with a `fallback` has taken.
    AnsweredBy {
        model: &'a str,
    },
    /// A request has been looked up in the recorded answers.
    ModelAsked(&'a RequestDetails<'a>),
    /// The model's reply in a conversation, whether new or reused.
    ModelReplied {
        text: &'a str,
        tools: &'a [&'a str],
        tokens: Tokens,
        elapsed: Duration,
    },
    /// A chunk of a streamed reply. An empty chunk means that the reply starts over.
    ModelText {
        text: &'a str,
    },
    ModelAnswered {
        model: &'a str,
        tokens: Tokens,
        reused: bool,
    },
    /// A step or an item did not need to run, because of `once` or `generates`.
    NotRun {
        why: &'static str,
    },
    /// A tool returned only the changed files, so the run's findings do not cover the others.
    Narrowed,
    /// Work was skipped or cut short, so another run might ask a model what this one did not.
    Unexplored,
    /// A request has no recorded answer and may not be sent.
    ModelUnanswered {
        model: &'a str,
        /// What it would take, as far as that can be told.
        estimate: Tokens,
    },
    /// A call ended, or was refused.
    ToolCalled {
        tool: &'a str,
        error: Option<&'a str>,
        details: &'a CallDetails<'a>,
    },
    /// An MCP server reports a call's progress, in units of its own.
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
    /// A detail for someone who asks what a tool did.
    Remark {
        message: &'a str,
    },
}

/// Receives a run's events. It is called on the run's own thread, so it must not block.
pub trait Listener: Send + Sync {
    fn on_event(&self, origin: &Origin, event: &Event);
}

/// A listener that ignores every event.
pub struct NullListener;

impl Listener for NullListener {
    fn on_event(&self, _: &Origin, _: &Event) {}
}
