//! Validates JSON values against a schema, with readable errors.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use super::{Schema, kind_of};
use crate::text::format::{shorten, suggest};

const MAX_REPORTED: usize = 10;

/// A compiled schema. It never fetches a `$ref`.
pub struct Validator {
    schema: Value,
    compiled: jsonschema::Validator,
}

impl Validator {
    pub fn new(schema: Value) -> Result<Self, String> {
        let compiled = jsonschema::validator_for(&schema).map_err(|error| {
            let message = match error.kind() {
                ValidationErrorKind::AnyOf { .. } => format!("cannot be {}", error.instance()),
                _ => error.to_string(),
            };
            with_path(&segments(&error), &message)
        })?;
        Ok(Self { schema, compiled })
    }

    pub fn schema(&self) -> &Value {
        &self.schema
    }

    /// Validates `value`. The error lists the violations in one message.
    pub fn validate(&self, value: &Value) -> Result<(), String> {
        if self.compiled.is_valid(value) {
            return Ok(());
        }
        let errors = self.compiled.iter_errors(value).take(MAX_REPORTED);
        Err(errors.map(|error| self.explain(&error)).collect::<Vec<_>>().join("; "))
    }

    fn explain(&self, error: &ValidationError) -> String {
        let path = segments(error);
        let schema = path.iter().fold(Schema::new(&self.schema), |schema, segment| {
            if segment.parse::<usize>().is_ok() { schema.items() } else { schema.property(segment) }
        });
        let value = error.instance();
        let message = match error.kind() {
            ValidationErrorKind::AdditionalProperties { unexpected } => {
                let known = schema.property_names();
                let explain =
                    |key: &String| format!("`{key}` is unknown ({})", suggest(key, &known));
                unexpected.iter().map(explain).collect::<Vec<_>>().join("; ")
            }
            ValidationErrorKind::Required { property } => {
                format!("`{}` is missing", property.as_str().unwrap_or_default())
            }
            ValidationErrorKind::Enum { options } => {
                format!("must be one of {options}, but is {}", shorten(&value.to_string(), 60))
            }
            _ if !schema.admits(value) => {
                format!("must be {}, but is {}", schema.describe(), kind_of(value))
            }
            _ => error.masked_with(shorten(&value.to_string(), 60)).to_string(),
        };
        with_path(&path, &message)
    }
}

fn segments(error: &ValidationError) -> Vec<String> {
    let pointer = error.instance_path().as_str();
    pointer.split('/').skip(1).map(|part| part.replace("~1", "/").replace("~0", "~")).collect()
}

fn with_path(path: &[String], message: &str) -> String {
    if path.is_empty() { message.to_owned() } else { format!("`{}`: {message}", path.join(".")) }
}
