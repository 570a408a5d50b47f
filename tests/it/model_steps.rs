//! The tool loop and `output`.

use serde_json::json;

use crate::support::{Project, Provider, Reply};

fn project(llm: &str, provider: &Provider) -> Project {
    let yaml = format!(
        "steps: {{ ask: {{ llm: {{ prompt: go, {llm} }} }} }}\n\
         outputs: {{ it: '{{{{ steps.ask.output }}}}' }}"
    );
    Project::with(&yaml).config(&provider.config())
}

const SCORE: &str =
    "output: { type: object, properties: { score: { type: integer } }, required: [score] }";

#[test]
fn a_wrong_answer_is_sent_back_and_every_turn_is_kept() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::text("It is fine."),
        2 => Reply::text(json!({"score": "high"})),
        _ => Reply::text("```json\n{\"score\": 4}\n```"),
    });
    let project = project(SCORE, &provider);
    assert_eq!(project.report("run w", 0)["outputs"]["it"], json!({"score": 4}));
    let asked = provider.take();
    assert!(asked[1].last().contains("it is not JSON"));
    assert!(asked[2].last().contains("`score`: must be a whole number, but is text"));
    project.run("run w --frozen").exits(0);
}

#[test]
fn a_failed_conversation_drops_only_its_last_reply() {
    let provider = Provider::new(|_| Reply::text("{}"));
    let project = project(&format!("attempts: 2, {SCORE}"), &provider);
    project.run("run w").exits(3).says("no acceptable answer in 2 attempts: `score` is missing");
    assert_eq!(provider.take().len(), 2);
    project.run("run w").exits(3);
    assert_eq!(provider.take().iter().map(|asked| asked.turn()).collect::<Vec<_>>(), [2]);
}

#[test]
fn a_schema_may_be_a_file_and_empty_text_is_no_answer() {
    let provider = Provider::new(|asked| Reply::text(if asked.turn() == 1 { " " } else { "[1]" }));
    let with_file = project("output: shapes/list.json", &provider)
        .file("shapes/list.json", r#"{"type": "array"}"#);
    assert_eq!(with_file.report("run w", 0)["outputs"]["it"], json!([1]));
    project("attempts: 1", &provider).run("run w").exits(3).says("it is empty");
}

#[test]
fn findings_are_reported_at_the_line_of_their_quote() {
    let findings = json!([
        {"level": "error", "rule": "vague", "message": "how fast?", "path": "a.md", "quote": "be fast"},
        {"level": "note", "message": "invented", "path": "a.md", "quote": "not there"},
    ]);
    let provider = Provider::new(move |_| Reply::text(json!({"findings": findings})));
    let report = project("output: findings", &provider)
        .file("a.md", "# A\nIt must be\n  fast.\n")
        .report("run w", 1);
    let found = &report["findings"];
    assert_eq!((&found[1]["line"], &found[1]["key"]), (&json!(2), &json!("vague:a.md:be fast")));
    assert_eq!((&found[0]["line"], &found[0]["rule"]), (&json!(null), &json!("model/finding")));
    let in_output = report["outputs"]["it"]["findings"][0].as_object().unwrap();
    assert_eq!(in_output.len(), 8);
    assert!(in_output.iter().all(|(field, value)| found[1][field] == *value), "{in_output:?}");
}

#[test]
fn every_tool_error_goes_back_to_the_model_and_its_calls_report_nothing() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::Calls(vec![
            ("fs__read_file", json!({"path": "missing.md"})),
            ("fs__read_file", json!({"path": ".env"})),
            ("fs__read_file", json!({"file": "a"})),
            ("fs__read_file", json!("{broken")),
            ("fs__write_file", json!({"path": "docs/a", "content": "x"})),
            ("fs__search", json!({"pattern": "x"})),
            ("core__report", json!({"findings": [{"message": "from the model"}]})),
        ]),
        _ => Reply::text("done"),
    });
    let project = project("tools: [fs.read_file, 'fs.s*', 'fs.list*', core.report]", &provider);
    let project = project.config("tools: { deny: [fs.search] }");
    project.run("run w").exits(2).says("`fs.s*`");
    project.write("workflows/w.yaml", project.read("workflows/w.yaml").replace("'fs.s*', ", ""));
    assert_eq!(project.report("run w", 0)["findings"], json!([]));
    let asked = provider.take();
    let offered =
        asked[0].body["tools"].as_array().unwrap().iter().map(|tool| &tool["function"]["name"]);
    assert_eq!(offered.collect::<Vec<_>>(), ["core__report", "fs__list_files", "fs__read_file"]);
    let expected = [
        "Error: `missing.md` does not exist",
        "`permissions.read`",
        "`path` is missing",
        "cannot read the arguments `{broken`",
        "`fs.write_file` is not among this step's `tools`",
        "`tools.deny`",
        "from the model",
    ];
    for (result, expected) in asked[1].results().into_iter().zip(expected) {
        assert!(result.contains(expected), "{result}");
    }
    assert!(!project.has("docs"));
}

