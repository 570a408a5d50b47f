//! `once`, the effect journal and `generates`.

use std::fs;

use serde_json::json;

use crate::support::{McpServer, Output, Project, Provider, Reply, wait_until};

#[test]
fn once_runs_a_step_once_for_each_key_and_keeps_its_output() {
    let yaml = r#"
        inputs: { keys: { type: array } }
        steps: { open: { for_each: inputs.keys, once: "{{ item }}", tool: t.create } }
        outputs: { numbers: "{{ steps.open.output | map(attribute='number') }}" }
    "#;
    let project = Project::with(yaml);
    let server = McpServer::new(&project);
    let project = project.config(&server.config("t", ""));
    project.run("run w keys=a --dry-run").exits(0);
    assert_eq!(project.report("run w keys=a,a", 0)["outputs"]["numbers"], json!([1, 1]));
    assert_eq!(project.report("run w keys=b,a --refresh", 0)["outputs"]["numbers"], json!([2, 1]));
    let starts = server.starts();
    project.run("run w keys=b,a").exits(0).says("2 done in an earlier run");
    assert_eq!((server.calls("create").len(), server.starts()), (2, starts));

    project.answers().iter().for_each(|file| fs::write(file, "").unwrap());
    project.run("run w keys=a").exits(3).says("`--yes` does it again");
    project.edit("workflows/w.yaml", "{{ item }}", "same");
    project.run("run w keys=a").exits(2).says("`once` is the same for every item");
}

#[test]
fn a_write_that_was_undone_does_not_count_as_done() {
    let inner = r#"
        steps:
          write: { once: k, tool: fs.write_file, with: { path: docs/a, content: x } }
          gate: { needs: write, tool: fs.read_file, with: { path: open } }
    "#;
    let project = Project::with("steps: { call: { tool: workflow.inner } }")
        .file("workflows/inner.yaml", inner);
    project.run("run w").exits(3);
    project.write("open", "");
    project.run("run w --check").exits(1);
    project.run("run w").exits(0);
    fs::remove_file(project.path("docs/a")).unwrap();
    project.run("run w").exits(0);
    assert!(!project.has("docs/a"));
}

#[test]
fn an_effect_in_flight_when_the_run_was_killed_is_not_sent_again() {
    let project = Project::with("steps: { a: { tool: t.hang, timeout: 2s } }");
    let server = McpServer::new(&project);
    let project = project.config(&server.config("t", ""));
    let mut child = project.spawn("run w");
    wait_until("the call is sent", || server.calls("hang").len() == 1);
    child.kill().unwrap();
    child.wait().unwrap();
    wait_until("no process is left", || !server.has_processes());
    project.run("run w").exits(3).says("sent again only with `--yes`");
    assert_eq!(server.calls("hang").len(), 1);
}

/// A project whose step has generated `docs/out`, from `source` in its prompt and from `note`, which
/// the model reads. The model also tries to write a file that the step does not own.
fn generated() -> (Provider, Project) {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::Calls(vec![
            ("fs__write_file", json!({"path": "docs/other", "content": "x"})),
            ("fs__read_file", json!({"path": "note"})),
        ]),
        2 => Reply::call(
            "fs__write_file",
            json!({"path": "docs/out", "content": format!("{} {}\n", asked.prompt(), asked.results()[1])}),
        ),
        _ => Reply::text("done"),
    });
    let yaml = r#"
        steps: { make: { generates: "docs/ou*", llm: { prompt: "{{ 'source' | read }}", tools: 'fs.*' } } }
        outputs: { files: "{{ steps.make.files }}" }
    "#;
    let project =
        Project::with(yaml).config(&provider.config()).file("source", "s1").file("note", "n1");
    generate(&project, "", "s1 n1\n");
    (provider, project)
}

