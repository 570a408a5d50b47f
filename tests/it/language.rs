//! The workflow language at run time.

use serde_json::json;

use crate::support::{Project, Provider, Reply};

#[test]
fn rendered_text_is_never_read_again() {
    let yaml = r#"
        inputs: { texts: { type: array, items: { type: string } } }
        steps:
          pass: { for_each: inputs.texts, tool: core.value, with: { value: "{{ item }}" } }
          write: { tool: fs.write_file, with: { path: docs/version, content: 1.10 } }
        outputs: { texts: "{{ steps.pass.output }}", words: [no, on], joined: "{{ 1 }}{{ 2 }}" }
    "#;
    let long = "line\n".repeat(10_000);
    let texts =
        json!(["1.10", "fixes bug #12", "ADR-7: use Postgres", "{{ 1 + 1 }}", "a\n  b: [", long]);
    let project = Project::with(yaml).file("in.json", &json!({"texts": texts}).to_string());
    let outputs = &project.report("run w --inputs in.json", 0)["outputs"];
    assert_eq!(*outputs, json!({"texts": texts, "words": ["no", "on"], "joined": "12"}));
    assert_eq!(project.read("docs/version"), "1.10");
}

const TYPED: &str = r#"
    inputs:
      id: { type: string, description: The change }
      count: { type: integer, minimum: 1, default: 2 }
      version: { type: string, enum: [1.10, 2.0], default: 1.10 }
      tags: { type: array, items: { type: string }, default: [] }
      note: { type: string, default: null }
    steps: { all: { tool: core.value, with: { value: "{{ inputs }}" } } }
    outputs: { all: "{{ steps.all.output }}" }
"#;

#[test]
fn inputs_are_read_by_type_and_take_defaults() {
    let project = Project::with(TYPED).file("in.yaml", "id: 0012\ncount: 9");
    let all = |line: &str| project.report(line, 0)["outputs"]["all"].clone();
    assert_eq!(
        all("run w id=007"),
        json!({"id": "007", "count": 2, "version": "1.10", "tags": [], "note": null})
    );
    assert_eq!(
        all("run w --inputs in.yaml count=3 version=2.0 tags=a,b tags=c note=x=y"),
        json!({"id": "0012", "count": 3, "version": "2.0", "tags": ["a", "b", "c"], "note": "x=y"})
    );
}

#[test]
fn wrong_inputs_are_all_named_and_nothing_runs() {
    let output = Project::with(TYPED).run("run w count=0 versoin=1 tags=[[1]]").exits(2);
    let output = output.says("the input `id` is required").says("`id=VALUE` (The change)");
    output
        .says("did you mean `version`?")
        .says("less than the minimum of 1")
        .says("must be text, but is a list");
    Project::with(TYPED).run("run w id=a id=b").exits(2).says("`id` is given twice");
    Project::with(TYPED).run("run w id=a stray").exits(2).says("`stray` is not NAME=VALUE");
}

#[test]
fn items_keep_their_order_and_their_own_results() {
    let yaml = r#"
        steps:
          each:
            for_each: [a, b, c, d]
            as: letter
            if: letter != 'b'
            on_error: continue
            tool: core.value
            with: { value: "{{ 'missing' | read if index == 2 else letter | upper }}" }
        outputs: { step: "{{ steps.each }}" }
    "#;
    let report = Project::with(yaml).report("run w", 0);
    let (step, error) =
        (&report["outputs"]["step"], "workflows/w.yaml:8: `missing` does not exist");
    assert_eq!(
        (&step["status"], &step["output"]),
        (&json!("failed"), &json!(["A", null, null, "D"]))
    );
    assert_eq!(step["error"], format!("1 of 4 items failed; c: {error}"));
    assert_eq!(
        step["results"][1],
        json!({"item": "b", "status": "skipped", "output": null, "error": null})
    );
    assert_eq!(
        step["results"][2],
        json!({"item": "c", "status": "failed", "output": null, "error": error})
    );
}

