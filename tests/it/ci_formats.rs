//! SARIF, GitHub and JUnit output. `scripts/interop` checks them with other people's parsers too.

use serde_json::json;

use crate::support::Project;

const HOSTILE: &str =
    "100% <b>{0}</b> [a](http://x) | @all\n::error::forged\r##[error]forged \u{1b}[2J]]>";

/// A project below the top of its repository, with a finding, a failed step and a skipped one.
fn project() -> Project {
    let steps = json!({
        "found": {"tool": "core.report", "with": {"findings": [
            {"rule": "a,b:c", "message": "{{ 'text' | read }}", "path": "docs/é, 1.md", "line": 2},
            {"rule": "mild", "level": "note", "message": "m", "path": "../../outside"},
        ]}},
        "broken": {"if": "inputs.fail", "tool": "core.fail", "with": {"message": "{{ 'text' | read }}"}},
    });
    let workflow =
        json!({"inputs": {"fail": {"type": "boolean", "default": false}}, "steps": steps});
    let project = Project::new().file("sub/workflows/w.yaml", &workflow.to_string());
    project.write("sub/text", HOSTILE);
    project.committed()
}

#[test]
fn github_gets_one_escaped_command_for_each_finding_and_a_summary() {
    let project = project();
    let summary = project.path("../summary.md");
    let project = project.env("GITHUB_STEP_SUMMARY", summary.to_str().unwrap());
    project.write("../summary.md", "Earlier.\n");
    let output = project.run("-C sub run w fail=true --format github -v").exits(3);
    let lines: Vec<&str> = output.stdout.lines().collect();
    assert_eq!(lines.len(), 3, "{lines:?}");
    assert!(lines[0].starts_with("::error title=run/failed-step::step `broken` failed: 100%25"));
    assert!(lines[1].starts_with("::error title=a%2Cb%3Ac,file=sub/docs/é%2C 1.md,line=2::"));
    assert!(lines[1].ends_with(r"@all%0A::error::forged\r##[error]forged \u{1b}[2J]]>"));
    assert_eq!(lines[2], "::notice title=mild::../../outside: m");
    assert!(output.stderr.contains("forged") && !output.stderr.contains("##["));
    assert!(!output.stderr.lines().any(|line| line.trim_start().starts_with("::")));

    let summary = project.read("../summary.md");
    assert!(summary.starts_with("Earlier.\n### specloom <code>w</code> failed"));
    assert!(
        summary.contains("&#60;b&#62;{0}&#60;/b&#62; &#91;a&#93;(http://x) &#124; @all ::error")
    );
}

#[test]
fn no_format_lets_text_drive_the_runner_or_the_terminal() {
    let project = project().env("GITHUB_ACTIONS", "true");
    for format in ["text", "json", "sarif", "junit"] {
        let output = project
            .run(&format!("-C sub run w fail=true --format {format}"))
            .exits(3)
            .prints("forged");
        let all = output.stdout + &output.stderr;
        assert!(!all.contains(['\u{1b}', '\r']) && !all.contains("##["), "{all}");
        assert!(!all.lines().any(|line| line.trim_start().starts_with("::")), "{all}");
    }
}

#[test]
fn sarif_has_places_from_the_top_of_the_repository() {
    let project = project();
    let log = project.run("-C sub run w --format sarif").exits(1).json();
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][1]);
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({
            "artifactLocation": {"uri": "sub/docs/%C3%A9%2C%201.md", "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": 2},
        })
    );
    assert!(result["message"]["text"].as_str().unwrap().contains(r"{{0}}</b> \[a\](http://x)"));
    assert_eq!(
        run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
        "a,b:c"
    );
    assert_eq!(run["invocations"][0]["executionSuccessful"], true);
    for (line, code) in [("w fail=true", 3), ("absent", 2)] {
        let log = project.run(&format!("-C sub run {line} --format sarif")).exits(code).json();
        assert_eq!(log["runs"][0]["invocations"][0]["executionSuccessful"], false);
    }
}

#[test]
fn sarif_has_what_github_requires_of_built_in_rules_and_of_others() {
    let findings = json!([
        {"rule": "adr/dead-link", "message": "m", "path": "a.md"},
        {"rule": "adr/dead-link", "message": "n", "path": "a.md"},
        {"rule": "house/own", "message": "m"},
    ]);
    let steps = json!({"steps": {"a": {"tool": "core.report", "with": {"findings": findings}}}});
    let log = Project::with(&steps.to_string()).run("run w --format sarif").exits(1).json();
    let rules = log["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap();
    assert_eq!(rules.len(), 2);
    for rule in rules {
        for field in ["shortDescription", "fullDescription", "help"] {
            assert!(!rule[field]["text"].as_str().unwrap().is_empty(), "{rule}");
        }
    }
    assert_eq!(rules[0]["shortDescription"]["text"], "A relative link leads to no file.");
    assert_eq!(rules[0]["defaultConfiguration"]["level"], "warning");
    assert!(rules[0]["help"]["markdown"].as_str().unwrap().contains("**Fix:** Correct the path"));

    let mut fingerprints = std::collections::BTreeSet::new();
    for result in log["runs"][0]["results"].as_array().unwrap() {
        assert_eq!(result["locations"][0]["physicalLocation"]["region"]["startLine"], 1);
        let given = &result["partialFingerprints"];
        assert_eq!(given["primaryLocationLineHash"], given["specloomKey/v1"]);
        fingerprints.insert(given["primaryLocationLineHash"].as_str().unwrap());
    }
    assert_eq!(fingerprints.len(), 3);
}

#[test]
fn junit_fails_exactly_what_fails_the_run() {
    let project = project();
    let run =
        |flags: &str, code| project.run(&format!("-C sub run {flags} --format junit")).exits(code);
    run("w", 1).prints(r#"tests="4" failures="1" errors="0" skipped="1""#).prints("&#60;b&#62;");
    run("w --fail-on note", 1).prints(r#"failures="2""#);
    run("w fail=true", 3).prints(r#"failures="1" errors="1""#);
    run("absent", 2).prints(r#"tests="1" failures="0" errors="1""#).says("there is no workflow");
}

#[test]
fn a_pending_write_shows_in_each_format() {
    let project =
        Project::with("steps: { a: { tool: fs.write_file, with: { path: docs/a, content: x } } }");
    for format in ["sarif", "github", "junit"] {
        project
            .run(&format!("run w --check --format {format}"))
            .exits(1)
            .prints("run/pending-write")
            .prints("docs/a");
    }
}
