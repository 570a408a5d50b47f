//! The `specloom` program. Its interface is the command line and the workflow language; the only
//! Rust item is the entry point. `docs/architecture.md` maps the modules.

// The fuzzers go without `main`, so that only the parsers are compiled and counted as coverage.
#![cfg_attr(fuzzing, allow(unused))]

/// A regular expression that is compiled on first use.
macro_rules! regex {
    ($pattern:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new($pattern).expect("a pattern written in the program is valid")
        });
        &*COMPILED
    }};
}

mod acp;
mod adr;
mod agent;
mod answers;
mod backoff;
mod cli;
mod config;
mod context;
mod documents;
mod engine;
mod event;
mod finding;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod history;
mod layout;
mod llm;
mod openspec;
mod project_model;
mod redact;
mod serve;
mod storage;
mod system;
mod template;
mod text;
mod tools;
mod trace;
mod watch;
mod workflow;
mod workspace;

#[cfg(fuzzing)]
pub use fuzz::TARGETS;

/// Runs the command line of this process and returns its exit status.
#[cfg(not(fuzzing))]
pub fn main() -> std::process::ExitCode {
    let run = || tools::process::helper().or_else(acp::relay).unwrap_or_else(cli::main);
    if !cfg!(windows) {
        return run();
    }
    // Windows gives the main thread a stack of only 1 MiB.
    let thread = std::thread::Builder::new().stack_size(system::STACK_BYTES).spawn(run);
    let ended = thread.expect("a new process can start a thread").join();
    ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
