//! Fills in a template whose result is a workflow. Its tags are in angle brackets, so that the
//! workflow's own templates pass through.

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde_json::{Value as Json, json};

use super::from_json;
use super::library::FUEL;
use super::value::{invalid, to_json};
use crate::text::Source;

/// Every value is written as JSON, so that none can change the structure of the YAML.
pub fn fill_workflow(template: &Source, values: &Json) -> Result<String, String> {
    let explain = |error: minijinja::Error| {
        let why = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
        format!("{}:{}: {why}", template.path, error.line().unwrap_or(1))
    };
    let syntax = SyntaxConfig::builder()
        .block_delimiters("<%", "%>")
        .variable_delimiters("<<", ">>")
        .comment_delimiters("<#", "#>")
        .keep_trailing_newline(true)
        .build();
    let mut environment = Environment::new();
    environment.set_syntax(syntax.map_err(explain)?);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_fuel(Some(FUEL));
    environment.set_formatter(|output, _, value| {
        Ok(write!(output, "{}", to_json(value).map_err(invalid)?)?)
    });
    environment.add_filter("literal", |text: &str| format!("{{{{ {} }}}}", json!(text)));
    environment.render_str(&template.text, from_json(values)).map_err(explain)
}
