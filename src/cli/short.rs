//! Short commands: `specloom NAME` stands for `specloom run NAME`, unless NAME is a command.

use std::ffi::OsString;

use clap::CommandFactory;
use clap::error::{ContextKind, ContextValue, ErrorKind};

use super::args::Cli;
use crate::finding::Finding;
use crate::text::format::{nearest, shell_quoted};

/// The index of the first word that is no global option, or the value of one.
pub fn first_word<S: AsRef<str>>(words: &[S]) -> Option<usize> {
    let mut at = 0;
    loop {
        let word = words.get(at)?.as_ref();
        match word {
            _ if regex!("^(?:-[qv]*C|--color)$").is_match(word) => at += 2,
            _ if word.starts_with('-') => at += 1,
            _ => return Some(at),
        }
    }
}

pub fn is_command(word: &str) -> bool {
    word == "help" || Cli::command().find_subcommand(word).is_some()
}

/// Puts `run` before a workflow's name, or `list` if help on it is asked for, and returns that name.
pub fn expand(words: &mut Vec<OsString>) -> Option<String> {
    let texts: Vec<String> =
        words.iter().skip(1).map(|word| word.to_string_lossy().into()).collect();
    let at = first_word(&texts)?;
    let is_help = texts[at] == "help";
    let name =
        texts.get(at + usize::from(is_help)).filter(|name| *name != "run" && !is_command(name))?;
    if is_help || texts[at..].iter().any(|word| word == "--help" || word == "-h") {
        words.splice(at + 1.., ["list".into(), name.into()]);
    } else {
        words.insert(at + 1, "run".into());
    }
    Some(name.clone())
}

/// A name that is no workflow's may as well be a misspelt command.
pub fn suggest_commands(name: &str, findings: &mut [Finding]) {
    let cli = Cli::command();
    let commands = cli.get_subcommands().filter(|one| !one.is_hide_set()).map(|one| one.get_name());
    let command = if name == "fix" { Some("check --fix") } else { nearest(name, commands) };
    for finding in findings.iter_mut().filter(|finding| finding.rule == "usage/unknown-workflow") {
        let mut hint = finding.hint.take().unwrap_or_default();
        if let Some((_, folder)) = finding.message.split_once("` in ")
            && !hint.starts_with("did you mean")
        {
            hint += &format!("\nyour own workflows are looked for in {folder}");
        }
        finding.message = format!("there is no command or workflow `{name}`");
        finding.hint = Some(match command {
            Some(command) => format!("did you mean `{command}`?"),
            None => format!("{hint}\n`specloom --help` lists the commands"),
        });
    }
}

/// An unknown flag of a run may be meant as an input. This replaces clap's tip to put `--` before it.
pub fn suggest_input(error: &mut clap::Error, words: &[OsString]) {
    let words: Vec<String> =
        words.iter().skip(1).map(|word| word.to_string_lossy().into()).collect();
    let is_run = first_word(&words).is_some_and(|at| words[at] == "run" || words[at] == "watch");
    let Some(ContextValue::String(flag)) = error.get(ContextKind::InvalidArg) else { return };
    if !is_run || error.kind() != ErrorKind::UnknownArgument || !flag.starts_with("--") {
        return;
    }
    let parts = words.iter().flat_map(|word| word.splitn(2, '='));
    let next = parts.skip_while(|part| *part != flag.as_str()).nth(1);
    let value = next.filter(|next| !next.starts_with('-')).unwrap_or("true");
    let name = flag.trim_start_matches('-').replace('-', "_");
    let tip = format!("if it is an input of the workflow, write `{name}={}`", shell_quoted(value));
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
}
