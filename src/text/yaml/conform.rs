//! Checks a YAML tree against a JSON Schema's keys, types and choices, with a position for each
//! error.

use serde_json::{Map, Value};

use super::{Kind, Node, plain_value};
use crate::text::format::{nearest, suggest, unquoted};
use crate::text::schema::{Schema, kind_of};
use crate::text::{Problem, Span};

pub fn is_template(text: &str) -> bool {
    ["{{", "{%", "{#"].iter().any(|opener| text.contains(opener))
}

/// A checker that collects every violation of a schema as a [`Problem`].
pub struct Conform<'a> {
    problems: &'a mut Vec<Problem>,
    /// Whether the tree is a tool's arguments, whose templates have no type until they are rendered.
    arguments: bool,
}

impl<'a> Conform<'a> {
    pub fn file(problems: &'a mut Vec<Problem>) -> Self {
        Self { problems, arguments: false }
    }

    pub fn arguments(problems: &'a mut Vec<Problem>) -> Self {
        Self { problems, arguments: true }
    }

    /// Checks `node`, and returns its value without the parts that were reported, so that the
    /// caller can check the rest. `name` and `name_span` identify the node's key in messages.
    pub fn check(
        &mut self,
        node: &Node,
        schema: Schema,
        name: &str,
        name_span: &Span,
    ) -> Option<Value> {
        let sample = match &node.kind {
            Kind::Invalid => return None,
            Kind::Plain(text) | Kind::Quoted(text) if self.arguments && is_template(text) => {
                return Some(text.as_str().into());
            }
            _ if node.is_null() && !schema.admits(&Value::Null) && schema.wants("object") => {
                Value::Object(Map::new())
            }
            _ if node.is_null() && !schema.admits(&Value::Null) && schema.wants("array") => {
                Value::Array(Vec::new())
            }
            Kind::Plain(text) => plain_value(text, schema),
            Kind::Quoted(text) => text.as_str().into(),
            Kind::List(_) => Value::Array(Vec::new()),
            Kind::Map(_) => Value::Object(Map::new()),
        };
        if !schema.admits(&sample) {
            let (wanted, found) = (schema.describe(), kind_of(&sample));
            let mut problem = Problem::new(
                "wrong-type",
                node.span.clone(),
                format!("{name} must be {wanted}, but is {found}"),
            );
            if matches!(node.kind, Kind::Quoted(_)) && node.text().is_some_and(is_template) {
                problem = problem.hint("templates are not rendered here; write the value itself");
            } else if schema.wants("array") {
                problem =
                    problem.hint("a list is written `[a, b]`, or as lines that start with `-`");
            }
            self.problems.push(problem);
            return None;
        }
        match (&node.kind, sample) {
            (Kind::List(items), _) => {
                let name = format!("each item of {name}");
                let mut check = |item: &Node| self.check(item, schema.items(), &name, &item.span);
                Some(items.iter().filter_map(&mut check).collect())
            }
            (_, Value::Object(_)) => self.mapping(node, schema, name, name_span),
            (_, scalar) => self.scalar(scalar, schema, name, &node.span),
        }
    }

    fn scalar(&mut self, value: Value, schema: Schema, name: &str, span: &Span) -> Option<Value> {
        let problem = |message: String| Problem::new("wrong-value", span.clone(), message);
        if let Some(choices) = schema.choices().filter(|choices| !choices.contains(&&value)) {
            let hint = suggest(&unquoted(&value), choices.into_iter().map(unquoted));
            self.problems
                .push(problem(format!("{name} cannot be `{}`", unquoted(&value))).hint(hint));
            return None;
        }
        let bound = |keyword: &str| Some((value.as_f64()?, schema.keyword(keyword)?.as_f64()?));
        let message = match (bound("minimum"), bound("maximum")) {
            (Some((number, least)), _) if number < least => format!("at least {least}"),
            (_, Some((number, most))) if number > most => format!("at most {most}"),
            _ => return Some(value),
        };
        self.problems.push(problem(format!("{name} must be {message}")));
        None
    }

    fn mapping(
        &mut self,
        node: &Node,
        schema: Schema,
        name: &str,
        name_span: &Span,
    ) -> Option<Value> {
        let noun = if self.arguments { "argument" } else { "key" };
        let (unknown, missing) = match self.arguments {
            true => ("unknown-argument", "missing-argument"),
            false => ("unknown-key", "missing-key"),
        };
        let known = schema.property_names();
        let required = schema.required();
        let mut misspelt = Vec::new();
        let mut map = Map::new();
        for entry in node.entries() {
            let key = entry.key.as_str();
            // Few MCP servers forbid unknown properties, so a key close to a known one counts as a
            // misspelling.
            let is_near_miss = || {
                schema.lists_all_properties()
                    && nearest(key, known.iter().copied())
                        .is_some_and(|near| node.entry(near).is_none())
            };
            if !known.contains(&key) && (schema.is_closed() || is_near_miss()) {
                misspelt.extend(nearest(key, known.iter().copied()));
                let message = format!("{name} has no {noun} `{key}`");
                let problem = Problem::new(unknown, entry.key_span.clone(), message);
                self.problems.push(problem.hint(suggest(key, &known)));
            } else if !(self.arguments && entry.value.is_null() && !required.contains(&key)) {
                let name = format!("`{key}`");
                let value = self.check(&entry.value, schema.property(key), &name, &entry.key_span);
                map.extend(value.map(|value| (key.to_owned(), value)));
            }
        }
        for key in &required {
            if node.entry(key).is_none() && !misspelt.contains(key) {
                let message = format!("{name} needs the {noun} `{key}`");
                let mut problem = Problem::new(missing, name_span.clone(), message);
                if let Some(about) = schema.property(key).description() {
                    problem = problem.hint(format!("`{key}`: {about}"));
                }
                self.problems.push(problem);
            }
        }
        required.iter().all(|key| map.contains_key(*key)).then_some(Value::Object(map))
    }
}
