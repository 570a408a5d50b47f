//! The arguments of `ask`. The comments here are the help text.

use clap::Args;
use clap::builder::NonEmptyStringValueParser;

#[derive(Args)]
pub struct AskArgs {
    /// What to ask. Without it, piped input is the question, and a terminal gets a prompt
    pub question: Vec<String>,
    /// Go on with the latest thread
    #[arg(short = 'c', long = "continue", conflicts_with = "thread")]
    pub resume: bool,
    /// Go on with this thread, or start it
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub thread: Option<String>,
    /// The model to ask; wins over SPECLOOM_MODEL and specloom.yaml
    #[arg(long, value_name = "PROVIDER/MODEL")]
    pub model: Option<String>,
    /// The budget for passages; the thread gets as much again at most [default: 3000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(100..))]
    pub tokens: Option<u32>,
    /// Ask the model again, although this very request has a recorded answer
    #[arg(long)]
    pub refresh: bool,
    #[command(flatten)]
    pub memory: MemoryFlags,
}

/// What `ask` does in the place of asking.
#[derive(Args)]
#[group(multiple = false, conflicts_with_all = ["question", "model", "tokens", "refresh"])]
#[command(next_help_heading = "Threads and notes")]
pub struct MemoryFlags {
    /// Keep a note for later answers
    #[arg(long, value_name = "TEXT")]
    pub remember: Option<String>,
    /// Raise the last answer's sources for similar questions
    #[arg(long)]
    pub good: bool,
    /// Lower the last answer's sources for similar questions
    #[arg(long)]
    pub bad: bool,
    /// List the threads and notes, or with --thread or --continue that thread's turns
    #[arg(long)]
    pub list: bool,
    /// Delete a thread, with its ratings
    #[arg(long, value_name = "NAME")]
    pub delete_thread: Option<String>,
    /// Delete a note
    #[arg(long, value_name = "NUMBER")]
    pub delete_note: Option<u64>,
}

#[derive(Args)]
pub struct SearchArgs {
    /// What to look for. "requirements", "decisions", "changes" or "tests" chooses that kind
    #[arg(value_name = "WORDS", required = true)]
    pub words: Vec<String>,
    /// The most passages to print
    #[arg(short = 'n', long, value_name = "N", default_value = "10")]
    pub limit: std::num::NonZeroUsize,
    /// Search only these files
    #[arg(long, value_name = "GLOB")]
    pub glob: Vec<String>,
    /// How to print the passages
    #[arg(long, default_value = "text")]
    pub format: super::Format,
}
