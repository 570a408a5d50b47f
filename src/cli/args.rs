//! The commands and their flags. The comments here are the help text.

use std::path::{Path, PathBuf};

use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum};

use crate::answers::OnMiss;
use crate::engine::Options;
use crate::finding::Level;

const DEFAULT_WORKFLOW: &str = "check";
const DEFAULT_JOBS: u32 = 16;

const EXIT_STATUSES: &str = "\
Exit status:
  0    clean
  1    findings at the failing level, or writes under --check
  2    bad usage, config or workflow; nothing ran
  3    a step failed
  130  interrupted";

/// Run YAML workflows of tools and models over a repository's specs and decision records
#[derive(Parser)]
#[command(name = "specloom", version, after_help = EXIT_STATUSES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Use DIR as the project's root, and find other paths from it
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub directory: Option<PathBuf>,
    /// Print only results, failures and warnings
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Also print notes, every finding of a long list, and each item and call
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a workflow
    #[command(after_help = EXIT_STATUSES)]
    Run(RunArgs),
    /// Report every error in workflows without running them
    Compile(CompileArgs),
    /// List the workflows and their inputs
    List(ListArgs),
    /// Draw a workflow's steps and what each waits for
    Graph(GraphArgs),
    /// Copy a bundled workflow and its templates into the project, to change them
    Copy(CopyArgs),
    /// List tools, or call one
    #[command(subcommand)]
    Tools(ToolsCommand),
}

#[derive(Args)]
pub struct RunArgs {
    /// A workflow's name, or the path of its file [default: check]
    workflow: Option<String>,
    /// Inputs, each read by its type
    #[arg(value_name = "NAME=VALUE")]
    values: Vec<String>,
    /// Read inputs from a JSON or YAML file; NAME=VALUE wins over it
    #[arg(long, value_name = "FILE")]
    pub inputs: Option<PathBuf>,
    #[command(flatten)]
    pub flags: RunFlags,
    /// Show what would be written as diffs, and fail if that is anything
    #[arg(long)]
    check: bool,
    /// The lowest level of finding that fails the run
    #[arg(long, value_name = "LEVEL", default_value = "error")]
    fail_on: FailOn,
    /// How to print the result
    #[arg(long, default_value = "text")]
    pub format: Format,
}

/// The flags that `run` and `tools call` share.
#[derive(Args)]
pub struct RunFlags {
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
    /// Ask the model again, and replace the recorded answers
    #[arg(long, conflicts_with = "frozen")]
    refresh: bool,
    /// Keep recorded answers in DIR
    #[arg(long, value_name = "DIR")]
    pub answers: Option<PathBuf>,
    /// Let a step with `generates` replace stale files that were edited by hand
    #[arg(long)]
    overwrite: bool,
    /// Stop everything at the first failure
    #[arg(long)]
    fail_fast: bool,
    /// Approve every step, and allow a call whose outcome is unknown to be sent again
    #[arg(short, long)]
    yes: bool,
}

#[derive(Args)]
pub struct CompileArgs {
    /// Names or paths [default: every workflow of the project]
    #[arg(value_name = "WORKFLOW")]
    pub workflows: Vec<String>,
    /// Start the MCP servers that they use, and check those tools and arguments too
    #[arg(long)]
    pub connect: bool,
    /// How to print the result
    #[arg(long, default_value = "text")]
    pub format: Format,
}

#[derive(Args)]
pub struct ListArgs {
    /// How to print the list
    #[arg(long, default_value = "text")]
    pub format: Format,
}

#[derive(Args)]
pub struct GraphArgs {
    /// A workflow's name, or the path of its file
    pub workflow: String,
    /// How to draw it
    #[arg(long, default_value = "text")]
    pub format: GraphFormat,
}

#[derive(Args)]
pub struct CopyArgs {
    /// A bundled workflow's name
    pub workflow: String,
}

#[derive(Subcommand)]
pub enum ToolsCommand {
    /// List tools, starting MCP servers to ask for theirs
    List(ToolsListArgs),
    /// Call a tool and print its output as JSON
    Call(ToolsCallArgs),
    /// Log in to an MCP server with OAuth, in a browser
    Login(ServerArgs),
    /// Forget the login to an MCP server
    Logout(ServerArgs),
}

#[derive(Args)]
pub struct ServerArgs {
    /// The server's name
    pub server: String,
}

#[derive(Args)]
pub struct ToolsListArgs {
    /// A server's name, a tool's name or a pattern with `*`; given one, arguments are listed too
    #[arg(value_name = "PATTERN")]
    pub patterns: Vec<String>,
    /// How to print the list
    #[arg(long, default_value = "text")]
    pub format: Format,
}

#[derive(Args)]
pub struct ToolsCallArgs {
    /// SERVER.TOOL
    pub name: String,
    /// Arguments, each read by its type
    #[arg(value_name = "NAME=VALUE")]
    pub values: Vec<String>,
    /// Arguments as a JSON object; NAME=VALUE wins over it
    #[arg(long, value_name = "JSON")]
    pub args: Option<String>,
    #[command(flatten)]
    pub flags: RunFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum GraphFormat {
    Text,
    Mermaid,
    Dot,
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

impl RunArgs {
    /// The workflow as it was written. A first word with `=` in it is an input.
    pub fn workflow(&self) -> &str {
        self.workflow.as_deref().filter(|word| !word.contains('=')).unwrap_or(DEFAULT_WORKFLOW)
    }

    pub fn workflow_name(&self) -> String {
        let written = self.workflow();
        let stem = Path::new(written).file_stem().filter(|_| is_path(written));
        stem.map_or_else(|| written.to_owned(), |stem| stem.to_string_lossy().into_owned())
    }

    pub fn values(&self) -> impl Iterator<Item = &String> {
        self.workflow.iter().filter(|word| word.contains('=')).chain(&self.values)
    }

    pub fn options(&self) -> Options {
        let fail_on = match self.fail_on {
            FailOn::Error => Level::Error,
            FailOn::Warning => Level::Warning,
            FailOn::Note => Level::Note,
        };
        Options { check: self.check, fail_on, ..self.flags.options() }
    }
}

impl RunFlags {
    pub fn options(&self) -> Options {
        Options {
            dry_run: self.dry_run,
            jobs: self.jobs as usize,
            frozen: self.frozen.map(|frozen| match frozen {
                Frozen::Fail => OnMiss::Fail,
                Frozen::Skip => OnMiss::Skip,
            }),
            refresh: self.refresh,
            overwrite: self.overwrite,
            fail_fast: self.fail_fast,
            yes: self.yes,
            ..Options::default()
        }
    }
}

pub fn is_path(workflow: &str) -> bool {
    workflow.contains(['/', '\\']) || workflow.ends_with(".yaml") || workflow.ends_with(".yml")
}
