use std::io;

use crate::config::FILE_NAME;
use crate::text::encoding::DecodeError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{path}` is not a path inside the project: {why}")]
    BadPath { path: String, why: &'static str },
    #[error("`{0}` leads through a link that is broken, absolute or leaves the project")]
    BadLink(String),
    #[error("`{0}` is a submodule, whose files are not in the index; run without `--staged`")]
    Submodule(String),
    #[error("`{0}` is a submodule, whose files are not in this repository's commits")]
    SubmoduleInRevision(String),
    #[error(
        "`{0}` is outside this sparse checkout, so it cannot be changed; add its folder with \
         `git sparse-checkout add`, and run again"
    )]
    OutsideSparseCheckout(String),
    #[error("this is a sparse checkout, and git cannot list the files that it leaves out: {0}")]
    SparseUnknown(String),
    #[error("`{path}` matches an ignore rule, and git cannot say whether it is tracked: {cause}")]
    TrackingUnknown { path: String, cause: String },
    #[error("`{0}` does not exist")]
    NotFound(String),
    #[error("`{0}` is not a regular file")]
    NotAFile(String),
    #[error("`{0}` is not a folder")]
    NotAFolder(String),
    #[error("`{path}` is larger than the limit of {} MiB", limit >> 20)]
    TooLarge { path: String, limit: u64 },
    #[error("cannot read `{path}`: {cause}")]
    NotText { path: String, cause: DecodeError },
    #[error("cannot {action} `{path}`: {cause}")]
    Io { action: &'static str, path: String, cause: io::Error },
    #[error("`{path}` is {what}; to allow this, add it to `permissions.{list}` in {FILE_NAME}")]
    Fenced { path: String, what: &'static str, list: &'static str },
    #[error("`{path}` is {what}, which no step may {action}")]
    Protected { path: String, what: &'static str, action: &'static str },
    #[error("`{path}` may not be written: {why}")]
    Vetoed { path: String, why: String },
    #[error("`{0}` changed on disk during this run, so it was left as it is; run again")]
    ChangedMeanwhile(String),
    #[error(
        "`{0}` exists and this step has not read all of it; read it first, or edit a part of it"
    )]
    Unread(String),
    #[error("`{0}` is not among the files that this step `generates`")]
    NotOwned(String),
    #[error("the step's files were written, but {0}; the next run records that it was done")]
    Unrecorded(Box<Error>),
    #[error("{0}, so some of the step's files are written; the next run completes or undoes them")]
    HalfCommitted(Box<Error>),
    #[error(
        "nothing was written, as an earlier write of this run could not be finished; run again"
    )]
    AfterFailedCommit,
    #[error("{cause}. Also, {kept}")]
    PartlyKept { cause: Box<Error>, kept: String },
    #[error("nothing was written, as {0}; run again")]
    Recovered(String),
    #[error("another run has held `{0}` for too long, and may be suspended; resume or end it")]
    Busy(&'static str),
    #[error("`{path}` is also written by {rival}")]
    Contested { path: String, rival: String },
    #[error("`{0}` was left by a newer specloom; run that version once to finish its work")]
    NewerJournal(String),
    #[error("the reading was cancelled")]
    Cancelled,
}

impl Error {
    pub(super) fn io(action: &'static str, path: &str) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }
}

impl From<Error> for String {
    fn from(error: Error) -> Self {
        error.to_string()
    }
}
