//! The rules that several APIs share.

use serde_json::Value;

use super::{items, text_of};

pub type Verdict = Result<(), &'static str>;

pub fn demand(holds: bool, fault: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(fault) }
}

/// `fields` is separated by spaces.
pub fn only_fields(body: &Value, fields: &str) -> Verdict {
    let is_known = |name: &String| fields.split(' ').any(|field| field == name);
    demand(body.as_object().unwrap().keys().all(is_known), "a field is unknown")
}

/// Letters, digits, `_`, `-` and those in `more`.
pub fn is_name(name: &str, more: &str, longest: usize) -> bool {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c) || more.contains(c);
    (1..=longest).contains(&name.len()) && name.chars().all(is_legal)
}

pub fn tool_names(tools: &[(&str, &Value)], more: &str, longest: usize) -> Verdict {
    tools.iter().enumerate().try_for_each(|(at, (name, _))| {
        demand(is_name(name, more, longest), "a tool's name is illegal")?;
        demand(tools[..at].iter().all(|(other, _)| other != name), "two tools have one name")
    })
}

/// The schema and each one within it.
pub fn nodes(schema: &Value) -> Vec<&Value> {
    let named = ["properties", "$defs"].map(|keyword| schema[keyword].as_object());
    let named = named.into_iter().flatten().flat_map(|schemas| schemas.values());
    let listed = ["anyOf", "oneOf", "allOf"].into_iter().flat_map(|word| items(&schema[word]));
    let inner = named.chain(listed).chain(schema.get("items")).flat_map(nodes);
    std::iter::once(schema).chain(inner).collect()
}

pub fn plain_root(schema: &Value) -> Verdict {
    demand(schema["type"] == "object", "a root is not an object")?;
    let combines = ["anyOf", "oneOf", "allOf", "enum", "not"].map(|word| schema.get(word));
    demand(combines.iter().all(Option::is_none), "a root has a combinator")
}

/// What OpenAI demands even when not strict.
pub fn openai_schema(schema: &Value) -> Verdict {
    plain_root(schema)?;
    demand(schema["properties"].is_object(), "a root has no `properties`")?;
    let lacks_items = |node: &&Value| node["type"] == "array" && !node["items"].is_object();
    demand(!nodes(schema).iter().any(lacks_items), "an array has no `items`")
}

pub fn closed(schema: &Value) -> Verdict {
    nodes(schema).into_iter().try_for_each(|node| {
        demand(node.get("type").or(node.get("anyOf")).is_some(), "a value has no type")?;
        let is_open = node["type"] == "object" && node["additionalProperties"] != false;
        demand(!is_open, "an object is not closed")
    })
}

/// What llama.cpp can make a grammar of.
pub fn grammar(schema: &Value) -> Verdict {
    nodes(schema).into_iter().try_for_each(|node| {
        let pattern = node["pattern"].as_str().unwrap_or("^$");
        let compiles =
            pattern.starts_with('^') && pattern.ends_with('$') && !pattern.contains('\\');
        demand(compiles, "a pattern cannot be compiled")?;
        demand(node["maxLength"].as_u64() < Some(2000), "too many repetitions")
    })
}

/// In the chat formats, each call is answered at once and in order. `matches` takes a call and a result.
pub fn results_follow(messages: &Value, matches: fn(&Value, &Value) -> bool) -> Verdict {
    let mut open: Vec<&Value> = Vec::new();
    for message in items(messages) {
        if message["role"] == "tool" {
            demand(!open.is_empty() && matches(open.remove(0), message), "a result names no call")?;
        } else {
            demand(open.is_empty(), "a call has no result")?;
            open.extend(items(&message["tool_calls"]));
        }
    }
    demand(open.is_empty(), "a call has no result")
}

pub fn is_model(body: &Value, start: &str) -> bool {
    text_of(&body["model"]).starts_with(start)
}
