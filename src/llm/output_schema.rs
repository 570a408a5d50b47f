//! Adapts an answer's schema for a server to enforce. The answer is still validated against the
//! original.

use serde_json::{Value, json};

use super::items;
use super::portable::{self, Node, has_type};

/// A root that is not an object is wrapped in an object with only this property.
const WRAPPER: &str = "final_answer";

/// The schema that is sent to the server.
pub struct OutputSchema {
    pub schema: Value,
    is_wrapped: bool,
}

impl OutputSchema {
    pub fn new(schema: &Value) -> Self {
        Self { schema: portable::copy(schema).into(), is_wrapped: false }
    }

    /// The schema with a plain object at its root, which some formats require.
    pub fn object(schema: &Value) -> Self {
        let mut root = portable::copy(schema);
        let is_plain = ["anyOf", "allOf", "enum"].iter().all(|word| !root.contains_key(*word));
        if is_plain && root.get("type").is_some_and(|kind| kind == "object") {
            root.entry("properties").or_insert_with(|| json!({}));
            return Self { schema: root.into(), is_wrapped: false };
        }
        let schema = json!({
            "type": "object",
            "properties": {WRAPPER: root},
            "required": [WRAPPER],
            "additionalProperties": false,
        });
        Self { schema, is_wrapped: true }
    }

    /// The schema with a type on every value and no additional properties, as constrained decoding
    /// needs. None if that would forbid valid answers, such as the entries of a free-form object.
    pub fn closed(&self) -> Option<Self> {
        Some(Self { schema: close(&self.schema)?, is_wrapped: self.is_wrapped })
    }

    /// Whether the schema is closed and requires every property, as OpenAI's strict mode demands.
    pub fn is_strict(&self) -> bool {
        close(&self.schema).as_ref() == Some(&self.schema) && requires_all(&self.schema)
    }

    /// Takes the answer out of its wrapper. None if it has none, as when the server ignored the
    /// schema.
    pub fn unwrapped(&self, text: &str) -> Option<String> {
        if !self.is_wrapped {
            return None;
        }
        let reply: Node = serde_json::from_str(text).ok()?;
        if reply.len() != 1 {
            return None;
        }
        reply.get(WRAPPER).map(Value::to_string)
    }
}

fn close(schema: &Value) -> Option<Value> {
    let mut node = Node::new();
    let mut in_words = Vec::new();
    for (keyword, value) in schema.as_object()? {
        let value = match keyword.as_str() {
            "type" | "enum" | "required" | "title" | "description" => value.clone(),
            "items" => close(value)?,
            "anyOf" if schema.get("type").is_none() => {
                items(value).map(close).collect::<Option<_>>()?
            }
            "properties" => {
                let properties = value.as_object()?.iter();
                properties.map(|(name, one)| Some((name, close(one)?))).collect::<Option<_>>()?
            }
            "additionalProperties" if value == false => continue,
            "additionalProperties" | "anyOf" | "allOf" | "prefixItems" => return None,
            _ => {
                in_words.push((keyword, value));
                continue;
            }
        };
        node.insert(keyword.clone(), value);
    }
    for (keyword, value) in in_words {
        portable::describe(&mut node, keyword, value);
    }
    if !node.contains_key("type") && !node.contains_key("anyOf") {
        let choices = schema["enum"].as_array()?;
        if !choices.iter().all(Value::is_string) {
            return None;
        }
        node.insert("type".into(), "string".into());
    }
    if has_type(&node, "object") {
        let known = schema["properties"].as_object().filter(|known| !known.is_empty())?;
        let is_known = |name: &Value| name.as_str().is_some_and(|name| known.contains_key(name));
        if !items(&schema["required"]).all(is_known) {
            return None;
        }
        node.insert("additionalProperties".into(), false.into());
    }
    Some(node.into())
}

fn requires_all(schema: &Value) -> bool {
    let mut properties = schema["properties"].as_object().into_iter().flatten();
    let is_required = |name: &str| items(&schema["required"]).any(|required| required == name);
    properties.all(|(name, one)| is_required(name) && requires_all(one))
        && items(&schema["anyOf"]).chain(schema.get("items")).all(requires_all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closing_types_every_value_and_puts_other_rules_in_words() {
        let properties = json!({"n": {"type": "integer", "minimum": 1}, "a": {"enum": ["x"]}});
        let schema = json!({"type": "object", "properties": properties, "required": ["n"]});
        let closed = OutputSchema::object(&schema).closed().unwrap();
        let properties = json!({
            "n": {"type": "integer", "description": "(minimum: 1)"},
            "a": {"type": "string", "enum": ["x"]},
        });
        assert_eq!(closed.schema["properties"], properties);
        assert_eq!(closed.schema["additionalProperties"], false);
        assert!(!closed.is_strict());
        assert!(OutputSchema::object(&json!({"type": "string"})).closed().unwrap().is_strict());
    }

    #[test]
    fn what_closing_would_empty_is_not_closed() {
        for schema in [
            json!({"type": "object"}),
            json!({"type": "object", "additionalProperties": {"type": "string"}}),
            json!({"type": "object", "properties": {"a": {"type": "null"}}, "required": ["b"]}),
            json!({"type": "array"}),
        ] {
            assert!(OutputSchema::object(&schema).closed().is_none(), "{schema}");
        }
    }
}
