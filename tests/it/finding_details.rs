//! A finding's range, related places and fix.

use serde_json::{Value, json};

use crate::support::Project;

const SPEC: &str = "openspec/specs/k/spec.md";
const DELTA: &str = "openspec/changes/c/specs/k/spec.md";

fn block(name: &str, scenario: &str) -> String {
    format!("### Requirement: {name}\nIt SHALL work.\n\n#### Scenario: {scenario}\n- x\n\n")
}

fn spec(blocks: &str) -> String {
    format!("# Thé spec\n\n## Purpose\n{}\n\n## Requirements\n\n{blocks}", "Words. ".repeat(9))
}

/// The saved bytes that a range covers.
fn covered(project: &Project, path: &Value, range: &Value) -> Vec<u8> {
    let offset = |end: &str| range[end]["offset"].as_u64().unwrap() as usize;
    let file = std::fs::read(project.path(path.as_str().unwrap())).unwrap();
    file[offset("start")..offset("end")].to_vec()
}

fn with_rule<'a>(findings: &'a Value, field: &str, rule: &str) -> &'a Value {
    findings.as_array().unwrap().iter().find(|one| one[field] == rule).unwrap()
}

#[test]
fn ranges_are_in_the_file_as_it_is_saved() {
    let text = spec(&block("Café 😀", "S").repeat(2));
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let header = "### Requirement: Café 😀";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for (file, expected) in [
        (text.as_bytes().to_vec(), header.as_bytes().to_vec()),
        (windows.as_bytes().to_vec(), header.as_bytes().to_vec()),
        (utf16(&windows), utf16(header)),
    ] {
        let project = Project::new();
        project.write(SPEC, file);
        let report = project.report("run check", 1);
        let finding = with_rule(&report["findings"], "rule", "openspec/duplicate-requirement");
        assert_eq!(covered(&project, &finding["path"], &finding["range"]), expected);
        let end = &finding["range"]["end"];
        assert_eq!((&end["line"], &end["column"]), (&json!(14), &json!(24)));
    }
}

#[test]
fn a_dropped_scenario_points_to_the_spec() {
    let project = Project::new();
    project.write(SPEC, spec(&block("A", "Old")));
    project.write(DELTA, format!("## MODIFIED Requirements\n{}", block("A", "New")));
    let report = project.report("run check", 1);
    let related =
        &with_rule(&report["findings"], "rule", "openspec/dropped-scenario")["related"][0];
    assert_eq!(related["path"], SPEC);
    assert_eq!(covered(&project, &related["path"], &related["range"]), b"#### Scenario: Old");
}

#[test]
fn the_fix_of_a_misspelt_name_mends_it() {
    for (written, safety) in [("boil  wäter", "safe"), ("Boil wäter 2", "unsafe")] {
        let project = Project::new();
        project.write(SPEC, spec(&block("Boil wäter", "S")));
        let delta = format!("## MODIFIED Requirements\n{}", block(written, "S"));
        project.write(DELTA, delta.replace('\n', "\r\n"));
        let report = project.report("run check", 1);
        let fix = &with_rule(&report["findings"], "rule", "audit/missing-requirement")["fix"];
        assert_eq!(fix["safety"], safety);
        let edit = &fix["edits"][0];
        let offset = |end: &str| edit["range"][end]["offset"].as_u64().unwrap() as usize;
        let mut text = project.read(DELTA);
        text.replace_range(offset("start")..offset("end"), edit["text"].as_str().unwrap());
        project.write(DELTA, text);
        project.run("run check").exits(0);
    }
}

#[test]
fn a_tool_s_value_has_none_of_the_details() {
    let project = Project::new();
    project.write(SPEC, spec(&block("A", "S").repeat(2)));
    let value = project.call("openspec.validate", json!({})).json();
    let fields: Vec<&String> = value["findings"][0].as_object().unwrap().keys().collect();
    assert_eq!(fields, ["rule", "level", "message", "path", "line", "key", "hint", "unverified"]);
}

fn reporting(finding: Value) -> Project {
    let steps = json!({"found": {"tool": "core.report", "with": {"findings": [finding]}}});
    Project::new().file("sub/workflows/w.yaml", &json!({"steps": steps}).to_string()).committed()
}

fn range(line: usize, start: usize, end: usize) -> Value {
    let at = |column: usize| json!({"line": line, "column": column, "offset": column});
    json!({"start": at(start), "end": at(end)})
}

#[test]
fn a_house_rule_s_details_reach_sarif_with_paths_from_the_top() {
    let edit = json!({"path": "a.md", "range": range(2, 3, 5), "text": "new"});
    let project = reporting(json!({
        "message": "m",
        "path": "a.md",
        "range": range(2, 3, 5),
        "related": [{"message": "here", "path": "b.md", "range": range(7, 1, 2)}],
        "fix": {"message": "mend", "safety": "unsafe", "edits": [edit]},
    }));
    let log = project.run("-C sub run w --format sarif").exits(1).json();
    let result = &log["runs"][0]["results"][0];
    let region = json!({"startLine": 2, "startColumn": 3, "endLine": 2, "endColumn": 5});
    assert_eq!(result["locations"][0]["physicalLocation"]["region"], region);
    let related = &result["relatedLocations"][0]["physicalLocation"];
    assert_eq!(related["artifactLocation"]["uri"], "sub/b.md");
    let change = &result["fixes"][0]["artifactChanges"][0];
    assert_eq!(change["artifactLocation"]["uri"], "sub/a.md");
    assert_eq!(change["replacements"][0]["deletedRegion"], region);
    assert_eq!(project.report("-C sub run w", 1)["findings"][0]["line"], 2);
}

#[test]
fn details_that_cannot_be_are_refused() {
    let fix = |edits: Value| json!({"message": "m", "safety": "safe", "edits": edits});
    let outside = json!([{"path": "../x", "range": range(1, 1, 2), "text": ""}]);
    for (mut finding, said) in [
        (json!({"path": "a.md", "range": range(0, 1, 2)}), "counted from 1"),
        (json!({"path": "a.md", "range": range(1, 5, 2)}), "before it starts"),
        (json!({"range": range(1, 1, 2)}), "needs a `path`"),
        (json!({"path": "a.md", "line": 2, "range": range(1, 1, 2)}), "must start on its `line`"),
        (json!({"fix": fix(json!([]))}), "at least one edit"),
        (json!({"fix": fix(outside)}), "climbs above the root"),
    ] {
        finding["message"] = json!("m");
        reporting(finding).run("-C sub run w").exits(3).says(said);
    }
}

#[test]
fn a_finding_from_a_report_can_be_reported_again_and_keeps_the_range_that_it_saw() {
    let project = Project::with(
        "
        steps:
          found: { tool: core.report, with: { findings: [{ message: m, path: docs/a.md, line: 2 }] } }
          write: { needs: found, tool: fs.write_file, with: { path: docs/a.md, content: \"\\nb\" } }
        ",
    );
    project.write("docs/a.md", "one\ntwo\n");
    let findings = project.report("run w", 1)["findings"].clone();
    assert_eq!(findings[0]["range"]["start"]["offset"], 4);
    project.call("core.report", json!({"findings": findings})).prints("docs/a.md");
}
