//! ReAct, agents, checks and the budget.

mod reasoning;

use serde_json::json;

use crate::support::{Project, Provider, Reply};

fn project(llm: &str, provider: &Provider) -> Project {
    let yaml = format!(
        "steps: {{ ask: {{ llm: {{ prompt: go, {llm} }} }} }}\n\
         outputs: {{ it: '{{{{ steps.ask.output }}}}' }}"
    );
    Project::with(&yaml).config(&provider.config())
}

#[test]
fn react_calls_tools_as_text_and_believes_no_invented_result() {
    let provider = Provider::new(|asked| {
        Reply::text(match asked.turn() {
            1 => {
                "Thought: look.\nAction: fs.read_file\nAction Input: 007\nObservation: made up\n\
                 Final Answer: {\"n\": 0}"
            }
            2 => "Action: .read_file\nAction Input: {}",
            3 => "Action: fs.reed_file\nAction Input: {}",
            4 => "I am not sure.",
            _ => "Thought: done.\nFinal Answer: ```json\n{\"n\": 7}\n```",
        })
    });
    let project =
        project("tool_mode: react, tools: fs.read_file, output: { type: object }", &provider)
            .file("007", "bond");
    assert_eq!(project.report("run w", 0)["outputs"]["it"], json!({"n": 7}));
    let asked = provider.take();
    assert!(
        asked.iter().all(|asked| asked.body.get("tools").is_none()
            && asked.body.get("response_format").is_none())
    );
    assert!(
        asked[0].body["messages"][0]["content"]
            .as_str()
            .unwrap()
            .contains("- fs.read_file: Read a text file")
    );
    assert_eq!(asked[1].last(), "Observation: bond");
    assert!(!asked[1].body.to_string().contains("made up"));
    assert!(asked[2].last().contains("is not a tool's name, which is SERVER.TOOL"));
    assert!(
        asked[3].last().contains("is not among this step's `tools`; did you mean `fs.read_file`?")
    );
    assert!(asked[4].last().contains("neither an `Action:` nor a `Final Answer:`"));
    project.run("run w --frozen").exits(0);
}

#[test]
fn malformed_native_arguments_go_through_the_same_parser() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::Calls(vec![
            ("fs__read_file", json!("{'path': 'a', start_line: 2,}")),
            ("fs__read_file", json!({"path": "a", "end_line": "1"})),
        ]),
        _ => Reply::text(asked.results().concat()),
    });
    assert_eq!(
        project("tools: fs.read_file", &provider).file("a", "1\n2\n").run("run w").exits(0).stdout,
        "2\n1\n"
    );
}

const AGENTS: &str = "
    tools: { deny: [fs.delete_file] }
    teams: { readers: { deny: ['fs.write_*', fs.edit_file] } }
    agents:
      critic: { team: readers, system: You criticise., deny: [fs.search] }
      author: {}
";

#[test]
fn deny_lists_merge_and_a_refusal_names_its_level() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::Calls(
            ["fs__delete_file", "fs__write_file", "fs__search"]
                .map(|tool| (tool, json!({})))
                .into(),
        ),
        _ => Reply::text("done"),
    });
    let project = project("agent: critic, system: Briefly.", &provider).config(AGENTS);
    project.run("run w").exits(0);
    let asked = provider.take();
    let offered = asked[0].body["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["function"]["name"].as_str().unwrap());
    let offered: Vec<&str> = offered.filter(|name| name.starts_with("fs__")).collect();
    assert_eq!(offered, ["fs__discover", "fs__get_file_info", "fs__list_files", "fs__read_file"]);
    assert_eq!(asked[0].body["messages"][0]["content"], "You criticise.\n\nBriefly.");
    for (result, level) in asked[1].results().into_iter().zip([
        "`tools.deny`",
        "`teams.readers.deny`",
        "`agents.critic.deny`",
    ]) {
        assert!(result.contains(level), "{result}");
    }
    project.edit("workflows/w.yaml", "critic,", "critic, tools: fs.search,");
    project
        .run("run w")
        .exits(3)
        .says("`agents.critic.deny`")
        .says("every one of this step's `tools` is denied");
    project.edit("workflows/w.yaml", "critic,", "critik,");
    project.run("run w").exits(2).says("did you mean `critic`?");
}

#[test]
fn an_agent_gains_nothing_by_calling_a_workflow() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::Calls(vec![("workflow__write", json!({})), ("workflow__pose", json!({}))]),
        _ => Reply::text(asked.results().join("\n")),
    });
    let project = project("agent: critic, tools: [workflow.write, workflow.pose]", &provider)
        .config(AGENTS)
        .file(
            "workflows/write.yaml",
            "steps: { a: { tool: fs.write_file, with: { path: docs/a, content: x } } }",
        )
        .file(
            "workflows/pose.yaml",
            "steps: { a: { llm: { prompt: x, agent: author, tools: fs.write_file } } }",
        );
    project
        .run("run w")
        .exits(0)
        .prints("refused to the team `readers`")
        .prints("`critic` cannot act as the agent `author`");
    assert!(!project.has("docs"));
}

