//! Generates the reference of commands from the help text.

use clap::{Arg, Command, CommandFactory};

use super::Cli;
use crate::text::generated::{assert_current, table};

const INTRODUCTION: &str = "\
# Command reference

Generated from the program's `--help`. [Commands](../commands.md) has the rest: values, previews, exit
statuses and JSON.
";

#[test]
fn the_reference_of_commands_is_current() {
    let cli = Cli::command();
    let mut page = format!("{INTRODUCTION}\n## Any command\n{}", arguments(&cli));
    let shown = cli.get_subcommands().filter(|command| !command.is_hide_set());
    shown.for_each(|command| describe(command, "specloom", &mut page));
    assert_current("docs/reference/commands.md", &page);
}

fn describe(command: &Command, parent: &str, page: &mut String) {
    let name = format!("{parent} {}", command.get_name());
    if !command.is_subcommand_required_set() {
        let about = command.get_long_about().or(command.get_about()).unwrap().to_string();
        let about = about.replace("\n\n", ". ");
        *page += &format!("\n## {name}\n\n{}.\n", about.trim_end_matches('.'));
        *page += &arguments(command);
    }
    command
        .get_subcommands()
        .filter(|one| !one.is_hide_set())
        .for_each(|inner| describe(inner, &name, page));
}

fn arguments(command: &Command) -> String {
    let rows = command.get_arguments().map(|one| [format!("`{}`", spelling(one)), meaning(one)]);
    table(["Argument", "Meaning"], rows)
}

fn spelling(argument: &Arg) -> String {
    let mut value = argument.get_value_names().map(|names| names[0].to_string()).unwrap();
    if argument.is_positional() {
        if !argument.is_required_set() {
            value = format!("[{value}]");
        }
        let repeats = matches!(argument.get_action(), clap::ArgAction::Append);
        return value + if repeats { "..." } else { "" };
    }
    let short = argument.get_short().map(|letter| format!("-{letter}"));
    let long = argument.get_long().map(|word| format!("--{word}"));
    let names = short.into_iter().chain(long).collect::<Vec<_>>().join(", ");
    match (argument.get_action().takes_values(), argument.is_require_equals_set()) {
        (false, _) => names,
        (true, false) => format!("{names} {value}"),
        (true, true) => format!("{names}[={value}]"),
    }
}

fn meaning(argument: &Arg) -> String {
    let help = argument.get_help().unwrap_or_else(|| panic!("{} has no help", argument.get_id()));
    let mut meaning = help.to_string();
    if !argument.get_action().takes_values() {
        return meaning;
    }
    let choices = argument.get_possible_values();
    let choices: Vec<_> = choices.iter().map(|one| format!("`{}`", one.get_name())).collect();
    if !choices.is_empty() {
        meaning += &format!(": {}", choices.join(", "));
    }
    if let [default] = argument.get_default_values() {
        meaning += &format!(" [default: {}]", default.display());
    }
    meaning
}
