//! How a call fails.

use super::Denial;
use crate::finding::Finding;
use crate::workspace;

/// Why a call, and so its step, gave no result.
#[derive(Debug, Clone)]
pub struct Failure {
    pub kind: FailureKind,
    /// For people and models to read. Nothing is decided by its wording.
    pub message: String,
    /// Set if the project's permissions are the cause.
    pub denial: Option<Denial>,
    /// The step of a called workflow that the message starts by naming, as `WORKFLOW/STEP`.
    pub failed_step: Option<String>,
    /// What the call had found before it failed, at the project's rule levels.
    pub findings: Vec<Finding>,
    /// Set if the step's model gave no answer, and another may be asked in its place.
    pub allows_fallback: bool,
    /// Set if the step's conversation is to begin again with the same model.
    pub restart: Option<Restart>,
}

/// Why a conversation begins again.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Restart {
    /// A coding agent's recorded calls have given other results, and it cannot go on from there.
    Stale,
    /// The model has refused to be offered tools.
    WithoutNativeTools,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FailureKind {
    /// Another attempt might do better.
    Error,
    /// The call was refused as it was written: no such tool, or wrong arguments.
    Refused,
    /// It was sent, and nothing says whether it was done.
    OutcomeUnknown,
    /// A call was lost earlier, or within this one. Only a person can say whether to send it again.
    NeedsConfirmation,
    /// Neither `retry` nor `on_error` covers it, and no model is told of it.
    Fatal,
    /// The run's mode leaves such work out. The step is skipped, with those that need its output.
    SkippedByMode,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            denial: None,
            failed_step: None,
            findings: Vec::new(),
            allows_fallback: false,
            restart: None,
        }
    }

    pub fn with_kind(self, kind: FailureKind) -> Self {
        Self { kind, ..self }
    }

    pub fn with_denial(self, denial: Option<Denial>) -> Self {
        Self { denial, ..self }
    }

    pub fn with_findings(self, findings: Vec<Finding>) -> Self {
        Self { findings, ..self }
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Refused, message)
    }

    /// Whether history and the API show the call as refused. A denial counts whatever its kind: to
    /// a step, the path policy's denials are plain errors.
    pub fn is_refusal(&self) -> bool {
        matches!(self.kind, FailureKind::Refused | FailureKind::SkippedByMode)
            || self.denial.is_some()
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::new(FailureKind::Error, message)
    }
}

impl From<workspace::Error> for Failure {
    fn from(error: workspace::Error) -> Self {
        Self::from(error.to_string()).with_denial(Denial::of(&error))
    }
}
