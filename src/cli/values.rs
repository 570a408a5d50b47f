//! Parses `NAME=VALUE` arguments, each as the type that its schema asks for.

use std::collections::HashSet;

use serde_json::{Map, Value};

use crate::finding::Finding;
use crate::text::schema::Schema;
use crate::text::yaml;

/// Adds the arguments to `values`. A value that does not fit its type stays text, for validation to
/// refuse.
pub fn assign<'a>(
    values: &mut Map<String, Value>,
    words: impl IntoIterator<Item = &'a String>,
    schema: Schema,
) -> Result<(), Finding> {
    let mut seen = HashSet::new();
    for word in words {
        let refuse = |message: String| Finding::error("usage/input", message);
        let Some((name, text)) = word.split_once('=').filter(|(name, _)| !name.is_empty()) else {
            let hint = "quote a value that has spaces, as in name=\"two words\"";
            return Err(refuse(format!("`{word}` is not NAME=VALUE")).hint(hint));
        };
        let schema = schema.property(name);
        let value = read(text, schema).map_err(|why| refuse(format!("`{name}`: {why}")))?;
        if seen.insert(name) {
            values.insert(name.to_owned(), value);
        } else if schema.wants("array")
            && let Some(earlier) = values.get_mut(name)
        {
            *earlier = as_list(earlier.take()).into_iter().chain(as_list(value)).collect();
        } else {
            return Err(refuse(format!("`{name}` is given twice")));
        }
    }
    Ok(())
}

/// The inputs that words without `NAME=` fill, in order: the required ones, or `change` if the
/// workflow has no other input.
pub fn positional(schema: Schema<'_>) -> Vec<&str> {
    let names = schema.property_names();
    if names == ["change"] { names } else { schema.required() }
}

fn as_list(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        one => vec![one],
    }
}

fn read(text: &str, schema: Schema) -> Result<Value, String> {
    let is_bracketed = (text.starts_with('[') && schema.wants("array"))
        || (text.starts_with('{') && schema.wants("object"));
    if schema.types().is_empty() || schema.wants("string") {
        // Parse as JSON only where that loses nothing, so `1.10` and `007` stay as they were typed.
        let is_exact = |value: &Value| match value {
            Value::Number(number) => number.to_string() == text,
            other => !other.is_string(),
        };
        let typed =
            serde_json::from_str(text).ok().filter(|value| is_exact(value) && schema.admits(value));
        Ok(typed.unwrap_or_else(|| text.into()))
    } else if is_bracketed {
        yaml::to_json(text, schema).map_err(|problem| problem.message)
    } else if schema.wants("array") {
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        items.map(|item| read(item, schema.items())).collect()
    } else {
        let value = yaml::plain_value(text, schema);
        Ok(if schema.admits(&value) { value } else { text.into() })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_is_read_by_its_type() {
        let strings = json!({"type": "array", "items": {"type": "string"}});
        for (schema, text, expected) in [
            (json!({"type": "string"}), "007", json!("007")),
            (json!({"type": "string"}), "[a]: #1", json!("[a]: #1")),
            (json!({"type": "string"}), "null", json!("null")),
            (json!({"type": "integer"}), "007", json!(7)),
            (json!({"type": "integer"}), "seven", json!("seven")),
            (json!({"type": "boolean"}), "true", json!(true)),
            (json!({"type": "boolean"}), "yes", json!("yes")),
            (json!({"type": "object"}), "{a: 1}", json!({"a": 1})),
            (strings.clone(), "1.10, b", json!(["1.10", "b"])),
            (strings.clone(), "['a,b', 1.10]", json!(["a,b", "1.10"])),
            (strings.clone(), "", json!([])),
            (json!({"anyOf": [{"type": "string"}, strings]}), "*.{a,b}", json!("*.{a,b}")),
            (json!({}), "1.10", json!("1.10")),
            (json!({}), "[1.5]", json!([1.5])),
        ] {
            assert_eq!(read(text, Schema::new(&schema)), Ok(expected), "{text} as {schema}");
        }
    }
}
