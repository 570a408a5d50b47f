//! `audit/unmerged-archive` and `audit/direct-edit`.

use super::*;
use crate::fix::{EMPTY, POUR, SPEC, added};

const UNMERGED: &str = "audit/unmerged-archive";
const DIRECT: &str = "audit/direct-edit";

fn by_hand(project: &Project, folder: &str, delta: &str) {
    project.write(&delta_of(&format!("archive/{folder}")), delta);
}

#[track_caller]
fn assert_only(project: &Project, flags: &str, change: &str) {
    let found = messages(project, flags, UNMERGED);
    assert!(found.len() == 1 && found[0].contains(&format!("`{change}`")), "{found:?}");
}

#[test]
fn a_merge_that_takes_one_side_is_found_from_either_base() {
    let pairs = [
        (boil("100", "95"), boil("twice", "once")),
        (boil("100", "95"), boil("100", "60")),
        (boil(" and beep twice", ""), boil("100", "95")),
        (added(&requirement("Glow")), added(&requirement("Hum"))),
        (modified(&format!("{POUR}{EMPTY}")), added(&requirement("Hum"))),
    ];
    for (lost, kept) in pairs {
        let project = repository();
        archive_on_branch(&project, "lost", &lost);
        archive_on_branch(&project, "kept", &kept);
        project.git("merge -q --no-commit -X ours lost");
        assert_only(&project, "--staged", "lost");
        project.commit();
        assert_only(&project, "--since start", "lost");
        // A pull request into the branch whose text was lost.
        assert_only(&project, "--since lost", "lost");
        assert_only(&project, "archived=true", "lost");
        assert_eq!(messages(&project, "--no-baseline", UNMERGED), [""; 0]);
        project.run("check --since start").exits(0);
        project.run("check --since start --new --fail-on warning").exits(1);
    }
}

#[test]
fn every_kind_of_entry_that_was_moved_by_hand_is_found() {
    for delta in [
        added(&requirement("Glow")),
        boil("100", "95"),
        "## REMOVED Requirements\n### Requirement: Boil\n".into(),
        "## RENAMED Requirements\n- FROM: `### Requirement: Boil`\n- TO: `### Requirement: Heat`\n"
            .into(),
    ] {
        let project = repository();
        by_hand(&project, "2026-01-02-moved", &delta);
        assert_only(&project, "--since start", "moved");
    }
}

#[test]
fn later_archives_explain_what_they_change() {
    let project = repository();
    archive(&project, "z", &format!("{}\n{}", boil("100", "95"), added(&requirement("Glow"))));
    archive(&project, "y", &boil("100", "90"));
    archive(
        &project,
        "x",
        "## RENAMED Requirements\n- FROM: `### Requirement: Boil`\n- TO: `### Requirement: Heat`\n",
    );
    archive(
        &project,
        "w",
        "## REMOVED Requirements\n### Requirement: Glow\n### Requirement: Pour\n",
    );
    archive(&project, "v", &added(&requirement("Pour")));
    for rule in [UNMERGED, DIRECT] {
        assert_eq!(messages(&project, "--since start", rule), [""; 0]);
    }
    project.run("rename spec=kettle from=Heat to=Warm").exits(0);
    project.run("rename spec=kettle to=urn").exits(0);
    assert_eq!(
        messages(&project, "--since start", UNMERGED)
            .iter()
            .filter(|one| one.contains("Pour"))
            .count(),
        0
    );
}

#[test]
fn archives_with_no_base_file_are_ordered_by_git_or_by_their_days() {
    let project = repository();
    by_hand(&project, "2026-01-02-cooler", &boil("100", "95"));
    by_hand(&project, "2026-01-03-tepid", &boil("100", "60"));
    project.edit(SPEC, "100", "60");
    assert_eq!(messages(&project, "--since start", UNMERGED), [""; 0]);

    let project = repository();
    for (branch, day, degrees) in [("cooler", 2, "95"), ("tepid", 3, "60")] {
        project.git(&format!("checkout -q -b {branch} start"));
        by_hand(&project, &format!("2026-01-0{day}-{branch}"), &boil("100", degrees));
        project.edit(SPEC, "100", degrees);
        project.commit();
    }
    project.git("merge -q -X ours cooler -m merge");
    assert_only(&project, "--since start", "cooler");
}

