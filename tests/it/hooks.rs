//! Real commits through the installed hook.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::Project;

const HOOK: &str = ".git/hooks/pre-commit";
const SPEC: &str = "openspec/specs/lamp/spec.md";
const SOUND: &str = "# Lamp\n\n## Purpose\nHow the lamp behaves when it is switched on and off by \
    hand.\n\n## Requirements\n\n### Requirement: Light\nIt SHALL light.\n\n#### Scenario: On\n\
    - **WHEN** switched on\n- **THEN** it lights\n";
const BROKEN: &str = "# Lamp\n";

fn repository_with(spec: &str) -> Project {
    let project = Project::new().file(SPEC, spec);
    project.git("init -q -b main");
    project
}

#[cfg(unix)]
fn script(project: &Project, path: &str, text: &str) {
    project.write(path, text);
    fs::set_permissions(project.path(path), fs::Permissions::from_mode(0o755)).unwrap();
}

/// The hook stops a broken spec, and lets a sound one through. `git` says where.
#[track_caller]
fn assert_guards(project: &Project, git: &str, spec: &str) {
    project.write(spec, BROKEN);
    project.git(&format!("{git}add -A"));
    project.try_git(&format!("{git}commit -m broken")).exits(1).says("error[openspec/");
    project.write(spec, format!("{SOUND}- **AND** {}\n", fastrand::u64(..)));
    project.git(&format!("{git}add -A"));
    project.git(&format!("{git}commit -m sound"));
}

#[test]
fn the_first_commit_is_checked_and_so_is_only_what_is_staged() {
    let project = repository_with(BROKEN);
    project.run("hook install").exits(0).prints(".git/hooks/pre-commit: installed");
    assert_guards(&project, "", SPEC);

    project.write(SPEC, BROKEN);
    project.git("add -A");
    project.write(SPEC, SOUND);
    project.try_git("commit -m x").exits(1);
    assert_eq!(project.read(SPEC), SOUND);
    project.git("add -A");
    project.write(SPEC, BROKEN);
    project.git("commit -m x");
    assert_eq!((&*project.read(SPEC), &*project.git("stash list").stdout), (BROKEN, ""));

    // Each of these commits from an index of its own.
    project.try_git("commit -a -m x").exits(1).says("error[openspec/");
    project.try_git(&format!("commit -m x {SPEC}")).exits(1).says("error[openspec/");
    project.git("add -A");
    project.write(SPEC, format!("{SOUND}- **AND** more\n"));
    project.git("commit -a -m x");

    project.run("hook uninstall").exits(0);
    assert!(!project.has(HOOK));
}

#[test]
fn deleting_or_renaming_a_record_that_another_names_is_stopped() {
    let project = Project::example().committed();
    project.run("hook install --fail-on warning").exits(0);
    project.write("specloom.yaml", "rules: { audit/overlap: off }");
    project.write(
        "docs/adr/0001-keep-records-in-sqlite.md",
        project.read("docs/adr/0001-keep-records-in-sqlite.md")
            + "\nSee [notices](0003-send-notices-by-email-only.md).\n",
    );
    project.commit();
    let record = "docs/adr/0003-send-notices-by-email-only.md";
    for change in [format!("rm -q {record}"), format!("mv {record} docs/adr/0003-other.md")] {
        project.git(&change);
        project.try_git("commit -m x").exits(1).says("[adr/");
        project.git("reset -q --hard");
    }
}

#[test]
fn it_works_below_the_top_and_in_a_worktree() {
    let project =
        Project::new().file(&format!("it's here/{SPEC}"), SOUND).file(&format!("b/{SPEC}"), SOUND);
    let project = project.file(SPEC, BROKEN).committed();
    for folder in ["it's here", "b"] {
        project.run_words(&["-C", folder, "hook", "install"]).exits(0);
    }
    assert_guards(&project, "", &format!("it's here/{SPEC}"));
    project.git("worktree add -q ../linked");
    assert_guards(&project, "-C ../linked ", &format!("../linked/b/{SPEC}"));
    project.write(&format!("../linked/b/{SPEC}"), BROKEN);
    project.try_git("-C ../linked/b commit -a -m x").exits(1).says("error[openspec/");

    project.run("-C b hook uninstall").exits(0);
    project.git("-C ../linked commit -a -m x");
    assert_guards(&project, "", &format!("it's here/{SPEC}"));
}

