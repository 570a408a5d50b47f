//! Generates JSON Schemas from Rust types.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

/// The schema of what people and models write. An optional key is left out, not set to null.
pub fn for_input<T: JsonSchema>() -> Value {
    generate::<T>(SchemaSettings::draft2020_12().with_transform(RecursiveTransform(drop_null)))
}

pub fn for_output<T: JsonSchema>() -> Value {
    generate::<T>(SchemaSettings::draft2020_12().for_serialize())
}

fn generate<T: JsonSchema>(mut settings: SchemaSettings) -> Value {
    // Several providers drop `$ref`.
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let generator = settings.with_transform(RecursiveTransform(tidy)).into_generator();
    let mut schema = generator.into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}

/// Removes Rust artefacts that mean nothing to a reader: formats such as `uint64`, and the line
/// breaks of doc comments.
fn tidy(schema: &mut Schema) {
    schema.remove("format");
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

/// A schema in which null has a meaning of its own says so with `x-keeps-null`.
fn drop_null(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    if schema.shift_remove("x-keeps-null").is_some() {
        return;
    }
    if schema.get("default").is_some_and(Value::is_null) {
        schema.shift_remove("default");
    }
    for keyword in ["type", "enum", "anyOf"] {
        if let Some(Value::Array(list)) = schema.get_mut(keyword) {
            list.retain(|entry| !entry.is_null() && entry != "null" && entry["type"] != "null");
        }
    }
    if let Some([only]) = schema.get("type").and_then(Value::as_array).map(Vec::as_slice) {
        schema.insert("type".into(), only.clone());
    }
    if let Some([Value::Object(only)]) =
        schema.get("anyOf").and_then(Value::as_array).cloned().as_deref()
    {
        schema.shift_remove("anyOf");
        for (keyword, value) in only {
            schema.entry(keyword).or_insert_with(|| value.clone());
        }
    }
}

/// Parses a file of `schemas/`. That is quicker than generating the schema, and a test keeps the
/// file current.
pub fn published(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

/// Compares a type's schema with its file in `schemas/`.
#[cfg(test)]
pub fn assert_published<T: JsonSchema>(name: &str) {
    let mut schema = for_input::<T>();
    let dialect = "https://json-schema.org/draft/2020-12/schema";
    schema.as_object_mut().unwrap().shift_insert(0, "$schema".into(), dialect.into());
    assert!(jsonschema::meta::is_valid(&schema));
    crate::text::generated::assert_current(&format!("schemas/{name}"), &format!("{schema:#}\n"));
}