#[test]
fn a_skipped_step_lets_dependants_run_and_a_failed_one_blocks_them() {
    let yaml = r#"
        steps:
          off: { if: false, tool: core.fail, with: { message: ran } }
          off_list: { if: "{{ 1 > 2 }}", for_each: steps.off.output, tool: core.fail, with: { message: ran } }
          after: { tool: core.value, with: { value: ["{{ steps.off.output }}", "{{ steps.off_list.output }}"] } }
          broken: { tool: core.fail, with: { message: it broke } }
          blocked: { needs: broken, tool: fs.write_file, with: { path: docs/a, content: a } }
          further: { needs: blocked, tool: core.value, with: { value: 1 } }
        outputs: { after: "{{ steps.after.output }}", further: "{{ steps.further.output }}" }
    "#;
    let project = Project::with(yaml);
    let report = project.report("run w", 3);
    assert_eq!(report["outputs"], json!({"after": [null, []], "further": null}));
    assert_eq!(
        report["steps"]["broken"],
        json!({"status": "failed", "error": "it broke", "reason": null})
    );
    assert_eq!(report["steps"]["further"]["reason"], "blocked, as `broken` failed");
    assert!(!project.has("docs"));
}

#[test]
fn what_only_the_run_can_show_fails_its_step_with_the_line() {
    for (keys, error) in [
        ("if: steps.data.output.text", "w.yaml:3: `steps.data.output.text`: this gives text"),
        ("if: steps.data.output.typo", "w.yaml:3: `steps.data.output.typo` is undefined"),
        ("for_each: steps.data.output.text", "a list is needed, but this is text"),
        ("for_each: steps.data.output", "a list is needed, but this is a mapping"),
        ("for_each: '[steps.data.output.typo]'", "item 0 is undefined"),
        ("if: 1 / 0", "w.yaml:3: "),
    ] {
        let yaml = format!(
            "steps:\n  data: {{ tool: core.value, with: {{ value: {{ text: \"false\\n\" }} }} }}\n  \
             use: {{ {keys}, tool: core.value, with: {{ value: 1 }} }}"
        );
        Project::with(&yaml).run("run w").exits(3).says(error);
    }
}

#[test]
fn an_error_in_an_included_template_names_that_file() {
    let yaml = r#"
        steps:
          data: { tool: core.value, with: { value: { a: null } } }
        outputs: { text: "{% include 'outer.j2' %}" }
    "#;
    let project = Project::with(yaml)
        .file("templates/outer.j2", "{% import 'parts/inner.j2' as inner %}{{ inner.show() }}")
        .file(
            "templates/parts/inner.j2",
            "{% macro show() %}\n{{ steps.data.output.a }}{% endmacro %}",
        );
    project.run("run w").exits(3).prints("templates/parts/inner.j2:2: none cannot be printed");
}

#[test]
fn sequential_items_see_earlier_writes_and_stop_at_a_failure() {
    let yaml = r#"
        steps:
          append:
            for_each: [a, b, missing, c]
            sequential: true
            tool: fs.write_file
            with: { path: docs/log, content: "{{ 'docs/log' | read }}{{ item | read }}" }
    "#;
    let project =
        Project::with(yaml).file("docs/log", ">").file("a", "A").file("b", "B").file("c", "C");
    project.run("run w").exits(3).says("append[missing]");
    assert_eq!(project.read("docs/log"), ">AB");
}

#[test]
fn retry_makes_that_many_more_attempts() {
    let provider = Provider::new(|_| Reply::Status(400, "no"));
    let project = Project::with("steps: { ask: { retry: 2, llm: { prompt: x } } }")
        .config(&provider.config());
    project.run("run w").exits(3).says("retry ask in");
    assert_eq!(provider.count(), 3);
}

#[test]
fn findings_set_the_exit_status_by_their_level() {
    let yaml = r#"
        inputs: { level: { type: string } }
        steps:
          shown:
            tool: core.report
            with:
              findings: [{ rule: house/x, level: "{{ inputs.level }}", message: "bad\e[2J", path: ./a.md, line: 2 }]
          data_only: { report: false, tool: core.report, with: { findings: [{ message: hidden }] } }
        outputs: { kept: "{{ steps.data_only.output.findings[0].level }}" }
    "#;
    let project = Project::with(yaml).file("a.md", "one\ntwo\n");
    let report = project.report("run w level=error", 1);
    let finding = json!({
        "rule": "house/x",
        "level": "error",
        "message": "bad\u{1b}[2J",
        "path": "a.md",
        "line": 2,
        "key": "house/x:a.md",
        "hint": null,
        "unverified": false,
        "range": {
            "start": {"line": 2, "column": 1, "offset": 4},
            "end": {"line": 2, "column": 4, "offset": 7},
        },
        "related": [],
        "fix": null,
    });
    assert_eq!((&report["status"], &report["findings"]), (&json!("findings"), &json!([finding])));
    assert_eq!(report["outputs"]["kept"], "error");
    project
        .run("run w level=warning")
        .exits(0)
        .prints("warning[house/x]: bad\\u{1b}[2J")
        .prints("2 | two");
    project.run("run w level=warning --fail-on warning").exits(1);
    project.run("run w level=fatal").exits(3).says("`findings.0.level`: must be one of");
}

