//! A result that has its body in text, and other things in `structuredContent`.

use serde_json::json;

use crate::support::{Project, Provider, Reply, repository};

/// Its server's `read` and `send` give a text and a mapping that have nothing in common.
fn project(yaml: &str, provider: &Provider) -> Project {
    let script = repository().join("tests/fixtures/stored/recorded-1/effects/server.sh");
    Project::with(yaml)
        .file("server.sh", &std::fs::read_to_string(script).unwrap())
        .config("servers: { notes: { command: sh, args: [server.sh], read_only: [read] } }")
        .config("permissions: { launchers: [sh] }")
        .config(&provider.config())
}

#[test]
fn a_model_is_shown_both_also_when_the_call_is_replayed() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::Calls(vec![("notes__read", json!({})), ("notes__send", json!({}))]),
        _ => Reply::text(asked.results().join("|")),
    });
    let yaml = "steps: { ask: { llm: { prompt: go, tools: [notes.*] } } }\n\
                outputs: { out: '{{ steps.ask.output }}' }";
    let project = project(yaml, &provider);
    for line in ["run w", "run w --frozen"] {
        let shown = "Buy flour.\n\n{\"lines\":1}|Sent.\n\n{\"id\":7}";
        assert_eq!(project.report(line, 0)["outputs"]["out"], shown);
    }
}

#[test]
fn a_step_gets_the_text_beside_an_output_that_keeps_its_shape() {
    let yaml = "
        steps:
          send: { once: k, tool: notes.send }
          read: { for_each: [1], tool: notes.read }
        outputs:
          texts: '{{ [steps.send.text, steps.read.text, steps.read.results[0].text] }}'
          whole: '{{ steps.send }}'
    ";
    let project = project(yaml, &Provider::echo());
    for _ in 0..2 {
        let outputs = &project.report("run w", 0)["outputs"];
        assert_eq!(outputs["texts"], json!(["Sent.", ["Buy flour."], "Buy flour."]));
        assert_eq!(outputs["whole"], json!({"status": "ok", "output": {"id": 7}, "error": null}));
    }
    let called = project.run("tools call notes.read").exits(0).says("Buy flour.");
    assert_eq!(called.json(), json!({"lines": 1}));
}
