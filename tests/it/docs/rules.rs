//! `docs/rules.md` against the program: its examples are true, and each rule's level can be set.

use std::collections::BTreeSet;
use std::fs;

use regex::Regex;
use serde_json::json;

use super::page;
use crate::support::{Project, Provider, Reply, repository};

/// The name and default level of each rule in the manual's tables.
fn defaults() -> Vec<(String, String)> {
    let row = Regex::new(r"(?m)^\| \[`(.+?)`\]\S+ \| (\w+) \|").unwrap();
    row.captures_iter(&page("docs/rules.md")).map(|row| (row[1].into(), row[2].into())).collect()
}

fn default_of(rule: &str) -> String {
    let found = defaults().into_iter().find(|(name, _)| name == rule);
    found.unwrap_or_else(|| panic!("`{rule}` is not in the registry")).1
}

/// A project with the manual's shared spec and the files of the rule's example, if it has any.
fn example_of(rule: &str) -> Option<Project> {
    let manual = page("docs/rules.md");
    let mut sections = manual.split("\n### `");
    let introduction = sections.next().unwrap();
    let section = sections.find(|section| section.starts_with(&format!("{rule}`"))).unwrap();
    let file = Regex::new(r"(?s)`([^`\n]+)`\n~~~~\w+\n(.*?)~~~~\n").unwrap();
    if !file.is_match(section) {
        return None;
    }
    let project = Project::new();
    for found in file.captures_iter(introduction).chain(file.captures_iter(section)) {
        project.write(&found[1], &found[2]);
    }
    Some(project)
}

/// The levels at which `command` reports `rule`.
fn levels(project: &Project, command: &[&str], rule: &str) -> Vec<String> {
    let report = project.run_words(&[command, &["--format", "json"]].concat()).json();
    assert!(report["status"] == "ok" || report["status"] == "findings", "{rule}: {report:#}");
    let findings = report["findings"].as_array().unwrap().iter();
    let of_rule = findings.filter(|finding| finding["rule"] == rule);
    let levels: BTreeSet<&str> = of_rule.map(|one| one["level"].as_str().unwrap()).collect();
    levels.into_iter().map(str::to_owned).collect()
}

/// Checks that `command` reports `rule` at its default level, and then as the config says.
fn assert_settable(project: &Project, config: &str, command: &[&str], rule: &str) {
    let default = default_of(rule);
    let other = if default == "error" { "note" } else { "error" };
    for (rules, expected) in [
        (json!({}), default.as_str()),
        (json!({rule: other}), other),
        (json!({rule: "off"}), "off"),
    ] {
        project.write("specloom.yaml", format!("{config}\nrules: {rules}\n"));
        let expected = if expected == "off" { vec![] } else { vec![expected] };
        assert_eq!(levels(project, command, rule), expected, "{rule} with {rules}");
    }
}

#[test]
fn every_example_breaks_its_rule() {
    let (mut checked, mut untrue) = (0, Vec::new());
    for (rule, default) in defaults() {
        let Some(project) = example_of(&rule) else { continue };
        let mut expected = default.as_str();
        if default == "off" {
            expected = "warning";
            project.write("specloom.yaml", format!("rules: {{ {rule}: warning }}"));
        }
        let workflow = if project.has("workflows") { "example" } else { "check" };
        if levels(&project, &["run", workflow], &rule) != [expected] {
            untrue.push(rule);
        }
        checked += 1;
    }
    assert_eq!(untrue, [""; 0]);
    assert!(checked > 50, "only {checked} examples were found");
}

#[test]
fn the_rules_of_bundled_workflows_are_registered() {
    let name =
        Regex::new(r"(?:\brule'?:? '?|- |report )([a-z][a-z-]*/[a-z-]+)(?: \((\w+)\))?").unwrap();
    let mut named = BTreeSet::new();
    for entry in fs::read_dir(repository().join("workflows")).unwrap() {
        let text = fs::read_to_string(entry.unwrap().path()).unwrap();
        for found in name.captures_iter(&text) {
            let default = default_of(&found[1]);
            assert!(found.get(2).is_none_or(|level| level.as_str() == default), "{}", &found[0]);
            named.insert(found[1].to_owned());
        }
    }
    let manual = page("docs/rules.md");
    let section = manual.split_once("## Bundled workflows").unwrap().1;
    assert_eq!(named.len(), section.matches("\n### `").count(), "{named:?}");
}

#[test]
fn the_level_of_a_step_s_rule_can_be_set() {
    for rule in ["fs/no-match", "template/cut", "core/report"] {
        assert_settable(&example_of(rule).unwrap(), "", &["run", "example"], rule);
    }
    assert_settable(&Project::new(), "", &["run", "check"], "check/nothing-found");

    let project = Project::with(
        "steps: { a: { generates: [docs/b], tool: fs.write_file, \
         with: { path: docs/b, content: \"{{ 'a' | read }}\" } } }",
    );
    project.write("a", "first");
    project.run("run w").exits(0);
    project.write("a", "second");
    project.write("docs/b", "by hand");
    assert_settable(&project, "", &["run", "w"], "generates/stale");

    let project = Project::with("steps: { a: { tool: fs.search, with: { pattern: x } } }");
    project.write("large.txt", "");
    let large = fs::File::options().write(true).open(project.path("large.txt")).unwrap();
    large.set_len(1 << 30).unwrap();
    assert_settable(&project, "", &["run", "w"], "fs/not-searched");
}

#[test]
fn the_level_of_a_bundled_workflow_s_rule_can_be_set() {
    let provider = Provider::new(|asked| {
        if asked.prompt().contains("How long?") {
            return Reply::text("A week, by `openspec/specs/loans/spec.md:90`.");
        }
        let is_drift = asked.prompt().starts_with("<requirement");
        let rule = if is_drift { "drift/untested" } else { "review/ambiguous" };
        Reply::text(json!({"findings": [{"rule": rule, "message": "m"}]}))
    });
    let project = example_of("core/report").unwrap().file("specloom.yaml", "").committed();
    let config = provider.config();
    for (command, rule) in [
        (&["run", "review"][..], "review/ambiguous"),
        (&["run", "drift"], "drift/untested"),
        (&["run", "decisions"], "decisions/none-in-force"),
        (&["run", "ask", "question=How long?"], "ask/citation"),
    ] {
        assert_settable(&project, &config, command, rule);
    }
}

#[test]
fn only_three_families_refuse_an_unknown_name() {
    let project = Project::new();
    for (rule, _) in defaults() {
        let family = rule.split('/').next().unwrap();
        let is_closed = ["openspec", "audit", "adr"].contains(&family);
        let config = format!("rules: {{ {family}/our-own: note }}");
        if !project.has("specloom.yaml") || project.read("specloom.yaml") != config {
            project.write("specloom.yaml", config);
            project.run("list").exits(if is_closed { 2 } else { 0 });
        }
    }
}
