//! Finds a tool call that a model wrote as text, as happens when a server does not parse its
//! model's own syntax for calls. Only the tool's name is read: the call is sent back, not made.

mod lead_in;
mod unmarked;

use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde_json::Value;

use super::ToolNames;
use super::quoting::{Place, Quoting};
use crate::event::ToolSpec;
use crate::text::format::shorten;

/// The ways in which models write a call as text.
#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    /// After a marker such as `<tool_call>`, `<function=`, `[TOOL_CALLS]` or harmony's `to=`.
    Marked,
    /// `{"name": NAME, "arguments": …}`, with the keys that other models use for those two.
    Json,
    React,
    /// At the start of a line, as `NAME(…)`, `NAME {…}` or `<NAME>`. Also Functionary's `>>>NAME`.
    Bare,
    /// A reply that starts with `name: NAME` and `arguments:`.
    Yaml,
}

/// The pattern of each syntax. All capture the tool's name, except the marker's, which the name
/// follows.
static PATTERNS: LazyLock<[(Syntax, Regex); 7]> = LazyLock::new(|| {
    let marker = r"(?i-u)
        (?: < (?: \| | (?u:｜) | [a-z]+ : )? | \[ )
        (?: tool (?: _ | (?u:▁) )? (?: call | use | request | name | code ) [a-z_]*
          | function (?: = | _calls? | \ name ) | invoke | python_tag | python_start | start_action
          | DSML | recipient \| )
        | \b functools \[ | \b to= | (?u:✿FUNCTION✿) ";
    let json = r#"["'] (?: name | tool | tool_name | function | action | recipient_name ) ["']
        \s* : \s* ["'] NAME ["']"#;
    let action_with_input = r#"Action [*\ ]* : [*`"'\s]* NAME [*`"'\s]* Action \ Input"#;
    let action_line = r#"^ [*\#\ ]* Action [*\ ]* : [*`"'\s]* NAME [*`"'\ \r]* (?: $ | [(\[{] )"#;
    let bare = r#"^ \ * (?: \[ | < | print\( )? NAME
        (?: \( \s* (?: [a-z_]+ \ ? = | [{"'] | \) [\])]? \ * $ ) | > | :? \s* \{ \s* ["}] )"#;
    let functionary = r#">>> \ ? NAME \s* \{"#;
    let yaml =
        r#"\A (?: ```[a-z]* \s+ )? (?: name | tool ) : \ * NAME \s+ (?: arguments | args ) :"#;
    let patterns = [
        (Syntax::Marked, marker),
        (Syntax::Json, json),
        (Syntax::React, action_with_input),
        (Syntax::React, action_line),
        (Syntax::Bare, bare),
        (Syntax::Bare, functionary),
        (Syntax::Yaml, yaml),
    ];
    patterns.map(|(syntax, pattern)| {
        let pattern = pattern.replace("NAME", r#"([^\s"'`*(){}<>\[\]:,]+)"#);
        (syntax, Regex::new(&format!("(?mx){pattern}")).expect("the pattern is valid"))
    })
});

/// The markers that start nothing but a call, so that the name after one need not be a tool's.
static EXPLICIT_MARKER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?ix)
        < (?: \| | ｜ | [a-z]+ : )?
        (?: tool [_▁]? (?: call | use ) [a-z_]* | function (?: = | _calls? ) | invoke \ name
          | python_tag | start_action | DSML )
        | \[TOOL_CALLS\] | <\|channel\|> [a-z]+ \ to=";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The words that may stand between a marker and the tool's name.
const SYNTAX_WORDS: [&str; 13] = [
    "tool", "call", "calls", "function", "begin", "section", "sep", "invoke", "name", "type",
    "json", "dsml", "",
];
const MAX_SYNTAX_WORDS: usize = 16;
/// How much of an unknown name is repeated to the model.
const MAX_NAME_LENGTH: usize = 64;
/// The keys under which a call in JSON has its arguments.
const ARGUMENT_KEYS: [&str; 7] =
    ["arguments", "parameters", "args", "params", "input", "action_input", "tool_input"];

/// The tools that the model was offered, for looking up a name as the model wrote it.
struct Offered<'t> {
    tools: &'t [Arc<ToolSpec>],
    names: ToolNames,
}

impl<'t> Offered<'t> {
    fn find(&self, is_wanted: impl Fn(&str) -> bool) -> Option<&'t ToolSpec> {
        self.tools.iter().map(Arc::as_ref).find(|tool| is_wanted(&tool.name))
    }

    fn by_wire_name(&self, written: &str) -> Option<&'t ToolSpec> {
        self.find(|name| [written, without_namespace(written)].contains(&self.names.to_wire(name)))
    }

    /// Also finds a name with other separators or in another case, such as `fs_read_file`.
    fn by_similar_name(&self, written: &str) -> Option<&'t ToolSpec> {
        let letters = |name: &str| name.to_lowercase().replace(['_', '.', '-', '/'], "");
        let similar = [letters(written), letters(without_namespace(written))];
        self.by_wire_name(written)
            .or_else(|| self.find(|name| name == written))
            .or_else(|| self.find(|name| similar.contains(&letters(name))))
    }

    /// Finds a name without its server, such as `read_file`.
    fn by_short_name(&self, written: &str) -> Option<&'t ToolSpec> {
        let written = without_namespace(written);
        self.find(|name| name.split_once('.').is_some_and(|(_, short)| short == written))
    }
}

