//! The `specloom` program. Its interface is the command line and the workflow language; the only
//! Rust item is the entry point. `docs/architecture.md` maps the modules.

mod adr;
mod agent;
mod answers;
mod cli;
mod config;
mod context;
mod engine;
mod event;
mod finding;
mod history;
mod llm;
mod openspec;
mod serve;
mod template;
mod text;
mod tools;
mod watch;
mod workflow;
mod workspace;

/// Runs the command line of this process and returns its exit status.
pub fn main() -> std::process::ExitCode {
    tools::process::helper().unwrap_or_else(cli::main)
}
