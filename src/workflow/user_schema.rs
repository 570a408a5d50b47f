//! JSON Schemas that people write in YAML, for inputs and for a model's output.

use serde_json::{Map, Value, json};

use crate::text::Problem;
use crate::text::format::{nearest, suggest};
use crate::text::schema::{Schema, Validator};
use crate::text::yaml::{Kind, Node};

const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "array", "object", "null"];

#[rustfmt::skip]
const TEXTS: [&str; 14] = [
    "description", "title", "pattern", "format", "$schema", "$id", "$ref", "$anchor", "$comment",
    "$dynamicRef", "$dynamicAnchor", "contentEncoding", "contentMediaType", "required",
];
#[rustfmt::skip]
const SCHEMAS: [&str; 16] = [
    "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "anyOf", "oneOf",
    "allOf", "not", "if", "then", "else", "additionalProperties", "unevaluatedProperties",
    "propertyNames", "contentSchema",
];
const SCHEMA_MAPS: [&str; 5] =
    ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
#[rustfmt::skip]
const OTHERS: [&str; 24] = [
    "type", "default", "const", "enum", "examples", "minimum", "maximum", "exclusiveMinimum",
    "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems",
    "uniqueItems", "minContains", "maxContains", "minProperties", "maxProperties",
    "dependentRequired", "dependencies", "deprecated", "readOnly", "writeOnly",
];

/// Compiles a schema and reports unknown keywords. JSON Schema ignores them, so a misspelt keyword
/// would check nothing.
pub fn compile(node: &Node, problems: &mut Vec<Problem>) -> Option<Validator> {
    let before = problems.len();
    let schema = if node.is_null() { json!({}) } else { read(node, problems) };
    if problems.len() > before {
        return None;
    }
    let invalid =
        |why| Problem::new("schema", node.span.clone(), format!("invalid JSON Schema: {why}"));
    Validator::new(schema).map_err(|why| problems.push(invalid(why))).ok()
}

fn read(node: &Node, problems: &mut Vec<Problem>) -> Value {
    let entries = match &node.kind {
        Kind::Map(entries) => entries,
        Kind::List(schemas) => return schemas.iter().map(|one| read(one, problems)).collect(),
        _ => {
            let value = node.to_json(Schema::ANY);
            if !value.is_boolean() && !matches!(node.kind, Kind::Invalid) {
                let problem = Problem::new("schema", node.span.clone(), "a schema is a mapping");
                problems.push(problem.hint("write it as `{ type: string }`"));
            }
            return value;
        }
    };
    let text = json!({"type": ["string", "array"], "items": {"type": "string"}});
    let mut schema = Map::new();
    for entry in entries {
        let (keyword, node) = (entry.key.as_str(), &entry.value);
        let mut wrong = |message: String, hint: String| {
            problems.push(Problem::new("schema", entry.key_span.clone(), message).hint(hint));
        };
        let value = match keyword {
            "type" => types(node, problems),
            "required" if !matches!(node.kind, Kind::List(_)) => {
                let hint = "an input with no `default` is required already".to_owned();
                wrong("`required` is a list of property names".into(), hint);
                continue;
            }
            _ if TEXTS.contains(&keyword) => node.to_json(Schema::new(&text)),
            _ if SCHEMAS.contains(&keyword) => read(node, problems),
            _ if SCHEMA_MAPS.contains(&keyword) => {
                node.entries().iter().map(|one| (&one.key, read(&one.value, problems))).collect()
            }
            _ if OTHERS.contains(&keyword) || keyword.starts_with("x-") => {
                node.to_json(Schema::ANY)
            }
            _ => {
                let known = [&TEXTS[..], &SCHEMAS, &SCHEMA_MAPS, &OTHERS].concat();
                let hint = nearest(keyword, known).map_or_else(
                    || "an object's fields go under `properties`; keywords of your own start with `x-`".into(),
                    |near| format!("did you mean `{near}`?"),
                );
                wrong(format!("JSON Schema has no keyword `{keyword}`"), hint);
                continue;
            }
        };
        schema.insert(keyword.to_owned(), value);
    }
    with_typed_values(node, schema.into())
}

/// Converts `default`, `const`, `enum` and `examples` by the schema's own type, so that `default:
/// 1.10` under `type: string` stays the text "1.10".
fn with_typed_values(node: &Node, mut schema: Value) -> Value {
    let typed = |one: &Node, schema: &Value| one.to_json(Schema::new(schema));
    for keyword in ["enum", "examples"] {
        if let Some(Kind::List(values)) = node.get(keyword).map(|list| &list.kind) {
            schema[keyword] = values.iter().map(|one| typed(one, &schema)).collect();
        }
    }
    for keyword in ["default", "const"] {
        if let Some(one) = node.get(keyword) {
            schema[keyword] = typed(one, &schema);
        }
    }
    schema
}

fn types(node: &Node, problems: &mut Vec<Problem>) -> Value {
    let mut names = node.one_or_many().iter().map(|one| {
        let name = one.text().unwrap_or_default();
        if !TYPES.contains(&name) {
            let problem =
                Problem::new("schema", one.span.clone(), format!("there is no type `{name}`"));
            problems.push(problem.hint(suggest(name, TYPES)));
        }
        Value::from(name)
    });
    if matches!(node.kind, Kind::List(_)) {
        names.collect()
    } else {
        names.next().unwrap_or_default()
    }
}
