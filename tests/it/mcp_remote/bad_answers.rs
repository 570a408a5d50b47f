//! A server over HTTP whose answer cannot be used.

use serde_json::{Value, json};

use super::remote;
use crate::support::{Project, Request, Web, response};

const JSON: &str = "content-type: application/json\r\n";
const EVENTS: &str = "content-type: text/event-stream\r\n";

/// Answers each tool call so, with the call's id in the place of `ID`.
fn answering(answer: String) -> (Project, Web) {
    let gate = move |request: &Request| {
        let sent: Value = serde_json::from_str(&request.body).unwrap_or_default();
        (sent["method"] == "tools/call").then(|| answer.replace("ID", &sent["id"].to_string()))
    };
    let (project, web, _) = remote(false, "", gate);
    (project, web)
}

fn calls(web: &Web) -> usize {
    web.requests("/mcp").iter().filter(|request| request.body.contains("tools/call")).count()
}

#[test]
fn an_answer_that_proves_nothing_fails_with_its_cause_and_is_not_sent_again() {
    let nan = r#"{"jsonrpc":"2.0","id":ID,"result":{"mean":NaN}}"#;
    let error =
        |id| format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{{"code":-32603,"message":"oops"}}}}"#);
    let huge = "x".repeat(17 << 20);
    for (answer, cause) in [
        (response(200, EVENTS, format!("id: 1\ndata: {nan}\n\n")), "not valid JSON"),
        (response(200, EVENTS, format!("data: {}\n\n", error("null"))), "oops"),
        (response(200, EVENTS, format!("data: {huge}")), "over the limit of 16 MiB"),
        (response(200, EVENTS, "data: {\"jsonrpc\""), "gave no answer"),
        (response(200, JSON, nan), "could not parse"),
        (response(200, JSON, &huge), "over the limit of 16 MiB"),
        (response(200, JSON, r#"{"jsonrpc":"2.0","id":99,"result":{}}"#), "holds no answer"),
        (response(202, "", ""), "holds no answer"),
        (response(500, JSON, error("null")), "oops"),
        (response(500, JSON, error("ID")), "oops"),
        (response(502, "", ""), "HTTP 502"),
        (response(408, "", ""), "HTTP 408"),
        (response(303, "location: /mcp/result\r\n", ""), "HTTP 303"),
    ] {
        let (project, web) = answering(answer);
        project.call("t.create", json!({})).exits(3).says(cause);
        project.call("t.create", json!({})).exits(3).says("only with `--yes`");
        assert_eq!(calls(&web), 1, "{cause}");
    }
}

#[test]
fn a_call_that_was_turned_away_may_be_sent_again() {
    let (project, web) = answering(response(400, "", "no such title"));
    for _ in 0..2 {
        project.call("t.create", json!({})).exits(3).says("no such title");
    }
    assert_eq!(calls(&web), 2);
}

#[test]
fn other_events_before_the_answer_are_skipped() {
    let answer =
        r#"{"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"text","text":"done"}]}}"#;
    let events = format!("id: 1\ndata:\n\n: ping\n\ndata: keep alive\n\ndata: {answer}\n\n");
    let (project, _web) = answering(response(200, EVENTS, events));
    assert_eq!(project.call("t.create", json!({})).exits(0).json(), "done");
}
