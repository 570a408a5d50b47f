//! What a hook is to run: the words of `hook install`, as one `specloom run` for each workflow.

use clap::{CommandFactory, Parser};

use super::refusal;
use crate::cli::args::{Cli, Command, is_path};
use crate::cli::session::{Session, sound};
use crate::cli::{Invalid, job, usage_message};
use crate::finding::Finding;
use crate::text::format::nearest;

/// For each run, its words after `run --staged`. Flags before the first workflow go to every run.
pub fn of(
    session: &Session,
    words: &[String],
    mut is_all: bool,
) -> Result<Vec<Vec<String>>, Invalid> {
    let workflows = session.open(None, &[])?.all_workflows()?;
    let names: Vec<&str> = workflows.iter().map(|one| one.name()).collect();
    let cli = Cli::command();
    let flags = cli
        .get_subcommands()
        .filter(|one| one.get_name() == "run")
        .flat_map(|run| run.get_arguments());
    let with_values =
        flags.filter(|flag| flag.get_action().takes_values() && !flag.is_require_equals_set());
    let with_values: Vec<String> =
        with_values.filter_map(|flag| Some(format!("--{}", flag.get_long()?))).collect();
    let (mut shared, mut jobs): (Vec<String>, Vec<Vec<String>>) = (Vec::new(), Vec::new());
    let mut is_value = false;
    for word in words {
        let is_file = is_path(word) && !word.contains('=') && !word.starts_with('-');
        if word == "--all" {
            is_all = true;
        } else if !is_value && (is_file || names.contains(&word.as_str())) {
            jobs.push([&shared[..], std::slice::from_ref(word)].concat());
        } else {
            jobs.last_mut().unwrap_or(&mut shared).push(word.clone());
        }
        is_value = with_values.contains(word);
    }
    if jobs.is_empty() {
        jobs.push(shared);
    }
    for words in &mut jobs {
        if !is_all && !words.iter().any(|word| word == "--new") {
            words.insert(0, "--new".to_owned());
        }
        check_words(session, words).map_err(|invalid| suggest_workflow(invalid, &names))?;
    }
    Ok(jobs)
}

/// A word that fills no input may be the misspelt name of the next workflow.
fn suggest_workflow(Invalid(mut findings): Invalid, names: &[&str]) -> Invalid {
    for finding in &mut findings {
        if let Some(word) = finding.message.strip_suffix(" is not NAME=VALUE")
            && let Some(near) = nearest(word.trim_matches('`'), names.iter().copied())
        {
            finding.hint = Some(format!("did you mean the workflow `{near}`?"));
        }
    }
    Invalid(findings)
}

/// Checks one run's arguments now, as a mistake would otherwise first show at a commit.
fn check_words(session: &Session, words: &[String]) -> Result<(), Invalid> {
    let line = ["specloom", "--quiet", "run", "--staged"]
        .into_iter()
        .chain(words.iter().map(String::as_str));
    let parsed = Cli::try_parse_from(line).map_err(|error| {
        if error.kind() == clap::error::ErrorKind::DisplayHelp {
            return refusal("a hook cannot run `--help`")
                .hint("for help, run `specloom hook install --help` with no other words");
        }
        refusal(usage_message(&error))
            .hint("the hook runs `specloom --quiet run --staged` with these words")
    })?;
    let Command::Run(arguments) = parsed.command else { return Ok(()) };
    arguments.check()?;
    let workflow = &arguments.job.workflow;
    let targets = [session.target(workflow.written())?];
    let plans = sound(session.open(Some(&arguments.job.flags), &targets)?.compile(&targets))?.plans;
    let resolved = plans[0].inputs.resolve(&job::inputs(session, workflow, &plans[0])?);
    let wrong =
        |(message, hint): (String, String)| Finding::error("usage/input", message).hint(hint);
    resolved.map(drop).map_err(|errors| Invalid(errors.into_iter().map(wrong).collect()))
}
