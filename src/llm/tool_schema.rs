//! Adapts a tool's schema to what chat servers accept. The call is still checked by the original.

use serde_json::{Map, Value, json};

use super::ToolNames;
use crate::event::ToolSpec;

/// Inlining stops here, as a schema may refer to itself.
const MAX_INLINED_REFERENCES: usize = 64;

/// The tool as both chat formats declare it.
pub fn function(tool: &ToolSpec, names: &ToolNames) -> Value {
    let function = json!({
        "name": names.to_wire(&tool.name),
        "description": tool.description,
        "parameters": parameters(&tool.input_schema),
    });
    json!({"type": "function", "function": function})
}

fn parameters(schema: &Value) -> Value {
    let mut adapter = Adapter { root: schema, references_left: MAX_INLINED_REFERENCES };
    let mut root = adapter.adapt(schema);
    let mut properties =
        root.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    // The root must be a plain object, so its alternatives are offered as optional properties.
    for keyword in ["anyOf", "oneOf", "allOf"] {
        let branches = root.shift_remove(keyword).unwrap_or_default();
        let offered = branches.as_array().into_iter().flatten();
        for (name, schema) in
            offered.filter_map(|branch| branch["properties"].as_object()).flatten()
        {
            properties.entry(name).or_insert_with(|| schema.clone());
        }
    }
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), properties.into());
    root.into()
}

struct Adapter<'a> {
    root: &'a Value,
    references_left: usize,
}

impl Adapter<'_> {
    /// Walks by position, so that a parameter named like a keyword is left alone.
    fn adapt(&mut self, schema: &Value) -> Map<String, Value> {
        // Ollama refuses `true` and `false` as schemas.
        let Some(schema) = schema.as_object() else { return Map::new() };
        let mut adapted = self.referenced(schema);
        for (keyword, value) in schema {
            let value = match (keyword.as_str(), value) {
                ("$schema" | "$id" | "$ref" | "$defs" | "definitions", _) => continue,
                ("properties", Value::Object(properties)) => {
                    properties.iter().map(|(name, one)| (name, self.adapt(one))).collect()
                }
                ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(list)) => {
                    list.iter().map(|one| self.adapt(one)).collect()
                }
                ("items", _) | ("additionalProperties" | "not", Value::Object(_)) => {
                    self.adapt(value).into()
                }
                _ => value.clone(),
            };
            adapted.insert(keyword.clone(), value);
        }
        let is_list = |kind: &Value| {
            kind == "array" || kind.as_array().is_some_and(|kinds| kinds.contains(&"array".into()))
        };
        if adapted.get("type").is_some_and(is_list) {
            adapted.entry("items").or_insert_with(|| json!({}));
        }
        adapted
    }

    /// Ollama drops `$ref` without a word, so what it points at is written out.
    fn referenced(&mut self, schema: &Map<String, Value>) -> Map<String, Value> {
        let pointer =
            schema.get("$ref").and_then(Value::as_str).and_then(|to| to.strip_prefix('#'));
        match pointer.and_then(|pointer| self.root.pointer(pointer)) {
            Some(target) if self.references_left > 0 => {
                self.references_left -= 1;
                self.adapt(target)
            }
            _ => Map::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_schemas_become_plain_objects() {
        assert_eq!(parameters(&json!({})), json!({"type": "object", "properties": {}}));
        let schema = json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "properties": {"definitions": {"$ref": "#/$defs/list"}, "any": true},
            "anyOf": [{"properties": {"id": {"type": "string"}}}],
            "$defs": {"list": {"type": "array"}},
        });
        let properties = json!({"definitions": {"type": "array", "items": {}}, "any": {}, "id": {"type": "string"}});
        assert_eq!(parameters(&schema), json!({"type": "object", "properties": properties}));
    }

    #[test]
    fn a_schema_that_refers_to_itself_ends() {
        let schema = json!({"properties": {"a": {"$ref": "#"}, "b": {"$ref": "#"}}});
        assert!(!parameters(&schema).to_string().contains("$ref"));
    }
}
