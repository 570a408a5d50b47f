//! Finds a tool call that a model wrote as text, as happens when a server does not parse its
//! model's own syntax for calls. Only the tool's name is read: the call is sent back, not made.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde_json::Value;

use super::ToolNames;
use super::quoting::{Place, Quoting};
use crate::event::ToolSpec;

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    /// After a marker such as `<tool_call>`, `<function=`, `[TOOL_CALLS]` or harmony's `to=`.
    Marked,
    /// `{"name": NAME, "arguments": …}`, with the keys that other models use for those two.
    Json,
    React,
    /// At the start of a line, as `NAME(…)`, `NAME {…}` or `<NAME>`.
    Bare,
}

/// Each captures the tool's name, but for the marker, which the name only follows.
static PATTERNS: LazyLock<[(Syntax, Regex); 5]> = LazyLock::new(|| {
    let marker = r"(?i-u)
        (?: < (?: \| | (?u:｜) | [a-z]+ : )? | \[ )
        (?: tool (?: _ | (?u:▁) )? (?: call | use | request | name | code ) [a-z_]*
          | function (?: = | _calls? | \ name ) | invoke | python_tag | python_start | start_action
          | DSML )
        | \b functools \[ | \b to= ";
    let json = r#"["'] (?: name | tool | tool_name | function | action | recipient_name ) ["']
        \s* : \s* ["'] NAME ["']"#;
    let action_with_input = r#"Action [*\ ]* : [*`"'\s]* NAME [*`"'\s]* Action \ Input"#;
    let action_line = r#"^ [*\#\ ]* Action [*\ ]* : [*`"'\s]* NAME [*`"'\ \r]* (?: $ | [(\[{] )"#;
    let bare = r#"^ \ * (?: \[ | < | print\( )? NAME
        (?: \( \s* (?: [a-z_]+ \ ? = | [{"'] | \) [\])]? \ * $ ) | > | :? \s* \{ \s* ["}] )"#;
    let patterns = [
        (Syntax::Marked, marker),
        (Syntax::Json, json),
        (Syntax::React, action_with_input),
        (Syntax::React, action_line),
        (Syntax::Bare, bare),
    ];
    patterns.map(|(syntax, pattern)| {
        let pattern = pattern.replace("NAME", r#"([^\s"'`*(){}<>\[\]:,]+)"#);
        (syntax, Regex::new(&format!("(?mx){pattern}")).expect("the pattern is valid"))
    })
});

/// The words that may stand between a marker and the tool's name.
const SYNTAX_WORDS: [&str; 13] = [
    "tool", "call", "calls", "function", "begin", "section", "sep", "invoke", "name", "type",
    "json", "dsml", "",
];
const MAX_SYNTAX_WORDS: usize = 16;
/// The keys under which a call in JSON has its arguments.
const ARGUMENT_KEYS: [&str; 7] =
    ["arguments", "parameters", "args", "params", "input", "action_input", "tool_input"];

/// Our name for one of `tools` that `text` calls. `output` is the schema of the answer.
pub fn find<'t>(text: &str, tools: &'t [Arc<ToolSpec>], output: Option<&Value>) -> Option<&'t str> {
    if tools.is_empty() {
        return None;
    }
    // Backticks around the whole reply are dressing, and quote nothing.
    let text = match text.trim() {
        line if line.ends_with('`') && !line.contains('\n') => line.trim_matches('`'),
        text => text,
    };
    let names = ToolNames::new(tools);
    let json_may_be_call = has_arguments(text, output) || (output.is_none() && is_one_key(text));
    for (syntax, pattern) in PATTERNS.iter() {
        if *syntax == Syntax::Json && !json_may_be_call {
            continue;
        }
        let mut quoting = Quoting::new(text, 0);
        for found in pattern.captures_iter(text) {
            let whole = found.get(0)?;
            let place = quoting.place_of(whole.start());
            let written = found.get(1).map(|name| name.as_str());
            let Some(written) = written.or_else(|| name_after_marker(&text[whole.end()..])) else {
                continue;
            };
            let is_named = |name: &str| written == name || without_namespace(written) == name;
            let called = tools.iter().find(|tool| {
                let short = tool.name.split_once('.').map_or("", |(_, short)| short);
                // In a code block, a line such as `http.request({` is a program's own call.
                let may_be_code = *syntax == Syntax::Bare && place == Place::CodeBlock;
                is_named(names.to_wire(&tool.name))
                    || (is_named(&tool.name) && !may_be_code)
                    || (is_named(short) && *syntax == Syntax::Marked)
            });
            if let Some(tool) = called
                && place != Place::Inline
            {
                return Some(&tool.name);
            }
        }
    }
    None
}

fn name_after_marker(rest: &str) -> Option<&str> {
    let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '-');
    let words = rest.split(|c| !is_in_name(c)).filter(|word| !word.is_empty());
    words
        .take(MAX_SYNTAX_WORDS)
        .find(|word| !word.to_lowercase().split('_').all(|part| SYNTAX_WORDS.contains(&part)))
}

/// Harmony, Kimi and Gemini put a namespace of their own before a tool's name.
fn without_namespace(name: &str) -> &str {
    let namespaces = ["functions.", "default_api."];
    namespaces.iter().find_map(|namespace| name.strip_prefix(namespace)).unwrap_or(name)
}

/// A key that the answer's schema names does not count, as the step then asks to describe a call.
fn has_arguments(text: &str, output: Option<&Value>) -> bool {
    let schema = output.map(Value::to_string).unwrap_or_default();
    ARGUMENT_KEYS.iter().any(|key| {
        let quoted = format!("\"{key}\"");
        !schema.contains(&quoted) && (text.contains(&quoted) || text.contains(&format!("'{key}'")))
    })
}

/// A call to a tool that takes no arguments may be only `{"name": NAME}`.
fn is_one_key(text: &str) -> bool {
    matches!(serde_json::from_str(text), Ok(Value::Object(keys)) if keys.len() == 1)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::event::Access;

    fn is_call(text: &str, output: Option<&Value>) -> bool {
        let tool = ToolSpec {
            name: "fs.read_file".into(),
            description: String::new(),
            input_schema: json!({"type": "object"}),
            output_schema: None,
            access: Access::ExternalReads,
        };
        find(text, &[Arc::new(tool)], output).is_some()
    }

    #[test]
    fn a_call_is_found_in_each_model_s_syntax_by_either_name() {
        for call in [
            "I will look.\n<tool_call>\n{\"name\": \"NAME\", \"arguments\": {}}\n</tool_call>",
            "<tool_call>{\"name\": \"NAME\"",
            "<tool_call>\n<function=NAME>\n<parameter=path>a</parameter>\n</function>\n</tool_call>",
            "<tool_call>NAME\n<arg_key>path</arg_key><arg_value>a</arg_value></tool_call>",
            "Looking. <function=NAME>{\"path\": \"a\"}</function>",
            "<minimax:tool_call><invoke name=\"NAME\"></invoke></minimax:tool_call>",
            "<tool_use>\n<name>NAME</name>\n</tool_use>",
            "[TOOL_CALLS][{\"name\": \"NAME\", \"arguments\": {}}]",
            "[TOOL_CALLS]NAME[ARGS]{\"path\": \"a\"}",
            "<|python_tag|>NAME(path=\"a\")",
            "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>NAME\n```json\n{}\n```",
            "<｜DSML｜function_calls>\n<｜DSML｜invoke name=\"NAME\">",
            "<|tool_calls_section_begin|><|tool_call_begin|>functions.NAME:0<|tool_call_argument_begin|>{}",
            "<|tool_call>call:NAME{path:<|\"|>a<|\"|>}<tool_call|>",
            "<|channel|>commentary to=functions.NAME <|constrain|>json<|message|>{}",
            "{\"name\": \"NAME\"}",
            "`{\"name\": \"NAME\", \"parameters\": {}}`",
            "Let me see.\n```json\n{\n  \"arguments\": {},\n  \"name\": \"NAME\"\n}\n```",
            "{'type': 'function', 'function': {'name': 'NAME', 'arguments': '{}'}}",
            "Thought: look. **Action:** `NAME`\n**Action Input:** a",
            "Action: NAME",
            "[NAME(path=\"a\")]",
            "NAME {\"path\": \"a\"}",
            "<NAME>\n<path>a</path>\n</NAME>",
        ] {
            for name in ["fs__read_file", "fs.read_file"] {
                assert!(is_call(&call.replace("NAME", name), None), "{name}: {call}");
            }
            assert!(!is_call(&call.replace("NAME", "not_offered"), None), "{call}");
        }
    }

    #[test]
    fn an_answer_that_speaks_of_a_tool_is_no_call() {
        for answer in [
            "fs.read_file",
            "I used fs.read_file(path=\"a\") to read it.",
            "fs.read_file(path) reads a file.",
            "Some models write <tool_call> before fs.read_file.",
            "It wrote `<tool_call>{\"name\": \"fs__read_file\", \"arguments\": {}}</tool_call>` there.",
            r#"{"quote": "<function=fs__read_file> {\"name\": \"fs.read_file\", \"arguments\": {}}"}"#,
            r#"{"name": "fs.read_file", "why": "it reads"}"#,
            "Action: fs.read_file should be allowed.",
            "```python\nfs.read_file(path=\"a\")\n```",
        ] {
            assert!(!is_call(answer, None), "{answer}");
        }
    }

    #[test]
    fn a_step_may_ask_for_the_description_of_a_call() {
        let described = r#"{"name": "fs.read_file", "arguments": {}}"#;
        assert!(!is_call(described, Some(&json!({"properties": {"name": {}, "arguments": {}}}))));
        assert!(is_call(described, Some(&json!({"properties": {"name": {}}}))));
    }
}
