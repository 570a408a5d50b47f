//! Static types for template values, by which a misspelt field is caught before the run.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::Uses;
use crate::text::schema::Schema;

/// Schemas are followed no deeper than this, as they may be recursive.
const MAX_DEPTH: usize = 6;

/// What is known of a value's type before the run.
#[derive(Debug, Clone, Default)]
pub enum Shape {
    #[default]
    Any,
    Text,
    /// Text that is one of the listed choices.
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
    /// Optional fields that are absent here, each with a hint on how to get it.
    pub skipped: Vec<(String, String)>,
}

/// What a record stands for: one of the global names `steps`, `inputs` and `env`, or ordinary data.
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
    /// The names whose values differ from item to item.
    pub per_item: Vec<String>,
    /// The names that come from `let`, each with what its value uses.
    pub bindings: Vec<(String, Uses)>,
    /// Whether `previous` is that of `repeat`. Elsewhere an item may have that name.
    pub has_previous: bool,
    /// Names that a template might expect here, each with the reason that it is absent.
    pub absent: Vec<(String, String)>,
}

impl Scope {
    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|(known, _)| known == name)
    }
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

    /// The shape of a tool's output. A field marked `x-only-with` exists only if that argument
    /// `is_given`.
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
                        _ => {
                            let shape = Self::at_depth(field, is_given, depth + 1);
                            record.fields.insert(name.into(), shape);
                        }
                    }
                }
                Self::Fields(Arc::new(record))
            }
            _ => Self::Any,
        }
    }

    /// The shape of each item when the value is looped over.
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
