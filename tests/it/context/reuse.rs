//! The searches of one run share a list of the files, until the files may have changed.

use serde_json::{Value, json};

use crate::support::{Output, Project, Provider, Reply, wait_until};

const LISTED: &str = "listed the files to search";

/// A project whose workflow searches, takes the step `between`, and searches again.
fn project(between: &str) -> Project {
    let workflow = format!(
        r#"
        steps:
          before: {{ tool: context.search, with: {{ query: seal, glob: "docs/**" }} }}
          between: {{ needs: before, {between} }}
          after: {{ needs: between, tool: context.search, with: {{ query: otter, glob: "docs/**" }} }}
        outputs: {{ out: "{{{{ steps.after.output | map(attribute='text') | sort }}}}" }}
        "#
    );
    Project::with(&workflow).file("docs/a.md", "otter one").file("docs/b.md", "seal")
}

fn found(project: &Project, flags: &str) -> Value {
    project.report(&format!("run w{flags}"), 0)["outputs"]["out"].take()
}

#[test]
fn drift_lists_the_files_once_for_all_requirements() {
    let provider = Provider::new(|_| Reply::text(json!({"findings": []})));
    let project = Project::example().config(&provider.config()).env("SPECLOOM_LOG", "debug");
    let output = project.run("run drift --format json").exits(0);
    assert!(output.json()["outputs"]["requirements"].as_u64().unwrap() > 3);
    assert_eq!(output.stderr.matches(LISTED).count(), 1, "{}", output.stderr);
}

#[test]
fn a_write_between_two_searches_is_seen() {
    for flags in ["", " --dry-run"] {
        let project = project("tool: fs.write_file, with: { path: docs/b.md, content: otter two }");
        assert_eq!(found(&project, flags), json!(["otter one", "otter two"]), "{flags}");
    }
}

#[cfg(unix)]
#[test]
fn a_command_between_two_searches_is_seen() {
    let project = project("tool: shell.run, with: { command: [sh, add.sh] }")
        .file("add.sh", "echo otter two >docs/c.md")
        .config("permissions: { commands: [sh add.sh] }");
    assert_eq!(found(&project, ""), json!(["otter one", "otter two"]));
}

#[cfg(unix)]
#[test]
fn a_command_that_is_stopped_at_its_time_limit_is_seen_too() {
    let step = "tool: shell.run, with: { command: [sh, add.sh] }, timeout: 1s, on_error: continue";
    let project = project(step)
        .file("add.sh", "cp docs/a.md draft; mv draft docs/c.md; sleep 300")
        .config("permissions: { commands: [sh add.sh] }");
    let hits = found(&project, "").as_array().unwrap().len();
    // On a slow machine, the command may be stopped before it has written.
    assert_eq!(hits, 1 + usize::from(project.has("docs/c.md")));
}

#[test]
fn a_step_searches_its_own_pending_writes_and_no_other_step_does() {
    let project = project("tool: workflow.inner, on_error: continue").file(
        "workflows/inner.yaml",
        r#"
        steps:
          write: { tool: fs.write_file, with: { path: docs/b.md, content: otter two } }
          find: { needs: write, tool: context.search, with: { query: otter, glob: "docs/**" } }
          stop: { tool: core.fail, with: { message: "{{ steps.find.output | length }} hits" } }
        "#,
    );
    let report = project.report("run w", 0);
    assert!(report["steps"]["between"]["error"].as_str().unwrap().contains("2 hits"), "{report}");
    assert_eq!(report["outputs"]["out"], json!(["otter one"]));
}

/// Runs `meanwhile` while the run waits for a model between its two searches.
fn found_after(meanwhile: impl FnOnce(&Project)) -> Value {
    let project = project("llm: { prompt: Wait }");
    let (asked, resumed) = (project.path("../asked"), project.path("../resumed"));
    let provider = Provider::new(move |_| {
        std::fs::write(&asked, "").unwrap();
        wait_until("the test has acted", || resumed.exists());
        Reply::text("done")
    });
    let project = project.config(&provider.config());
    let child = project.spawn("run w --format json");
    wait_until("the model is asked", || project.has("../asked"));
    meanwhile(&project);
    project.write("../resumed", "");
    Output::of(child).exits(0).json()["outputs"]["out"].take()
}

#[test]
fn a_hit_that_a_person_edits_during_the_run_is_not_lost() {
    let found = found_after(|project| project.write("docs/a.md", "otter edited"));
    assert_eq!(found, json!(["otter edited"]));
}

#[test]
fn another_run_that_changes_the_index_does_not_change_a_result() {
    let found = found_after(|project| {
        // The index keeps two versions of a file, so these push out the one that the run has seen.
        for text in ["otter two", "otter three"] {
            project.write("docs/a.md", text);
            project.run("tools call context.search query=otter").exits(0);
        }
        project.write("docs/a.md", "otter one");
    });
    assert_eq!(found, json!(["otter one"]));
}
