//! `specloom explain`.

use crate::support::Project;

#[test]
fn a_run_points_to_the_page_of_its_most_severe_rule() {
    let project = Project::example();
    project.run("check").exits(0).says("`specloom explain audit/overlap`");
    project.run("archive exempt-volunteers").exits(0);
    project.run("check").exits(1).says("`specloom explain audit/stale-base`");
    project
        .run("explain audit/stale-base")
        .exits(0)
        .prints("(error by default)")
        .prints("Why it matters");
}

#[test]
fn a_rule_with_no_page_is_not_pointed_to_and_a_near_name_is_suggested() {
    let project = Project::with(
        "steps: { a: { tool: core.report, with: { findings: [{ rule: own/rule, message: m }] } } }",
    );
    assert!(!project.run("run w").prints("own/rule").stderr.contains("explain"));
    project.run("explain own/rule").exits(2).says("a project's own rules have none");
    for typed in ["overlap", "audit/overlpa"] {
        project.run_words(&["explain", typed]).exits(2).says("did you mean `audit/overlap`?");
    }
    project.run("explain").exits(0).prints("adr/dead-link");
}
