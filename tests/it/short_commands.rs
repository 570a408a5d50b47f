//! `specloom NAME`, bare words as inputs, and the completion of names.

use crate::fix::{POUR, added, delta_of, kettle};
use crate::support::*;

const GREET: &str =
    "inputs: { loud: { default: false }, who: { type: string }, times: { type: integer } }
steps: { a: { tool: core.value, with: { value: 1 } } }
outputs: { said: '{{ inputs.who * inputs.times }}' }";

#[test]
fn bare_words_fill_the_required_inputs_in_order() {
    let project = Project::with(GREET);
    for line in ["w hi 2", "-q -C . w 2 who=hi", "run w hi times=2"] {
        assert_eq!(project.run(line).exits(0).stdout, "hihi\n");
    }
    project.run_words(&["w", "a b=c", "1"]).exits(0).prints("a b=c");
    project.run("w hi 2 more").exits(2).says("`more` is not NAME=VALUE");
}

#[test]
fn a_command_wins_and_a_misspelt_name_gets_a_suggestion() {
    let project =
        Project::new().file("workflows/list.yaml", GREET).file("workflows/new.yaml", GREET);
    project.run("list").exits(0).prints("archive-all");
    project.run("new hi 1").exits(0).prints("hi");
    project.run("rename --help").exits(0).prints("from=STRING");
    project.run("help diff").exits(0).prints("word by word");
    project.run("check c").exits(2).says("`change=c`");
    project.run("chek").exits(2).says("did you mean `check`?");
    project.run("doctro").exits(2).says("did you mean `doctor`?");
}

#[test]
fn a_slip_on_the_command_line_gets_the_hint_that_mends_it() {
    let project = Project::new().file("workflows/vague.yaml", GREET).committed();
    for (line, hint) in [
        ("adr Keep loans in SQLite", "in quotes, as in `'Keep loans in SQLite'`"),
        ("new x spec=loans modify=Lend a tool", "in quotes, as in `modify='Lend a tool'`"),
        ("new x loans", "needs its name, as in `spec=loans`"),
        ("new x --spec loans", "write `spec=loans`"),
        ("new x --spec=loans", "write `spec=loans`"),
        ("archive x --allow-open-tasks", "write `allow_open_tasks=true`"),
        ("hook install check vage", "did you mean the workflow `vague`?"),
        ("hook install check --help", "`specloom hook install --help`"),
        ("fix", "did you mean `check --fix`?"),
        ("nonesuch", "your own workflows are looked for in `workflows/`"),
    ] {
        project.run(line).exits(2).says(hint);
    }
}

#[test]
fn diff_takes_a_bare_id() {
    let project = kettle().file(&delta_of("c"), &added(&POUR.replace("Pour", "Tip")));
    let named = project.run("diff change=c").exits(0).prints("Tip");
    assert_eq!(project.run("diff c").exits(0).stdout, named.stdout);
    project.run("diff change=c d").exits(2).says("`d` is not NAME=VALUE");
}

#[test]
fn check_takes_one_change_or_one_spec() {
    let project = kettle()
        .file("openspec/specs/lid/spec.md", &added(POUR))
        .file(&delta_of("c"), &added(POUR));
    project.run("check spec=kettle").exits(0).says("read 1 spec and 0 changes");
    project.run("check change=c").exits(0);
    project.run("check spec=lid").exits(1);
    project.run("check change=d").exits(3).says("there is no");
}

#[cfg(unix)]
#[test]
fn bash_completes_workflows_inputs_and_ids() {
    let project = kettle().file(&delta_of("add-lid"), "").file(&delta_of("add$(x)"), "");
    project.write("script", project.run("completions bash").exits(0).stdout);
    for (words, expected) in [
        ("arc", "archive archive-all"),
        ("run sta", "status"),
        ("archive add", "add-lid"),
        ("diff ch", "change="),
        ("diff add", "add-lid"),
        ("check --fi", "--fix"),
        ("check --format j", "json junit"),
        ("hook install che", "check check-draft"),
        ("diff change = a", "add-lid"),
        ("-C . check spec =", "kettle"),
    ] {
        let typed = format!(
            "source ./script; COMP_WORDS=({} {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _specloom specloom \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo ${{COMPREPLY[*]}}",
            env!("CARGO_BIN_EXE_specloom")
        );
        let output = Output::of(project.program("bash").args(["-c", &typed]).spawn().unwrap());
        assert_eq!(output.stdout.trim(), expected, "{words}");
    }
}
