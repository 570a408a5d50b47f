//! The arguments of the commands that run something. The comments here are the help text.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use clap::{Args, ValueEnum};
use serde_json::{Map, Value};

use super::Format;
use crate::answers::OnMiss;
use crate::engine::{BaselineUse, Mode, Options, Shard};
use crate::finding::{Finding, Level, Safety};
use crate::workspace::git::Scope;

const DEFAULT_WORKFLOW: &str = "check";
pub const DEFAULT_JOBS: u32 = 16;

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub job: JobArgs,
    /// Read the files that are staged in git, and write nothing; implies --check
    #[arg(long)]
    pub staged: bool,
    /// Accept what this run finds, so that later runs fail only on what is new
    #[arg(long, conflicts_with_all = ["staged", "dry_run", "check", "no_baseline", "fix", "unsafe_fixes", "new"])]
    update_baseline: bool,
    /// Apply the safe fixes of what is found, and report what is left
    #[arg(long)]
    fix: bool,
    /// Also apply the fixes that guess at what was meant; implies --fix
    #[arg(long)]
    unsafe_fixes: bool,
    /// Report only findings that the last commit, or the merge base of --since, does not have
    #[arg(long)]
    new: bool,
    /// Pay only for this share of the model questions, such as 2/3, and write nothing
    #[arg(long, value_name = "K/N", conflicts_with_all = ["staged", "check", "update_baseline", "fix", "unsafe_fixes"])]
    shard: Option<Shard>,
    /// How to print the result
    #[arg(long, default_value = "text")]
    pub format: ReportFormat,
}

#[derive(Args)]
pub struct WatchArgs {
    #[command(flatten)]
    pub job: JobArgs,
    /// Look for changes a few times a second, for mounts that send no events
    #[arg(long)]
    pub poll: bool,
    /// How long after the last edit a model may be asked
    #[arg(long, value_name = "TIME", default_value = "3s", value_parser = time)]
    pub model_delay: Duration,
    /// How to print each result; JSON is one line per run
    #[arg(long, default_value = "text")]
    pub format: Format,
}

#[derive(Args)]
pub struct WorkflowArgs {
    /// A workflow's name, or the path of its file [default: check]
    workflow: Option<String>,
    /// Inputs, each read by its type; a word without a name fills the next required one
    #[arg(value_name = "NAME=VALUE")]
    values: Vec<String>,
    /// Read inputs from a JSON or YAML file; NAME=VALUE wins over it
    #[arg(long, value_name = "FILE")]
    pub inputs: Option<PathBuf>,
}

/// What `run` and `watch` share.
#[derive(Args)]
pub struct JobArgs {
    #[command(flatten)]
    pub workflow: WorkflowArgs,
    #[command(flatten)]
    pub flags: RunFlags,
    /// Show what would be written as diffs, and fail if that is anything
    #[arg(long)]
    check: bool,
    /// The lowest level of finding that fails the run
    #[arg(long, value_name = "LEVEL", default_value = "error")]
    fail_on: FailOn,
    /// Report the findings that the baseline hides too
    #[arg(long)]
    no_baseline: bool,
}

/// The flags that `run`, `watch` and `tools call` share.
#[derive(Args)]
pub struct RunFlags {
    #[command(flatten)]
    pub shared: SharedFlags,
    /// Compare with the merge base of REF, or with the branch at a day or a duration ago, such as 7d
    #[arg(long, value_name = "REF")]
    since: Option<String>,
    /// Ask the model again, and replace the recorded answers
    #[arg(long, conflicts_with = "frozen")]
    refresh: bool,
    /// Let a step with `generates` replace stale files that were edited by hand
    #[arg(long)]
    overwrite: bool,
    /// Stop everything at the first failure
    #[arg(long)]
    fail_fast: bool,
}

/// Those of them that hold for every call that a server takes, too.
#[derive(Args)]
pub struct SharedFlags {
    /// The model for model steps; wins over SPECLOOM_MODEL and specloom.yaml
    #[arg(long, value_name = "PROVIDER/MODEL")]
    pub model: Option<String>,
    /// How many model and tool calls may run at once
    #[arg(short, long, value_name = "N", default_value_t = DEFAULT_JOBS, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    jobs: u32,
    /// Show what would be written as diffs; call no model and cause no effect
    #[arg(long)]
    dry_run: bool,
    /// Use recorded answers only; a missing one fails its step, or skips it
    #[arg(long, value_name = "ON_MISS", num_args = 0..=1, require_equals = true, default_missing_value = "fail")]
    frozen: Option<Frozen>,
    /// Keep recorded answers in DIR
    #[arg(long, value_name = "DIR")]
    pub answers: Option<PathBuf>,
    /// Approve every step, and allow a call whose outcome is unknown to be sent again
    #[arg(short, long)]
    yes: bool,
}

