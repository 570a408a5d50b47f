//! `specloom test`.

use serde_json::{Value, json};

use crate::support::{Project, Provider, Reply};

const SUMMARY: &str = r#"
    inputs: { version: { type: string, default: "1" } }
    steps:
      find: { tool: context.search, with: { query: week } }
      ask: { if: model is not none, llm: { prompt: "Sum up {{ 'notes.md' | read }}" } }
      save: { tool: fs.write_file, with: { path: docs/out.md, content: "{{ steps.ask.output }}" } }
    outputs: { text: "{{ steps.ask.output }}", version: "{{ inputs.version }}" }
"#;

fn with_cases(workflow: &str, cases: &str) -> Project {
    let project = Project::with(workflow).file("notes.md", "A week.");
    project.file("workflows/tests/w.yaml", &format!("workflow: w\ncases: {{ {cases} }}"))
}

#[test]
fn a_case_runs_on_stubs_and_leaves_no_trace() {
    let case = "a: { inputs: { version: 1.10 }, stubs: { ask: { output: hi } }, expect: { status: ok, findings: [],
        outputs: { text: hi, version: 1.10 }, writes: { docs/out.md: hi }, steps: { save: ok, ask: { output: hi } } } }";
    let project = with_cases(SUMMARY, &case.replace('\n', " "));
    let before = project.snapshot();
    project.run("test").exits(0).prints("ok w: a").says("1 case passed");
    assert_eq!(project.snapshot(), before);
    assert!(!project.has(".specloom"));
}