#[test]
fn at_max_tool_calls_the_model_is_told_and_must_answer() {
    let provider = Provider::new(|asked| match asked.body["tool_choice"].as_str() {
        Some("none") => Reply::text("final"),
        _ => Reply::Calls(vec![("fs__list_files", json!({})); 2]),
    });
    project("tools: fs.list_files, max_tool_calls: 3", &provider)
        .run("run w")
        .exits(0)
        .prints("final");
    let last = provider.take().pop().unwrap();
    assert_eq!(
        last.results().iter().map(|result| result.starts_with("Error")).collect::<Vec<_>>(),
        [false, false, false, true]
    );
    assert!(last.last().contains("Give your final answer now"));

    let stubborn = Provider::new(|_| Reply::call("fs__list_files", json!({})));
    project("tools: fs.list_files, max_tool_calls: 1", &stubborn)
        .run("run w")
        .exits(3)
        .says("no tool can be called now");
    assert_eq!(stubborn.count(), 4);
}

#[test]
fn a_model_replaces_only_what_it_has_seen_whole() {
    let write = |path: &str| ("fs__write_file", json!({"path": path, "content": "new"}));
    let provider = Provider::new(move |asked| match asked.turn() {
        1 => Reply::Calls(vec![
            ("fs__search", json!({"pattern": "old", "glob": "docs/unread"})),
            write("docs/unread"),
            ("fs__delete_file", json!({"path": "docs/unread"})),
            ("fs__read_file", json!({"path": "docs/huge"})),
            write("docs/huge"),
            ("fs__read_file", json!({"path": "docs/read"})),
            write("docs/read"),
            write("docs/in_prompt"),
            write("docs/fresh"),
        ]),
        _ => Reply::text("done"),
    });
    let project = project(r#"system: "{{ 'docs/in_prompt' | read }}", tools: 'fs.*'"#, &provider);
    let huge = "a long line\n".repeat(20_000);
    let project = project
        .file("docs/unread", "old")
        .file("docs/read", "old")
        .file("docs/in_prompt", "old")
        .file("docs/huge", &huge);
    project.run("run w").exits(0);
    assert_eq!(
        ["docs/unread", "docs/read", "docs/in_prompt", "docs/fresh"].map(|path| project.read(path)),
        ["old", "new", "new", "new"]
    );
    assert_eq!(project.read("docs/huge"), huge);
    assert!(provider.take()[1].results()[3].contains("[Cut off in line 6666 of 20000."));
}

#[test]
fn a_model_step_with_no_model_is_an_error_unless_its_if_asks() {
    let yaml = "
        steps:
          write: { tool: fs.write_file, with: { path: docs/a, content: a } }
          call: { needs: write, tool: workflow.ask }
    ";
    let project =
        Project::with(yaml).file("workflows/ask.yaml", "steps: { ask: { llm: { prompt: x } } }");
    project.run("run w").exits(2).says("no model is set").says("workflows/ask.yaml:1");
    assert!(!project.has("docs"));
    project.write(
        "workflows/ask.yaml",
        "steps: { ask: { if: model is not none, llm: { prompt: x } } }",
    );
    project
        .run("run w")
        .exits(0)
        .says("step `ask` of `ask` skipped: no model is set; to turn it on, pass `--model");
}

#[test]
fn the_step_then_the_flag_then_the_variable_choose_the_model() {
    let provider = Provider::echo();
    let chosen = |project: Project, line: &str| {
        project.run(line).exits(0);
        provider.take()[0].body["model"].clone()
    };
    let with_variable = |llm| project(llm, &provider).env("SPECLOOM_MODEL", "lab/org/variable");
    assert_eq!(chosen(project("", &provider), "run w"), "small");
    assert_eq!(chosen(with_variable(""), "run w"), "org/variable");
    assert_eq!(chosen(with_variable(""), "run w --model lab/flag"), "flag");
    assert_eq!(chosen(with_variable("model: lab/step"), "run w --model lab/flag"), "step");
}