#[derive(Args)]
pub struct McpArgs {
    /// The tools to offer: names, servers or patterns with `*`; `default` stands for the usual list
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',')]
    pub tools: Vec<String>,
    /// Read only the files that the client sends, and hand writes back as diffs
    #[arg(long)]
    pub client_files: bool,
    /// Offer `adr_list` for `adr.list`, and so on, for clients that refuse dots. Both can be called
    #[arg(long)]
    pub plain_names: bool,
    #[command(flatten)]
    pub flags: SharedFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
    Sarif,
    Github,
    Junit,
    Markdown,
}

#[derive(Clone, Copy, ValueEnum)]
enum Frozen {
    Fail,
    Skip,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    Error,
    Warning,
    Note,
}

impl WorkflowArgs {
    /// The workflow as it was written. A first word with `=` in it is an input.
    pub fn written(&self) -> &str {
        self.workflow.as_deref().filter(|word| !word.contains('=')).unwrap_or(DEFAULT_WORKFLOW)
    }

    pub fn name(&self) -> String {
        let written = self.written();
        let stem = Path::new(written).file_stem().filter(|_| is_path(written));
        stem.map_or_else(|| written.to_owned(), |stem| stem.to_string_lossy().into_owned())
    }

    pub fn values(&self) -> impl Iterator<Item = &String> {
        self.workflow.iter().filter(|word| word.contains('=')).chain(&self.values)
    }

    /// The words that have no `NAME=`, and those that have. A name holds no space.
    pub fn bare_and_named(&self) -> (Vec<&String>, Vec<&String>) {
        self.values()
            .partition(|word| word.split_once('=').is_none_or(|(name, _)| name.contains(' ')))
    }

    /// The `NAME=VALUE` words as text, for use before the workflow has said what their types are.
    /// The first word for a name wins.
    pub fn untyped_inputs(&self) -> Map<String, Value> {
        let mut inputs = Map::new();
        for (name, value) in self.values().filter_map(|word| word.split_once('=')) {
            inputs.entry(name).or_insert_with(|| value.into());
        }
        inputs
    }
}

impl RunArgs {
    pub fn options(&self) -> Options {
        let options = self.job.options();
        let baseline = if self.update_baseline { BaselineUse::Update } else { options.baseline };
        let fix =
            if self.unsafe_fixes { Some(Safety::Unsafe) } else { self.fix.then_some(Safety::Safe) };
        let mode = match self.shard {
            Some(shard) => Mode::Shard { shard, dry_run: options.mode.is_dry_run() },
            None => options.mode.with_check(self.staged),
        };
        Options { mode, baseline, only_new: self.new, with_fixes: true, fix, ..options }
    }

    pub fn check(&self) -> Result<(), Finding> {
        if self.staged && (self.fix || self.unsafe_fixes) {
            let message = "`--fix` cannot go with `--staged`, which reads git's index: the files that \
                           it would write may hold edits that are not staged";
            let hint = "run it without `--staged`, and then `git add` the result";
            return Err(Finding::error("usage/arguments", message).hint(hint));
        }
        Ok(())
    }
}

impl JobArgs {
    pub fn options(&self) -> Options {
        let baseline = if self.no_baseline { BaselineUse::Ignore } else { BaselineUse::Apply };
        let fail_on = match self.fail_on {
            FailOn::Error => Level::Error,
            FailOn::Warning => Level::Warning,
            FailOn::Note => Level::Note,
        };
        let options = self.flags.options();
        Options { mode: options.mode.with_check(self.check), fail_on, baseline, ..options }
    }
}

impl RunFlags {
    pub fn scope(&self, staged: bool) -> Scope {
        Scope { staged, since: self.since.clone() }
    }

    pub fn options(&self) -> Options {
        Options {
            refresh: self.refresh.then(SystemTime::now),
            overwrite: self.overwrite,
            fail_fast: self.fail_fast,
            ..self.shared.options()
        }
    }
}

impl SharedFlags {
    pub fn options(&self) -> Options {
        Options {
            mode: Mode::from_dry_run(self.dry_run),
            jobs: self.jobs as usize,
            frozen: self.frozen.map(|frozen| match frozen {
                Frozen::Fail => OnMiss::Fail,
                Frozen::Skip => OnMiss::Skip,
            }),
            yes: self.yes,
            ..Options::default()
        }
    }
}

pub fn is_path(workflow: &str) -> bool {
    workflow.contains(['/', '\\']) || workflow.ends_with(".yaml") || workflow.ends_with(".yml")
}

fn time(written: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(written)
        .map_err(|_| "write a time with its unit, such as `3s` or `500ms`")
}
