//! The merge driver, and `--fix` during a conflicted merge.

use super::*;
use crate::fix::{HEAD, POUR, SPEC, added};

/// Two branches that git cannot merge, with the second checked out.
fn diverged() -> Project {
    let project = repository();
    archive_on_branch(
        &project,
        "cooler",
        &format!("{}\n{}", boil("100", "95"), added(&requirement("Hum"))),
    );
    archive_on_branch(
        &project,
        "quieter",
        &format!("{}\n{}", boil("twice", "once"), added(&requirement("Glow"))),
    );
    project
}

fn both() -> String {
    let boil = BOIL.replace("100", "95").replace("twice", "once");
    format!("{HEAD}{boil}\n{POUR}\n{}\n{}", requirement("Glow"), requirement("Hum"))
}

#[test]
fn the_driver_serves_merges_and_rebases_until_it_is_uninstalled() {
    let project = diverged();
    let settings = project.read(".git/config");
    for _ in 0..2 {
        project.run("hook install --merge-driver").exits(0);
    }
    assert!(!project.has(".git/hooks/pre-commit"));
    assert_eq!(project.git("status --porcelain").stdout, "");
    for command in ["merge -q -m merge cooler", "rebase -q cooler"] {
        project.git("checkout -q -B trial quieter");
        project.git(command);
        assert_eq!(project.read(SPEC), both());
        project.run("check --since start --fail-on note").exits(0);
    }
    project.run("hook uninstall").exits(0).prints("taken out");
    assert_eq!(project.read(".git/config"), settings);
    project.git("checkout -q quieter");
    project.try_git("merge -q cooler").exits(1);
}

#[test]
fn a_true_conflict_stops_the_merge_with_markers_around_its_line() {
    let project = diverged();
    archive_on_branch(
        &project,
        "tepid",
        &format!("{}\n{}", boil("100", "60"), added(&requirement("Glow"))),
    );
    project.run("hook install --merge-driver").exits(0);
    project.try_git("merge -q cooler").exits(1);
    let sides = project.read(SPEC);
    let marked: Vec<&str> =
        sides.lines().skip_while(|line| !line.starts_with("<<<<<<<")).take(5).collect();
    assert!(
        marked[1].contains("60") && marked[3].contains("95") && marked[4].starts_with(">>>>>>>"),
        "{sides}"
    );
    assert_eq!(sides.matches("<<<<<<<").count(), 1);
    assert_eq!(project.report("check --fix", 1)["writes"], serde_json::json!([]));
}

#[test]
fn git_merges_as_before_where_the_program_is_gone_or_cannot_read_the_file() {
    let project = diverged();
    project.run("hook install --merge-driver").exits(0);
    project.edit(".git/config", "command -v specloom || echo ", "echo /gone");
    project.try_git("merge -q cooler").exits(1);
    assert!(["<<<<<<<", "Hum", "Glow"].iter().all(|text| project.read(SPEC).contains(text)));

    let project = repository();
    project.run("hook install --merge-driver").exits(0);
    for (branch, old, new) in [("a", "tea", &b"caf\xe9"[..]), ("b", "drip", b"drop")] {
        project.git(&format!("checkout -q -b {branch} start"));
        let text = project.read(SPEC);
        let (before, after) = text.split_once(old).unwrap();
        project.write(SPEC, [before.as_bytes(), new, after.as_bytes()].concat());
        project.commit();
    }
    project.git("merge -q -m merge a");
    let merged = String::from_utf8_lossy(&project.snapshot()[SPEC]).into_owned();
    assert!(merged.contains("caf\u{fffd}") && merged.contains("drop"), "{merged}");
}

#[test]
fn fix_does_the_same_from_the_index() {
    for (command, is_crlf) in
        [("merge cooler", false), ("-c merge.conflictStyle=diff3 rebase cooler", true)]
    {
        let project = diverged();
        if is_crlf {
            project.git("config core.autocrlf true");
        }
        project.try_git(command).exits(1);
        let conflicted = project.read(SPEC);
        project.run("check").exits(1).prints("`--fix` merges");
        project.run("check --fix --dry-run").exits(0).prints("-<<<<<<<");
        assert_eq!(project.read(SPEC), conflicted);
        project.run("check --fix").exits(0).prints("`git add` it");
        assert_eq!(project.read(SPEC), if is_crlf { both().replace('\n', "\r\n") } else { both() });
        project.run("runs undo last").exits(0);
        assert_eq!(project.read(SPEC), conflicted);
    }
}

#[test]
fn fix_keeps_what_was_edited_by_hand_during_the_merge() {
    let project = diverged();
    project.try_git("merge cooler").exits(1);
    let edit =
        |text: &str| text.replace("for tea", "for coffee").replace("SHALL Hum", "SHALL Hum softly");
    project.write(SPEC, edit(&project.read(SPEC)));
    project.run("check --fix").exits(0);
    assert_eq!(project.read(SPEC), edit(&both()));

    project.git("checkout --ours -- .");
    assert_eq!(project.report("check --fix", 0)["writes"], serde_json::json!([]));
}

#[test]
fn base_files_are_merged_by_requirement() {
    let project = repository().file(
        &delta_of("both"),
        &format!("{}\n{}", boil("hot\n", "warm\n"), POUR.replace("tilts", "tips")),
    );
    project.commit();
    project.git("tag -f start");
    archive_on_branch(&project, "cooler", &boil("100", "95"));
    archive_on_branch(&project, "neater", &modified(&POUR.replace("drip", "splash")));
    project.try_git("merge cooler").exits(1).prints(".specloom-base.json");
    project.run("check --fix").exits(0);
    assert!(
        ["95", "splash", "warm", "tips"]
            .iter()
            .all(|word| project.read(&delta_of("both")).contains(word))
    );
}
