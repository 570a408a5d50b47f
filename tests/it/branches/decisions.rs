//! A decision's life: proposed, accepted or rejected, and renumbered after a merge.

use serde_json::json;

use super::*;

const STEEL: &str = "docs/adr/0001-use-steel.md";

fn record(number: u32, title: &str) -> String {
    format!(
        "# {number}. {title}\n\n## Status\n\nAccepted\n\n## Context\n\nc\n\n## Decision\n\nd\n\n## Consequences\n\ne\n"
    )
}

fn in_force(project: &Project) -> Vec<String> {
    let records = project.call("adr.list", json!({"in_force": true})).exits(0).json();
    column(&records, "title").into_iter().map(str::to_owned).collect()
}

#[test]
fn the_older_record_is_marked_when_its_successor_is_accepted() {
    let project = Project::new()
        .file(STEEL, &record(1, "Use steel"))
        .file("src/body.rs", "// Steel, by ADR-1.\n// Not ADR-12.\n")
        .file("docs/guide.md", "See [why](adr/0001-use-steel.md).\n");
    project.run("adr Glass supersedes=1").exits(0);
    assert_eq!(project.read(STEEL), record(1, "Use steel"));
    project.call("adr.set_status", json!({"adr": 2, "status": "rejected"})).exits(0);
    assert_eq!(in_force(&project), ["Use steel"]);

    let marked =
        project.call("adr.set_status", json!({"adr": 2, "status": "accepted"})).exits(0).json();
    assert_eq!(column(&marked["cited_by"], "path"), ["docs/guide.md", "src/body.rs"]);
    assert_eq!(in_force(&project), ["Glass"]);

    project.call("adr.set_status", json!({"adr": 2, "status": "rejected"})).exits(0);
    assert_eq!(messages(&project, "--no-baseline", "adr/rejected-successor").len(), 1);
    project.call("adr.set_status", json!({"adr": 1, "status": "accepted"})).exits(0);
    project.run("check --fail-on warning").exits(0);
    project
        .run("adr Clay supersedes=1 status=accepted")
        .exits(0)
        .prints("src/body.rs:1 still cites");
    assert_eq!(in_force(&project), ["Clay"]);
}

#[test]
fn the_record_that_the_main_branch_lacks_gets_a_new_number() {
    let link = |text, name| format!("See [{text}](adr/{name}.md).\n");
    let project = Project::new().file(STEEL, &record(1, "Use steel")).committed();
    project.git("checkout -q -b topic");
    project.write("docs/adr/0002-add-a-lid.md", record(2, "Add a lid"));
    project.write("docs/lid.md", link("ADR-0002", "0002-add-a-lid"));
    project.commit();
    project.git("checkout -q main");
    project.write("docs/adr/0002-use-gas.md", record(2, "Use gas"));
    project.write("docs/gas.md", link("ADR-0002", "0002-use-gas"));
    project.commit();
    let rows = &project.report("collisions", 0)["outputs"]["decisions"];
    assert_eq!(column(rows, "theirs"), ["docs/adr/0002-add-a-lid.md"]);

    project.git("checkout -q topic");
    project.git("merge -q -m merge main");
    project
        .run("check --fix")
        .exits(0)
        .prints("with its links; bare mentions of number 2 are left for you to check");
    assert_eq!(project.read("docs/adr/0003-add-a-lid.md"), record(3, "Add a lid"));
    assert_eq!(project.read("docs/lid.md"), link("ADR-0003", "0003-add-a-lid"));
    assert_eq!(project.read("docs/gas.md"), link("ADR-0002", "0002-use-gas"));
    assert!(!project.has("docs/adr/0002-add-a-lid.md"));
}

#[test]
fn a_new_number_that_would_leave_a_link_dead_is_unsafe() {
    const TIN: &str = "docs/adr/0001-use-tin.md";
    let project = Project::new().file(STEEL, &record(1, "Use steel")).committed();
    project.write(TIN, record(1, "Use tin"));
    project.write("README.md", format!("See [why]({TIN}).\n"));
    project.commit();
    project.run("check --fix").exits(1).says("1 finding can be fixed with `--fix --unsafe-fixes`");
    assert!(project.has(TIN));
    project.run("check --unsafe-fixes").exits(0).prints("but for those in `README.md`");
    assert!(project.has("docs/adr/0002-use-tin.md"));
}

#[test]
fn the_hint_names_the_record_and_the_number_that_the_fix_takes() {
    let project = Project::new()
        .file(STEEL, &record(1, "Use steel"))
        .file("docs/adr/0002-use-gas.md", &record(2, "Use gas"))
        .committed();
    project.write("docs/adr/0001-add-a-lid.md", record(1, "Add a lid"));
    project.write("docs/adr/0002-whistle.md", record(2, "Whistle"));
    project.commit();
    project
        .run("check")
        .exits(1)
        .prints("the fix gives `0001-add-a-lid` the number 3\n")
        .prints("the fix gives `0002-whistle` the number 4, as other fixes take those below");
    project.run("check --fix").exits(0);
    assert!(project.has("docs/adr/0003-add-a-lid.md") && project.has("docs/adr/0004-whistle.md"));
}

#[test]
fn where_git_does_not_show_the_later_record_the_fix_is_unsafe() {
    let project = Project::new()
        .file(STEEL, &record(1, "Use steel"))
        .file("docs/adr/0001-use-tin/README.md", &record(1, "Use tin"))
        .file("docs/adr/0001-use-tin/sketch.svg", "<svg/>");
    project.run("check --fix").exits(1);
    project.run("check --unsafe-fixes").exits(0);
    assert!(project.has("docs/adr/0002-use-tin/sketch.svg"));
}
