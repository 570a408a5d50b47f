//! An entry keeps the base that its author saw, whatever happens to its files and its branch.

use serde_json::Value;

use crate::support::Project;

pub const SPEC: &str = "openspec/specs/kettle/spec.md";
pub const DELTA: &str = "openspec/changes/x/specs/kettle/spec.md";
pub const RECORD: &str = "openspec/changes/x/.specloom-base.json";
pub const OLD: &str = "It SHALL stop at 100 degrees.";
pub const OURS: &str = "It SHALL stop at 95 degrees.";
pub const NEWER: &str = " It MUST cut the power when it is dry.";

pub fn requirement(name: &str, text: &str) -> String {
    format!(
        "### Requirement: {name}\n{text}\n\n#### Scenario: Works\n- **WHEN** it is on\n\
         - **THEN** it heats\n\n"
    )
}

pub fn spec(requirements: &str) -> String {
    let purpose = "Describes how the kettle heats water, and when it stops doing so.";
    format!("# Kettle\n\n## Purpose\n{purpose}\n\n## Requirements\n\n{requirements}")
}

pub fn modified(text: &str) -> String {
    format!("## MODIFIED Requirements\n\n{}", requirement("Boil", text))
}

pub fn kettle() -> Project {
    Project::new().file(SPEC, &spec(&requirement("Boil", OLD)))
}

/// The change `x` is committed, and the spec is still as its author saw it.
pub fn written() -> Project {
    kettle().committed().file(DELTA, &modified(OURS)).committed()
}

pub fn edit_spec(project: &Project) {
    project.edit(SPEC, OLD, &format!("{OLD}{NEWER}"));
    project.commit();
}

/// Archives another change, which adds the newer sentence.
pub fn archive_rival(project: &Project, arguments: &str) {
    project.write("openspec/changes/y/specs/kettle/spec.md", modified(&format!("{OLD}{NEWER}")));
    project.run(&format!("run archive change=y{arguments}")).exits(0);
}

#[track_caller]
pub fn assert_stale(project: &Project, change: &str, source: &str) {
    let archive = project.run(&format!("run archive change={change} --dry-run"));
    archive.exits(3).says("audit/stale-base").says(&format!("its base is {source}"));
}

#[track_caller]
pub fn assert_archives(project: &Project, change: &str) {
    project.run(&format!("run archive change={change} --dry-run")).exits(0);
}

fn move_file(project: &Project, from: &str, to: &str) {
    project.write(to, project.read(from));
    project.git(&format!("rm -q -f {from}"));
}

#[test]
fn a_base_survives_what_is_done_to_the_files_before_and_after_it_is_committed() {
    const MOVED: &str = "openspec/changes/z/specs/kettle/spec.md";
    type Rearrange = fn(&Project);
    let cases: [(&str, Rearrange); 8] = [
        ("z", |project| project.rename("openspec/changes/x", "openspec/changes/z")),
        ("z", |project| {
            move_file(project, DELTA, MOVED);
            project.edit(MOVED, "95", "90");
        }),
        ("z", |project| {
            project.write(MOVED, project.read(DELTA));
            project.commit();
            project.write(DELTA, format!("## ADDED Requirements\n{}", requirement("Hum", OLD)));
        }),
        ("x", |project| {
            project.rename("openspec/specs/kettle", "openspec/specs/boiler");
            project.commit();
            move_file(project, DELTA, "openspec/changes/x/specs/boiler/spec.md");
        }),
        ("x", |project| {
            project.edit(SPEC, ": Boil", ": Heat");
            project.commit();
            project.edit(DELTA, ": Boil", ": Heat");
        }),
        ("x", |project| {
            project.remove("openspec/changes/x");
            project.commit();
            project.write(DELTA, modified(&OURS.replace("95", "90")));
        }),
        ("x", |project| {
            project.write(DELTA, project.read(DELTA).replace("- ", "* ").replace('\n', "\r\n"));
        }),
        ("x", |project| {
            project.write(DELTA, "## REMOVED Requirements\n### Requirement: Boil\n");
        }),
    ];
    for (change, rearrange) in cases {
        let project = written();
        edit_spec(&project);
        rearrange(&project);
        assert_stale(&project, change, "from git");
        project.commit();
        assert_stale(&project, change, "from git");
    }
}

