//! Fixes for a change's deltas, tasks and settings.

use super::*;

const HUM: &str = "### Requirement: Hum\nA motor MUST hum softly.\n\n#### Scenario: On\n- **WHEN** powered\n- **THEN** one hears a note\n";

#[test]
fn entries_are_made_to_fit_the_spec() {
    let edited = BOIL.replace("100", "90");
    let retitled = edited.replace("Boil", "Heat up");
    let renamed = "## RENAMED Requirements\n\n- FROM: `### Requirement: Boil`\n- TO: `### Requirement: Heat up`\n\n";
    let soil = BOIL.replace("Boil", "Soil").replace("water", "soil");
    let both = format!("{}\n{}", modified(&edited), added(HUM));
    for (flag, broken, right) in [
        ("--fix", modified(&edited.replace("Boil", "Boill")), modified(&edited)),
        ("--fix", modified(&edited.replace("Boil", "boil")), modified(&edited)),
        ("--unsafe-fixes", modified(&soil), added(&soil)),
        ("--unsafe-fixes", modified(HUM), added(HUM)),
        ("--unsafe-fixes", modified(&format!("{HUM}\n{edited}")), both.clone()),
        ("--unsafe-fixes", modified(&retitled), format!("{renamed}{}", modified(&retitled))),
        ("--fix", added(&format!("{}\n{HUM}", BOIL.replace(" and", "\nand"))), added(HUM)),
        ("--fix", added(&BOIL.replace(" and", "\nand")), added(BOIL)),
        ("--unsafe-fixes", added(&edited), modified(&edited)),
        ("--unsafe-fixes", added(&BOIL.replace("- **WHEN** the water is hot\n", "")), added(BOIL)),
        ("--fix", added(HUM).replace("## ADDED Requirements", "## Added"), added(HUM)),
        ("--fix", added(HUM).replace("## ADDED", "# ADDED"), added(HUM)),
        ("--fix", added(HUM).replace("### Requirement: Hum", "### Hum"), added(HUM)),
        ("--fix", added(HUM).replace("#### Scenario: On", "**Scenario: On**"), added(HUM)),
        (
            "--fix",
            added(&format!("{HUM}\n### Notes\nSee the manual.\n")),
            added(&format!("{HUM}\n**Notes**\nSee the manual.\n")),
        ),
        (
            "--unsafe-fixes",
            format!("{HEAD}{edited}\n{HUM}"),
            format!(
                "{}{}\n{}",
                HEAD.replace("## Requirements\n\n", ""),
                added(HUM),
                modified(&edited)
            ),
        ),
    ] {
        assert_fixed(&kettle().file(&delta_of("c"), &broken), flag, &delta_of("c"), &right);
    }
}

#[test]
fn a_scenario_is_safe_to_copy_only_if_its_author_never_saw_it() {
    let entry = modified(&BOIL.replace("100", "90"));
    let with_empty = format!("{HEAD}{BOIL}{EMPTY}");
    let seen = Project::new().file(SPEC, &with_empty).committed().file(&delta_of("c"), &entry);
    seen.commit();
    assert_fixed(&seen, "--unsafe-fixes", &delta_of("c"), &format!("{entry}{EMPTY}"));

    let unseen = kettle().committed().file(&delta_of("c"), &entry);
    unseen.commit();
    unseen.write(SPEC, &with_empty);
    unseen.commit();
    let findings = &unseen.report("check change=c", 1)["findings"];
    assert!(
        findings.as_array().unwrap().iter().all(|one| one["fix"]["safety"] == "safe"),
        "{findings}"
    );
    assert_fixed(&unseen, "--fix", &delta_of("c"), &format!("{entry}{EMPTY}"));
}

#[test]
fn a_misplaced_delta_is_moved() {
    let entry = modified(&BOIL.replace("100", "90"));
    for (flag, place) in [
        ("--fix", "specs/kettle.md"),
        ("--fix", "specs/kettle/delta.md"),
        ("--unsafe-fixes", "specs/spec.md"),
        ("--unsafe-fixes", "specs/ketle/spec.md"),
    ] {
        let place = format!("openspec/changes/c/{place}");
        let project = kettle().file(&place, &entry);
        assert_fixed(&project, flag, &delta_of("c"), &entry);
        assert!(!project.has(&place));
    }
}

#[test]
fn a_change_with_no_deltas_skips_specs_unless_it_promises_some() {
    let (proposal, settings) =
        ("openspec/changes/c/proposal.md", "openspec/changes/c/.openspec.yaml");
    let project = kettle().file(proposal, "## Why\nThe build is slow.\n");
    assert_fixed(&project, "--unsafe-fixes", settings, "schema: spec-driven\nskip_specs: true\n");

    let project = kettle().file(proposal, "### New Capabilities\n- `lid`: a lid\n");
    assert_eq!(project.report("check --unsafe-fixes", 1)["writes"], json!([]));
}

#[test]
fn tasks_get_checkboxes_and_free_numbers() {
    let tasks = "openspec/changes/c/tasks.md";
    for (broken, right) in [
        (
            "- Wire it\n  - with care\n- Test it ✅\n## Notes\n- Hot\n",
            "- [ ] Wire it\n  - with care\n- [x] Test it ✅\n## Notes\n- Hot\n",
        ),
        (
            "## 1. A\n- [ ] 1.1 a\n- [ ] 1.1 b\n- [ ] 1.2 c\n## 2. B\n- [x] 3.1 d\n",
            "## 1. A\n- [ ] 1.1 a\n- [ ] 1.3 b\n- [ ] 1.2 c\n## 2. B\n- [x] 2.1 d\n",
        ),
    ] {
        assert_fixed(
            &kettle().file(&delta_of("c"), &added(HUM)).file(tasks, broken),
            "--fix",
            tasks,
            right,
        );
    }
}

#[test]
fn a_refused_archive_names_the_fix_to_people_only() {
    let misspelt = modified(&BOIL.replace("100", "90").replace("Boil", "Boill"));
    let project = kettle().file(&delta_of("c"), &misspelt);
    project.run("archive c").exits(3).says("can be fixed with `specloom check change=c --fix`");
    assert!(!project.report("archive c", 3).to_string().contains("can be fixed"));
    project.run("check change=c --fix");
    project.write("openspec/changes/c/tasks.md", "- [ ] 1.1 Boil\n");
    let refused = project.run("archive c").exits(3).says("1 task of 1 open");
    assert!(!refused.stderr.contains("can be fixed"));
}
