//! Completion: a shell's script for the commands and flags, which asks the program for the names of
//! workflows, inputs, changes and specs.

use clap::CommandFactory;
use clap_complete::Shell;

use super::args::{Cli, CompletionsArgs};
use super::session::Session;
use super::{Exit, console, short};
use crate::engine::{Project, Target};
use crate::openspec::Roots;
use crate::text::format::shell_quoted;
use crate::text::schema::Schema;

const BASH: &str = r#"_specloom() {
    COMPREPLY=()
    _specloom_flags "$@"
    local name
    while IFS= read -r name; do
        COMPREPLY+=("$name")
    done < <("${COMP_WORDS[0]}" __complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    [[ ${COMPREPLY[*]} != *= ]] || compopt -o nospace 2>/dev/null || true
}

_specloom_flags() {"#;
const ZSH: &str = r#"_specloom() {
    local -a names
    names=(${(f)"$("$words[1]" __complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
    compadd -S '' -- ${(M)names:#*=}
    compadd -- ${names:#*=}
    _specloom_flags "$@"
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

/// Prints nothing for a project that cannot be read, as the next command says why.
pub fn complete(session: &Session, words: &[String]) -> Exit {
    // Bash makes three words of `change=add`, and completes only the last.
    let (words, is_split) = rejoined(words);
    if let Some((typed, before)) = words.split_last()
        && let Ok(project) = session.open(None, &[])
    {
        let mut names = candidates(&project, before, typed).unwrap_or_default();
        // A name that the shell would act on is not put on its command line.
        let is_plain =
            |name: &str| name.split('=').all(|part| part.is_empty() || shell_quoted(part) == part);
        names.retain(|name| name.starts_with(typed) && is_plain(name));
        for name in &names {
            let shown =
                name.split_once('=').filter(|_| is_split).map_or(&**name, |(_, value)| value);
            console::verbatim(&format!("{shown}\n"));
        }
    }
    Exit::Clean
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

fn candidates(project: &Project, before: &[String], typed: &str) -> Option<Vec<String>> {
    let workflows =
        || Some(project.all_workflows().ok()?.iter().map(|one| one.name().to_owned()).collect());
    let Some(first) = short::first_word(before) else { return workflows() };
    let rest = match &*before[first] {
        "graph" | "compile" | "copy" | "run" | "watch" if before.len() == first + 1 => {
            return workflows();
        }
        "run" | "watch" => &before[first + 1..],
        command if short::is_command(command) => return None,
        _ => &before[first..],
    };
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
    let next =
        Schema::new(&plan.spec.input_schema).required().into_iter().filter(is_open).nth(bare);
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
