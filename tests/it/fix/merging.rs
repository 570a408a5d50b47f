//! The three-way merge of a stale entry.

use super::*;

/// The change `c` has `ours`, and the spec has been given `theirs` since.
fn collided(theirs: &str, ours: &str) -> Project {
    let project = kettle().committed().file(&delta_of("c"), &modified(ours));
    project.commit();
    project.write(SPEC, format!("{HEAD}{theirs}\n{POUR}"));
    project.commit();
    project
}

#[test]
fn edits_of_one_sentence_both_survive_and_the_base_is_recorded() {
    let theirs = BOIL.replace("100", "95");
    let project = collided(&theirs, &BOIL.replace("twice", "once"));
    let both = theirs.replace("twice", "once");
    assert_fixed(&project, "--fix", &delta_of("c"), &modified(&both));
    assert!(
        project
            .read("openspec/changes/c/.specloom-base.json")
            .contains("95 degrees and beep twice")
    );
    project.run("archive c").exits(0);
    assert!(project.read(SPEC).contains(&both));
}

#[test]
fn scenarios_are_merged_one_by_one() {
    let own = "\n#### Scenario: Lid\n- **WHEN** the lid is open\n- **THEN** it waits\n";
    let theirs = BOIL.replace("Hot", "Boiling") + EMPTY;
    let project = collided(&theirs, &(BOIL.replace("light", "lamp") + own));
    let both = BOIL.replace("Hot", "Boiling").replace("light", "lamp") + own + EMPTY;
    assert_fixed(&project, "--fix", &delta_of("c"), &modified(&both));
}

#[test]
fn a_finding_that_goes_with_another_fix_counts_as_fixed() {
    let project = collided(&format!("{BOIL}{EMPTY}"), &BOIL.replace("twice", "once"));
    project.run("check").exits(1).says("2 findings can be fixed with `--fix`;");
    let output = project.run("check --fix").exits(0).says("fixed 2 findings");
    let output = output.prints("openspec/dropped-scenario, along with another fix");
    assert!(!output.stderr.contains("only in part"), "{}", output.stderr);
}

#[test]
fn a_fix_that_does_only_the_safe_part_says_so() {
    let own = "\n#### Scenario: Lid\n- **WHEN** the lid is open\n- **THEN** it waits\n";
    let statement = BOIL.split_once("\n#### ").unwrap().0;
    let project = collided(&format!("{BOIL}{EMPTY}"), &format!("{statement}{own}"));
    project.run("check").exits(1).says("2 findings can be fixed with `--fix`;");
    project
        .run("check --fix")
        .exits(1)
        .says("fixed 2 findings")
        .says(&format!("openspec/dropped-scenario in `{}` is fixed only in part", delta_of("c")))
        .says("1 finding can be fixed with `--fix --unsafe-fixes`");
}

#[test]
fn an_edit_of_indentation_in_code_is_not_lost() {
    let text =
        |degrees, indent| format!("{}```\na:\n{indent}b: 1\n```\n", BOIL.replace("100", degrees));
    let project = Project::new().file(SPEC, &format!("{HEAD}{}", text("100", "")));
    project.run("new c spec=kettle modify=Boil").exits(0);
    project.edit(&delta_of("c"), "100", "95");
    project.edit(SPEC, "b: 1", "  b: 1");
    assert_fixed(&project, "--fix", &delta_of("c"), &modified(&text("95", "  ")));
}

#[test]
fn a_conflict_is_left_alone_and_shown() {
    let project = collided(&BOIL.replace("100", "95"), &BOIL.replace("100", "90"));
    let output = project.run("check --unsafe-fixes").exits(1).says("fixed 0 findings");
    output
        .prints("base:  It SHALL stop at 100")
        .prints("spec:  It SHALL stop at 95")
        .prints("entry: It SHALL stop at 90");
    assert_eq!(project.git("status --porcelain").stdout, "");
}

#[test]
fn a_guessed_base_is_never_merged_on() {
    let project = Project::new().file(SPEC, &(HEAD.to_owned() + &BOIL.replace("100", "95")));
    project.write(&delta_of("c"), modified(&BOIL.replace("twice", "once")));
    let base = BOIL.split_once('\n').unwrap().1;
    let record = json!({"version": 1, "specs": {}, "guessed": {"kettle": {"Boil": base}}});
    project.write("openspec/changes/c/.specloom-base.json", record.to_string());
    let report = project.report("check --unsafe-fixes", 1);
    assert_eq!(
        (rules(&report, "error"), &report["writes"]),
        (vec!["audit/stale-base".into()], &json!([]))
    );
}
