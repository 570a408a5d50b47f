use crate::event::Status;
use crate::tools::{Failure, FailureKind};

/// How a step or an item ended, in the detail that decides what becomes of its dependants.
#[derive(Debug, Clone)]
pub enum Ending {
    Done,
    /// Its `if` was false. Dependants run.
    Skipped(String),
    /// Its `if` asked for a model, and none is set. Dependants run.
    NoModel,
    /// This kind of run does not do such work. Dependants that need its output are withheld too.
    Withheld(String),
    /// It was blocked by a failure, or stopped. Dependants are blocked too.
    Stopped(String),
    Failed(Failure),
    /// It failed under `on_error: continue`. Dependants run.
    Tolerated(String),
}

impl Ending {
    pub fn status(&self) -> Status {
        match self {
            Self::Done => Status::Ok,
            Self::Failed(_) | Self::Tolerated(_) => Status::Failed,
            Self::Skipped(_) | Self::NoModel | Self::Withheld(_) | Self::Stopped(_) => {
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
            | Self::Withheld(text)
            | Self::Stopped(text)
            | Self::Tolerated(text) => Some(text),
        }
    }

    pub fn error(&self) -> Option<&str> {
        self.detail().filter(|_| self.status() == Status::Failed)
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

/// How a whole fails when some of its parts have. Doubt over an effect is not for a retry or a model to settle.
pub fn gravest<'a>(endings: impl IntoIterator<Item = &'a Ending>) -> FailureKind {
    let mut gravest = FailureKind::Error;
    for ending in endings {
        match ending {
            _ if ending.is_fatal() => return FailureKind::Fatal,
            Ending::Failed(Failure {
                kind: FailureKind::Lost | FailureKind::Unsettled, ..
            }) => gravest = FailureKind::Unsettled,
            _ => {}
        }
    }
    gravest
}

impl From<Failure> for Ending {
    fn from(failure: Failure) -> Self {
        match failure.kind {
            FailureKind::Withheld => Self::Withheld(failure.message),
            _ => Self::Failed(failure),
        }
    }
}