#[test]
fn a_delta_that_was_misplaced_keeps_its_age() {
    for wrong in ["specs/ketle/spec.md", "spec/kettle/Spec.md"] {
        let wrong = format!("openspec/changes/x/{wrong}");
        let project = kettle().committed().file(&wrong, &modified(OURS)).committed();
        let fresh = kettle().committed().file(&wrong, &modified(OURS)).committed();
        edit_spec(&project);
        for one in [&project, &fresh] {
            move_file(one, &wrong, DELTA);
            one.commit();
        }
        assert_stale(&project, "x", "from git");
        assert_archives(&fresh, "x");
    }
}

#[test]
fn a_project_that_moves_within_its_repository_keeps_its_history() {
    let project = written();
    edit_spec(&project);
    project.write("app/specloom.yaml", "");
    project.rename("openspec", "app/openspec");
    project.commit();
    project.run("-C app run").exits(1).prints("audit/stale-base");
}

#[test]
fn an_entry_from_a_branch_is_stale_however_the_branch_comes_in() {
    for lines in [
        &["merge -q --no-edit topic"][..],
        &["merge -q --no-commit topic"],
        &["merge -q --squash topic"],
        &["merge -q --squash topic", "commit -q -m squashed"],
        &["cherry-pick -n topic"],
        &["cherry-pick topic"],
        &["checkout -q topic", "merge -q --no-edit main"],
        &["checkout -q topic", "rebase -q main"],
    ] {
        let project = kettle().committed();
        project.git("checkout -q -b topic");
        project.write(DELTA, modified(OURS));
        project.commit();
        project.git("checkout -q main");
        edit_spec(&project);
        for line in lines {
            project.git(line);
        }
        assert_stale(&project, "x", "from git");
        project.run("run --staged").exits(1).prints("audit/stale-base");
        project.edit(DELTA, OURS, &format!("{OURS}{NEWER}"));
        assert_archives(&project, "x");
    }
}

#[test]
fn a_merge_of_two_edits_to_the_delta_advances_its_base_only_if_one_side_did() {
    for (rebases, takes_in) in [(false, false), (true, false), (false, true)] {
        let project = written();
        project.git("checkout -q -b topic");
        project.edit(DELTA, "it heats", "it warms");
        project.commit();
        project.git("checkout -q main");
        edit_spec(&project);
        project.edit(
            DELTA,
            "95 degrees.",
            &format!("90 degrees.{}", if takes_in { NEWER } else { "" }),
        );
        if rebases {
            project.run("tools call openspec.rebase change=x").exits(0);
        }
        project.commit();
        project.git("checkout -q topic");
        project.git("merge -q --no-edit main");
        if rebases || takes_in {
            assert_archives(&project, "x")
        } else {
            assert_stale(&project, "x", "from git")
        }
    }
}

#[test]
fn a_stashed_entry_keeps_its_base() {
    let project = kettle().committed().file(DELTA, &modified(OURS));
    project.git("stash -q -u");
    edit_spec(&project);
    project.git("stash apply -q");
    assert_stale(&project, "x", "from git");
}

#[test]
fn an_uncommitted_entry_is_held_to_what_was_checked_out_when_it_was_saved() {
    let at = |project: Project, day: &str| {
        project.env("GIT_COMMITTER_DATE", &format!("{day}T00:00:00Z"))
    };
    let project =
        at(kettle(), "2020-01-01").committed().env("GIT_AUTHOR_DATE", "2020-01-01T00:00:00Z");
    project.git("checkout -q -b upstream");
    edit_spec(&project);
    project.git("checkout -q main");
    project.write(DELTA, modified(OURS));
    let in_2021 = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_620_000_000);
    let file = std::fs::File::options().write(true).open(project.path(DELTA)).unwrap();
    file.set_modified(in_2021).unwrap();
    let project = at(project, "2022-01-01");
    project.git("merge -q upstream");
    assert_stale(&project, "x", "guessed");
}

#[test]
fn a_rebased_commit_whose_original_is_gone_is_dated_by_its_author() {
    let project = kettle().committed();
    edit_spec(&project);
    project.write(DELTA, modified(OURS));
    project.git("add -A");
    project.git("commit -q -m rebased --date=2020-01-01T00:00:00Z");
    assert_stale(&project, "x", "guessed");

    // The guess is kept apart from facts, and is still shown as a guess.
    let rival = modified(&format!("{OLD}{NEWER} It SHALL chime."));
    project.write("openspec/changes/y/specs/kettle/spec.md", rival);
    project.run("run archive change=y").exits(0);
    let record: Value = serde_json::from_str(&project.read(RECORD)).unwrap();
    assert_eq!(record["specs"], serde_json::json!({}));
    assert_stale(&project, "x", "guessed");
    project.run("tools call openspec.rebase change=x").exits(0);
    assert_archives(&project, "x");
}

