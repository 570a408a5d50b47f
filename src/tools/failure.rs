use crate::finding::Finding;
use crate::workspace;

/// Why a call, and so its step, gave no result.
#[derive(Debug, Clone)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// What the call had found before it failed, at the project's rule levels.
    pub findings: Vec<Finding>,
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
        Self { kind, message: message.into(), findings: Vec::new() }
    }

    pub fn with_findings(self, findings: Vec<Finding>) -> Self {
        Self { findings, ..self }
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Refused, message)
    }

    /// Whether history and the API show the call as refused. The path policy's refusals are plain
    /// errors to a step, so they are known by the setting that they name.
    pub fn is_refusal(&self) -> bool {
        matches!(self.kind, FailureKind::Refused | FailureKind::SkippedByMode)
            || ["add it to `permissions.", "which no step may "]
                .iter()
                .any(|words| self.message.contains(words))
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::new(FailureKind::Error, message)
    }
}

impl From<workspace::Error> for Failure {
    fn from(error: workspace::Error) -> Self {
        error.to_string().into()
    }
}
