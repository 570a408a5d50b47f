//! `collisions`, `changelog` and `digest`, and `--since` with a day or a duration.

use serde_json::json;

use super::*;
use crate::fix::added;

#[test]
fn collisions_names_the_changes_elsewhere_that_touch_ours() {
    let project = repository();
    for (branch, delta) in [
        ("tepid", boil("100", "60")),
        ("same", boil("100", "95")),
        ("apart", added(&requirement("Glow"))),
        ("cooler", boil("100", "96")),
    ] {
        project.git(&format!("checkout -q -b {branch} start"));
        project.write(&delta_of(branch), delta);
        project.commit();
    }
    archive_on_branch(&project, "gone", "## REMOVED Requirements\n### Requirement: Boil\n");
    project.git("checkout -q main");
    project.git("update-ref refs/remotes/origin/feature/gone gone");
    project.git("branch -q -D gone");
    project.write(&delta_of("cooler"), boil("100", "95"));

    let theirs = |flags: &str| {
        let report = project.report(&format!("collisions{flags}"), 0);
        let rows = report["outputs"]["requirements"].as_array().unwrap().clone();
        json!(
            rows.iter()
                .map(|row| json!([row["theirs"]["change"], row["branches"]]))
                .collect::<Vec<_>>()
        )
    };
    let both = json!([["gone", ["origin/feature/gone"]], ["tepid", ["tepid"]]]);
    assert_eq!(theirs(""), both);
    assert_eq!(theirs(" branches=feature/*"), json!([both[0]]));
    project
        .run("collisions")
        .prints("| kettle | Boil | cooler (modified) | gone (removed, archived) |");
    project.run("collisions branches=nope").exits(3).says("no branch matches");
    project.run("archive cooler").exits(0);
    assert_eq!(theirs(""), both);
}

fn commit_as(project: &Project, author: &str, date: &str) {
    project.git("add -A");
    let mut git = project.program("git");
    git.env("GIT_COMMITTER_DATE", date).env("GIT_AUTHOR_DATE", date);
    git.args([
        "-c",
        &format!("user.name={author}"),
        "-c",
        "user.email=a@example.com",
        "commit",
        "-qm",
        "work",
    ]);
    assert!(git.status().unwrap().success());
}

/// Work from 2020 by `early`, and work of today by `test`.
fn with_history() -> Project {
    let record = |title: &str, status: &str| format!("# {title}\n\n## Status\n\n{status}\n");
    let project = kettle()
        .file(&delta_of("archive/2020-01-01-first"), &added(BOIL))
        .file(&delta_of("idle"), &added(&requirement("Hum")))
        .file(&delta_of("cooler"), &boil("100", "95"))
        .file(
            "openspec/changes/cooler/proposal.md",
            "# Cooler\n\n## Why\n\nTea <b>burns</b>\nat 100.\n\nMore.\n",
        )
        .file("openspec/changes/done/tasks.md", "- [ ] 1.1 Do it\n")
        .file("docs/adr/0001-steel.md", &record("Steel", "Accepted"))
        .file("docs/adr/0002-gas.md", &record("Gas", "Proposed"))
        .file("docs/adr/0003-lid.md", &record("Lid", "Proposed"));
    project.git("init -q -b main");
    commit_as(&project, "early", "2020-01-02T12:00:00");
    project.git("tag v1");
    project.run("archive cooler").exits(0);
    project.edit("openspec/changes/done/tasks.md", "[ ]", "[x]");
    project.edit("docs/adr/0002-gas.md", "Proposed", "Accepted");
    project.file(&delta_of("fresh"), &added(&requirement("Glow"))).committed()
}

#[test]
fn changelog_has_what_was_archived_and_decided_since() {
    let project = with_history();
    for since in ["v1", "7d", "2021-01-01"] {
        let outputs = &project.report(&format!("changelog --since {since}"), 0)["outputs"];
        assert_eq!(column(&outputs["changes"], "reason"), ["Tea <b>burns</b> at 100."]);
        assert_eq!(column(&outputs["decisions"], "title"), ["Gas"]);
    }
    let notes = project
        .run("changelog --since v1 --format markdown")
        .exits(0)
        .prints("- Modified in kettle: Boil");
    assert!(!notes.stdout.contains("<b>"));
    for flags in ["", " --since 2019-01-01"] {
        let outputs = &project.report(&format!("changelog{flags}"), 0)["outputs"];
        assert_eq!(column(&outputs["changes"], "change"), ["first", "cooler"]);
    }
    project.run("diff --since 2019-01-01").exits(0).prints("added Boil");
    project.run("changelog --since 2021-13-01").exits(2).says("YYYY-MM-DD");
    project.git(&format!("clone -q --depth 1 file://{} ../shallow", project.path("").display()));
    project.run("-C ../shallow changelog --since 7d").exits(2).says("does not reach back");
    project.run("-C ../shallow digest --since HEAD").exits(3).says("shallow clone");
    project.run("changelog --since 2999-01-01").exits(2).says("in the future");
}

#[test]
fn digest_sorts_the_week_s_changes() {
    let project = with_history();
    let outputs = &project.report("digest", 0)["outputs"];
    for (kind, change, author) in [
        ("opened", "fresh", "test"),
        ("finished", "done", "early"),
        ("archived", "cooler", "early"),
        ("stalled", "idle", "early"),
    ] {
        assert_eq!(
            [column(&outputs[kind], "change"), column(&outputs[kind], "author")],
            [[change], [author]]
        );
    }
    project.write("openspec/changes/draft/proposal.md", "## Why\n");
    project
        .run("digest --since 7d")
        .prints("| 2 | 1 | 1 | 1 | 4 |")
        .prints("### Not committed yet\n\n- Opened: draft\n")
        .prints("- Stalled: idle (0/0 tasks, 2020-01-02)")
        .prints("- ADR 3: Lid");
}
