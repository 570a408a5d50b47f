use std::sync::Arc;
use std::time::SystemTime;

use crate::answers::OnMiss;
use crate::finding::Level;
use crate::tools::RunControl;

#[derive(Clone)]
pub struct Options {
    /// Writes land in memory, and effects and model calls are left out.
    pub dry_run: bool,
    /// Writes land in memory and count as a failure, and effects are left out.
    pub check: bool,
    /// Writes land in memory, for someone else to make, and effects are left out.
    pub hands_back: bool,
    pub jobs: usize,
    /// What `--frozen` asks for; none without it.
    pub frozen: Option<OnMiss>,
    /// Under `--refresh`, the time before which answers are passed over.
    pub refresh: Option<SystemTime>,
    /// Run a step with `generates` over files that were edited by hand.
    pub overwrite: bool,
    pub fail_on: Level,
    pub fail_fast: bool,
    pub yes: bool,
    pub baseline: BaselineUse,
    pub control: Arc<RunControl>,
    /// What history says started the run; none keeps it out of history.
    pub trigger: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum BaselineUse {
    Apply,
    Update,
    Ignore,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            dry_run: false,
            check: false,
            hands_back: false,
            jobs: 1,
            frozen: None,
            refresh: None,
            overwrite: false,
            fail_on: Level::Error,
            fail_fast: false,
            yes: false,
            baseline: BaselineUse::Apply,
            control: Arc::default(),
            trigger: Some("cli"),
        }
    }
}

impl Options {
    pub fn is_preview(&self) -> bool {
        self.dry_run || self.check || self.hands_back
    }
}
