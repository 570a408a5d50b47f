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
    project.run("explain audit/overlpa").exits(2).says("did you mean `audit/overlap`?");
    project.run("explain").exits(0).prints("adr/dead-link");
}

#[test]
fn part_of_a_name_gives_the_one_page_or_lists_the_rules_that_have_it() {
    let project = Project::new();
    let page = project.run("explain audit/overlap").exits(0).stdout;
    for typed in ["overlap", "warning[audit/overlap]", "warning[audit/overlap]:"] {
        assert_eq!(project.run_words(&["explain", typed]).exits(0).stdout, page);
    }
    project.run("explain stale").exits(0).prints("audit/stale-base ").prints("generates/stale ");
    let family = project.run("explain audit").exits(0).prints("audit/overlap ").stdout;
    assert!(family.lines().all(|line| line.starts_with("audit/")), "{family}");
}

#[test]
fn a_page_is_terminal_text() {
    let project = Project::new();
    project
        .run("explain audit/overlap")
        .prints("\n\nWhy it matters: The change")
        .prints("spec.md`\n\n    ## MODIFIED Requirements\n    ### Requirement: Loan period\n")
        .prints("`### Requirement: Term`\n\nFix: Archive")
        .prints("`check --fix`");
    project
        .run("explain audit/stale-base --color always")
        .prints("\u{1b}[1mFix:\u{1b}[0m Run `check --fix`")
        .prints("requirement (docs/openspec.md#two-changes-to-one-requirement).\n");
}

#[test]
fn markdown_points_to_the_pages_too() {
    let project = Project::example();
    project
        .run("check --format markdown")
        .prints("|\n\n`specloom explain audit/overlap` says more about that rule.\n");
    project
        .run("check --format markdown --verbose")
        .prints("`specloom explain RULE` says more about each rule, such as `audit/overlap`.");
}
