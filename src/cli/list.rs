use serde_json::{Value, json};

use super::args::{Format, ListArgs};
use super::console::{self, BOLD, CYAN, DIM, RED, paint, plain};
use super::session::Session;
use super::{Exit, Invalid};
use crate::engine::Target;
use crate::text::format::unquoted;
use crate::text::schema::Schema;

/// A workflow with errors is listed too, so that it does not seem to have vanished.
pub fn list(session: &Session, arguments: &ListArgs) -> Result<Exit, Invalid> {
    let project = session.open(None, &[])?;
    let mut targets = project.all_workflows()?;
    if let Some(name) = &arguments.workflow {
        targets = vec![session.target(name)?];
        let findings = project.compile(&targets).findings;
        if !findings.is_empty() {
            return Err(findings.into());
        }
    }
    let plans = project.compile(&targets).plans;
    let workflows: Vec<_> = targets
        .iter()
        .map(Target::name)
        .map(|name| (name, plans.iter().find(|plan| plan.name == name)))
        .collect();
    if arguments.format == Format::Json {
        let entries = workflows.iter().map(|(name, plan)| {
            json!({
                "name": name,
                "valid": plan.is_some(),
                "path": plan.map(|plan| &plan.path),
                "description": plan.and_then(|plan| plan.description.as_ref()),
                "input_schema": plan.map(|plan| &plan.spec.input_schema),
            })
        });
        console::json(&entries.collect::<Value>());
        return Ok(Exit::Clean);
    }
    let width = workflows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    for (name, plan) in workflows {
        let about = match plan {
            Some(plan) => {
                plain(first_line(&plan.spec.description))
                    + &parameters(&plan.spec.input_schema, width + 4)
            }
            None => paint(RED, format!("has errors; `specloom compile {name}` shows them")),
        };
        console::out(&format!("{}  {about}\n", paint(BOLD, format!("{name:width$}"))));
    }
    if arguments.workflow.is_some() {
        console::out("\n`specloom run --help` lists the flags.\n");
    }
    Ok(Exit::Clean)
}

pub fn first_line(text: &str) -> &str {
    text.trim().lines().next().unwrap_or_default()
}

/// A line for each input of a workflow or argument of a tool, each starting with a newline.
pub fn parameters(schema: &Value, indent: usize) -> String {
    let schema = Schema::new(schema);
    let lines = schema.property_names().into_iter().map(|name| {
        let one = schema.property(name);
        let kinds = match one.choices() {
            Some(choices) => choices.into_iter().map(unquoted).collect(),
            None => one.types().into_iter().map(str::to_uppercase).collect::<Vec<_>>(),
        };
        let kind = if kinds.is_empty() { "VALUE".to_owned() } else { kinds.join("|") };
        let need = match one.keyword("default").filter(|default| !default.is_null()) {
            Some(default) => format!("default {default}"),
            None if schema.required().contains(&name) => "required".to_owned(),
            None => "optional".to_owned(),
        };
        let about =
            one.description().map_or_else(String::new, |about| format!("  {}", first_line(about)));
        format!(
            "\n{:indent$}{} {}{}",
            "",
            paint(CYAN, format!("{name}={kind}")),
            paint(DIM, format!("({need})")),
            plain(about)
        )
    });
    lines.collect()
}
