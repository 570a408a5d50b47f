//! A workflow's declared inputs, and the validation of the values given for them.

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::user_schema;
use crate::template::{Role, Shape};
use crate::text::Problem;
use crate::text::format::suggest;
use crate::text::schema::{Schema, Validator};
use crate::text::yaml::{Entry, Node};

/// The validator of each input, by name. It is `None` only in a workflow that has errors.
#[derive(Default)]
pub struct Inputs(IndexMap<String, Option<Validator>>);

impl Inputs {
    /// Compiles the `inputs` node. `is_mapping` says whether an input passed the workflow schema's
    /// check.
    pub(super) fn read(
        node: Option<&Node>,
        is_mapping: impl Fn(&str) -> bool,
        problems: &mut Vec<Problem>,
    ) -> Self {
        let inputs = node.iter().flat_map(|node| node.entries()).map(|entry| {
            super::document::check_name(entry, "an input's name", problems);
            let validator = if is_mapping(&entry.key) { validator(entry, problems) } else { None };
            (entry.key.clone(), validator)
        });
        Self(inputs.collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, validator)| {
            (name.as_str(), validator.as_ref().map_or(&Value::Bool(true), Validator::schema))
        })
    }

    /// The input schema of the workflow when it is called as a tool.
    pub fn schema(&self) -> Value {
        let required = self.0.iter().filter(|(_, validator)| {
            validator.as_ref().is_some_and(|validator| validator.schema().get("default").is_none())
        });
        json!({
            "type": "object",
            "properties": self.iter().map(|(name, schema)| (name, schema.clone())).collect::<Value>(),
            "required": required.map(|(name, _)| name.as_str()).collect::<Value>(),
            "additionalProperties": false,
        })
    }

    pub(super) fn shape(&self) -> Shape {
        Shape::record(
            Role::Inputs,
            self.iter().map(|(name, schema)| (name, Shape::of(Schema::new(schema)))),
        )
    }

    /// The values that differ from their defaults, by name.
    pub fn chosen(&self, values: &Value) -> Map<String, Value> {
        let chosen = self.iter().filter(|(name, schema)| values.get(name) != schema.get("default"));
        let mut chosen: Map<_, _> =
            chosen.map(|(name, _)| (name.into(), values[name].clone())).collect();
        chosen.sort_keys();
        chosen
    }

    /// Validates the given values and fills in the defaults. Each error is a message and a hint.
    pub fn resolve(&self, given: &Map<String, Value>) -> Result<Value, Vec<(String, String)>> {
        let unknown = given.keys().filter(|name| !self.0.contains_key(*name));
        let mut errors: Vec<_> = unknown
            .map(|name| (format!("there is no input `{name}`"), suggest(name, self.0.keys())))
            .collect();
        let mut values = Map::new();
        for (name, validator) in self.0.iter().filter_map(|(name, one)| Some((name, one.as_ref()?)))
        {
            let schema = Schema::new(validator.schema());
            let about =
                || schema.description().map_or_else(String::new, |about| format!(" ({about})"));
            let hint = || format!("give it as `{name}=VALUE`{}", about());
            let default = schema.keyword("default");
            match given.get(name).or(default) {
                None => errors.push((format!("the input `{name}` is required"), hint())),
                Some(value) => match validator.validate(value) {
                    Err(why) if Some(value) != default => {
                        errors.push((format!("input `{name}`: {why}"), hint()))
                    }
                    _ => {
                        values.insert(name.clone(), value.clone());
                    }
                },
            }
        }
        if errors.is_empty() { Ok(values.into()) } else { Err(errors) }
    }
}

fn validator(input: &Entry, problems: &mut Vec<Problem>) -> Option<Validator> {
    let validator = user_schema::compile(&input.value, problems)?;
    // `default: null` makes an input optional, whatever its type.
    if let Some(default) = validator.schema().get("default").filter(|default| !default.is_null())
        && let Err(why) = validator.validate(default)
    {
        let message = format!("the default of `{}` does not fit its schema: {why}", input.key);
        problems.push(Problem::new("wrong-value", input.value.span_at(&["default"]), message));
    }
    Some(validator)
}
