//! Bugs that other clients had, each named by its report. The test provider refuses what caused them.

use serde_json::{Value, json};

use super::{KINDS, asking};
use crate::support::{Project, Provider, Reply};

/// An MCP server with the tools in `tools.json`. A call's result is the request that made it.
const SERVER: &str = r#"
while read -r line; do
  [[ $line =~ \"id\":([0-9]+) ]] || continue
  case $line in
    *'"initialize"'*) reply='"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *'"tools/list"'*) reply="\"result\":$(<tools.json)" ;;
    *'"tools/call"'*) reply="\"result\":{\"content\":[],\"structuredContent\":$line}" ;;
    *) reply='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  echo "{\"jsonrpc\":\"2.0\",\"id\":${BASH_REMATCH[1]},$reply}"
done
"#;

/// In every format, offers the tool beside a sound one and has the model call it with `sent`.
/// The server must get `received`. Gives the schema that the model was shown.
#[cfg(unix)]
fn call_as(name: &str, schema: Value, sent: Value, received: &Value) -> Value {
    let provider = Provider::new(move |asked| match asked.turn() {
        1 => {
            let (name, _) =
                *asked.tools().iter().find(|(name, _)| name.starts_with("odd")).unwrap();
            Reply::call(name.to_owned().leak(), sent.clone())
        }
        _ => Reply::text(asked.last()),
    });
    let tool = json!({"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": true}});
    let shown = KINDS.map(|kind| {
        let project = asking("tools: [fs.read_file, 'odd.*']", &provider, kind)
            .config("permissions: { launchers: [bash] }")
            .config("servers: { odd: { command: bash, args: [server.sh] } }")
            .file("server.sh", SERVER)
            .file("tools.json", &json!({"tools": [tool]}).to_string());
        let call = &project.run("run w").exits(0).json()["params"];
        assert_eq!((&call["name"], &call["arguments"]), (&json!(name), received), "{kind}");
        let asked = provider.take().remove(0);
        let [_, (_, shown)] = asked.tools()[..] else { panic!("{kind}: a tool is missing") };
        shown.clone()
    });
    assert!(shown.iter().all(|one| *one == shown[0]));
    shown[0].clone()
}

#[cfg(unix)]
fn call(name: &str, schema: Value, arguments: Value) -> Value {
    call_as(name, schema, arguments.clone(), &arguments)
}

fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

/// langchain-ai/langchain#39271
#[cfg(unix)]
#[test]
fn a_root_combinator_is_flattened() {
    let [id, url] = ["id", "url"].map(|name| object(json!({name: {"type": "string"}})));
    let shown = call("t", json!({"type": "object", "anyOf": [id, url]}), json!({"url": "u"}));
    assert_eq!(shown, object(json!({"id": {"type": "string"}, "url": {"type": "string"}})));
}

/// ComposioHQ/composio#3500
#[cfg(unix)]
#[test]
fn awkward_property_keys_are_mapped_both_ways() {
    let schema = json!({"type": "object", "properties": {"$top": {}}, "required": ["$top"]});
    let shown = call_as("t", schema, json!({"_top": 3}), &json!({"$top": 3}));
    assert_eq!(shown, json!({"type": "object", "properties": {"_top": {}}, "required": ["_top"]}));
}

/// NousResearch/hermes-agent#36955
#[cfg(unix)]
#[test]
fn a_parameter_named_like_a_keyword_is_left_alone() {
    let text = json!({"type": "string"});
    let schema = object(json!({"definitions": text, "pattern": text, "oneOf": text}));
    assert_eq!(call("t", schema.clone(), json!({"definitions": "d"})), schema);
}

/// github/copilot-cli#2581
#[cfg(unix)]
#[test]
fn a_dotted_name_is_mapped_both_ways() {
    call("pages.get.one", object(json!({})), json!({}));
}

/// microsoft/vscode#243602
#[cfg(unix)]
#[test]
fn a_name_that_the_prefix_makes_too_long_is_mapped_both_ways() {
    call(&"n".repeat(64), object(json!({})), json!({}));
}

