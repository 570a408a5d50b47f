//! Every workflow of the example. `scripts/interop` runs those with a model against real services.

use serde_json::json;

use crate::support::{McpServer, Project, Provider, Reply, repository};

fn example() -> Project {
    Project::copy_of(&repository().join("examples/lending"))
}

#[test]
fn every_example_has_a_test_here_and_a_row_in_the_readme() {
    let readme = std::fs::read_to_string(repository().join("examples/README.md")).unwrap();
    for path in example().snapshot().keys() {
        if let Some(name) =
            path.strip_prefix("workflows/").and_then(|file| file.strip_suffix(".yaml"))
            && !name.starts_with("tests/")
        {
            assert!(
                include_str!("examples.rs").contains(&format!("\"run {name}")),
                "{name} has no test"
            );
            assert!(readme.contains(&format!("| `{name}` |")), "{name} has no row");
        }
    }
}

#[test]
fn overview_runs_with_nothing_and_adds_summaries_with_a_model() {
    example()
        .run("run overview")
        .exits(0)
        .prints("warning[audit/overlap]")
        .prints("Checked 3 specs, 2 changes and 3 decisions")
        .says("skipped summaries: no model is set; to turn it on");
    let provider = Provider::new(|_| Reply::text("A summary."));
    example()
        .config(&provider.config())
        .run("run overview")
        .exits(0)
        .prints("**Loans:** A summary.");
}

#[test]
fn the_committed_index_is_current() {
    example().run("run overview --check").exits(0);
}

#[test]
fn scenarios_finds_the_one_with_no_test() {
    let project = example();
    let findings = &project.report("run scenarios", 1)["findings"];
    assert_eq!(
        (&findings[0]["message"], &findings[1]),
        (&json!("no test mentions \"Damaged tool comes back\""), &json!(null))
    );
    project.file("tests/returns.py", "# Damaged tool comes back").run("run scenarios").exits(0);
}

#[test]
fn wording_finds_the_vague_word() {
    example()
        .run("run wording --fail-on warning")
        .exits(1)
        .prints("openspec/specs/notices/spec.md:20");
    assert_eq!(example().report("run wording words=soon", 0)["findings"], json!([]));
}

#[test]
fn digest_reads_through_a_server_and_writes_a_report() {
    let provider = Provider::new(|asked| {
        Reply::text(json!({"topic": asked.prompt().lines().next(), "affects": "users"}))
    });
    let project = example();
    let server = McpServer::new(&project);
    let project = project
        .file("specloom.yaml", "")
        .config(&server.config("files", ""))
        .config(&provider.config());
    project.run("run digest").exits(0);
    assert!(
        project
            .read("docs/digest.md")
            .contains("| `openspec/specs/loans/spec.md` | # Loans | users |")
    );
}

#[test]
fn conflicts_reports_what_the_model_finds() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::call("fs__list_files", json!({"path": "docs/adr"})),
        2 => Reply::call(
            "fs__read_file",
            json!({"path": "docs/adr/0003-send-notices-by-email-only.md"}),
        ),
        _ if asked.prompt().contains("text message") && asked.last().contains("sent by email") => {
            let (path, quote) = ("openspec/specs/notices/spec.md", "gets a text message");
            Reply::text(
                json!({"findings": [{"level": "error", "message": "against 0003", "path": path, "quote": quote}]}),
            )
        }
        _ => Reply::text(json!({"findings": []})),
    });
    example()
        .config(&provider.config())
        .run("run conflicts")
        .exits(1)
        .prints("openspec/specs/notices/spec.md:25");
}

#[test]
fn issues_opens_one_for_each_open_task_and_never_another() {
    let project = example();
    let server = McpServer::new(&project);
    let project = project.file("specloom.yaml", "").config(&server.config("tracker", ""));
    project.run("run issues repo=town/library --dry-run").exits(0);
    project.run("run issues repo=town/library").exits(0);
    let tasks = "openspec/changes/limit-power-tools/tasks.md";
    project.edit(tasks, "- [ ] 1.2", "- [ ] 1.2 Tell the member why\n- [ ] 1.3");
    project.run("run issues repo=town/library").exits(0);
    let opened = server.calls("create_issue");
    let titles: Vec<_> = opened.iter().map(|issue| &issue["title"]).collect();
    assert_eq!(titles, ["1.2 Refuse a second power tool", "1.2 Tell the member why"]);
    assert_eq!((&opened[0]["owner"], &opened[0]["repo"]), (&json!("town"), &json!("library")));
}
