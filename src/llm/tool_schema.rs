//! Declares a tool to a provider. Calls are still validated against the tool's original schema.

use serde_json::{Value, json};

use super::portable::{self, Node};
use super::{ToolNames, items};
use crate::event::ToolSpec;

/// The tool's name and description, and its parameters under the key `schema_field`.
pub fn declaration(tool: &ToolSpec, names: &ToolNames, schema_field: &str) -> Value {
    let mut root = parameters(&tool.input_schema);
    let to_wire = |key: &str| names.key_to_wire(&tool.name, key).to_owned();
    if let Some(Value::Object(properties)) = root.get_mut("properties") {
        let ours = std::mem::take(properties);
        properties.extend(ours.into_iter().map(|(key, schema)| (to_wire(&key), schema)));
    }
    if let Some(required) = root.get_mut("required") {
        *required = items(required).filter_map(Value::as_str).map(to_wire).collect();
    }
    json!({"name": names.to_wire(&tool.name), "description": tool.description, schema_field: root})
}

/// The tool as both chat formats declare it.
pub fn function(tool: &ToolSpec, names: &ToolNames) -> Value {
    json!({"type": "function", "function": declaration(tool, names, "parameters")})
}

/// The input schema as a plain object, which providers require. The properties of the root's
/// alternatives become optional properties.
pub fn parameters(schema: &Value) -> Node {
    let whole = Value::from(portable::copy(schema));
    let (mut properties, mut required) = (Node::new(), Vec::new());
    gather(&whole, true, &mut properties, &mut required);
    required.retain(|name| name.as_str().is_some_and(|name| properties.contains_key(name)));
    let mut root = Node::new();
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), properties.into());
    if !required.is_empty() {
        root.insert("required".into(), required.into());
    }
    for keyword in ["description", "additionalProperties"] {
        if let Some(value) = whole.get(keyword) {
            root.insert(keyword.to_owned(), value.clone());
        }
    }
    root
}

/// Collects the properties and required names of `schema` and of its `allOf` and `anyOf`. `binds`
/// is false within an `anyOf`, where a name is required only if that alternative is chosen.
fn gather(schema: &Value, binds: bool, properties: &mut Node, required: &mut Vec<Value>) {
    for (name, offered) in schema["properties"].as_object().into_iter().flatten() {
        let known = properties.entry(name).or_insert_with(|| offered.clone());
        // The alternatives disagree about this property, as about a union's tag, so allow each
        // form.
        if !binds && known != offered {
            let mut choices = match known.as_object().map(Node::len) {
                Some(1) if known["anyOf"].is_array() => items(&known["anyOf"]).cloned().collect(),
                _ => vec![known.clone()],
            };
            choices.push(offered.clone());
            *known = json!({"anyOf": choices});
        }
    }
    for name in items(&schema["required"]) {
        if binds && !required.contains(name) {
            required.push(name.clone());
        }
    }
    for part in items(&schema["allOf"]) {
        gather(part, binds, properties, required);
    }
    for choice in items(&schema["anyOf"]) {
        gather(choice, false, properties, required);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn adapted(schema: Value) -> Value {
        parameters(&schema).into()
    }

    #[test]
    fn awkward_schemas_become_plain_objects() {
        assert_eq!(adapted(json!({})), json!({"type": "object", "properties": {}}));
        let schema = json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "properties": {"definitions": {"$ref": "#/$defs/list"}, "any": true},
            "anyOf": [{"properties": {"id": {"type": "string"}}, "required": ["id"]}],
            "$defs": {"list": {"type": "array"}},
        });
        let properties = json!({"definitions": {"type": "array", "items": {}}, "any": {}, "id": {"type": "string"}});
        assert_eq!(adapted(schema), json!({"type": "object", "properties": properties}));
    }

    #[test]
    fn every_tag_of_a_union_stays_on_offer() {
        let tagged = |tag: u8| json!({"properties": {"tag": {"const": tag}}});
        let root = adapted(json!({"oneOf": [tagged(1), tagged(2), tagged(3)]}));
        let tags = json!([{"enum": [1]}, {"enum": [2]}, {"enum": [3]}]);
        assert_eq!(root["properties"]["tag"]["anyOf"], tags);
    }
}
