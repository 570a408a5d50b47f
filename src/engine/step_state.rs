use crate::event::{Ending, Status};
use crate::finding::{Finding, Level};
use crate::template::RenderError;
use crate::tools::{Denial, Failure, FailureKind};

/// How a step or an item ended, in the detail that decides what becomes of its dependants.
#[derive(Debug, Clone)]
pub enum StepState {
    Done,
    /// Its `if` was false. Dependants run.
    Skipped(String),
    /// Its `if` asked for a model, and none is set. Dependants run.
    NoModel,
    /// The run's mode leaves such work out. Dependants that need its output are skipped too.
    SkippedByMode(String),
    /// It was blocked by a failure, or stopped. Dependants are blocked too.
    Stopped(String),
    Failed(Failure),
    /// It failed under `on_error: continue`. Dependants run.
    FailureIgnored(String),
}

impl StepState {
    pub fn status(&self) -> Status {
        match self {
            Self::Done => Status::Ok,
            Self::Failed(_) | Self::FailureIgnored(_) => Status::Failed,
            Self::Skipped(_) | Self::NoModel | Self::SkippedByMode(_) | Self::Stopped(_) => {
                Status::Skipped
            }
        }
    }

    /// The error, or the reason for skipping.
    pub fn detail(&self) -> Option<&str> {
        match self {
            Self::Done => None,
            Self::NoModel => Some("no model is set; to turn it on, pass `--model PROVIDER/MODEL`"),
            Self::Failed(failure) => Some(&failure.message),
            Self::Skipped(text)
            | Self::SkippedByMode(text)
            | Self::Stopped(text)
            | Self::FailureIgnored(text) => Some(text),
        }
    }

    /// None if the status says all.
    pub fn ending(&self, findings: &[Finding]) -> Option<Ending> {
        let ending = Ending {
            is_cut_off: matches!(self, Self::Stopped(_)),
            is_tolerated: matches!(self, Self::FailureIgnored(_)),
            errors: findings.iter().filter(|finding| finding.level == Level::Error).count(),
        };
        (ending != Ending::default()).then_some(ending)
    }

    pub fn error(&self) -> Option<&str> {
        self.detail().filter(|_| self.status() == Status::Failed)
    }

    /// The failure, unless `on_error` has let it pass.
    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Failed(failure) => Some(failure),
            _ => None,
        }
    }

    /// Whether it was done, or had nothing to do.
    pub fn is_complete(&self) -> bool {
        matches!(self, Self::Done | Self::Skipped(_))
    }

    pub fn fails_the_run(&self) -> bool {
        matches!(self, Self::Failed(_))
    }

    pub fn blocks(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::Stopped(_))
    }

    pub fn is_fatal(&self) -> bool {
        matches!(self, Self::Failed(Failure { kind: FailureKind::Fatal, .. }))
    }
}

/// The kind of failure for a workflow or a list whose parts failed. An effect in doubt wins over a
/// plain error, as neither a retry nor a model may settle it.
pub fn gravest<'a>(states: impl IntoIterator<Item = &'a StepState>) -> FailureKind {
    let mut gravest = FailureKind::Error;
    for state in states {
        match state {
            _ if state.is_fatal() => return FailureKind::Fatal,
            StepState::Failed(Failure {
                kind: FailureKind::OutcomeUnknown | FailureKind::NeedsConfirmation,
                ..
            }) => gravest = FailureKind::NeedsConfirmation,
            _ => {}
        }
    }
    gravest
}

impl From<Failure> for StepState {
    fn from(failure: Failure) -> Self {
        match failure.kind {
            FailureKind::SkippedByMode => Self::SkippedByMode(failure.message),
            _ => Self::Failed(failure),
        }
    }
}

impl From<RenderError> for Failure {
    fn from(error: RenderError) -> Self {
        let denial = error.file_error().and_then(Denial::of);
        Self::from(error.message).with_denial(denial)
    }
}
