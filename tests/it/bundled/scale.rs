//! The bundled workflows on large projects. A template that is quadratic runs out of fuel here.

use serde_json::json;

use super::INDEX;
use crate::support::Project;

fn write_record(project: &Project, number: usize, successor: Option<usize>) {
    let status = successor.map_or("Accepted".to_owned(), |next| format!("Superseded by {next}"));
    let text = format!("# {number}. Choice\n\n- Status: {status}\n");
    project.write(&format!("docs/adr/{number:04}-choice.md"), text);
}

#[test]
fn the_index_draws_a_long_chain_of_successors() {
    let project = Project::new();
    for number in 1..=1200 {
        write_record(&project, number, (number < 1200).then_some(number + 1));
    }
    project.run("run index").exits(0);
    let index = project.read(INDEX);
    assert_eq!(index.matches("-->|superseded by|").count(), 1199);
    assert!(index.contains("d1199 -->|superseded by| d1200\n"));
}

#[test]
fn only_the_records_in_a_cycle_are_reported_as_one() {
    let project = Project::new();
    for (number, successor) in [(1, Some(2)), (2, Some(3)), (3, Some(2)), (4, Some(5)), (5, None)] {
        write_record(&project, number, successor);
    }
    let report = project.report("run", 1);
    let findings = report["findings"].as_array().unwrap().iter();
    let cycles = findings.filter(|one| one["rule"] == "adr/supersession-cycle");
    let paths: Vec<_> = cycles.map(|one| &one["path"]).collect();
    assert_eq!(paths, ["docs/adr/0002-choice.md", "docs/adr/0003-choice.md"]);
}

#[test]
fn an_audit_finds_the_same_without_its_list_of_changes() {
    let project = Project::fixture("archive-order");
    let whole = project.run("tools call openspec.audit").json();
    let short = project.run("tools call openspec.audit findings_only=true").json();
    assert_ne!(whole["changes"], json!([]));
    assert_ne!(whole["findings"], json!([]));
    assert_eq!(short, json!({"changes": [], "findings": whole["findings"]}));
}

#[test]
fn positions_gives_the_first_index_of_each_text() {
    let workflow = |list: &str| {
        let value = format!("\"{{{{ {list} | positions }}}}\"");
        format!(
            "steps:\n  a: {{ tool: core.value, with: {{ value: {value} }} }}\n\
             outputs: {{ found: \"{{{{ steps.a.output }}}}\" }}\n"
        )
    };
    let project = Project::new().file("workflows/w.yaml", &workflow("['b', 'a', 'b']"));
    assert_eq!(project.report("run w", 0)["outputs"]["found"], json!({"a": 1, "b": 0}));
    project.write("workflows/w.yaml", workflow("['b', [1]]"));
    project.run("run w").exits(3).says("takes a list of texts");
}
