//! `--new`, and the hook that uses it.

use crate::fix::{BOIL, HEAD, POUR, SPEC, added, delta_of, kettle, modified, rules};
use crate::support::*;

const OLD: &str = "openspec/specs/lid/spec.md";

fn with_an_old_fault() -> Project {
    kettle().file(OLD, &added(POUR)).committed()
}

#[test]
fn only_what_the_base_lacks_is_shown_and_fails() {
    let project = with_an_old_fault();
    project.git("tag start");
    project.git("mv openspec/specs/lid openspec/specs/cap");
    project.run("check --staged").exits(1);
    assert!(
        !project.run("check --staged --new").exits(0).says("1 not new").stdout.contains("Purpose")
    );

    project.write(SPEC, format!("{HEAD}### Requirement: Hum\nIt SHALL hum.\n"));
    project.run("check --staged --new").exits(0);
    project.commit();
    let report = project.report("check --since start --new", 1);
    assert_eq!(rules(&report, "error"), ["openspec/missing-scenario"]);
}

#[test]
fn before_the_first_commit_everything_is_new_and_without_git_nothing_passes() {
    let project = kettle().file(OLD, &added(POUR));
    project.run("check --new").exits(3).prints("cannot tell what is new");
    project.git("init -q");
    project.run("check --new").exits(1);
}

#[test]
fn a_draft_is_a_note_and_a_fault_in_an_untouched_change_is_a_warning() {
    let project =
        kettle().file(&delta_of("theirs"), &modified(&POUR.replace("drip", "spill"))).committed();
    project.write("openspec/changes/idea/proposal.md", "## Why\nTea is slow.\n");
    project.write(SPEC, format!("{HEAD}{BOIL}"));
    project.git("add -A");
    let report = project.report("check --staged --new", 0);
    assert_eq!(rules(&report, "note"), ["openspec/no-deltas", "audit/direct-edit"]);
    assert_eq!(rules(&report, "warning"), ["audit/missing-requirement"]);

    project.write("openspec/changes/theirs/tasks.md", "- [ ] 1.1 Do it\n");
    project.git("add -A");
    project.run("check --staged --new").exits(1);
}

#[test]
fn an_archive_touches_no_other_change_and_a_change_that_lost_its_deltas_is_no_draft() {
    let project = kettle();
    for (change, degrees) in [("mine", "90"), ("theirs", "95")] {
        project.write(&delta_of(change), modified(&BOIL.replace("100", degrees)));
        project.write(&format!("openspec/changes/{change}/proposal.md"), "## Why\nTea.\n");
    }
    let project = project.committed();
    project.run("check --new").exits(0).says("nothing differs from the last commit");
    project.run("archive mine").exits(0);
    assert_eq!(rules(&project.report("check --new", 0), "warning"), ["audit/stale-base"]);
    project.git("rm -rq openspec/changes/theirs/specs");
    assert_eq!(rules(&project.report("check --new", 1), "error"), ["openspec/no-deltas"]);
}

#[cfg(unix)]
#[test]
fn the_base_costs_nothing_and_excuses_nothing_that_it_cannot_check() {
    let provider = Provider::echo();
    let workflow = dedent(
        "
        steps:
          ask: { llm: { prompt: \"{{ 'a.md' | read }}\" } }
          log: { tool: shell.run, with: { command: [sh, -c, 'echo ran >> log'] } }
          changed: { tool: git.changed }
          say: { tool: core.report, with: { findings: [{ message: 'Looked at {{ steps.changed.output | length }}' }] } }",
    );
    let config = provider.config() + "\npermissions: { commands: [sh] }";
    let project = Project::with(&workflow).config(&config).file("a.md", "old").committed();
    project.write("a.md", "new");
    project.run("w --new").exits(1);
    assert_eq!((provider.count(), project.read("log")), (1, "ran\n".to_owned()));
}

#[test]
fn a_new_hook_lets_old_faults_through_and_runs_several_workflows() {
    let project = with_an_old_fault();
    let strict = "steps: { a: { if: \"'stop' is file\", tool: core.report, with: { findings: [{ message: Stop }] } } }";
    project.write("workflows/house.yaml", strict);
    project.run("hook install check strict=false house --fail-on warning").exits(0);
    let hook = project.read(".git/hooks/pre-commit");
    assert!(
        hook.contains("--new check strict=false ||")
            && hook.contains("--new house --fail-on warning ||"),
        "{hook}"
    );
    project.commit();

    project.write("stop", "");
    project.git("add -A");
    project.try_git("commit -m stop").exits(1).says("Stop");
    project.git("rm -qf stop");
    project.run("hook install --all").exits(0);
    project.try_git("commit --allow-empty -m old").exits(1).says("missing-purpose");
}

#[test]
fn github_is_given_notes_only_when_they_are_asked_for() {
    let project = Project::with(
        "steps: { a: { tool: core.report, with: { findings: [{ message: Hm, level: note }] } } }",
    );
    assert_eq!(project.run("w --format github").exits(0).stdout, "");
    project.run("w --format github --verbose").exits(0).prints("::notice");
    project.run("w --format github --fail-on note").exits(1).prints("::notice");
}
