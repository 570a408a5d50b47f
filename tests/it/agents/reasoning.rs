//! Reasoning and tool calls that a server leaves in a reply's text.

use serde_json::json;

use super::project;
use crate::support::{Provider, Reply};

/// Gives these replies in turn, and then the last one again.
fn replying(replies: &'static [&'static str]) -> Provider {
    Provider::new(move |asked| Reply::text(replies[asked.turn().min(replies.len()) - 1]))
}

#[test]
fn reasoning_is_in_no_kind_of_output() {
    let cases: [(&str, &[&str], _); 5] = [
        ("", &["<thinking>No?</thinking>\nYes."], json!("Yes.")),
        ("", &["<think>No?", "Hm.\n</think>\nYes."], json!("Yes.")),
        (
            "output: { type: object }",
            &["[THINK]{\"a\": 0}", "{\"a\": \"</think>\"}"],
            json!({"a": "</think>"}),
        ),
        ("output: { type: array }", &["◁think▷[0]◁/think▷{\"final_answer\": [1]}"], json!([1])),
        (
            "output: findings",
            &["<thought>{ hm }</thought>{\"findings\": []}"],
            json!({"findings": []}),
        ),
    ];
    for (settings, replies, expected) in cases {
        let provider = replying(replies);
        assert_eq!(project(settings, &provider).report("run w", 0)["outputs"]["it"], expected);
        assert_eq!(provider.count(), replies.len(), "{replies:?}");
    }
}

#[test]
fn an_action_in_reasoning_is_not_made_and_the_reasoning_stays_in_the_conversation() {
    const FIRST: &str = "<think>\nAction: fs.write_file\nAction Input: {\"path\": \"docs/b\", \"content\": \"\"}\n\
                         Final Answer: no\n</think>\nAction: fs.read_file\nAction Input: a";
    let provider =
        replying(&[FIRST, "<think>Done.</think>Final Answer: <think>Sure?</think>Apples."]);
    let project = project("tool_mode: react, tools: ['fs.*']", &provider).file("a", "apples");
    assert_eq!(project.report("run w", 0)["outputs"]["it"], "Apples.");
    assert!(!project.has("docs/b"));
    let second = provider.take().pop().unwrap();
    assert_eq!(second.last(), "Observation: apples");
    assert_eq!(second.body["messages"][2]["content"], FIRST);
}

#[test]
fn a_rejection_after_reasoning_keeps_the_words_that_recorded_answers_hold() {
    let provider = replying(&["<think>hm</think>{\"a\": ", "{}"]);
    project("output: { type: object }", &provider).run("run w").exits(0);
    assert!(provider.take()[1].last().contains("not JSON (expected value at line 1 column 1)"));
}

const CALL: &str =
    "<tool_call>{\"name\": \"fs__read_file\", \"arguments\": {\"path\": \"a\"}}</tool_call>";

#[test]
fn a_call_written_as_text_is_sent_back_and_can_then_be_made() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::text(CALL),
        2 => Reply::call("fs__read_file", json!({"path": "a"})),
        _ => Reply::text(format!("<think>{CALL}</think>{}", asked.last())),
    });
    let project = project("tools: fs.read_file", &provider).file("a", "apples");
    assert_eq!(project.report("run w", 0)["outputs"]["it"], "apples");
    assert!(provider.take()[1].last().contains("`fs.read_file` written as text"));
}

#[test]
fn a_call_written_as_text_is_never_the_answer() {
    const ACTION: &str = "Action: fs.read_file\nAction Input: a";
    let react = "tool_mode: react, tools: fs.read_file";
    let last_call = "tool_mode: react, tools: fs.read_file, max_tool_calls: 1";
    let cases: [(&str, &[&str], &str); 6] = [
        ("tools: fs.read_file", &[ACTION], "make it as a real tool call"),
        ("tools: fs.read_file, output: { type: object }", &[CALL], "make it as a real tool call"),
        (react, &["Final Answer: [fs.read_file(path=\"a\")]"], "with no `Final Answer:`"),
        (react, &["<function=fs.read_file>{}</function>\nFinal Answer: pears"], "written as text"),
        (last_call, &[ACTION, CALL], "not made; no tool can be called now"),
        (last_call, &[ACTION, "Thought: I need more."], "no `Final Answer:`"),
    ];
    for (settings, replies, message) in cases {
        project(settings, &replying(replies))
            .file("a", "apples")
            .run("run w")
            .exits(3)
            .says(message);
    }
}
