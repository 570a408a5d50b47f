//! A server over stdio whose answer cannot be used.

use serde_json::json;

use crate::support::Project;

/// Its tool `act` has effects, and is answered by `answer.sh`.
const SERVER: &str = r#"
result() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
error() { printf '{"jsonrpc":"2.0","id":%s,"error":{"code":%s,"message":"%s"}}\n' "$id" "$@"; }
while read -r line; do
  [[ $line =~ \"id\":([0-9]+) ]] && id=${BASH_REMATCH[1]}
  case $line in
    *'"initialize"'*) result '{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"t","version":"1"}}';;
    *tools/list*) result '{"tools":[{"name":"act","inputSchema":{"type":"object"}}]}';;
    *tools/call*) echo >>calls; . ./answer.sh;;
  esac
done
"#;

fn answering(script: &str) -> Project {
    let config =
        "permissions: { launchers: [bash] }\nservers: { t: { command: bash, args: [server.sh] } }";
    Project::new().config(config).file("server.sh", SERVER).file("answer.sh", script)
}

#[test]
fn an_answer_that_proves_nothing_fails_with_its_cause_and_is_not_sent_again() {
    for (script, cause) in [
        (r#"result '{"content":[],"structuredContent":{"mean":NaN}}'"#, "not valid JSON"),
        (r#"result $'{"content":[{"type":"text","text":"caf\xe9"}]}'"#, "not valid JSON"),
        (r#"echo "{\"jsonrpc\":\"2.0\",\"id\":$id}""#, "not in the form of JSON-RPC"),
        (r#"result '{"content":"plain"}'"#, r#"not a tool's result: {"content":"plain"}"#),
        ("result null", "not a tool's result"),
        (r#"printf '{"result":{"a":"'; tr '\0' x </dev/zero"#, "over the limit of 16 MiB"),
        ("error -32603 'the database went away'", "the database went away"),
        ("error -32602 'Output validation error'", "Output validation error"),
        ("id=null; error -32700 'Parse error'", "an error with no id: Parse error"),
        ("exit 1", "ended before it answered"),
    ] {
        let project = answering(script);
        project.call("t.act", json!({})).exits(3).says(cause);
        project.call("t.act", json!({})).exits(3).says("only with `--yes`");
        assert_eq!(project.read("calls").len(), 1, "{script}");
    }
}

#[test]
fn a_call_that_was_turned_away_may_be_sent_again() {
    let project = answering("error -32602 'no such title'");
    for _ in 0..2 {
        project.call("t.act", json!({})).exits(3).says("no such title");
    }
    assert_eq!(project.read("calls").len(), 2);
}

#[test]
fn a_call_that_fails_in_a_later_round_may_have_been_done() {
    let project = answering(
        r#"if [[ $line == *halfway* ]]; then error -32602 'bad state'
           else result '{"resultType":"input_required","requestState":"halfway"}'; fi"#,
    );
    project.call("t.act", json!({})).exits(3).says("bad state");
    project.call("t.act", json!({})).exits(3).says("only with `--yes`");
}

#[test]
fn logs_and_notifications_of_any_size_do_not_fail_a_call() {
    let project = answering(
        r#"printf 'loading caf\xe9\n{"level":"error","id":%s,"error":"slow"}\n' $id
           yes '{"jsonrpc":"2.0","method":"notifications/message","params":{"data":1}}' | head -n 5000
           printf '{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"'
           head -c 17000000 /dev/zero | tr '\0' x; echo '"}}'
           result '{"content":[{"type":"text","text":"done"}]}'"#,
    );
    assert_eq!(project.call("t.act", json!({})).exits(0).json(), "done");
}