#[test]
fn each_kind_of_expectation_can_fail_and_shows_both_sides() {
    for (expect, expected, actual) in [
        ("outputs: { text: ho }", r#""ho""#, r#""hi""#),
        ("status: failed", r#""failed""#, r#""ok""#),
        ("findings: [{ rule: x/y }]", r#"[{"rule":"x/y"}]"#, "[]"),
        ("writes: []", "[]", r#"["docs/out.md"]"#),
        ("writes: { docs/out.md: ho }", r#""ho""#, r#""hi""#),
        ("steps: { save: skipped }", r#""skipped""#, r#""ok""#),
        ("steps: { ask: { error: down } }", r#""down""#, "null"),
    ] {
        let project = with_cases(
            SUMMARY,
            &format!("a: {{ stubs: {{ ask: {{ output: hi }} }}, expect: {{ {expect} }} }}"),
        );
        let output = project.run("test").exits(1);
        output.prints(&format!("expected: {expected}")).prints(&format!("actual:   {actual}"));
    }
}

#[test]
fn a_case_that_proves_nothing_fails_even_if_it_expects_a_failure() {
    let provider = Provider::echo();
    for (step, stubs, says) in [
        ("llm: { prompt: p }", "", "no answer is recorded"),
        ("tool: shell.run, with: { command: [touch, sent] }", "", "needs a stub"),
        ("llm: { prompt: p, output: findings }", "a: { output: 3 }", "no answer that it accepts"),
        ("for_each: [1, 2], llm: { prompt: p }", "a: [{ output: x }]", "ends after 1"),
        (
            "for_each: [1], llm: { prompt: p }",
            "a: [{ output: x }, { output: y }]",
            "2 stubs for 1 item",
        ),
    ] {
        let case = format!("a: {{ stubs: {{ {stubs} }}, expect: {{ status: failed }} }}");
        let project = with_cases(&format!("steps: {{ a: {{ {step} }} }}"), &case);
        let project =
            project.config(&provider.config()).config("permissions: { commands: [touch] }");
        project.run("test").exits(1).prints(says);
        assert!(!project.has("sent") && provider.count() == 0);
    }
}

#[test]
fn a_stubbed_steps_templates_are_still_rendered() {
    let project =
        with_cases(SUMMARY, "a: { files: { notes.md: null }, stubs: { ask: { output: hi } } }");
    project.run("test").exits(1).prints("step `ask` failed").prints("notes.md");
}

#[test]
fn stubs_go_by_item_by_round_and_into_a_called_workflow() {
    let outer = r#"
        steps:
          items: { for_each: [a, b], llm: { prompt: p } }
          rounds: { repeat: { until: output == 'good', max: 3 }, llm: { prompt: p } }
          call: { tool: workflow.inner }
        outputs: { all: "{{ [steps.items.output, steps.rounds.output, steps.call.output.text] }}" }
    "#;
    let stubs = "items: [{ output: x }, { output: y }], rounds: [{ output: bad }, { output: good }], call/ask: { output: z, writes: { docs/z: z } }";
    let expect = "outputs: { all: [[x, y], good, z] }, writes: [docs/z], steps: { call/ask: ok }";
    let inner =
        "steps: { ask: { llm: { prompt: p } } }\noutputs: { text: '{{ steps.ask.output }}' }";
    let project =
        with_cases(outer, &format!("a: {{ stubs: {{ {stubs} }}, expect: {{ {expect} }} }}"));
    project.file("workflows/inner.yaml", inner).run("test").exits(0);
}

#[test]
fn a_case_may_run_in_another_folder_or_on_a_commit() {
    let listing = r#"
        steps: { files: { tool: fs.discover, with: { glob: "*.md" } } }
        outputs: { paths: "{{ steps.files.output | map(attribute='path') | list }}" }
    "#;
    let case =
        "a: { project: other, files: { c.md: c }, expect: { outputs: { paths: [b.md, c.md] } } }";
    with_cases(listing, case).file("other/b.md", "b").run("test").exits(0);

    let diff = r#"
        steps: { diff: { tool: git.diff } }
        outputs: { paths: "{{ steps.diff.output | map(attribute='path') | list }}" }
    "#;
    let case =
        "a: { committed: { a: x, b: x }, files: { b: y }, expect: { outputs: { paths: [b] } } }";
    let project = with_cases(diff, case).committed();
    let (head, git_dir) = (project.git("rev-parse HEAD").stdout, project.path(".git"));
    let in_hook = project.env("GIT_DIR", git_dir.to_str().unwrap());
    let in_hook = in_hook.env("GIT_INDEX_FILE", git_dir.join("index").to_str().unwrap());
    in_hook.run("test").exits(0);
    assert_eq!(in_hook.git("rev-parse HEAD").stdout, head);
}

#[test]
fn a_mistake_in_a_test_is_an_error_with_its_place() {
    for (case, says) in [
        ("a: { stubs: { aks: { output: hi } } }", "did you mean `ask`?"),
        ("a: { expect: { outputs: { txet: hi } } }", "did you mean `text`?"),
        ("a: { expcet: {} }", "did you mean `expect`?"),
        ("a: { stubs: { ask: hi } }", "a stub must be"),
        ("a: { stubs: { ask: {} } }", "either `output` or `error`"),
        ("a: { expect: { steps: { ask: fine } } }", "fine"),
        ("a: { committed: { ../x: y } }", "../x"),
        ("", "there are no cases"),
    ] {
        with_cases(SUMMARY, case).run("test").exits(2).says(says).says("workflows/tests/w.yaml:2");
    }
    Project::new().run("test").exits(2).says("there is no test in `workflows/tests/`");
}

#[test]
fn a_filter_chooses_cases_and_junit_has_each() {
    let cases =
        "good: { stubs: { ask: { output: hi } } }, '<bad>': { stubs: { ask: { error: down } } }";
    let project = with_cases(SUMMARY, cases);
    project.run("test good").exits(0).says("1 case passed, 0 failed");
    project.run("test absent").exits(2).says("`absent`");
    let junit = project.run("test --format junit").exits(1);
    junit.prints(r#"tests="2" failures="1""#).prints("w: &#60;bad&#62;").prints("<failure");
}

#[test]
fn models_are_compared_and_their_answers_then_replay_and_survive_pruning() {
    let provider =
        Provider::new(|asked| Reply::text(if asked.body["model"] == "good" { "hi" } else { "ho" }));
    let project = with_cases(
        SUMMARY,
        "a: { model: lab/good, files: { notes.md: other }, expect: { outputs: { text: hi } } }",
    );
    let project = project.config(&format!(
        "providers: {{ lab: {{ kind: openai-chat, base_url: '{}' }} }}\nprices: {{ lab/good: {{ input: 1000, output: 0 }} }}",
        provider.url("openai-chat")
    ));
    let table = project.run("test --model lab/good --model lab/bad").exits(1).stdout;
    let row = |model| {
        table.lines().find(|line| line.starts_with(model)).unwrap().split_whitespace().take(4)
    };
    assert_eq!(Vec::from_iter(row("lab/good")), ["lab/good", "1/1", "15", "0.0100"]);
    assert_eq!(Vec::from_iter(row("lab/bad")), ["lab/bad", "0/1", "15", "no"]);
    project.run("answers prune --yes").exits(0).prints("nothing to delete");
    project.run("test").exits(0);
    assert_eq!(provider.count(), 2);
}

fn scores(reply: fn(&Value) -> Reply) -> Vec<[u64; 5]> {
    let provider = Provider::new(move |asked| reply(&asked.body));
    // The project's own levels must not change what is measured.
    let project = Project::new().config(&provider.config()).config("rules: { 'review/*': off }");
    let report = project.run("test --bundled --format json").exits(1).json();
    let fields = ["faults", "found", "sound", "false_alarms", "no_verdict"];
    let scores = report["runs"][0]["scores"].as_array().unwrap().iter();
    scores.map(|score| fields.map(|field| score[field].as_u64().unwrap())).collect()
}

#[test]
fn the_bundled_scores_tell_a_model_that_always_objects_from_one_that_never_does() {
    assert_eq!(scores(|_| Reply::text(json!({"findings": []}))), [[10, 0, 10, 0, 0]; 3]);
    let objecting = scores(|body| {
        let rule = if body.to_string().contains("drift/") {
            "drift/contradicted"
        } else {
            "review/conflict"
        };
        Reply::text(json!({"findings": [{"rule": rule, "message": "no"}]}))
    });
    assert_eq!(objecting, [[10, 10, 10, 10, 0]; 3]);
}

#[test]
fn a_model_that_tells_the_pair_apart_meets_the_goal_and_one_that_is_never_reached_has_no_score() {
    let provider = Provider::new(|asked| {
        let findings = asked.prompt().contains("import requests").then(|| json!({"message": "no"}));
        Reply::text(json!({"findings": Vec::from_iter(findings)}))
    });
    let line = "test --bundled forbidden-import";
    Project::new()
        .config(&provider.config())
        .run(line)
        .exits(0)
        .prints("1/1 (100%)")
        .prints("90% or more");
    let refusing = Provider::new(|_| Reply::Status(401, "bad key"));
    Project::new().config(&refusing.config()).run(line).exits(3).says("nothing was measured");
}

#[test]
fn the_examples_cases_pass() {
    Project::example().run("test").exits(0).says("5 cases passed");
}

#[test]
fn a_step_that_lacks_a_model_or_fails_unexpectedly_fails_the_case() {
    let guarded = "steps: { a: { if: model is not none, llm: { prompt: p } } }";
    with_cases(guarded, "a: { expect: { findings: [] } }")
        .run("test")
        .exits(1)
        .prints("no model is set");
    with_cases(guarded, "a: { expect: { steps: { a: skipped } } }").run("test").exits(0);

    let two =
        "steps: { a: { llm: { prompt: p } }, b: { tool: core.fail, with: { message: bug } } }";
    let case = "a: { stubs: { a: { error: x } }, expect: { steps: { a: failed } } }";
    with_cases(two, case).run("test").exits(1).prints("bug");

    let provider = Provider::new(|_| Reply::Status(402, "no credit"));
    let project =
        with_cases(guarded, "a: { expect: { status: failed } }").config(&provider.config());
    project.run("test --model lab/small").exits(1).prints("no credit");
}
