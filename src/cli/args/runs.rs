//! The commands that show what runs did. The comments here are the help text.

use clap::{Args, Subcommand};

use super::Format;

#[derive(Args)]
pub struct RunsArgs {
    #[command(subcommand)]
    pub command: Option<RunsCommand>,
    /// List only the runs of this workflow, or the calls of this tool
    #[arg(long, value_name = "NAME")]
    pub name: Option<String>,
    /// How many to list, the newest first
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    pub limit: u32,
    /// How to print the result
    #[arg(long, global = true, default_value = "text")]
    pub format: Format,
}

#[derive(Subcommand)]
pub enum RunsCommand {
    /// Show a run's steps and why each model call was paid for, or one step's transcript
    Show {
        /// A run's number, or `last`
        id: String,
        /// Print this step's transcript; --verbose prints long texts whole
        step: Option<String>,
    },
    /// Show time, tokens and reuse by workflow and step
    Stats {
        /// Only this workflow
        workflow: Option<String>,
    },
    /// Restore the files that a run wrote, unless any has changed since
    Undo {
        /// A run's number, or `last` for the last run that wrote files
        id: String,
        /// Say what would be restored, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Args)]
pub struct ServeArgs {
    /// The port to listen on; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 7732)]
    pub port: u16,
    /// Run this workflow too, and again whenever something that it read changes
    #[arg(long, value_name = "WORKFLOW")]
    pub watch: Option<String>,
}

#[derive(Args)]
pub struct SiteArgs {
    /// The folder to write it to
    #[arg(value_name = "OUT")]
    pub out: std::path::PathBuf,
    /// Show the code and tests that words and history suggest too, which takes longer
    #[arg(long)]
    pub suggested_links: bool,
}