const CALLEE: &str = r#"
    inputs: { name: { type: string }, fail: { type: boolean, default: false } }
    steps:
      write: { tool: fs.write_file, with: { path: "docs/{{ inputs.name }}", content: hi } }
      note: { tool: core.report, with: { findings: [{ level: warning, message: "{{ inputs.name }}" }] } }
      check: { needs: write, if: inputs.fail, tool: core.fail, with: { message: asked to } }
    outputs: { text: "{{ steps.write.output.path | read }}" }
"#;

#[test]
fn a_sub_workflow_is_one_step_with_outputs_findings_and_writes() {
    let yaml = r#"
        steps:
          good: { for_each: [a, 0012], tool: workflow.callee, with: { name: "x{{ item }}" } }
          quiet: { report: false, tool: workflow.callee, with: { name: 0012 } }
          bad: { tool: workflow.callee, with: { name: bad, fail: true } }
        outputs: { texts: "{{ steps.good.output | map(attribute='text') }}" }
    "#;
    let project = Project::with(yaml).file("workflows/callee.yml", CALLEE);
    let report = project.report("run w --jobs 1", 3);
    assert_eq!(report["outputs"]["texts"], json!(["hi", "hi"]));
    assert_eq!(report["steps"]["bad"]["error"], "step `check` of `callee` failed: asked to");
    let messages: Vec<_> =
        report["findings"].as_array().unwrap().iter().map(|one| &one["message"]).collect();
    assert_eq!(messages, ["bad", "x12", "xa"]);
    assert!(project.has("docs/xa") && project.has("docs/0012") && !project.has("docs/bad"));
}

#[test]
fn workflows_nest_eight_deep_and_no_deeper() {
    let yaml = r#"
        inputs: { left: { type: integer } }
        steps: { deeper: { if: inputs.left > 0, tool: workflow.w, with: { left: "{{ inputs.left - 1 }}" } } }
    "#;
    let project = Project::with(yaml);
    project.run("run w left=8 --jobs 1").exits(0);
    project.run("run w left=9").exits(3).says("workflows nest more than 8 deep");
}

#[test]
fn approval_without_a_terminal_needs_yes() {
    let yaml = "
        steps:
          first: { tool: fs.write_file, with: { path: docs/first, content: a } }
          gated: { needs: first, approve: true, tool: fs.write_file, with: { path: docs/gated, content: a } }
    ";
    let project = Project::with(yaml);
    project.run("run w").exits(2).says("`--yes` approves it");
    assert!(!project.has("docs"));
    project.run("run w --dry-run").exits(0).prints("+++ b/docs/gated");
    project.run("run w --yes").exits(0);
    assert!(project.has("docs/gated"));

    let each =
        "steps: { gated: { for_each: [1], approve: true, tool: core.value, with: { value: 1 } } }";
    Project::with(each).run("run w").exits(3).says("`--yes` approves it");
}

#[test]
fn templates_see_only_permitted_variables_and_cut_text_is_shown() {
    let yaml = r#"
        steps: { cut: { tool: core.value, with: { value: "{{ env.SHOWN | fit(2) }}" } } }
        outputs: { cut: "{{ steps.cut.output }}", env: "{{ env }}", model: "{{ model }}" }
    "#;
    let project = Project::with(yaml).config("permissions: { env: [SHOWN, UNSET] }");
    let report = project.env("SHOWN", "one two three").env("OTHER", "x").report("run w", 0);
    assert_eq!(
        report["outputs"],
        json!({"cut": "one two ", "env": {"SHOWN": "one two three"}, "model": null})
    );
    assert_eq!(
        (&report["findings"][0]["rule"], &report["findings"][0]["line"]),
        (&json!("template/cut"), &json!(1))
    );
}

#[test]
fn a_check_of_nothing_is_shown() {
    let yaml = r#"
        steps:
          specs: { tool: fs.discover, with: { glob: "specs/*.md" } }
          each: { for_each: steps.specs.output, tool: core.fail, with: { message: x } }
    "#;
    assert_eq!(
        Project::with(yaml).report("run w --fail-on note", 1)["findings"][0]["rule"],
        "fs/no-match"
    );
    Project::with(yaml)
        .run("run w")
        .exits(0)
        .says("no file matches `specs/*.md`")
        .says("each: no items");
}
