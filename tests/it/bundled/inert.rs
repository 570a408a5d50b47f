//! Users' text stays text, in the index and on the terminal.

use super::INDEX;
use crate::support::Project;

const CONTROLS: [char; 5] = ['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}', '\u{2066}'];

fn record(title: &str, status: &str) -> String {
    format!("# {title}\n\nDate: 2024-01-01\n\n## Status\n\n{status}\n\n## Context\n\nWhy.\n")
}

fn hostile() -> Project {
    let text = format!("<img src=x> a|b {}[2J", String::from_iter(CONTROLS));
    let spec = format!(
        "# k\n\n## Purpose\n{text}\n\n## Requirements\n\n### Requirement: {text}\nIt SHALL.\n"
    );
    Project::new()
        .file("docs/adr/0001-a.md", &record(&format!("1. {text}\\"), &text))
        .file(
            "docs/adr/0002-b.md",
            &record("2. Use `Vec<T>` [now] & *then*", "Accepted\n\nSupersedes [1](0001-a.md)"),
        )
        .file("openspec/specs/k/spec.md", &spec)
        .file("openspec/changes/<img src=x>\u{202e}/proposal.md", "## Why\n")
}

#[cfg(unix)]
#[test]
fn the_index_and_the_status_hold_no_html_or_control_characters() {
    let project = hostile();
    project.run("run index").exits(0);
    let index = project.read(INDEX);
    assert!(index.contains("| [2. Use `Vec<T>` \\[now\\] & *then*](adr/0002-b.md) |"), "{index}");
    assert!(index.contains("[1. &lt;img src=x> a\\|b") && index.contains("mermaid"), "{index}");
    let status = project.report("run status", 0)["outputs"]["status"].as_str().unwrap().to_owned();
    for text in [index, status] {
        assert!(!text.contains(CONTROLS) && !text.contains("<img"), "{text}");
    }
    project.run("run index --check").exits(0);
}

#[cfg(unix)]
#[test]
fn no_control_character_reaches_the_terminal() {
    let project = hostile();
    let formats = ["text", "json", "sarif", "junit", "github"]
        .map(|one| format!("run --verbose --format {one}"));
    let others = [
        "runs show 1 --verbose",
        "runs show 1 --format json",
        "run index --dry-run",
        "tools call adr.list",
    ];
    for line in formats.iter().map(String::as_str).chain(others) {
        let output = project.run(line);
        let all = output.stdout + &output.stderr;
        assert!(all.contains("img src") && !all.contains(CONTROLS), "{line}: {all}");
    }
}
