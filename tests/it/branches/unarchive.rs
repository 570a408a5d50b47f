use super::*;
use crate::fix::{EMPTY, POUR, SPEC, added};

const RENAME: &str =
    "## RENAMED Requirements\n- FROM: `### Requirement: Boil`\n- TO: `### Requirement: Heat`\n";
const REMOVE: &str = "## REMOVED Requirements\n### Requirement: Boil\n";

#[test]
fn it_undoes_each_kind_of_entry_byte_for_byte() {
    for delta in [
        added(&requirement("Glow")),
        modified(&format!("{}{EMPTY}", BOIL.replace("100", "95"))),
        REMOVE.into(),
        format!("{REMOVE}\n{}", added(&requirement("Glow"))),
        RENAME.into(),
        format!("{RENAME}\n{}", boil("Boil\nIt SHALL", "Heat\nIt MUST")),
    ] {
        for has_base_file in [true, false] {
            let project = repository();
            project.write(SPEC, project.read(SPEC).replace('\n', "\r\n"));
            project.write("openspec/changes/c/specs/lid/spec.md", added(&requirement("Shut")));
            project.commit();
            let before = project.read(SPEC);
            archive(&project, "c", &delta);
            let archived = project.read(SPEC);
            let base_file = project.snapshot().into_keys().find(|path| path.ends_with("base.json"));
            base_file.iter().filter(|_| !has_base_file).for_each(|path| project.remove(path));
            project.commit();
            project.run("unarchive c").exits(0).prints("goes back to openspec/changes/c");
            assert_eq!(project.read(SPEC), before, "{delta}");
            assert!(!project.has("openspec/specs/lid"));
            assert_eq!(messages(&project, "--since HEAD", "audit/direct-edit"), [""; 0]);
            project.run("archive c").exits(0);
            assert_eq!(project.read(SPEC), archived);
        }
    }
}

#[test]
fn a_later_edit_is_kept_or_else_nothing_changes() {
    let project = repository();
    archive(&project, "cooler", &boil("100", "95"));
    project.edit(SPEC, "twice", "once");
    project.run("unarchive cooler").exits(0);
    assert!(project.read(SPEC).contains("100 degrees and beep once"));
    assert_eq!(messages(&project, "--no-baseline", "audit/stale-base").len(), 1);

    for (first, later) in [
        (boil("100", "95"), boil("100", "90")),
        (boil("100", "95"), RENAME.into()),
        (added(&requirement("Glow")), modified(&format!("{}{EMPTY}", requirement("Glow")))),
        (REMOVE.into(), added(&requirement("Boil"))),
    ] {
        let project = repository();
        archive(&project, "first", &first);
        archive(&project, "later", &later);
        let before = project.snapshot();
        project.run("unarchive first").exits(3).says("was not unarchived");
        assert!(project.snapshot() == before);
        project.run("unarchive later").exits(0);
        project.run("unarchive first").exits(0);
    }
}

#[test]
fn it_recovers_a_change_whose_text_a_merge_has_lost() {
    for (kept, is_fixable) in [(boil("twice", "once"), true), (boil("100", "60"), false)] {
        let project = repository();
        archive_on_branch(&project, "cooler", &boil("100", "95"));
        archive_on_branch(&project, "kept", &kept);
        project.git("merge -q -X ours -m merge cooler");
        let merged = project.read(SPEC);
        project.run("unarchive cooler").exits(0);
        assert_eq!(project.read(SPEC), merged);
        project.run("archive cooler").exits(3).says("audit/stale-base");
        project.run("check --fix").exits(i32::from(!is_fixable));
        if is_fixable {
            project.run("archive cooler").exits(0);
            assert!(project.read(SPEC).contains("95 degrees and beep once"));
            project.run("check --since start --fail-on note").exits(0);
        }
    }
}

#[test]
fn moved_back_by_hand_such_a_change_does_not_lose_its_edit_to_a_fix() {
    let project = repository();
    archive_on_branch(&project, "cooler", &boil("100", "95"));
    archive_on_branch(&project, "kept", &boil("twice", "once"));
    project.git("merge -q -X ours -m merge cooler");
    let delta = project.snapshot().into_keys().find(|path| path.contains("-cooler/specs")).unwrap();
    project.rename(delta.trim_end_matches("/specs/kettle/spec.md"), "openspec/changes/cooler");
    project.run("check --fix").exits(1).prints("guessed");
    assert!(project.read(&delta_of("cooler")).contains("95"));
}

#[test]
fn a_retired_spec_comes_back_and_a_written_purpose_is_not_deleted() {
    let project = repository().file(
        "openspec/changes/c/.openspec.yaml",
        "schema: spec-driven\nretire_capabilities: true\n",
    );
    let before = project.read(SPEC);
    archive(&project, "c", &format!("{REMOVE}### Requirement: Pour\n"));
    project.run("unarchive c").exits(0);
    assert_eq!(project.read(SPEC), before);

    project.write("openspec/changes/lid/specs/lid/spec.md", added(POUR));
    project.run("archive lid").exits(0);
    project.edit("openspec/specs/lid/spec.md", "TBD", "It keeps the steam in.");
    project.run("unarchive lid").exits(3).says("copy its Purpose");
    project.run("unarchive lad").exits(3).says("did you mean `lid`?");
}
