//! MiniJinja, set up so that nothing is silently empty, escaped or read twice.

mod analysis;
mod binding;
mod context;
mod data;
mod error;
mod filters;
mod generating;
mod library;
mod regex_filters;
mod rewrite;
mod shape;
mod size;
mod strict;
mod syntax;
mod value;

use std::collections::BTreeSet;
use std::sync::Arc;

use minijinja::ErrorKind;

use crate::text::Source;
use crate::text::yaml::Node;

pub use binding::{Binding, KnownValues};
pub use context::{Context, MODEL_CONTEXT};
pub use data::Data;
pub use error::RenderError;
pub use generating::fill_workflow;
pub use library::Templates;
pub use minijinja::Value;
pub use shape::{Role, Scope, Shape};
pub use value::{from_json, items_of, to_json};

/// One string of a workflow, checked and ready to render.
#[derive(Debug)]
pub struct Template {
    form: Form,
    source: Arc<Source>,
    node: Node,
    pub uses: Uses,
    /// What is known of its value before the run.
    pub shape: Shape,
}

#[derive(Debug)]
enum Form {
    Literal(String),
    /// Keeps its value's type.
    Expression(String),
    Text(String),
}

/// What a template refers to, the files that it includes included.
#[derive(Debug, Default, Clone)]
pub struct Uses {
    pub steps: BTreeSet<String>,
    /// `item`, under whatever name, or `index`.
    pub item: bool,
    /// The last round's output, under `repeat`.
    pub previous: bool,
    pub model: bool,
    /// The names from `let`, with those that they use in turn.
    pub bindings: BTreeSet<String>,
    /// The names of the template files.
    pub templates: BTreeSet<String>,
    /// The names under `env`.
    pub variables: BTreeSet<String>,
    /// How often `env` is used other than to take one of those, as in `env | items`.
    pub whole_env: usize,
}

impl Uses {
    pub fn add(&mut self, other: &Self) {
        self.steps.extend(other.steps.iter().cloned());
        self.item |= other.item;
        self.previous |= other.previous;
        self.model |= other.model;
        self.bindings.extend(other.bindings.iter().cloned());
        self.whole_env += other.whole_env;
        self.templates.extend(other.templates.iter().cloned());
        self.variables.extend(other.variables.iter().cloned());
    }
}

impl Template {
    /// The text, if there is nothing in it to render.
    pub fn literal(&self) -> Option<&str> {
        match &self.form {
            Form::Literal(text) => Some(text),
            _ => None,
        }
    }

    /// As it stands in the workflow.
    pub fn written(&self) -> &str {
        self.node.text().unwrap_or_default().trim()
    }

    pub fn value(&self, context: &Context) -> Result<Value, RenderError> {
        self.value_among(context.names_for(&self.uses)?, context)
    }

    /// `names` holds all that the template uses, its `let` values included.
    fn value_among(&self, names: Value, context: &Context) -> Result<Value, RenderError> {
        let environment = context.environment();
        let rendered = match &self.form {
            Form::Literal(text) => return Ok(text.as_str().into()),
            Form::Expression(code) => {
                environment.compile_expression(code).and_then(|code| code.eval(names))
            }
            Form::Text(text) => environment.render_str(text, names).and_then(|text| {
                size::check_text_length(text.len())?;
                Ok(Value::from(text))
            }),
        };
        context.report_cuts(|| (self.source.path.clone(), self.line(1)));
        match rendered {
            Ok(value) if value.is_undefined() => Err(self.placed(&format!(
                "`{}` is undefined; check the names, or give it a `default`",
                self.written()
            ))),
            Ok(value) => Ok(value),
            Err(error) => {
                Err(RenderError { message: self.explain(&error, context), cause: Some(error) })
            }
        }
    }

    pub fn json(&self, context: &Context) -> Result<serde_json::Value, RenderError> {
        to_json(&self.value(context)?).map_err(|why| self.about_value(&why))
    }

    /// The value as it would be printed, whatever its type.
    pub fn text(&self, context: &Context) -> Result<String, RenderError> {
        value::to_text(&self.value(context)?).map_err(|why| self.about_value(&why))
    }

    /// The value as a condition. Text is refused, or `"false"` from a command would pass.
    pub fn truth(&self, context: &Context) -> Result<bool, RenderError> {
        let value = self.value(context)?;
        if value.as_str().is_some() {
            return Err(self.about_value("this gives text; compare it, as in `x == 'yes'`"));
        }
        Ok(value.is_true())
    }

    /// A message about this template's value, which starts with its file and line.
    pub fn about_value(&self, why: &str) -> RenderError {
        self.placed(&format!("`{}`: {why}", self.written()))
    }

    fn placed(&self, message: &str) -> RenderError {
        format!("{}:{}: {message}", self.source.path, self.line(1)).into()
    }

    /// The workflow's line for a line of this template.
    fn line(&self, line: usize) -> usize {
        let text = self.node.text().unwrap_or_default();
        let start: usize =
            text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        self.source.line_of(self.node.locate(start..text.len(), &self.source).start)
    }

    /// The innermost error says what went wrong, and the innermost place says where.
    fn explain(&self, error: &minijinja::Error, context: &Context) -> String {
        let chain = std::iter::successors(Some(error), |error| {
            std::error::Error::source(*error)?.downcast_ref::<minijinja::Error>()
        });
        let cause = chain.clone().last().unwrap_or(error);
        let placed = chain.filter(|error| error.line().is_some()).last().unwrap_or(error);
        let message = match (cause.kind(), cause.detail()) {
            (ErrorKind::OutOfFuel, _) => library::out_of_fuel(),
            (ErrorKind::InvalidOperation, Some(detail)) => library::with_limit(detail),
            (ErrorKind::UndefinedError, detail) => format!(
                "{}; check the names, or use `default` or `is defined`",
                detail.unwrap_or("a value is undefined")
            ),
            (kind, Some(detail)) => format!("{kind}: {detail}"),
            (kind, None) => kind.to_string(),
        };
        let line = placed.line().unwrap_or(1);
        match placed.name().and_then(|name| context.template_path(name)) {
            Some(path) => format!("{path}:{line}: {message}"),
            None => format!("{}:{}: {message}", self.source.path, self.line(line)),
        }
    }
}

#[cfg(test)]
mod tests;
