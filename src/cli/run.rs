use std::path::Path;
use std::time::Instant;

use serde_json::{Map, Value};

use super::args::{Format, RunArgs};
use super::progress::Detail;
use super::session::{Session, sound};
use super::{Exit, Invalid, console, results, values};
use crate::engine::{Compiled, RunStatus};
use crate::finding::Finding;
use crate::text::Problem;
use crate::text::schema::Schema;
use crate::text::yaml::{self, Kind};

pub async fn run(session: &Session, arguments: &RunArgs) -> Result<Exit, Invalid> {
    let started = Instant::now();
    let targets = [session.target(arguments.workflow())?];
    let change = arguments.values().find_map(|word| word.strip_prefix("change="));
    let project = session.open_for(change, Some(&arguments.flags), &targets)?;
    let Compiled { program, plans, .. } = sound(project.compile(&targets))?;
    let plan = &plans[0];
    let schema = Schema::new(&plan.spec.input_schema);
    let from_file = arguments.inputs.as_deref().map(|path| read_inputs(session, path, schema));
    let mut inputs = from_file.transpose()?.unwrap_or_default();
    values::assign(&mut inputs, arguments.values(), schema)?;

    let run = session.start(project, program, arguments.options())?;
    let mut report = run.execute(plan, &inputs, &session.interrupt).await;
    if report.status == RunStatus::Invalid {
        run.add_excerpts(&mut report.findings);
        return Err(report.findings.into());
    }
    match arguments.format {
        Format::Json => console::json(&report),
        Format::Text => {
            run.add_excerpts(&mut report.findings);
            results::print(&report, &run.options, session.detail);
        }
    }
    if session.detail > Detail::Quiet || report.status != RunStatus::Ok {
        let interrupted = session.interrupt.is_cancelled();
        console::say(&results::summary(
            &report,
            &run.options,
            session.detail,
            interrupted,
            started.elapsed(),
        ));
    }
    Ok(report.status.into())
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
