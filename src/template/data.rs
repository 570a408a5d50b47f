//! Structured YAML values that contain templates, such as a tool's arguments.

use serde_json::Value as Json;

use super::{Context, RenderError, Role, Shape, Template, Uses, Value, from_json};
use crate::text::schema::Schema;
use crate::text::yaml::plain_value;

/// A YAML value with templates in its strings. Each is rendered in place and never parsed again.
#[derive(Debug)]
pub enum Data {
    /// An unquoted scalar. It gets its type when rendered, as an MCP tool's schema is not known
    /// earlier.
    Plain(String),
    Template(Box<Template>),
    List(Vec<Data>),
    Map(Vec<(String, Data)>),
}

impl Data {
    pub fn render(&self, context: &Context, schema: Schema) -> Result<Json, RenderError> {
        match self {
            Self::Plain(text) => Ok(plain_value(text, schema)),
            Self::Template(template) => template.json(context),
            Self::List(items) => {
                items.iter().map(|one| one.render(context, schema.items())).collect()
            }
            Self::Map(entries) => entries
                .iter()
                .map(|(key, one)| Ok((key, one.render(context, schema.property(key))?)))
                .collect(),
        }
    }

    /// As [`Self::render`], for a `let`: large values are not copied into JSON and back.
    pub(super) fn value_among(
        &self,
        names: &Value,
        context: &Context,
    ) -> Result<Value, RenderError> {
        match self {
            Self::Plain(text) => Ok(from_json(&plain_value(text, Schema::ANY))),
            Self::Template(template) => template.value_among(names.clone(), context),
            Self::List(items) => {
                let items = items.iter().map(|one| one.value_among(names, context));
                Ok(items.collect::<Result<Vec<_>, _>>()?.into())
            }
            Self::Map(entries) => {
                let mut pairs = Vec::new();
                for (key, one) in entries {
                    pairs.push((key.as_str(), one.value_among(names, context)?));
                }
                Ok(Value::from_pairs(pairs))
            }
        }
    }

    /// What is known of its value before the run.
    pub fn shape(&self) -> Shape {
        match self {
            Self::Plain(text) if plain_value(text, Schema::ANY).is_string() => Shape::Text,
            Self::Plain(_) => Shape::Any,
            Self::Template(template) => template.shape.clone(),
            Self::List(_) => Shape::list(Shape::Any),
            Self::Map(entries) => {
                Shape::record(Role::Data, entries.iter().map(|(key, one)| (key, one.shape())))
            }
        }
    }

    pub fn uses(&self) -> Uses {
        let mut uses = Uses::default();
        match self {
            Self::Plain(_) => {}
            Self::Template(template) => uses.add(&template.uses),
            Self::List(items) => {
                for item in items {
                    uses.add(&item.uses());
                }
            }
            Self::Map(entries) => {
                for (_, item) in entries {
                    uses.add(&item.uses());
                }
            }
        }
        uses
    }

    /// The text under `key`, if it is known before the run.
    pub fn literal(&self, key: &str) -> Option<&str> {
        let Self::Map(entries) = self else { return None };
        match &entries.iter().find(|(name, _)| name == key)?.1 {
            Self::Plain(text) => Some(text),
            Self::Template(template) => template.literal(),
            _ => None,
        }
    }
}
