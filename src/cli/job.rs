//! From the words on the command line to a run that is ready to start.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::args::{JobArgs, WorkflowArgs};
use super::progress::Progress;
use super::session::{Session, sound};
use super::{Invalid, console, values};
use crate::engine::{Compiled, Job, Options};
use crate::finding::Finding;
use crate::text::Problem;
use crate::text::format::shell_quoted;
use crate::text::schema::Schema;
use crate::text::yaml::{self, Kind};
use crate::workflow::Plan;

pub fn prepare(
    session: &Session,
    arguments: &JobArgs,
    options: Options,
    progress: Arc<Progress>,
) -> Result<Job, Invalid> {
    let JobArgs { workflow, flags, .. } = arguments;
    let targets = [session.target(workflow.written())?];
    let project = session.open(Some(flags), &targets)?;
    if flags.shared.answers.is_some() && options.frozen.is_some() && !project.answers.is_dir() {
        console::warn(&format!(
            "there is no folder `{}`, so no answer is recorded",
            project.answers.display()
        ));
    }
    let mut compiled = sound(project.compile_for(&targets, &workflow.untyped_inputs()))?;
    let inputs = inputs(session, workflow, &compiled.plans[0])?;
    // A generated workflow depends on its inputs, and only its plan says what a bare word is for.
    if !workflow.bare_and_named().0.is_empty() {
        compiled = sound(project.compile_for(&targets, &inputs))?;
    }
    let Compiled { program, plans, .. } = compiled;
    let plan = plans[0].clone();
    Ok(Job { run: session.start_showing(progress, project, program, options)?, plan, inputs })
}

pub fn inputs(
    session: &Session,
    arguments: &WorkflowArgs,
    plan: &Plan,
) -> Result<Map<String, Value>, Invalid> {
    let schema = Schema::new(&plan.spec.input_schema);
    let from_file = arguments.inputs.as_deref().map(|path| read_inputs(session, path, schema));
    let mut inputs = from_file.transpose()?.unwrap_or_default();
    let (bare, named) = arguments.bare_and_named();
    values::assign(&mut inputs, named, schema)?;
    let mut open =
        values::positional(schema).into_iter().filter(|name| !inputs.contains_key(*name));
    let mut filled = Vec::new();
    for word in bare {
        let Some(name) = open.next() else {
            return Err(left_over(word, arguments, schema, &inputs).into());
        };
        filled.push(format!("{name}={word}"));
    }
    values::assign(&mut inputs, &filled, schema)?;
    Ok(inputs)
}

/// `word` is one of the values of `arguments`, and fills no input. It may continue the value before it.
fn left_over(
    word: &str,
    arguments: &WorkflowArgs,
    schema: Schema,
    given: &Map<String, Value>,
) -> Finding {
    let words: Vec<&str> = arguments.values().map(String::as_str).collect();
    let at = words.iter().position(|one| std::ptr::eq(*one, word)).unwrap_or(0);
    let rest: Vec<&str> =
        words[at..].iter().copied().take_while(|one| *one == word || !one.contains('=')).collect();
    let is_text = |name: &str| schema.property(name).wants("string");
    let mut hints = Vec::new();
    if let Some(before) = words[..at].last()
        && before.split_once('=').is_none_or(|(name, _)| is_text(name))
    {
        let (name, start) = before.split_at(before.find('=').map_or(0, |sign| sign + 1));
        let value = format!("{start} {}", rest.join(" "));
        hints.push(format!(
            "put a value that has spaces in quotes, as in `{name}{}`",
            shell_quoted(&value)
        ));
    }
    let is_open = |name: &&str| !given.contains_key(*name) && !schema.required().contains(name);
    if (hints.is_empty() || rest.len() == 1)
        && let Some(name) =
            schema.property_names().into_iter().filter(is_open).find(|name| is_text(name))
    {
        hints.push(format!(
            "an optional input needs its name, as in `{name}={}`",
            shell_quoted(word)
        ));
    }
    if hints.is_empty() {
        hints.push("quote a value that has spaces, as in name=\"two words\"".to_owned());
    }
    Finding::error("usage/input", format!("`{word}` is not NAME=VALUE")).hint(hints.join("\n"))
}

fn read_inputs(
    session: &Session,
    path: &Path,
    schema: Schema,
) -> Result<Map<String, Value>, Invalid> {
    let source = session.read(path)?;
    let (root, mut problems) = yaml::parse(&source.text);
    if !root.is_null() && !matches!(root.kind, Kind::Map(_) | Kind::Invalid) {
        problems.push(Problem::new(
            "input",
            root.span.clone(),
            "inputs are a mapping of names to values",
        ));
    }
    if !problems.is_empty() {
        return Err(Invalid(
            problems.into_iter().map(|one| Finding::from_problem("usage", &source, one)).collect(),
        ));
    }
    Ok(serde_json::from_value(root.to_json(schema)).unwrap_or_default())
}