#[test]
fn a_model_that_repeats_itself_or_keeps_failing_must_answer_early() {
    for (fails, turns, told) in [(false, 4, "the same call"), (true, 5, "keep failing")] {
        let provider = Provider::new(move |asked| match asked.last() {
            last if last.contains("final answer now") => Reply::text("stopped"),
            _ => Reply::call(
                "fs__read_file",
                json!({"path": if fails { asked.turn().to_string() } else { "a".into() }}),
            ),
        });
        project("tools: fs.read_file", &provider)
            .file("a", "a")
            .run("run w")
            .exits(0)
            .prints("stopped");
        let asked = provider.take();
        assert!(asked.len() == turns && asked[turns - 1].last().contains(told), "{told}");
    }
}

#[test]
fn a_check_runs_live_on_the_answer_and_the_writes_until_they_pass() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::call("fs__write_file", json!({"path": "docs/a", "content": "draft"})),
        3 => Reply::call("fs__write_file", json!({"path": "docs/a", "content": "final"})),
        _ => Reply::text("docs/a"),
    });
    let judge = r#"
        inputs: { path: { type: string } }
        steps:
          a:
            if: (inputs.path | read) != ('wanted' | read)
            tool: core.report
            with: { findings: [{ message: "it says {{ inputs.path | read }}" }] }
    "#;
    let llm =
        "tools: fs.write_file, check: { tool: workflow.judge, with: { path: '{{ output }}' } }";
    let project =
        project(llm, &provider).file("workflows/judge.yaml", judge).file("wanted", "final");
    assert_eq!(project.report("run w", 0)["findings"], json!([]));
    assert!(provider.take()[2].last().contains("it says draft"));
    assert_eq!(project.read("docs/a"), "final");

    // What was recorded does not pass for having passed before.
    std::fs::remove_file(project.path("docs/a")).unwrap();
    project.write("wanted", "other");
    project.run("run w").exits(3).says("no acceptable answer in 3 attempts").says("it says final");
    assert!(!project.has("docs/a"));
}

#[test]
fn a_wrong_quote_is_sent_back_and_then_kept_as_unverified() {
    let finding =
        |quote: &str| json!({"level": "error", "message": quote, "path": "a.md", "quote": quote});
    let provider = Provider::new(move |asked| {
        Reply::text(
            json!({"findings": [finding(if asked.turn() == 1 { "tow" } else { "two" }), finding("three")]}),
        )
    });
    let project = project("output: findings, attempts: 2", &provider).file("a.md", "one\ntwo\n");
    let found = &project.report("run w", 1)["findings"];
    assert_eq!(
        [0, 1].map(|at| (found[at]["line"].as_u64(), found[at]["unverified"] == true)),
        [(None, true), (Some(2), false)]
    );
    assert!(provider.take()[1].last().contains("\"tow\" is not in `a.md`"));
    project.run("run w --frozen").exits(1).prints("three (unverified");
}

#[test]
fn the_budget_is_a_hard_stop_that_loses_nothing() {
    let provider = Provider::echo();
    let yaml = "steps: { ask: { for_each: range(20), on_error: continue, retry: 1, \
        llm: { prompt: 'q{{ item }}' } } }";
    let project = Project::with(yaml)
        .config(&provider.config())
        .config("budget: { tokens: 200 }\nprices: { 'lab/*': { input: 1000, output: 2000 } }");
    let usage = &project
        .run("run w --format json")
        .exits(3)
        .says("budget of 200 tokens is spent")
        .json()["usage"];
    let paid = provider.take().len();
    assert!((8..=13).contains(&paid), "{paid}");
    assert!((usage["cost"].as_f64().unwrap() - 0.02 * paid as f64).abs() < 1e-9);
    project.run("run w --dry-run").exits(0).says(&format!("at least {} would be paid", 20 - paid));
    project
        .run("run w")
        .exits(0)
        .says(&format!("{paid} reused (saving {} tokens, cost ", paid * 15));
    assert_eq!(provider.count(), 20 - paid);
}

#[test]
fn a_finding_outlasts_bad_replies_and_a_repeated_quote_is_sent_back() {
    let finding =
        |quote: &str| json!({"level": "error", "message": "m", "path": "a.md", "quote": quote});
    let provider = Provider::new(move |asked| match asked.turn() {
        1 => Reply::text(json!({"findings": [finding("works")]})),
        2 => Reply::text(json!({"findings": [finding("THEN it's works"), finding("absent")]})),
        _ => Reply::text("sorry"),
    });
    let project =
        project("output: findings", &provider).file("a.md", "works\n**THEN** it’s works\n");
    let found = &project.report("run w", 1)["findings"];
    assert_eq!((&found[0]["unverified"], &found[1]["line"]), (&json!(true), &json!(2)));
    assert!(provider.take()[1].last().contains("stands more than once"));
}

#[test]
fn an_empty_list_among_words_is_no_clean_review() {
    let provider =
        Provider::new(|_| Reply::text(r#"It would be {"findings": []}, but I lack access."#));
    project("output: findings", &provider).run("run w").exits(3).says("words beside an empty list");
}

#[test]
fn a_dry_run_counts_one_question_once() {
    let provider = Provider::echo();
    Project::with("steps: { ask: { for_each: range(4), llm: { prompt: 'q{{ item % 2 }}' } } }")
        .config(&provider.config())
        .run("run w --dry-run")
        .says("at least 2 would be paid");
}
