use clap::CommandFactory;

use super::args::{Cli, CompletionsArgs};
use super::{Exit, console};

pub fn completions(arguments: &CompletionsArgs) -> Exit {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Cli::command(), "specloom", &mut script);
    console::verbatim(&String::from_utf8_lossy(&script));
    Exit::Clean
}
