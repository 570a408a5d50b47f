//! The commands and their flags. The comments here are the help text.

pub mod agent;
pub mod ask;
pub mod models;
#[cfg(test)]
mod reference;
mod run;
pub mod runs;
pub mod test;

use std::path::PathBuf;

use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum};

pub use run::{
    DEFAULT_JOBS, JobArgs, McpArgs, ReportFormat, RunArgs, RunFlags, SharedFlags, WatchArgs,
    WorkflowArgs, is_path,
};

const EXIT_STATUSES: &str = "\
Exit status:
  0    clean
  1    findings at the failing level, or writes under --check
  2    bad usage, config or workflow; nothing ran
  3    a step failed
  130  interrupted";

const HELP: &str = "\
{about}

Everyday jobs:
  specloom check                Check the specs, changes and decision records
  specloom check --fix          Mend what is found; --dry-run shows the diff
  specloom new ID               Start a change
  specloom diff ID              Show what a change does, word by word
  specloom archive ID           Merge a finished change into the specs
  specloom status               Show how far each change has got
  specloom hook install         Check each commit for new faults

`specloom NAME` is short for `specloom run NAME`, and `specloom list` names every workflow.

{usage-heading} {usage}

{all-args}{after-help}";

/// Run YAML workflows of tools and models over a repository's specs and decision records
#[derive(Parser)]
#[command(name = "specloom", version, help_template = HELP, after_help = EXIT_STATUSES)]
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
    /// Run a workflow, and again whenever something that it read changes
    Watch(WatchArgs),
    /// Report every error in workflows without running them
    Compile(CompileArgs),
    /// Run the cases in workflows/tests, or score a model on the bundled ones
    Test(test::TestArgs),
    /// List the workflows and their inputs
    List(ListArgs),
    /// Draw a workflow's steps and what each waits for
    Graph(GraphArgs),
    /// Copy a bundled workflow and its templates into the project, to change them
    Copy(CopyArgs),
    /// List tools, or call one
    #[command(subcommand)]
    Tools(ToolsCommand),
    /// List past runs, show what one did and why it paid, or undo its writes
    Runs(runs::RunsArgs),
    /// Serve a live web page and an HTTP API on this machine
    Serve(runs::ServeArgs),
    /// Say what a rule means, why it matters and how to mend its findings
    Explain(ExplainArgs),
    /// Write the specs, changes and decisions as a static web site
    Site(runs::SiteArgs),
    /// Ask a question about the project, in a thread that can be continued
    Ask(ask::AskArgs),
    /// Print the passages that best match some words
    Search(ask::SearchArgs),
    /// List the models on offer, or fetch and load those of Ollama
    Models(models::ModelsArgs),
    /// Manage recorded answers
    #[command(subcommand)]
    Answers(AnswersCommand),
    /// Serve workflows, tools, specs and decision records to an MCP client, over stdio
    Mcp(McpArgs),
    /// Serve findings, fixes and navigation to an editor, over stdio
    Lsp(LspArgs),
    /// Set up the coding agents that work in this project
    #[command(subcommand)]
    Agent(agent::AgentCommand),
    /// Write a config and a first workflow for what is found here
    Init,
    /// Add specloom to git's pre-commit hook, or take it out
    #[command(subcommand)]
    Hook(HookCommand),
    /// Check the config, the workflows, the model and the servers
    Doctor(DoctorArgs),
    /// Print a completion script for a shell
    Completions(CompletionsArgs),
    /// Print what the last word may be completed to. The completion scripts call this
    #[command(name = "__complete", hide = true)]
    Complete {
        #[arg(last = true)]
        words: Vec<String>,
    },
}

impl Command {
    pub fn is_server(&self) -> bool {
        matches!(self, Self::Mcp(_) | Self::Serve(_) | Self::Lsp(_))
    }

    /// The workflow files and the folder of answers that it names.
    pub fn named_files(&self) -> Vec<PathBuf> {
        let (workflows, answers) = match self {
            Self::Run(RunArgs { job, .. }) | Self::Watch(WatchArgs { job, .. }) => {
                (vec![job.workflow.written()], &job.flags.shared.answers)
            }
            Self::Answers(AnswersCommand::Prune(prune)) => {
                (vec![prune.also.written()], &prune.answers)
            }
            Self::Compile(compile) => (compile.workflows.iter().map(|one| &**one).collect(), &None),
            Self::Graph(graph) => (vec![&*graph.workflow], &None),
            Self::Test(test) => (Vec::new(), &test.answers),
            Self::Mcp(mcp) => (Vec::new(), &mcp.flags.answers),
            Self::Tools(ToolsCommand::Call(call)) => (Vec::new(), &call.flags.shared.answers),
            _ => (Vec::new(), &None),
        };
        let files = workflows.into_iter().filter(|workflow| is_path(workflow));
        files.map(PathBuf::from).chain(answers.clone()).collect()
    }
}

#[derive(Subcommand)]
pub enum AnswersCommand {
    /// Show the answers that no workflow would use any more; delete them with --yes
    ///
    /// Every workflow is replayed to see what it uses. Given inputs, WORKFLOW is replayed with them too.
    Prune(PruneArgs),
}

#[derive(Args)]
pub struct PruneArgs {
    #[command(flatten)]
    pub also: WorkflowArgs,
    /// Replay each workflow with `--since REF` too
    #[arg(long, value_name = "REF")]
    pub since: Option<String>,
    /// The folder of answers to prune
    #[arg(long, value_name = "DIR")]
    pub answers: Option<PathBuf>,
    /// Delete them
    #[arg(short, long)]
    pub yes: bool,
}

#[derive(Subcommand)]
pub enum HookCommand {
    /// Have each commit run `specloom run --staged --new`
    Install(HookArgs),
    /// Undo `hook install`, with or without `--merge-driver`
    Uninstall,
    /// Merge one file. Git calls this as its merge driver
    #[command(hide = true)]
    Merge(MergeArgs),
}

/// Git's `%O %A %B %L %P %X %Y`.
#[derive(Args)]
pub struct MergeArgs {
    pub base: PathBuf,
    pub ours: PathBuf,
    pub theirs: PathBuf,
    pub marker_size: u8,
    pub path: String,
    pub our_label: String,
    pub their_label: String,
}

#[derive(Args)]
pub struct HookArgs {
    /// Fail on old findings too
    #[arg(long)]
    pub all: bool,
    /// Have git merge specs by requirement; with no other word, install only that
    #[arg(long)]
    pub merge_driver: bool,
    /// Workflows, each followed by its inputs and flags, as for `run`
    #[arg(value_name = "RUN_ARGS", trailing_var_arg = true, allow_hyphen_values = true)]
    pub words: Vec<String>,
}

#[derive(Args)]
pub struct LspArgs {
    /// Some editors pass this. There is no other transport
    #[arg(long, hide = true)]
    pub stdio: bool,
}

#[derive(Args)]
pub struct DoctorArgs {
    /// The model to check; wins over SPECLOOM_MODEL and specloom.yaml
    #[arg(long, value_name = "PROVIDER/MODEL")]
    pub model: Option<String>,
}

#[derive(Args)]
pub struct CompletionsArgs {
    /// The shell to complete in
    pub shell: clap_complete::Shell,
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
    /// Only this workflow. `specloom NAME --help` means the same
    pub workflow: Option<String>,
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
pub struct ExplainArgs {
    /// The rule, such as `audit/overlap`, or part of its name. Without one, every rule is listed
    pub rule: Option<String>,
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
    /// Read the files that are staged in git, and write nothing
    #[arg(long)]
    pub staged: bool,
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
