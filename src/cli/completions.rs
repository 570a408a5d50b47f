//! Completion: a shell's script for the commands and flags, which asks the program for the names of
//! workflows, inputs, changes and specs.

use clap::{CommandFactory, Parser};
use clap_complete::Shell;

use super::args::{Cli, CompletionsArgs};
use super::session::Session;
use super::{Exit, console, short, values};
use crate::engine::{Project, Target};
use crate::openspec::Roots;
use crate::text::format::shell_quoted;
use crate::text::schema::Schema;

const BASH: &str = r#"_specloom() {
    local names name
    COMPREPLY=()
    names=$("${COMP_WORDS[0]}" __complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null) || _specloom_flags "$@"
    while IFS= read -r name; do
        [[ -z $name ]] || COMPREPLY+=("$name")
    done <<<"$names"
    [[ ${COMPREPLY[*]} != *= ]] || compopt -o nospace 2>/dev/null || true
}

_specloom_flags() {"#;
const ZSH: &str = r#"_specloom() {
    local printed is_all=1
    printed=$("$words[1]" __complete -- "${(@)words[2,CURRENT]}" 2>/dev/null) || is_all=0
    local -a names=(${(f)printed})
    compadd -S '' -- ${(M)names:#*=}
    compadd -- ${names:#*=}
    (( is_all )) || _specloom_flags "$@"
}

_specloom_flags() {"#;
const FISH: &str = "complete -c specloom -a '(specloom __complete -- (commandline -opc)[2..] (commandline -ct) 2>/dev/null)'\n";

pub fn completions(arguments: &CompletionsArgs) -> Exit {
    let mut script = Vec::new();
    let mut cli = Cli::command();
    let shown: Vec<_> = cli.get_subcommands().filter(|one| !one.is_hide_set()).cloned().collect();
    cli = clap::Command::new("specloom")
        .version(env!("CARGO_PKG_VERSION"))
        .args(cli.get_arguments())
        .subcommands(shown);
    clap_complete::generate(arguments.shell, &mut cli, "specloom", &mut script);
    let script = String::from_utf8_lossy(&script);
    console::verbatim(&match arguments.shell {
        Shell::Bash => script.replacen("_specloom() {", BASH, 1),
        Shell::Zsh => script.replacen("_specloom() {", ZSH, 1),
        Shell::Fish => format!("{script}{FISH}"),
        _ => script.into_owned(),
    });
    Exit::Clean
}

/// Exits 0 if these are all the completions, as they are after a workflow's name. Otherwise the shell's
/// script adds the commands and their flags. A project that cannot be read has no names.
pub fn complete(session: &Session, words: &[String]) -> Exit {
    // Bash makes three words of `change=add`, and completes only the last.
    let (words, is_split) = rejoined(words);
    let Some((typed, before)) = words.split_last() else { return Exit::Findings };
    let folder = before.windows(2).find(|pair| pair[0] == "-C");
    let elsewhere =
        folder.and_then(|pair| Cli::try_parse_from(["specloom", "-C", &pair[1], "list"]).ok());
    let elsewhere = elsewhere.and_then(|cli| Session::new(&cli).ok());
    let project = elsewhere.as_ref().unwrap_or(session).open(None, &[]).ok();
    let (command, rest) = match short::first_word(before) {
        Some(first) if short::is_command(&before[first]) => (&*before[first], &before[first + 1..]),
        Some(first) => ("", &before[first..]),
        None => ("run", &[][..]),
    };
    let follows_workflow = matches!(command, "" | "run" | "watch")
        && rest.first().is_some_and(|word| !word.starts_with('-'));
    let takes_workflow = matches!(command, "run" | "watch" | "graph" | "compile" | "copy" | "list")
        && rest.is_empty()
        || command == "hook" && rest.first().is_some_and(|word| word == "install");
    let names = if follows_workflow {
        flags(command, before, typed).or_else(|| inputs(project.as_deref()?, rest, typed))
    } else {
        let workflows = project.filter(|_| takes_workflow).and_then(|one| one.all_workflows().ok());
        workflows.map(|all| all.iter().map(|one| one.name().to_owned()).collect())
    };
    // A name that the shell would act on is not put on its command line.
    let is_plain =
        |name: &str| name.split('=').all(|part| part.is_empty() || shell_quoted(part) == part);
    for name in names.iter().flatten().filter(|name| name.starts_with(typed) && is_plain(name)) {
        let shown = name.split_once('=').filter(|_| is_split).map_or(&**name, |(_, value)| value);
        console::verbatim(&format!("{shown}\n"));
    }
    if follows_workflow { Exit::Clean } else { Exit::Findings }
}

/// The flags of `run` or `watch`, or the values of the last one. None where an input comes next.
fn flags(command: &str, before: &[String], typed: &str) -> Option<Vec<String>> {
    let cli = Cli::command();
    let command = cli.find_subcommand(if command.is_empty() { "run" } else { command })?;
    let all = || command.get_arguments().chain(cli.get_arguments());
    if typed.starts_with('-') {
        return Some(all().filter_map(|flag| Some(format!("--{}", flag.get_long()?))).collect());
    }
    let last = before.last()?.strip_prefix("--")?;
    let flag = all().find(|flag| flag.get_long() == Some(last))?;
    let wants_value = flag.get_action().takes_values() && !flag.is_require_equals_set();
    wants_value.then(|| {
        flag.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect()
    })
}

/// The words with each `=` joined to its neighbours, and whether the last one was such a word.
fn rejoined(words: &[String]) -> (Vec<String>, bool) {
    let (mut joined, mut is_split): (Vec<String>, bool) = (Vec::new(), false);
    for word in words {
        let is_open = is_split && joined.last().is_some_and(|last| last.ends_with('='));
        is_split = word == "=" || is_open;
        match joined.last_mut() {
            Some(last) if is_split => *last += word,
            _ => joined.push(word.clone()),
        }
    }
    (joined, is_split)
}

/// `rest` is a workflow's name and the words after it.
fn inputs(project: &Project, rest: &[String], typed: &str) -> Option<Vec<String>> {
    if let Some((input, _)) = typed.split_once('=') {
        return Some(ids(project, input)?.iter().map(|id| format!("{input}={id}")).collect());
    }
    let (workflow, given) = rest.split_first()?;
    let plan = project.compile(&[Target::Named(workflow.clone())]).plans.pop()?;
    let is_open = |name: &&str| !given.iter().any(|word| word.starts_with(&format!("{name}=")));
    let mut names: Vec<String> = plan
        .inputs
        .iter()
        .map(|(name, _)| name)
        .filter(is_open)
        .map(|name| format!("{name}="))
        .collect();
    let bare = given.iter().filter(|word| !word.contains('=') && !word.starts_with('-')).count();
    let next = values::positional(Schema::new(&plan.spec.input_schema))
        .into_iter()
        .filter(is_open)
        .nth(bare);
    names.extend(
        next.filter(|_| workflow != "new")
            .and_then(|input| ids(project, input))
            .unwrap_or_default(),
    );
    Some(names)
}

/// The values of an input that is called `change` or `spec`.
fn ids(project: &Project, input: &str) -> Option<Vec<String>> {
    let view = project.view();
    let roots = Roots::find(&view, &project.config).ok()?;
    let mut ids = Vec::new();
    for tree in roots.chosen().ok()? {
        match input {
            "change" => ids.extend(tree.change_names().ok()?.iter().map(|name| tree.root.id(name))),
            "spec" => ids.extend(tree.spec_names().ok()?.iter().map(|name| tree.spec_id(name))),
            _ => return None,
        }
    }
    Some(ids)
}