#[track_caller]
fn generate(project: &Project, flags: &str, expected: &str) -> Output {
    let output = project.run(format!("run w {flags}").trim()).exits(0).prints(r#"["docs/out"]"#);
    assert_eq!(project.read("docs/out"), expected);
    output
}

#[test]
fn a_model_may_write_only_what_its_step_generates() {
    let (provider, project) = generated();
    let refusal = provider.take()[1].results()[0].to_owned();
    assert!(refusal.contains("not among the files that this step `generates`"), "{refusal}");
    assert!(!project.has("docs/other"));
}

#[test]
fn a_file_is_generated_again_when_what_the_model_read_changes() {
    let (_provider, project) = generated();
    project.write("note", "n2");
    generate(&project, "", "s1 n2\n");
}

#[test]
fn other_line_ends_are_no_edit_of_a_generated_file() {
    let (_provider, project) = generated();
    project.write("docs/out", "s1 n1\r\n");
    project.write("source", "s2");
    generate(&project, "", "s2 n1\r\n");
}

#[test]
fn an_edit_of_a_generated_file_stays_until_it_is_overwritten() {
    let (provider, project) = generated();
    provider.take();
    project.write("docs/out", "by hand");
    generate(&project, "--refresh", "by hand").says("make: up to date");
    project.write("source", "s2");
    generate(&project, "", "by hand").prints("warning[generates/stale]");
    assert_eq!(provider.count(), 0);
    generate(&project, "--overwrite", "s2 n1\n");
}

#[test]
fn a_deleted_file_is_generated_again() {
    let (_provider, project) = generated();
    project.remove("docs/out");
    generate(&project, "", "s1 n1\n");
}

#[test]
fn a_generated_file_without_a_receipt_counts_as_written_by_hand() {
    let (_provider, project) = generated();
    project.remove(".specloom");
    generate(&project, "", "s1 n1\n").says("adopted as written by hand");
    project.write("source", "s2");
    generate(&project, "", "s1 n1\n").prints("generates/stale");
}

#[test]
fn a_step_that_generates_nothing_fails() {
    let provider = Provider::echo();
    Project::with("steps: { a: { generates: docs/a, llm: { prompt: go } } }")
        .config(&provider.config())
        .run("run w")
        .exits(3)
        .says("no file matching `docs/a`");
    assert_eq!(provider.count(), 3);
}

#[test]
fn a_receipt_and_a_once_record_have_fixed_names_and_forms() {
    let project = Project::with(
        "steps: { a: { once: k, generates: docs/a, tool: fs.write_file, with: { path: docs/a, \
         content: x } } }",
    );
    project.run("run w").exits(0);
    let stored = project
        .answers()
        .into_iter()
        .map(|file| serde_json::from_slice(&fs::read(file).unwrap()).unwrap());
    let frozen =
        fs::read(crate::support::repository().join("tests/fixtures/stored/once-and-receipt.json"))
            .unwrap();
    assert_eq!(
        stored.collect::<Vec<serde_json::Value>>(),
        serde_json::from_slice::<Vec<serde_json::Value>>(&frozen).unwrap()
    );
}

#[test]
fn a_step_that_is_left_out_still_reports_what_it_found() {
    let inner = r#"
        steps:
          write: { tool: fs.write_file, with: { path: docs/a, content: x } }
          find: { tool: core.report, with: { findings: [{ level: error, message: still wrong }] } }
    "#;
    for (key, why) in [("once: k", "done in an earlier run"), ("generates: docs/a", "up to date")] {
        let project = Project::with(&format!("steps: {{ a: {{ {key}, tool: workflow.inner }} }}"))
            .file("workflows/inner.yaml", inner);
        project.run("run w").exits(1);
        project.run("run w").exits(1).says(why).prints("still wrong");
    }
}

#[test]
fn a_workflow_under_once_goes_on_without_repeating_an_effect() {
    let inner = r#"
        steps:
          open: { tool: t.create }
          gate: { needs: open, tool: fs.read_file, with: { path: open } }
    "#;
    let project = Project::with("steps: { a: { once: k, tool: workflow.inner } }")
        .file("workflows/inner.yaml", inner);
    let server = McpServer::new(&project);
    let project = project.config(&server.config("t", ""));
    project.run("run w").exits(3);
    project.write("open", "");
    project.run("run w").exits(0);
    assert_eq!(server.calls("create").len(), 1);
}

#[test]
fn a_models_effect_of_unknown_outcome_fails_its_step() {
    for (tool, on_the_wire) in [("t.crash", "t__crash"), ("workflow.inner", "workflow__inner")] {
        let provider = Provider::new(move |asked| match asked.turn() {
            1 => Reply::call(on_the_wire, json!({})),
            _ => Reply::text("done"),
        });
        let project =
            Project::with(&format!("steps: {{ a: {{ llm: {{ prompt: go, tools: {tool} }} }} }}"))
                .file("workflows/inner.yaml", "steps: { a: { for_each: [1], tool: t.crash } }");
        let server = McpServer::new(&project);
        let project = project.config(&server.config("t", "")).config(&provider.config());
        project.run("run w").exits(3);
        project.run("run w").exits(3).says("sent again only with `--yes`");
        assert_eq!((server.calls("crash").len(), provider.count()), (1, 1));
    }
}

#[test]
fn a_stale_warning_names_its_cause_and_ends_with_the_next_edit() {
    let inner = r#"
        inputs: { text: { type: string } }
        steps: { write: { for_each: [a, b], tool: fs.write_file, with: { path: "docs/{{ item }}", content: "{{ inputs.text }}" } } }
    "#;
    let yaml = r#"steps: { make: { generates: "docs/*", tool: workflow.inner, with: { text: "{{ 'source' | read }}" } } }"#;
    let project = Project::with(yaml).file("workflows/inner.yaml", inner).file("source", "s1");
    let warned = || {
        project.report("run w", 0)["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|one| format!("{} {}", one["path"], one["message"]))
            .collect::<String>()
    };
    assert_eq!(warned(), "");
    project.write("docs/b", "mine");
    fs::remove_file(project.path("docs/a")).unwrap();
    assert_eq!(
        warned(),
        r#""docs/b" "this was edited by hand, so the missing `docs/a` was not made""#
    );
    project.write("docs/a", "s1");
    project.write("source", "s2");
    assert!(warned().starts_with("\"docs/b\"") && warned().contains("has changed"));
    project.write("docs/b", "mine, brought up to date");
    assert_eq!([warned(), warned()], ["", ""]);
    project.write("source", "s3");
    assert!(warned().contains("has changed"));
    assert_eq!(project.read("docs/b"), "mine, brought up to date");

    // Undoing the change ends the warning too, so a later edit answers nothing.
    project.write("source", "s2");
    assert_eq!(warned(), "");
    project.write("docs/b", "mine again");
    project.write("source", "s4");
    assert!(warned().contains("has changed"));
}

#[cfg(unix)]
#[test]
fn a_lost_call_under_once_is_the_same_call_with_other_arguments() {
    let yaml = "inputs: { a: { type: string } }\n\
        steps: { a: { once: k, tool: shell.run, with: { command: [sleep, '{{ inputs.a }}'], \
        timeout: 50ms } } }";
    let project = Project::with(yaml).config("permissions: { commands: [sleep] }");
    project.run("run w a=60").exits(3).says("timeout");
    project.run("run w a=0").exits(3).says("only with `--yes`");
}

#[cfg(unix)]
#[test]
fn writes_of_a_step_that_was_killed_are_undone_by_the_next_run_and_by_no_other() {
    let inner = r#"
        steps:
          write: { for_each: [old, new, edited], tool: fs.write_file, with: { path: "docs/{{ item }}", content: untested } }
          test: { needs: write, tool: shell.run, with: { command: [sleep, "300"] } }
    "#;
    let project =
        Project::with("steps: { a: { tool: workflow.inner } }").file("workflows/inner.yaml", inner);
    let project = project.file("docs/old", "before").config("permissions: { commands: [sleep] }");
    project.run("run w --check").exits(1);
    let mut child = project.spawn("run w");
    wait_until("the writes have landed", || {
        ["new", "edited"].iter().all(|name| project.has(&format!("docs/{name}")))
    });
    project.run("run status").exits(0);
    assert_eq!(project.read("docs/old"), "untested");
    child.kill().unwrap();
    child.wait().unwrap();
    project.write("docs/edited", "mine");
    project
        .run("run status")
        .exits(0)
        .says("`docs/old` was put back")
        .says("`docs/edited` holds the work");
    assert_eq!(
        (&*project.read("docs/old"), project.has("docs/new"), &*project.read("docs/edited")),
        ("before", false, "mine")
    );
    assert!(!project.run("run status").stderr.contains("cut short"));
}

#[test]
fn check_does_not_pass_a_step_that_wrote_and_could_not_be_tested() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::call("fs__write_file", json!({"path": "docs/a", "content": "x"})),
        _ => Reply::text("done"),
    });
    let yaml = "steps: { a: { llm: { prompt: p, tools: [fs.write_file], check: { tool: shell.run, \
        with: { command: ['true'] } } } } }";
    let project = Project::with(yaml)
        .config(&provider.config())
        .config("permissions: { commands: ['true'] }");
    project.run("run w --check").exits(1).prints("run/pending-write");
}
