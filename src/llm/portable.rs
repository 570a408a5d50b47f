//! Rewrites a JSON Schema into the subset that every provider accepts. The copy is never stricter
//! than the original, and calls and answers are still validated against the original.

use serde_json::{Map, Value, json};

use super::{items, text_of};
use crate::text::format::unquoted;

/// Inlining nested references can make a schema exponentially larger.
const MAX_INLINED_REFERENCES: usize = 256;
const MAX_REFERENCE_DEPTH: usize = 16;
/// llama.cpp writes a bound out as that many repetitions, and refuses a grammar with too many.
const LARGEST_BOUND: u64 = 1000;
const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];

/// A schema, or a subschema, as a JSON object.
pub type Node = Map<String, Value>;

pub fn copy(schema: &Value) -> Node {
    Copier { root: schema, open: vec![""], references_left: MAX_INLINED_REFERENCES }.copy(schema)
}

pub fn has_type(node: &Node, name: &str) -> bool {
    node.get("type").is_some_and(|kind| kind == name || items(kind).any(|kind| kind == name))
}

/// Adds a constraint to the description, so that the model sees it although the server does not
/// enforce it.
pub fn describe(node: &mut Node, keyword: &str, value: &Value) {
    let before = node.get("description").map(text_of).unwrap_or_default();
    let value = unquoted(value);
    let description = format!("{before} ({keyword}: {value})");
    node.insert("description".into(), description.trim_start().into());
}

struct Copier<'a> {
    root: &'a Value,
    /// The references that are being inlined, for detecting cycles.
    open: Vec<&'a str>,
    references_left: usize,
}

impl<'a> Copier<'a> {
    /// Recurses only where a keyword holds schemas, so that a property named like a keyword is
    /// kept.
    fn copy(&mut self, schema: &'a Value) -> Node {
        // Ollama refuses `true` and `false` as schemas.
        let Some(schema) = schema.as_object() else { return Node::new() };
        let mut node = self.referenced(schema);
        let mut in_words = Vec::new();
        for (keyword, value) in schema {
            let (keyword, value) = match (keyword.as_str(), value) {
                ("properties", Value::Object(own)) => {
                    let inherited = node.get("properties").and_then(Value::as_object);
                    let mut all = inherited.cloned().unwrap_or_default();
                    all.extend(own.iter().map(|(name, one)| (name.clone(), self.copy(one).into())));
                    ("properties", all.into())
                }
                (name @ ("anyOf" | "oneOf" | "allOf" | "prefixItems"), Value::Array(list))
                    if !list.is_empty() =>
                {
                    // Ollama silently ignores `oneOf` and `const`.
                    let name = if name == "oneOf" { "anyOf" } else { name };
                    (name, list.iter().map(|one| self.copy(one)).collect())
                }
                ("const", _) => ("enum", json!([value])),
                ("items", _) => ("items", self.copy(value).into()),
                // `patternProperties` is not copied, so the properties that it allows must count as
                // additional ones.
                ("additionalProperties", _) if schema.contains_key("patternProperties") => {
                    ("additionalProperties", true.into())
                }
                (name @ "additionalProperties", Value::Object(_)) => {
                    (name, self.copy(value).into())
                }
                (name, _) if is_portable(name, value) => (name, value.clone()),
                ("pattern" | "minLength" | "maxLength" | "minItems" | "maxItems", _) => {
                    in_words.push((keyword, value));
                    continue;
                }
                _ => continue,
            };
            node.insert(keyword.to_owned(), value);
        }
        for (keyword, value) in in_words {
            describe(&mut node, keyword, value);
        }
        if has_type(&node, "array") {
            node.entry("items").or_insert_with(|| json!({}));
        }
        node
    }

    /// Inlines the target of `$ref`, which Ollama ignores. A cycle ends in the empty schema.
    fn referenced(&mut self, schema: &'a Node) -> Node {
        let pointer = schema.get("$ref").and_then(|to| to.as_str()?.strip_prefix('#'));
        let pointer = pointer.filter(|pointer| !self.open.contains(pointer));
        let has_room = self.references_left > 0 && self.open.len() <= MAX_REFERENCE_DEPTH;
        match pointer.and_then(|pointer| Some((pointer, self.root.pointer(pointer)?))) {
            Some((pointer, target)) if has_room => {
                self.references_left -= 1;
                self.open.push(pointer);
                let node = self.copy(target);
                self.open.pop();
                node
            }
            _ => Node::new(),
        }
    }
}

/// Whether the keyword is known and its value is valid in draft 2020-12. Providers refuse the whole
/// request otherwise.
fn is_portable(keyword: &str, value: &Value) -> bool {
    let is_type = |name: &Value| TYPES.contains(&text_of(name));
    let is_set_of = |fits: &dyn Fn(&Value) -> bool| {
        let list = value.as_array().filter(|list| !list.is_empty());
        list.is_some_and(|list| {
            list.iter().enumerate().all(|(at, one)| fits(one) && !list[..at].contains(one))
        })
    };
    match keyword {
        "type" => is_type(value) || is_set_of(&is_type),
        "required" => is_set_of(&Value::is_string),
        "enum" | "examples" => items(value).next().is_some(),
        "title" | "description" | "format" => value.is_string(),
        "additionalProperties" | "uniqueItems" => value.is_boolean(),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
            value.is_number()
        }
        "minLength" | "maxLength" | "minItems" | "maxItems" => {
            value.as_u64().is_some_and(|bound| bound <= LARGEST_BOUND)
        }
        // llama.cpp compiles only anchored patterns, without escapes or look-arounds.
        "pattern" => {
            let inner = text_of(value).strip_prefix('^').and_then(|rest| rest.strip_suffix('$'));
            inner.is_some_and(|inner| !inner.contains(['\\', '$', '{']) && !inner.contains("(?"))
        }
        "default" => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_server_would_refuse_or_lose_is_rewritten() {
        for (schema, expected) in [
            (json!({"oneOf": [{"const": 1}, true]}), json!({"anyOf": [{"enum": [1]}, {}]})),
            (json!({"type": "any", "required": true, "exclusiveMinimum": true}), json!({})),
            (json!({"type": ["array"], "items": [{}]}), json!({"type": ["array"], "items": {}})),
            (json!({"pattern": "^[a-z]+$"}), json!({"pattern": "^[a-z]+$"})),
            (
                json!({"pattern": "\\d+", "description": "Id.", "maxLength": 65536}),
                json!({"description": "Id. (pattern: \\d+) (maxLength: 65536)"}),
            ),
        ] {
            assert_eq!(Value::from(copy(&schema)), expected);
        }
    }

    #[test]
    fn a_schema_that_refers_to_itself_ends() {
        let node = json!({"properties": {"next": {"$ref": "#/$defs/node"}}});
        let schema = json!({"$ref": "#/$defs/node", "$defs": {"node": node}});
        assert_eq!(Value::from(copy(&schema)), json!({"properties": {"next": {}}}));
    }
}
