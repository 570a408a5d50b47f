//! What is known of a value before the run, which is how a misspelt field is caught in time.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::text::schema::Schema;

/// Past this a schema is taken to refer to itself.
const MAX_DEPTH: usize = 6;

#[derive(Debug, Clone, Default)]
pub enum Shape {
    #[default]
    Any,
    Text,
    /// Text that is one of these.
    Choice(Arc<[String]>),
    /// A macro, an imported template or `loop`: the only things that have methods.
    Code,
    List(Arc<Shape>),
    Fields(Arc<Fields>),
}

#[derive(Debug)]
pub struct Fields {
    pub role: Role,
    pub fields: IndexMap<String, Shape>,
    /// Fields that could be there but are not, each with how to get it.
    pub skipped: Vec<(String, String)>,
}

#[derive(Debug, PartialEq)]
pub enum Role {
    Steps,
    Inputs,
    Env,
    Data,
}

/// The names that a template may use.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub names: Vec<(String, Shape)>,
    /// Those of them that differ from item to item.
    pub per_item: Vec<String>,
}

impl Shape {
    pub fn list(item: Self) -> Self {
        Self::List(Arc::new(item))
    }

    pub fn record<K: Into<String>>(
        role: Role,
        fields: impl IntoIterator<Item = (K, Self)>,
    ) -> Self {
        let fields = fields.into_iter().map(|(name, shape)| (name.into(), shape)).collect();
        Self::Fields(Arc::new(Fields { role, fields, skipped: Vec::new() }))
    }

    pub fn of(schema: Schema) -> Self {
        Self::of_output(schema, &|_| true)
    }

    /// A tool's output. A field marked `x-only-with` is there only if that argument `is_given`.
    pub fn of_output(schema: Schema, is_given: &dyn Fn(&str) -> bool) -> Self {
        Self::at_depth(schema, is_given, 0)
    }

    fn at_depth(schema: Schema, is_given: &dyn Fn(&str) -> bool, depth: usize) -> Self {
        let mut types = schema.types();
        types.retain(|name| *name != "null");
        match types[..] {
            _ if depth > MAX_DEPTH => Self::Any,
            ["string"] => schema.choices().map_or(Self::Text, |choices| {
                Self::Choice(
                    choices.into_iter().filter_map(Value::as_str).map(str::to_owned).collect(),
                )
            }),
            ["array"] => Self::list(Self::at_depth(schema.items(), is_given, depth + 1)),
            ["object"] if schema.lists_all_properties() => {
                let mut record =
                    Fields { role: Role::Data, fields: IndexMap::new(), skipped: Vec::new() };
                for name in schema.property_names() {
                    let field = schema.property(name);
                    match field.keyword("x-only-with").and_then(|argument| argument.as_str()) {
                        Some(argument) if !is_given(argument) => {
                            let hint = format!("it is there only with `{argument}: true`");
                            record.skipped.push((name.into(), hint));
                        }
                        _ => drop(
                            record
                                .fields
                                .insert(name.into(), Self::at_depth(field, is_given, depth + 1)),
                        ),
                    }
                }
                Self::Fields(Arc::new(record))
            }
            _ => Self::Any,
        }
    }

    /// What looping over it gives.
    pub fn item(&self) -> Self {
        match self {
            Self::List(item) => Self::clone(item),
            _ => Self::Any,
        }
    }

    /// A value of the same type, if the type is known.
    pub fn sample(&self) -> Option<Value> {
        match self {
            Self::Text | Self::Choice(_) => Some(json!("")),
            Self::List(_) => Some(json!([])),
            Self::Fields(_) => Some(json!({})),
            Self::Any | Self::Code => None,
        }
    }

    pub(super) fn is_steps(&self) -> bool {
        matches!(self, Self::Fields(record) if record.role == Role::Steps)
    }
}
