//! How a run is to behave, as its flags or its request say.

use std::sync::Arc;
use std::time::SystemTime;

use super::{Harness, Shard};
use crate::answers::OnMiss;
use crate::finding::{Level, Safety};
use crate::tools::RunControl;

#[derive(Clone)]
pub struct Options {
    pub mode: Mode,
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
    pub resend: Resend,
    pub baseline: BaselineUse,
    /// Report only the findings that the base commit does not have.
    pub only_new: bool,
    /// Under `only_new`, an error in a change that was not touched counts as a warning.
    pub excuses_untouched: bool,
    /// Have checks work out their fixes, which takes time that a watcher does not have.
    pub with_fixes: bool,
    /// The fixes to apply: those of this safety, and any that are safer.
    pub fix: Option<Safety>,
    /// Apply only the fixes of the findings in this file.
    pub fix_only: Option<String>,
    /// Skip every step whose result depends on more than the files.
    pub files_only: bool,
    /// Set in a workflow's test.
    pub harness: Option<Arc<Harness>>,
    pub control: Arc<RunControl>,
    /// What history says started the run; none keeps it out of history.
    pub trigger: Option<&'static str>,
}

/// What becomes of a run's writes and effects. All but `Apply` are previews: they keep writes in
/// memory and leave effects out.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Apply,
    /// Model calls are left out too.
    DryRun,
    /// A write fails the run.
    Check {
        dry_run: bool,
    },
    /// The writes are returned as diffs, for an MCP client to make.
    HandBack {
        dry_run: bool,
    },
    /// The questions of other shards are left out too, and the writes are dropped.
    Shard {
        shard: Shard,
        dry_run: bool,
    },
    /// The writes are for a test to look at.
    Test,
}

impl Mode {
    pub fn from_dry_run(dry_run: bool) -> Self {
        if dry_run { Self::DryRun } else { Self::Apply }
    }

    /// This mode with `--check`, if `check` is set.
    pub fn with_check(self, check: bool) -> Self {
        if check { Self::Check { dry_run: self.is_dry_run() } } else { self }
    }

    pub fn is_preview(self) -> bool {
        self != Self::Apply
    }

    pub fn is_check(self) -> bool {
        matches!(self, Self::Check { .. })
    }

    pub fn shard(self) -> Option<Shard> {
        match self {
            Self::Shard { shard, .. } => Some(shard),
            _ => None,
        }
    }

    pub fn is_dry_run(self) -> bool {
        match self {
            Self::Apply | Self::Test => false,
            Self::DryRun => true,
            Self::Check { dry_run } | Self::HandBack { dry_run } | Self::Shard { dry_run, .. } => {
                dry_run
            }
        }
    }
}

/// What becomes of a call that an earlier run sent and got no answer to, unless `yes` is set.
#[derive(Clone, Copy, PartialEq)]
pub enum Resend {
    Never,
    Ask,
    Always,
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
            mode: Mode::Apply,
            jobs: 1,
            frozen: None,
            refresh: None,
            overwrite: false,
            fail_on: Level::Error,
            fail_fast: false,
            yes: false,
            resend: Resend::Never,
            baseline: BaselineUse::Apply,
            only_new: false,
            excuses_untouched: true,
            with_fixes: false,
            fix: None,
            fix_only: None,
            files_only: false,
            harness: None,
            control: Arc::default(),
            trigger: Some("cli"),
        }
    }
}