#[test]
fn of_an_old_archive_only_what_is_edited_is_judged() {
    let project = repository();
    by_hand(&project, "2026-01-02-old", &added(&requirement("Glow")));
    project.commit();
    project.rename(
        "openspec/changes/archive/2026-01-02-old",
        "openspec/changes/archive/2026-01-03-old",
    );
    project.git("add -A");
    assert_eq!(messages(&project, "--staged", UNMERGED), [""; 0]);
    project.commit();
    by_hand(
        &project,
        "2026-01-03-old",
        &added(&format!("{}\n{}", requirement("Glow"), requirement("Hum"))),
    );
    let found = messages(&project, "--since HEAD", UNMERGED);
    assert!(found.len() == 1 && found[0].contains("Hum"), "{found:?}");
}

#[test]
fn an_edit_with_no_change_behind_it_is_a_note() {
    let project = repository();
    archive(&project, "cooler", &boil("100", "95"));
    project.commit();
    project.edit(SPEC, "degrees and", "degrees\nand");
    assert_eq!(messages(&project, "--since HEAD", DIRECT), [""; 0]);
    project.edit(SPEC, "95", "90");
    assert_eq!(messages(&project, "--since HEAD", DIRECT).len(), 1);
    project.run("check --since HEAD --fail-on warning").exits(0);
    project.write(&delta_of("synced"), boil("100", "90"));
    assert_eq!(messages(&project, "--since HEAD", DIRECT), [""; 0]);
}

#[test]
fn an_archive_names_the_changes_that_it_leaves_stale() {
    let project = repository()
        .file(&delta_of("cooler"), &boil("100", "95"))
        .file(&delta_of("quieter"), &boil("twice", "once"))
        .file(&delta_of("tepid"), &boil("100", "60"))
        .file(&delta_of("apart"), &added(&requirement("Glow")))
        .committed();
    let output = project
        .run("archive cooler")
        .exits(0)
        .prints("quieter is now stale in \"Boil\"; `specloom check change=quieter --fix` merges")
        .prints("tepid is now stale in \"Boil\"; `specloom check change=tepid` shows");
    assert!(!output.stdout.contains("apart"));
}

fn adding(name: &str) -> String {
    added(&requirement(name))
}

#[test]
fn a_pull_request_that_took_its_own_side_is_caught_whatever_it_touches() {
    for (ours, merge) in [
        (Some(adding("Alarm")), "merge cooler"),
        (Some(adding("Alarm")), "rebase cooler"),
        (None, "merge --no-commit cooler"),
    ] {
        let project = repository();
        archive_on_branch(&project, "cooler", &boil("100", "95"));
        project.git("checkout -q -b work start");
        ours.iter().for_each(|delta| archive(&project, "alarm", delta));
        project.write("notes", "");
        project.commit();
        let own_side = project.read(SPEC);
        project.try_git(merge);
        project.write(SPEC, own_side);
        project.commit();
        assert_eq!(messages(&project, "--since cooler", UNMERGED).len(), 1, "{merge}");
    }
}

#[test]
fn a_merge_that_drops_a_whole_archive_is_caught() {
    let project = repository();
    archive_on_branch(&project, "timer", &adding("Timer"));
    archive_on_branch(&project, "alarm", &adding("Alarm"));
    project.git("merge -q -s ours timer");
    assert!(
        messages(&project, "--since timer", UNMERGED)[0].contains("dropped this archived change")
    );
}

#[test]
fn an_archive_with_no_base_file_that_was_written_against_the_older_text_is_caught() {
    let project = repository();
    let start = project.read(SPEC);
    let by_hand = |folder: &str, old: &str, new: &str| {
        project.write(
            &format!("openspec/changes/archive/{folder}/specs/kettle/spec.md"),
            boil(old, new),
        );
        project.write(SPEC, start.replace(old, new));
        project.commit();
    };
    by_hand("2020-01-01-cooler", "100", "95");
    by_hand("2020-01-02-quiet", "twice", "once");
    assert!(messages(&project, "--since HEAD~1", UNMERGED)[0].contains("`cooler`"));
}

#[test]
fn a_change_is_taken_back_after_git_carried_an_edit_into_its_archive() {
    let project = repository();
    archive_on_branch(&project, "timer", &adding("Timer"));
    let files = project.snapshot();
    let entry = files.keys().find(|path| path.ends_with("timer/specs/kettle/spec.md")).unwrap();
    project.edit(entry, "SHALL Timer", "SHALL time to the second");
    project.commit();
    project.run("unarchive timer").exits(0);
    project.run("archive timer").exits(0);
    assert!(project.read(SPEC).contains("to the second"));
}
