//! The bundled workflows, and how their findings are shown.

mod inert;
mod scale;

use crate::support::{Project, repository};

const INDEX: &str = "docs/spec-index.md";

fn example() -> Project {
    Project::copy_of(&repository().join("examples/lending"))
}

#[test]
fn with_nothing_to_check_it_says_so_and_where_it_looked() {
    let project = Project::new();
    project
        .run("run")
        .exits(0)
        .prints("nothing was checked")
        .prints("looked in **/openspec/specs, **/openspec/changes, **/adr");
    project.run("run status").exits(0).prints("no active changes");
    assert!(!project.has(".specloom/lock"));
}

#[test]
fn every_bundled_workflow_compiles() {
    assert!(
        Project::new().report("list", 0).as_array().unwrap().iter().all(|one| one["valid"] == true)
    );
}

#[test]
fn the_index_keeps_what_is_written_around_it() {
    let project = example().file(INDEX, "# Ours\r\nAbove.");
    project.run("run index").exits(0);
    project.write(INDEX, project.read(INDEX) + "Below.\r\n");
    project.run("run index --check").exits(0);
    project
        .run_words(&["run", "adr", "title=Use \"[b|c]\" here", "supersedes=1"])
        .exits(0)
        .prints("docs/adr/0004-use-b-c-here.md");
    project.run("run index").exits(0);
    let index = project.read(INDEX).replace("\r\n", "\n");
    assert!(
        index.starts_with("# Ours\nAbove.\n\n<!-- specloom:index:start -->\n")
            && index.ends_with("<!-- specloom:index:end -->\nBelow.\n")
    );
    for part in [
        "| [loans](../openspec/specs/loans/spec.md) | 3 |",
        r#"| [4. Use "\[b\|c\]" here](adr/0004-use-b-c-here.md) |"#,
        "d4[\"4. Use #34;[b|c]#34; here\"]",
        "d1 -->|superseded by| d4",
    ] {
        assert!(index.contains(part), "{part} is not in\n{index}");
    }

    project.edit(INDEX, "<!-- specloom:index:end -->", "");
    let before = project.snapshot();
    project.run("run index").exits(3).says("must have one `<!-- specloom:index:start -->` line");
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_copy_takes_the_place_of_the_bundled_workflow() {
    let project = example();
    let bundled = project.run("run status").exits(0).stdout;
    assert_eq!(
        project.run("copy status").exits(0).stdout,
        "workflows/status.yaml\ntemplates/specloom/status.md.j2\n"
    );
    project.edit("templates/specloom/status.md.j2", "'Tasks'", "'Done'");
    assert_eq!(project.run("run status").exits(0).stdout, bundled.replace("Tasks", " Done"));
    project.run("copy status").exits(2).says("exists already");
    project.run("copy propose").exits(0).prints("templates/specloom/draft.md.j2");
    project.run("copy stats").exits(2).says("did you mean `status`?");
}

#[test]
fn many_findings_are_grouped_and_notes_are_shown_when_asked_for() {
    let project = example();
    for number in 0..30 {
        let spec = project
            .read("openspec/specs/holds/spec.md")
            .replace("Members queue", "TBD: members queue");
        project.write(&format!("openspec/specs/s{number:02}/spec.md"), spec);
    }
    let short = project
        .run("run")
        .exits(0)
        .prints("and 29 more of openspec/placeholder-purpose:")
        .prints("24 others not shown");
    assert!(short.says("31 warnings, 1 note (--verbose shows notes)").stdout.lines().count() < 30);
    assert!(!project.run("run").stdout.contains("audit/finished"));
    project
        .run("run -v")
        .exits(0)
        .prints("openspec/specs/s29/spec.md:5: ")
        .prints("note[audit/finished]");
    project.run("run --fail-on note").exits(1).prints("note[audit/finished]");
}

#[test]
fn the_config_sets_levels_and_exclusions() {
    let with = |rules: &str| example().config(&format!("rules: {{ {rules} }}"));
    with("audit/overlap: error").run("run").exits(1).prints("error[audit/overlap]");
    with("audit/overlap: { level: error, exclude: [openspec/changes/limit-*] }")
        .run("run --fail-on warning")
        .exits(0);
    with("audit/finished: warning, 'audit/*': off").run("run").exits(0).says("ok; 1 warning; read");
    with("house/untested-scenario: note").run("run scenarios").exits(0);

    // Turning a rule off hides its finding. It does not let an archive lose text.
    let project = with("'audit/*': off");
    project.run("run archive change=exempt-volunteers").exits(0);
    project
        .run("run archive change=limit-power-tools allow_open_tasks=true")
        .exits(3)
        .says("audit/stale-base");
}
