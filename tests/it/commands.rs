//! The commands around `run`, and how a project is found.

use serde_json::json;

use crate::support::{Output, Project, dedent};

const SMALL: &str = r#"
    description: Greet somebody.
    inputs: { name: { type: string, default: you, description: Whom to greet } }
    steps:
      end: { needs: text, description: Say "<done>", if: model is not none, llm: { prompt: bye } }
      text: { tool: core.value, with: { value: "hello {{ inputs.name }}" } }
      loud: { tool: core.value, with: { value: "{{ steps.text.output | upper }}" } }
    outputs: { text: "{{ steps.loud.output }}" }
"#;

#[test]
fn results_go_to_stdout_and_plain_progress_to_stderr() {
    let project = Project::with(SMALL);
    let output = project.run("run w").exits(0);
    let timeless = regex::Regex::new(r" \([0-9.]+ m?s\)").unwrap().replace_all(&output.stderr, "");
    let expected = "
             ok text
        skipped end: no model is set; to turn it on, pass `--model PROVIDER/MODEL`
             ok loud
        w passed: 2 steps ok, 1 skipped
    ";
    assert_eq!((output.stdout.as_str(), &*timeless), ("HELLO YOU\n", &*dedent(expected)));
    assert_eq!(
        project.run("run w -q").stderr,
        format!("{}\n", dedent(expected).lines().nth(1).unwrap())
    );
    project.run("run w -v").says("call loud: core.value");
}

#[test]
fn json_is_one_object_whatever_the_status() {
    let project = Project::with(SMALL);
    let keys =
        ["workflow", "status", "outputs", "findings", "writes", "steps", "usage", "baseline"];
    for (line, code, status) in [
        ("run w", 0, "ok"),
        ("run nope", 2, "invalid"),
        ("run w x=1", 2, "invalid"),
        ("run w --nope", 2, "invalid"),
    ] {
        let report = project.report(line, code);
        assert_eq!(report.as_object().unwrap().keys().collect::<Vec<_>>(), keys, "{line}");
        assert_eq!(report["status"], status);
    }
}

#[test]
fn the_root_is_found_from_below_and_a_workflow_by_name_or_path() {
    let project = Project::new()
        .config("paths: { workflows: ci/flows }")
        .file("ci/flows/check.yaml", SMALL)
        .file("deep/er/own.yml", SMALL);
    let from_below = |words: &[&str]| {
        Output::of(project.command(words).current_dir(project.path("deep/er")).spawn().unwrap())
    };
    from_below(&["run", "name=me"]).exits(0).prints("HELLO ME");
    assert_eq!(
        from_below(&["run", "own.yml", "--format", "json"]).exits(0).json()["workflow"],
        "own"
    );
    from_below(&["run", "chek"]).exits(2).says("did you mean `check`?");
    from_below(&["-C", ".", "run", "own"]).exits(2).says("no workflow `own` in `workflows/`");
    from_below(&["-C", "nope", "run"]).exits(2).says("cannot open `nope`");
}

#[test]
fn list_shows_workflows_and_their_inputs() {
    let project = Project::with(SMALL);
    let listing = project.run("list").exits(0).prints("  Greet somebody.\n");
    listing.prints("name=STRING (default \"you\")  Whom to greet\n");
    let listed = project.report("list", 0);
    let listed = listed.as_array().unwrap().iter().find(|one| one["name"] == "w").unwrap();
    assert_eq!(
        (&listed["path"], &listed["input_schema"]["required"]),
        (&json!("workflows/w.yaml"), &json!([]))
    );
}

#[test]
fn graph_draws_in_three_formats() {
    let project = Project::with(SMALL);
    let text = r#"
        1  text  core.value
        2  end   llm (if)    <- text  # Say "<done>"
        2  loud  core.value  <- text
    "#;
    assert_eq!(project.run("graph w").exits(0).stdout, dedent(text));
    let mermaid = project.run("graph w --format mermaid").exits(0);
    mermaid
        .prints("s0([\"end<br>llm (if)<br>Say #34;#60;done#62;#34;\"])")
        .prints("s1 -.-> s0")
        .prints("s1 --> s2");
    let dot = project.run("graph w --format dot").exits(0);
    dot.prints(r#"Say \"<done>\"", shape=ellipse"#).prints(r#""text" -> "end" [style=dashed];"#);
}

#[test]
fn tools_are_listed_and_called_through_the_same_checks() {
    let project = Project::with(SMALL).config("tools: { deny: [fs.search] }");
    let listing = project.run("tools list").exits(0).prints("workflow.w ").prints("fs.write_file ");
    assert!(!listing.stdout.contains("fs.search"));
    project.run("tools list fs.read_file").prints("path=STRING (required)");
    assert_eq!(
        project.report("tools list core.value", 0)[0]["input_schema"]["required"],
        json!(["value"])
    );

    assert_eq!(
        project.run("tools call workflow.w name=007").exits(0).json(),
        json!({"text": "HELLO 007"})
    );
    project.call("core.report", json!({"findings": [{"message": "x"}]})).exits(0);
    project.run("tools call fs.search pattern=x").exits(2).says("`tools.deny`");
    project.run("tools call fs.reed_file").exits(2).says("did you mean `fs.read_file`?");
    project.run("tools call fs.read_file").exits(2).says("`path` is missing");
    project.run("tools call core.fail message=oh").exits(3).says("oh");
    project.run("tools call fs.write_file path=docs/a content=007 --dry-run").exits(0).says("+007");
    assert!(!project.has("docs"));
}

#[test]
fn a_closed_pipe_is_no_fault_but_a_lost_result_is() {
    let project = Project::with(SMALL);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Output::of(project.command(&["run", "w"]).stdout(writer).spawn().unwrap()).exits(0);
    if let Ok(full) = std::fs::File::options().write(true).open("/dev/full") {
        Output::of(project.command(&["run", "w"]).stdout(full).spawn().unwrap())
            .exits(3)
            .says("cannot write the result");
    }
}