/// The name of the tool that `text` calls: our name for one of `tools`, or else the name as written.
/// `output` is the schema of the answer.
pub fn find(text: &str, tools: &[Arc<ToolSpec>], output: Option<&Value>) -> Option<String> {
    if tools.is_empty() {
        return None;
    }
    // Backticks around the whole reply are formatting, and quote nothing.
    let text = match text.trim() {
        line if line.ends_with('`') && !line.contains('\n') => line.trim_matches('`'),
        text => text,
    };
    let offered = Offered { tools, names: ToolNames::new(tools) };
    let tool = called_by_pattern(text, &offered, output)
        .or_else(|| unmarked::called_at_end(text, &offered, output));
    match tool {
        Some(tool) => Some(tool.name.clone()),
        None => name_in_explicit_call(text).map(|name| shorten(name, MAX_NAME_LENGTH).into()),
    }
}

fn called_by_pattern<'t>(
    text: &str,
    offered: &Offered<'t>,
    output: Option<&Value>,
) -> Option<&'t ToolSpec> {
    let json_may_be_call = has_arguments(text, output) || (output.is_none() && is_one_key(text));
    for (syntax, pattern) in PATTERNS.iter() {
        if *syntax == Syntax::Json && !json_may_be_call {
            continue;
        }
        let mut quoting = Quoting::new(text, 0);
        for found in pattern.captures_iter(text) {
            let whole = found.get(0)?;
            let written = found.get(1).map(|name| name.as_str());
            let Some(written) = written.or_else(|| name_after_marker(&text[whole.end()..])) else {
                continue;
            };
            let tool = match (syntax, quoting.place_of(whole.start())) {
                (_, Place::Inline) => None,
                // In a code block, a line such as `http.request({` is a program's own call.
                (Syntax::Bare, Place::CodeBlock) if without_namespace(written) == written => {
                    offered.by_wire_name(written)
                }
                (Syntax::Marked, _) => {
                    offered.by_similar_name(written).or_else(|| offered.by_short_name(written))
                }
                _ => offered.by_similar_name(written),
            };
            if tool.is_some() {
                return tool;
            }
        }
    }
    None
}