/// openai/openai-agents-python#449
#[cfg(unix)]
#[test]
fn a_tool_without_arguments_gets_properties() {
    assert_eq!(call("t", json!({"type": "object"}), json!({})), object(json!({})));
}

/// spacelift-io/spacectl#402
#[cfg(unix)]
#[test]
fn an_array_gets_items() {
    let shown = call("t", object(json!({"ids": {"type": "array"}})), json!({"ids": [1]}));
    assert_eq!(shown["properties"]["ids"]["items"], json!({}));
}

/// vercel/ai#11869
#[test]
fn optional_arguments_stay_optional() {
    let provider = Provider::echo();
    asking("tools: fs.search", &provider, "openai-responses").run("run w").exits(0);
    let tool = &provider.take()[0].body["tools"][0];
    assert_eq!(tool["strict"], false);
    assert_eq!(tool["parameters"]["required"], json!(["pattern"]));
}

/// laurent22/joplin#16451
#[test]
fn a_model_that_reasons_by_default_can_use_tools() {
    let provider = Provider::echo();
    let run = |llm, model| {
        let project = asking(llm, &provider, "openai-chat").env("OPENAI_API_KEY", "k");
        let project = project.env("OPENAI_BASE_URL", &provider.url("openai"));
        project.run(&format!("run w --model {model}"))
    };
    run("tools: fs.search", "openai/gpt-5.6-sol").exits(0);
    run("tools: fs.search", "lab/gpt-5.6-sol").exits(3).says("`kind: openai-responses`");
    run("tools: fs.search, effort: none", "lab/gpt-5.6-sol").exits(0);
}

/// GetStream/Vision-Agents#513
#[cfg(unix)]
#[test]
fn an_ordinary_mcp_schema_reaches_gemini() {
    let note = json!({"type": ["string", "null"]});
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": {"note": {"$ref": "#/definitions/note"}},
        "additionalProperties": false,
        "definitions": {"note": note},
    });
    let shown = call("t", schema, json!({"note": null}));
    assert_eq!(
        shown,
        json!({"type": "object", "properties": {"note": note}, "additionalProperties": false})
    );
}

/// pipecat-ai/pipecat#3420
#[test]
fn parallel_gemini_calls_stay_in_one_content() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::Calls(
            [".", "workflows", "docs"].map(|path| ("fs__list_files", json!({"path": path}))).into(),
        ),
        _ => Reply::text("done"),
    });
    asking("tools: fs.list_files", &provider, "gemini").run("run w").exits(0);
    let asked = provider.take().remove(1);
    assert_eq!((asked.body["contents"].as_array().unwrap().len(), asked.results().len()), (3, 3));
}

/// googleapis/python-genai#867
#[cfg(unix)]
#[test]
fn gemini_gets_tools_or_a_schema_but_never_both() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::call("fs__list_files", json!({})),
        _ => Reply::text(json!({"findings": []})),
    });
    let llm = "tools: fs.list_files, max_tool_calls: 1, output: findings";
    asking(llm, &provider, "gemini").run("run w").exits(0);
    let asked = provider.take();
    let sent: Vec<_> =
        asked.iter().map(|one| (one.tools().len(), one.schema().is_some())).collect();
    assert_eq!(sent, [(1, false), (0, true)]);
}

/// containers/kubernetes-mcp-server#758
#[cfg(unix)]
#[test]
fn a_pattern_that_llama_cpp_cannot_compile_is_put_in_words() {
    let schema =
        object(json!({"label": {"type": "string", "pattern": "\\d+", "maxLength": 99999}}));
    let shown = call("t", schema, json!({"label": "7"}));
    assert_eq!(shown["properties"]["label"]["description"], "(pattern: \\d+) (maxLength: 99999)");
}

/// ollama/ollama#17427
#[test]
fn a_prompt_that_ollama_cannot_hold_is_an_error() {
    let provider = Provider::new(|asked| match asked.body["truncate"] == false {
        true => Reply::Error(400, json!({"error": "the input length exceeds the context length"})),
        false => Reply::text("an answer to half the prompt"),
    });
    let project = Project::with(super::ASK).config(&provider.config_as("ollama", ""));
    project.run("run w").exits(3).says("`chunks` or `fit`");
    assert!(project.answers().is_empty());
}
