//! `let`, nested loops, `repeat` and `always`.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::support::{Project, Provider, Reply};

fn outputs(yaml: &str) -> Value {
    Project::with(yaml).report("run w", 0)["outputs"].clone()
}

#[test]
fn nested_loops_give_a_flat_output_and_let_sees_the_item() {
    let yaml = r#"
        let: { factor: 2, label: "x{{ factor }}" }
        steps:
          cells:
            for_each: { row: "[[1, 2], [], [3]]", cell: row }
            let: { twice: "{{ cell * factor }}", line: "{{ index }}:{{ twice }}{{ label }}" }
            tool: core.value
            with: { value: "{{ line }}" }
        outputs:
          lines: "{{ steps.cells.output }}"
          last: "{{ (steps.cells.results | last).item }}"
          label: "{{ label }}"
    "#;
    let expected = json!({"lines": ["0:2x2", "1:4x2", "2:6x2"], "last": {"row": [3], "cell": 3}, "label": "x2"});
    assert_eq!(outputs(yaml), expected);
}

#[test]
fn a_value_makes_its_user_wait_and_is_not_worked_out_for_a_skipped_step() {
    let yaml = r#"
        let: { numbers: "{{ steps.first.output }}", broken: "{{ fail('too early') }}" }
        steps:
          large:
            let: { sorted: "{{ numbers | sort }}", is_large: "{{ item > 1 }}" }
            for_each: sorted
            if: is_large
            tool: core.value
            with: { value: "{{ item }}" }
          skipped: { if: false, tool: core.value, with: { value: "{{ broken }}" } }
          first: { tool: core.value, with: { value: [3, 1, 2] } }
        outputs: { large: "{{ steps.large.output }}" }
    "#;
    assert_eq!(outputs(yaml)["large"], json!([null, 2, 3]));
    Project::with(yaml).run("graph w").prints("core.value (for_each, if, let)  <- first");
}

#[test]
fn a_value_that_reads_a_file_sees_later_writes_and_makes_generated_files_stale() {
    let yaml = r#"
        let: { text: "{{ 'docs/a' | read }}", loud: "{{ text | upper }}" }
        steps:
          before: { tool: core.value, with: { value: "{{ loud }}" } }
          write: { needs: before, tool: fs.write_file, with: { path: docs/a, content: "{{ 'in' | read }}" } }
          after: { needs: write, generates: docs/b, tool: fs.write_file, with: { path: docs/b, content: "{{ loud }}" } }
        outputs: { before: "{{ steps.before.output }}" }
    "#;
    let project = Project::with(yaml).file("docs/a", "old").file("in", "new");
    assert_eq!(project.report("run w", 0)["outputs"]["before"], "OLD");
    assert_eq!(project.read("docs/b"), "NEW");
    project.write("in", "newer");
    project.run("run w").exits(0);
    assert_eq!(project.read("docs/b"), "NEWER");
}

#[test]
fn an_item_may_still_be_called_previous() {
    let yaml = r#"
        steps: { a: { for_each: [1], as: previous, tool: core.value, with: { value: "{{ previous }}" } } }
        outputs: { a: "{{ steps.a.output }}" }
    "#;
    assert_eq!(outputs(yaml)["a"], json!([1]));
}

const COUNTING: &str = r#"
    inputs: { goal: { type: integer, default: 3 } }
    steps:
      count:
        for_each: [0, 2]
        let: { next: "{{ (previous or item) + 1 }}" }
        repeat: { until: output >= inputs.goal, max: 3 }
        tool: core.value
        with: { value: "{{ next }}" }
    outputs: { counts: "{{ steps.count.output }}" }
"#;

#[test]
fn each_item_repeats_until_its_output_is_enough_and_max_fails_it() {
    let project = Project::with(COUNTING);
    project.run("run w").exits(0).prints("counts: [3,3]").says("2 items, 4 rounds");
    project.run("runs show last").prints("with let, repeat");
    project.run("runs show last count").prints("after round 3, `until` is true");
    project
        .run("run w goal=4")
        .exits(3)
        .says("still false after 3 rounds")
        .says("1 of 2 items failed");
}

#[test]
fn only_the_last_rounds_findings_count() {
    let yaml = r#"
        steps:
          a:
            repeat: { until: previous is not none, max: 2 }
            tool: core.report
            with: { findings: "{{ [dict(rule='x/y', message='early')] if previous is none else [] }}" }
    "#;
    assert_eq!(Project::with(yaml).report("run w", 0)["findings"], json!([]));
}

#[test]
fn each_round_is_its_own_question_and_a_run_resumes() {
    let direct =
        "steps: { a: { repeat: { until: output == '3', max: 5 }, llm: { prompt: same } } }";
    let called =
        "steps: { a: { repeat: { until: output.text == '3', max: 5 }, tool: workflow.inner } }";
    for yaml in [direct, called] {
        let requests = AtomicUsize::new(0);
        let provider = Provider::new(move |_| match requests.fetch_add(1, SeqCst) + 1 {
            3 => Reply::Status(400, "not now"),
            number => Reply::text(number.min(3)),
        });
        let inner =
            "steps: { b: { llm: { prompt: same } } }\noutputs: { text: '{{ steps.b.output }}' }";
        let project =
            Project::with(yaml).file("workflows/inner.yaml", inner).config(&provider.config());
        project.run("run w").exits(3);
        let usage = &project.report("run w", 0)["usage"];
        assert_eq!((&usage["reused"], &usage["model_calls"]), (&json!(2), &json!(1)));
        assert_eq!(project.report("run w --frozen", 0)["usage"]["reused"], 3);
        project.run("answers prune --yes").exits(0).prints("nothing to delete");
    }
}

const CLEANING: &str = r#"
    steps:
      work: { tool: core.fail, with: { message: broke } }
      blocked: { needs: work, tool: core.value, with: { value: 1 } }
      clean:
        always: true
        for_each: [a, b]
        tool: fs.write_file
        with: { path: "docs/{{ item }}", content: "{{ steps.work.error }} {{ steps.blocked.status }}" }
      after: { needs: clean, tool: fs.write_file, with: { path: docs/after, content: x } }
"#;

#[test]
fn an_always_step_runs_after_a_failure_which_still_fails_the_run_and_blocks_the_rest() {
    for line in ["run w", "run w --fail-fast"] {
        let project = Project::with(CLEANING);
        let steps = &project.report(line, 3)["steps"];
        assert_eq!(
            (&steps["clean"]["status"], &steps["after"]["status"]),
            (&json!("ok"), &json!("skipped"))
        );
        assert_eq!(project.read("docs/b"), "broke skipped");
        assert!(!project.has("docs/after"));
    }
}

#[cfg(unix)]
#[test]
fn fail_fast_lets_a_called_workflow_clean_up() {
    let outer = r#"
        steps:
          inner: { tool: workflow.inner }
          wait: { tool: shell.run, with: { command: [sh, -c, "until [ -e started ]; do sleep 0.02; done"] } }
          break: { needs: wait, tool: core.fail, with: { message: broke } }
    "#;
    let inner = r#"
        steps:
          slow: { tool: shell.run, with: { command: [sh, -c, "touch started; sleep 600"] } }
          clean: { needs: slow, always: true, tool: shell.run, with: { command: [sh, -c, "touch cleaned"] } }
    "#;
    let project = Project::with(outer).file("workflows/inner.yaml", inner);
    let project = project.config("permissions: { commands: [sh] }");
    assert_eq!(project.report("run w --fail-fast", 3)["steps"]["inner"]["status"], "skipped");
    assert!(project.has("cleaned"));
}