/// The name after a marker such as `<tool_call>`, whether or not a tool has it. An answer may show
/// such a call to explain the syntax, so one in code, in a sentence or in an example does not count.
fn name_in_explicit_call(text: &str) -> Option<&str> {
    let mut quoting = Quoting::new(text, 0);
    for marker in EXPLICIT_MARKER.find_iter(text) {
        let (before, rest) = (&text[..marker.start()], &text[marker.end()..]);
        if quoting.place_of(marker.start()) != Place::Prose {
            continue;
        }
        // The markers after an example's first are part of the example.
        if lead_in::introduces_example(before) {
            return None;
        }
        let stands_apart = before.ends_with('\n')
            || before.ends_with("<|start|>assistant")
            || before.trim_end().ends_with("Final Answer:")
            || lead_in::announces_call(before);
        if stands_apart
            && let Some(name) = name_after_marker(rest)
            && name.starts_with(char::is_alphabetic)
            && let Some((before_name, after_name)) = rest.split_once(name)
            // In a sentence about the marker, a space and an ordinary word follow it.
            && (!before_name.ends_with(' ') || after_name.starts_with(['(', '{']))
        {
            return Some(name);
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

/// Removes the namespace that Harmony, Kimi, Gemini and MCP hosts put before a tool's name.
fn without_namespace(name: &str) -> &str {
    let namespaces = ["functions.", "default_api.", "mcp__"];
    namespaces.iter().find_map(|namespace| name.strip_prefix(namespace)).unwrap_or(name)
}

/// Whether `text` has one of [`ARGUMENT_KEYS`]. A key that the answer's schema names does not
/// count, because the step then asks the model to describe a call.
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
            input_schema: json!({"type": "object", "properties": {"path": {}}}),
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
            r#"{"tool": "NAME", "path": "a"}"#,
            "Let me look:\n```json\n[{\"path\": \"a\", \"action\": \"NAME\"}]\n```",
            r#"{"NAME": {"path": "a"}}"#,
            ">>>all\nLooking.>>>NAME\n{\"path\": \"a\"}",
            "✿FUNCTION✿: NAME\n✿ARGS✿: {}",
            "```yaml\nname: NAME\narguments:\n  path: a\n```",
            "```tool_code\nprint(default_api.NAME(path=\"a\"))\n```",
            "I will read it now: NAME(path=\"a (1).md\")",
            "I need the file. NAME('a').",
            "Let me call NAME {\"path\": \"a\"}",
            "[NAME(path=\"a\")]",
            "NAME {\"path\": \"a\"}",
            "<NAME>\n<path>a</path>\n</NAME>",
        ] {
            for name in ["fs__read_file", "fs.read_file", "fs_read_file"] {
                assert!(is_call(&call.replace("NAME", name), None), "{name}: {call}");
            }
            let is_explicit = EXPLICIT_MARKER.is_match(call);
            assert_eq!(is_call(&call.replace("NAME", "not_offered"), None), is_explicit, "{call}");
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
            "To read it, call fs__read_file(path=\"a\")",
            "I found it with fs__read_file(path=\"a\").",
            "I will give an example: fs__read_file(path=\"a\")",
            "It reads a file. fs.read_file(path)",
            "The request is:\n```json\n{\"tool\": \"fs__read_file\", \"path\": \"a\"}\n```",
            r#"{"tool": "fs.read_file", "path": "a", "verdict": "allowed"}"#,
            r#"{"fs.read_file": {"calls": 3}}"#,
            r#"{"type": "read_file", "path": "a"}"#,
            "<tool_call> and </tool_call> wrap a call.",
            "<tool_call>...</tool_call> wraps a call.",
            "Qwen writes <tool_call>{\"name\": \"weather\"}</tool_call> for that.",
            "For example:\n<tool_call>\n<function=weather>\n</function>\n</tool_call>",
            "```\n<tool_call>{\"name\": \"weather\"}</tool_call>\n```",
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
        let flat = r#"{"tool": "fs.read_file", "path": "a"}"#;
        assert!(!is_call(flat, Some(&json!({"properties": {"tool": {}, "path": {}}}))));
        assert!(is_call(flat, Some(&json!({"type": "object"}))));
    }
}