#[cfg(unix)]
#[test]
fn an_existing_hook_still_runs_and_comes_back_whole() {
    let shell = "#!/usr/bin/env bash\necho ran >>../log\nexit 0\n";
    let other = "#!/usr/bin/env perl\nopen(my $log, '>>', '../log'); print $log \"ran\\n\";\n";
    for (text, is_linked) in [(shell, false), (other, false), (shell, true)] {
        let project = repository_with(SOUND);
        script(&project, if is_linked { "theirs" } else { HOOK }, text);
        if is_linked {
            symlink("../../theirs", project.path(HOOK)).unwrap();
        }
        let before = project.snapshot();
        project.run("hook install").exits(0);
        project.run("hook install").exits(0).prints("updated");
        project.run("hook uninstall").exits(0);
        assert_eq!(project.snapshot(), before);
        project.run("hook install").exits(0);
        assert_guards(&project, "", SPEC);
        assert_eq!(project.read("../log"), "ran\n");
        assert!(!is_linked || project.read("theirs") == text);
    }
}

#[cfg(unix)]
#[test]
fn a_hook_that_was_turned_off_stays_off() {
    let project = repository_with(SOUND).file(HOOK, "#!/bin/sh\nexit 1\n");
    project.run("hook install").exits(0);
    assert_guards(&project, "", SPEC);
}

#[test]
fn the_hooks_path_is_respected() {
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_specloom")).parent().unwrap();
    let separator = if cfg!(windows) { ';' } else { ':' };
    let path = format!("{}{separator}{}", folder.display(), std::env::var("PATH").unwrap());
    let project = repository_with(SOUND).env("PATH", &path);
    project.git("config core.hooksPath .githooks");
    project.run("-C openspec/.. hook install").exits(0).prints(".githooks/pre-commit");
    assert!(
        !project.read(".githooks/pre-commit").contains(&*folder.to_string_lossy()),
        "it is shared"
    );
    assert_guards(&project, "", SPEC);

    // A folder that serves all of a user's repositories must not bring specloom to the others.
    project.git("config --unset core.hooksPath");
    project.git(&format!("config --global core.hooksPath {}", project.path("../hooks").display()));
    project.run("hook install").exits(0);
    assert_guards(&project, "", SPEC);
    project.write(&format!("../other/{SPEC}"), BROKEN);
    for line in ["init -q", "add -A", "commit -m x"] {
        project.git(&format!("-C ../other {line}"));
    }
}

#[cfg(unix)]
#[test]
fn what_could_not_work_is_refused_with_the_fix() {
    Project::new().run("hook install").exits(2).says("`git init`");
    let project = repository_with(SOUND);
    project.run("hook install chek").exits(2).says("did you mean `check`?");
    project.run("hook install --frozn").exits(2).says("--frozn");
    project.run("hook install archive").exits(2).says("`change` is required");
    script(
        &project,
        HOOK,
        "#!/usr/bin/env bash\n# File generated by pre-commit: https://pre-commit.com\n",
    );
    project.run("hook install").exits(2).says(".pre-commit-config.yaml");
    project.run("hook uninstall").exits(0).prints("not installed");
    assert!(project.has(HOOK));
}

#[test]
fn a_merge_is_checked_too() {
    let project = repository_with(SOUND).committed();
    project.git("switch -q -c bad");
    project.write(SPEC, BROKEN);
    project.commit();
    project.git("switch -q main");
    project.run("hook install").exits(0);
    project.try_git("merge --no-ff -m x bad").exits(1).says("error[openspec/");
}

#[cfg(unix)]
#[test]
fn doctor_knows_when_commits_go_unchecked_and_so_does_the_hook() {
    let project = Project::new()
        .file(&format!("a/{SPEC}"), SOUND)
        .file(&format!("b/{SPEC}"), SOUND)
        .committed();
    let is_checked = |folder: &str| {
        project.run(&format!("-C {folder} doctor")).stdout.contains("each commit is checked")
    };
    script(&project, HOOK, "#!/bin/sh\n# TODO add specloom\n");
    assert!(!is_checked("."));
    project.run("-C a hook install").exits(0);
    assert_eq!([".", "a", "b"].map(is_checked), [false, true, false]);
    fs::set_permissions(project.path(HOOK), fs::Permissions::from_mode(0o644)).unwrap();
    assert!(!is_checked("a"));
    project.run("-C a hook install").exits(0);
    project.git("mv a moved");
    project.git("commit -m x").says("./a is not here to be checked");
}
