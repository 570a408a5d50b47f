//! The bundled workflows `new`, `diff`, `rename`, `archive-all` and `mend`.

use serde_json::json;

use crate::fix::{BOIL, EMPTY, HEAD, POUR, SPEC, added, delta_of, kettle, modified, rules};
use crate::support::*;

/// Starts a finished change that edits "Boil".
fn start(project: &Project, change: &str, old: &str, new: &str) {
    project.run(&format!("new {change} spec=kettle modify=Boil")).exits(0);
    project.edit(&delta_of(change), old, new);
    project.write(&format!("openspec/changes/{change}/tasks.md"), "- [x] 1.1 Do it\n");
}

#[test]
fn new_copies_requirements_in_and_records_their_base() {
    let project = kettle();
    project
        .run("new both spec=kettle modify=boil modify=Pour")
        .exits(0)
        .prints("openspec/changes/both");
    assert_eq!(project.read(&delta_of("both")), modified(&format!("{BOIL}\n{POUR}")));
    project.edit(SPEC, "100", "95");
    assert_eq!(rules(&project.report("check", 1), "error"), ["audit/stale-base"]);

    project.run("new typo spec=kettle modify=Boyl").exits(3).says("did you mean `Boil`");
    assert!(!project.has("openspec/changes/typo"));
}

#[test]
fn diff_shows_words_in_text_markdown_and_json() {
    let entry = BOIL.replace("100", "<b>95</b>") + EMPTY;
    let delta = modified(&entry) + "\n## REMOVED Requirements\n### Requirement: Pour\n";
    let project = kettle().file(&delta_of("c"), &delta);
    let text = project
        .run("diff change=c")
        .exits(0)
        .prints("It SHALL stop at [-100-]")
        .prints("added scenario Empty");
    assert!(!text.prints("removed Pour").stdout.contains("Hot"));
    project.run("diff change=c --color always").exits(0).prints("\u{1b}[31m[-100-]");
    let markdown = project.run("diff change=c --format markdown").exits(0).prints("<del>100</del>");
    assert!(
        markdown.stdout.contains(r"\<b\>95") && !markdown.stdout.contains("<b>"),
        "{}",
        markdown.stdout
    );
    let report = project.report("diff change=c", 0);
    let boil = &report["outputs"]["specs"][0]["requirements"][0];
    assert_eq!(boil["statement"][1], json!({"kind": "removed", "space": " ", "text": "100"}));
}

#[test]
fn diff_shows_what_a_branch_did_to_the_specs() {
    let project = kettle().committed();
    project.git("tag start");
    project.run("diff --since start").exits(0).prints("No requirement changes");
    project.write(
        SPEC,
        format!("{HEAD}{}\n{}", BOIL.replace("twice", "once"), POUR.replace("Pour", "Serve")),
    );
    project.commit();
    project
        .run("diff --since start")
        .exits(0)
        .prints("[-twice-] {+once+}")
        .prints("renamed Pour → Serve");
    kettle().run("diff").exits(3).says("no commit");
}

#[test]
fn a_renamed_requirement_or_spec_keeps_its_changes_and_their_bases() {
    let project =
        kettle().committed().file(&delta_of("c"), &modified(&BOIL.replace("twice", "once")));
    project.write(
        &delta_of("d"),
        "## RENAMED Requirements\n- FROM: `### Requirement: Boil`\n- TO: `### Requirement: Cook`\n",
    );
    project.commit();
    project.edit(SPEC, "100", "95");
    project.commit();
    project.run("rename spec=kettle from=Boil to=Pour").exits(3).says("already");
    project
        .run("rename spec=kettle from=Boil to=Cook")
        .exits(3)
        .says("the change `d` uses the name");

    project.run("rename spec=kettle from=Boil to=Heat").exits(0);
    assert!(project.read(&delta_of("d")).contains("FROM: `### Requirement: Heat`"));
    project.run("rename kettle kitchen/urn").exits(0);
    assert!(
        !project.has("openspec/specs/kettle") && !project.has("openspec/changes/c/specs/kettle")
    );
    project.commit();
    project.run("check --fix").exits(0);
    let both = BOIL.replace("Boil", "Heat").replace("100", "95").replace("twice", "once");
    assert_eq!(project.read("openspec/changes/c/specs/kitchen/urn/spec.md"), modified(&both));
}

#[test]
fn archive_all_merges_as_it_goes_and_says_why_it_left_the_rest() {
    let project = kettle().committed();
    start(&project, "a-cooler", "100", "95");
    start(&project, "b-quieter", "twice", "once");
    start(&project, "c-clash", "100", "90");
    start(&project, "d-open", "light", "lamp");
    project.write("openspec/changes/d-open/tasks.md", "- [ ] 1.1 Do it\n");
    let lid = POUR.replace("Pour", "Lid");
    for (change, delta) in
        [("e-edit", modified(&lid.replace("drip", "spill"))), ("f-add", added(&lid))]
    {
        project.write(&delta_of(change), delta);
        project.write(&format!("openspec/changes/{change}/tasks.md"), "- [x] 1.1 Do it\n");
    }
    project.commit();
    let clash = project.read(&delta_of("c-clash"));

    let output = project.run("archive-all").exits(0).says("archived 4, left 2");
    output.prints("d-open is left: 0 of its 1 tasks are done").prints("entry: It SHALL stop at 90");
    let spec = project.read(SPEC);
    assert!(
        spec.contains("95 degrees and beep once") && spec.contains("without a spill"),
        "{spec}"
    );
    assert_eq!(project.read(&delta_of("c-clash")), clash);
    project.run("runs undo last").exits(0);
    assert_eq!(project.git("status --porcelain").stdout, "");
}

#[test]
fn mend_holds_a_models_text_to_the_check_and_gives_a_diff() {
    let provider = Provider::new(|asked| {
        let text =
            if asked.turn() == 1 { "WHEN there is no water THEN it stays cold" } else { EMPTY };
        Reply::text(
            json!({"additions": [{"kind": "scenario", "requirement": "Hum", "text": text}]}),
        )
    });
    let broken = format!("{HEAD}### Requirement: Hum\nIt SHALL hum.\n");
    let project = Project::new().config(&provider.config()).file(SPEC, &broken);
    project.run("mend").exits(0).prints("+#### Scenario: Empty");
    assert_eq!(project.read(SPEC), broken);
    assert!(provider.take()[1].last().contains("has no scenario"));

    project.run("mend write=true").exits(0);
    assert_eq!((project.read(SPEC), provider.take().len()), (broken + EMPTY, 0));
    project.run("mend").exits(0).says("0 gaps");
}