#[test]
fn text_that_was_taken_in_and_then_struck_does_not_come_back() {
    for (has_git, commits) in [(true, true), (true, false), (false, false)] {
        let project = if has_git { written() } else { kettle().file(DELTA, &modified(OURS)) };
        let commit = || commits.then(|| project.commit());
        archive_rival(&project, "");
        commit();
        assert_stale(&project, "x", "recorded");
        project.write(DELTA, modified(&format!("{OURS}{NEWER}")));
        commit();
        assert_archives(&project, "x");
        project.edit(SPEC, NEWER, "");
        commit();
        assert_stale(&project, "x", "");

        // The recorded text is the present one again, yet a rebase must count.
        project.run("tools call openspec.rebase change=x").exits(0);
        commit();
        project.edit(DELTA, "95", "90");
        assert_archives(&project, "x");
    }
}

#[test]
fn a_part_of_an_edit_that_was_taken_in_and_struck_does_not_come_back() {
    let project = written();
    project.edit(SPEC, "it heats", "it heats and the lamp on its lid glows");
    edit_spec(&project);
    project.write(DELTA, modified(&format!("{OURS}{NEWER}")));
    project.commit();
    project.write(SPEC, spec(&requirement("Boil", OLD)));
    project.commit();
    assert_stale(&project, "x", "from git");
}

#[test]
fn text_that_was_taken_in_may_be_reworded_afterwards() {
    let project = written();
    edit_spec(&project);
    project.write(DELTA, modified(&format!("{OURS}{NEWER}")));
    project.commit();
    project.edit(DELTA, "cut the power", "switch off");
    assert_archives(&project, "x");
}

#[test]
fn a_change_that_leaves_the_archive_is_held_to_the_edits_since() {
    let archived = || {
        let project = written();
        let moved = project.run("tools call openspec.archive change=x").exits(0).json();
        project.commit();
        (project, moved["path"].as_str().unwrap().to_owned())
    };
    let (project, _) = archived();
    project.git("revert --no-commit HEAD");
    assert_archives(&project, "x");
    project.commit();
    assert_archives(&project, "x");

    let (project, folder) = archived();
    project.edit(SPEC, "95", "100");
    project.commit();
    project.rename(&folder, "openspec/changes/x");
    assert_stale(&project, "x", "from git");
    project.commit();
    assert_stale(&project, "x", "from git");
}

#[test]
fn an_entry_for_a_requirement_that_another_change_adds_is_held_to_that_text() {
    let adding = "openspec/changes/a/specs/kettle/spec.md";
    let project = Project::new().file(SPEC, &spec(&requirement("Hum", OLD))).committed();
    project.write(adding, modified(OLD).replace("MODIFIED", "ADDED"));
    project.write(DELTA, modified(OURS));
    project.commit();
    project.run("run").exits(0);
    project.edit(adding, OLD, &format!("{OLD}{NEWER}"));
    project.commit();
    project.run("run archive change=a").exits(0);
    assert_stale(&project, "x", "guessed");
}

#[test]
fn history_is_read_through_smudge_filters() {
    let project = kettle();
    project.git("init -q -b main");
    let filter = "[filter \"b\"]\nclean = base64\nsmudge = base64 -d\n";
    project.write(".git/config", project.read(".git/config") + filter);
    project.write(".gitattributes", "/openspec/**/*.md filter=b\n");
    let project = project.committed().file(DELTA, &modified(OURS)).committed();
    assert_archives(&project, "x");
    edit_spec(&project);
    assert_stale(&project, "x", "from git");

    project.edit(SPEC, "100", "99");
    let diff = project.run("tools call git.diff").exits(0).prints(&format!("-{OLD}{NEWER}"));
    assert!(!diff.stdout.contains("+# Kettle"), "{}", diff.stdout);
}

#[test]
fn a_base_survives_a_move_from_outside_the_openspec_folder() {
    for (draft, wording) in [("drafts/x/specs/kettle/spec.md", "90"), ("idea.md", "95")] {
        let project = kettle().committed().file(draft, &modified(OURS)).committed();
        let parked = format!("parked/{draft}");
        edit_spec(&project);
        move_file(&project, draft, &parked);
        project.commit();
        move_file(&project, &parked, DELTA);
        project.edit(DELTA, "95", wording);
        assert_stale(&project, "x", "from git");
        project.commit();
        assert_stale(&project, "x", "from git");
        project.write(DELTA, modified(&format!("{OURS}{NEWER}")));
        assert_archives(&project, "x");
    }
}
