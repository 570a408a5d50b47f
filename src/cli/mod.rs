//! The command line: a file or folder for each command. Only this code prints, prompts or exits.

mod agent;
mod answers;
mod approve;
mod args;
mod ask;
mod compile;
mod completions;
mod console;
mod copy;
mod doctor;
mod explain;
mod fixes;
mod formats;
mod graph;
mod hook;
mod init;
mod job;
mod list;
mod locate;
mod log;
mod login;
mod lsp;
mod mcp;
mod models;
mod price;
mod progress;
mod results;
mod run;
mod runs;
mod search;
mod serve;
mod session;
mod short;
mod signals;
mod site;
mod table;
mod test;
mod tools;
mod values;
mod watch;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::engine::{Report, RunStatus};
use crate::finding::Finding;
use args::agent::AgentCommand;
use args::{AnswersCommand, Cli, Command, Format, ReportFormat};
use progress::Detail;
use session::Session;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Exit {
    Clean = 0,
    Findings = 1,
    Invalid = 2,
    Failed = 3,
    Interrupted = 130,
}

impl Exit {
    /// Prints `message` as an error, and returns the status of a command that failed.
    fn failed_with(message: &str) -> Self {
        console::error(message);
        Self::Failed
    }
}

impl From<RunStatus> for Exit {
    fn from(status: RunStatus) -> Self {
        match status {
            RunStatus::Ok => Self::Clean,
            RunStatus::Findings => Self::Findings,
            RunStatus::Invalid => Self::Invalid,
            RunStatus::Failed => Self::Failed,
        }
    }
}

/// What kept a command from starting.
struct Invalid(Vec<Finding>);

impl From<Finding> for Invalid {
    fn from(finding: Finding) -> Self {
        Self(vec![finding])
    }
}

impl From<Vec<Finding>> for Invalid {
    fn from(findings: Vec<Finding>) -> Self {
        Self(findings)
    }
}

#[expect(clippy::exit, reason = "a release build does not unwind, so a panic cannot be caught")]
fn succeed_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(0);
    }));
}

pub fn main() -> ExitCode {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let short_name = short::expand(&mut words);
    let exit = match Cli::try_parse_from(&words) {
        // An agent takes some other statuses as an order to go on working.
        Ok(cli) if matches!(cli.command, Command::Agent(AgentCommand::Hook)) => {
            succeed_on_panic();
            execute(&cli, None);
            return ExitCode::SUCCESS;
        }
        Ok(cli) => execute(&cli, short_name.as_deref()),
        Err(mut error) => {
            short::suggest_input(&mut error, &words);
            refuse_usage(&error, &words)
        }
    };
    let exit =
        if console::lost_output() && exit != Exit::Interrupted { Exit::Failed } else { exit };
    ExitCode::from(exit as u8)
}

/// `short_name` is the workflow, if it was named without `run`.
fn execute(cli: &Cli, short_name: Option<&str>) -> Exit {
    console::choose_color(cli.global.color);
    if matches!(&cli.command, Command::Run(arguments) if arguments.format == ReportFormat::Github) {
        console::guard_against_runner();
    }
    log::start();
    let mut root = PathBuf::new();
    let outcome = Session::new(cli).and_then(|session| {
        root.clone_from(&session.root);
        session.block_on(cli.command.is_server(), async {
            match &cli.command {
                Command::Run(arguments) => run::run(&session, arguments).await,
                Command::Watch(arguments) => watch::watch(&session, arguments).await,
                Command::Answers(AnswersCommand::Prune(arguments)) => {
                    answers::prune(&session, arguments).await
                }
                Command::Mcp(arguments) => mcp::mcp(&session, arguments).await,
                Command::Runs(arguments) => runs::runs(&session, arguments),
                Command::Serve(arguments) => serve::serve(&session, arguments).await,
                Command::Site(arguments) => site::site(&session, arguments).await,
                Command::Ask(arguments) => ask::ask(&session, arguments).await,
                Command::Models(arguments) => models::models(&session, arguments).await,
                Command::Search(arguments) => search::search(&session, arguments).await,
                Command::Lsp(_) => Ok(lsp::lsp(&session, cli.global.directory.is_some()).await),
                Command::Agent(command) => {
                    agent::agent(&session, command, cli.global.directory.is_some()).await
                }
                Command::Explain(arguments) => explain::explain(arguments),
                Command::Init => init::init(&session).await,
                Command::Hook(command) => hook::hook(&session, command),
                Command::Doctor(arguments) => doctor::doctor(&session, arguments).await,
                Command::Completions(arguments) => Ok(completions::completions(arguments)),
                Command::Complete { words } => Ok(completions::complete(&session, words)),
                Command::Compile(arguments) => compile::compile(&session, arguments).await,
                Command::Test(arguments) => test::test(&session, arguments).await,
                Command::List(arguments) => list::list(&session, arguments),
                Command::Graph(arguments) => graph::graph(&session, arguments),
                Command::Copy(arguments) => copy::copy(&session, arguments),
                Command::Tools(command) => tools::tools(&session, command).await,
            }
        })
    });
    outcome.unwrap_or_else(|Invalid(mut findings)| {
        if let Some(name) = short_name {
            short::suggest_commands(name, &mut findings);
        }
        match &cli.command {
            Command::Run(arguments) if arguments.format != ReportFormat::Text => {
                // These two go to a file, which would leave the log of a failed job empty.
                if matches!(arguments.format, ReportFormat::Sarif | ReportFormat::Junit) {
                    results::print_errors(&findings);
                }
                let report = Report::invalid(&arguments.job.workflow.name(), findings);
                formats::print(
                    arguments.format,
                    &report,
                    &arguments.options(),
                    &root,
                    Detail::Normal,
                );
            }
            Command::Compile(arguments) if arguments.format == Format::Json => {
                compile::print_json(&[], &findings)
            }
            _ => results::print_errors(&findings),
        }
        Exit::Invalid
    })
}

fn refuse_usage(error: &clap::Error, words: &[OsString]) -> Exit {
    // Help and the version arrive here too.
    let _ = error.print();
    if !error.use_stderr() {
        return Exit::Clean;
    }
    // A script that asked for JSON gets it whatever went wrong.
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let line = format!("{} ", words.join(" "));
    if line.contains(" run ")
        && (line.contains(" --format json ") || line.contains(" --format=json "))
    {
        let message = usage_message(error);
        console::json(&Report::invalid("", vec![Finding::error("usage/arguments", message)]));
    }
    Exit::Invalid
}

/// The first line of clap's error, without its `error: `.
fn usage_message(error: &clap::Error) -> String {
    let text = error.to_string();
    text.lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned()
}
