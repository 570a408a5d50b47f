//! `specloom test`: runs a project's cases for its workflows, or the bundled ones for a model.

mod case;
mod definition;
mod expectations;
mod ground;
mod report;
mod runner;
mod suite;

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use futures_util::{StreamExt, stream};
use indexmap::IndexSet;
use serde_json::json;

use super::args::test::{TestArgs, TestFormat};
use super::console::{self, GREEN, RED, paint};
use super::progress::{Detail, Progress};
use super::session::{Session, approver};
use super::{Exit, Invalid};
use crate::config::STATE_FOLDER;
use crate::engine::{Overrides, Project};
use crate::finding::{self, Finding, Level};
use crate::text::Source;
use crate::text::format::{count, quoted_list};
use crate::tools::Confirmation;
use crate::workspace::path;
use case::Case;
use definition::Files;
use report::Pass;
use runner::Runner;

pub async fn test(session: &Session, arguments: &TestArgs) -> Result<Exit, Invalid> {
    let answers = arguments.answers.as_deref().map(|folder| session.path(folder));
    let project = session.open_with(Overrides { answers, ..Overrides::default() }, &[])?;
    let folder = path::join(&project.config.paths.workflows, "tests");
    let sources = if arguments.bundled { suite::sources() } else { sources(&project, &folder)? };
    let cases = chosen_cases(sources, &arguments.filter)?;
    let models = models(&project, arguments)?;
    let is_elsewhere = |case: &Case| case.project.is_some() || case.committed.is_some();
    let set_up = match arguments.bundled {
        true => suite::set_up_of(&project),
        false if cases.iter().any(is_elsewhere) => ground::set_up_of(&project, &folder),
        false => Ok(Files::new()),
    };
    let set_up = set_up.map_err(|why| Finding::error("test/files", why))?;
    // The bundled cases' answers say nothing of this project, so they stay out of what it commits.
    let answers = match arguments.bundled && arguments.answers.is_none() {
        true => {
            project
                .disk
                .make_state_folder()
                .map_err(|why| Finding::error("test/files", why.to_string()))?;
            session.root.join(STATE_FOLDER).join("test-answers")
        }
        false => project.answers.clone(),
    };
    let approver = approver(Arc::new(Progress::new(Detail::Quiet))).filter(|_| !arguments.yes);
    let confirmation = project.config.budget.confirm.zip(approver);
    let confirmation =
        confirmation.map(|(amount, approver)| Arc::new(Confirmation::new(amount, approver)));
    let mut passes = Vec::new();
    for model in &models {
        let runner = Runner {
            session,
            set_up: &set_up,
            answers: answers.clone(),
            model: model.as_deref(),
            may_ask: model.is_some() && !arguments.frozen,
            confirmation: confirmation.clone(),
            refresh: arguments.refresh.then(SystemTime::now),
            fail_on: if arguments.bundled { Level::Warning } else { Level::Error },
        };
        passes.push(run_pass(&runner, &cases, arguments, models.len() > 1).await?);
        if session.interrupt.is_cancelled() {
            return Ok(Exit::Interrupted);
        }
    }
    print(&passes, arguments);
    Ok(conclude(&passes, arguments.bundled, session.detail))
}

fn sources(project: &Project, folder: &str) -> Result<Vec<Source>, Finding> {
    let unreadable =
        |error: crate::workspace::Error| Finding::error("test/unreadable", error.to_string());
    let mut sources = Vec::new();
    for file in project.disk.files_below(folder).map_err(unreadable)? {
        let is_yaml = file.ends_with(".yaml") || file.ends_with(".yml");
        if is_yaml && !file.contains('/') && !file.starts_with('.') {
            sources.extend(project.disk.source(&path::join(folder, &file)).map_err(unreadable)?);
        }
    }
    if sources.is_empty() {
        let finding = Finding::error("test/no-cases", format!("there is no test in `{folder}/`"));
        return Err(finding.hint("add a YAML file there, with a `workflow` and its `cases`"));
    }
    Ok(sources)
}

fn chosen_cases(sources: Vec<Source>, filter: &[String]) -> Result<Vec<Case>, Invalid> {
    let (mut cases, mut errors) = (Vec::new(), Vec::new());
    for source in sources {
        match case::read(source) {
            Ok(read) => cases.extend(read),
            Err(findings) => errors.extend(findings),
        }
    }
    if !errors.is_empty() {
        return Err(errors.into());
    }
    let matches =
        |case: &Case, word: &String| case.name.contains(word) || case.workflow.contains(word);
    let unmatched =
        Vec::from_iter(filter.iter().filter(|word| !cases.iter().any(|one| matches(one, word))));
    if !unmatched.is_empty() {
        let message = format!("no case's name or workflow has {} in it", quoted_list(&unmatched));
        return Err(Finding::error("test/no-cases", message).into());
    }
    cases.retain(|case| filter.is_empty() || filter.iter().any(|word| matches(case, word)));
    Ok(cases)
}

/// The model of each pass. None leaves the steps their own, and asks none of them.
fn models(project: &Project, arguments: &TestArgs) -> Result<Vec<Option<String>>, Finding> {
    let mut models = Vec::from_iter(IndexSet::<String>::from_iter(arguments.model.clone()));
    if models.is_empty() && !arguments.bundled {
        return Ok(vec![None]);
    }
    if models.is_empty() {
        let absent = || Finding::error("usage/model", "`--bundled` needs `--model PROVIDER/MODEL`");
        models.push(project.written_model().ok_or_else(absent)?);
    }
    for written in &models {
        let model = project.config.model_name(written);
        let model =
            model.map_err(|(message, hint)| Finding::error("usage/model", message).hint(hint))?;
        let backend = project.backend(&model);
        let checked = backend.and_then(|one| if arguments.frozen { Ok(()) } else { one.check() });
        checked.map_err(|why| Finding::error("usage/model", why))?;
    }
    Ok(models.into_iter().map(Some).collect())
}

/// As text, each case is printed when those before it have ended.
async fn run_pass(
    runner: &Runner<'_>,
    cases: &[Case],
    arguments: &TestArgs,
    names_model: bool,
) -> Result<Pass, Invalid> {
    let (started, session) = (Instant::now(), runner.session);
    let runs = stream::iter(cases).map(|case| Box::pin(runner.run(case)));
    let mut runs = runs.buffered(arguments.jobs as usize);
    let (mut outcomes, mut errors) = (Vec::new(), Vec::new());
    while let Some(outcome) = runs.next().await.filter(|_| !session.interrupt.is_cancelled()) {
        let outcome = match outcome {
            Ok(outcome) => outcome,
            Err(Invalid(findings)) => {
                errors.extend(findings);
                continue;
            }
        };
        let model = runner.model.filter(|_| names_model);
        let is_shown = !outcome.passed || session.detail > Detail::Quiet;
        if arguments.format == TestFormat::Text && is_shown {
            let mut lines = report::of_case(&outcome, model);
            // A model is expected to miss some bundled cases, and the table is what counts.
            if arguments.bundled && session.detail < Detail::Verbose {
                lines.truncate(lines.find('\n').map_or(lines.len(), |end| end + 1));
            }
            console::out(&lines);
        }
        outcomes.push(outcome);
    }
    if !errors.is_empty() {
        finding::sort(&mut errors);
        return Err(errors.into());
    }
    let mut pass = Pass::new(runner.model, outcomes, started.elapsed());
    if arguments.bundled {
        pass.scores = suite::scores(cases, &pass.cases);
    }
    Ok(pass)
}

fn print(passes: &[Pass], arguments: &TestArgs) {
    let mut tables = String::new();
    if passes.iter().any(|pass| pass.model.is_some()) {
        tables += &format!("\n{}", report::models(passes));
    }
    if arguments.bundled {
        tables += &format!("\n{}", suite::table(passes));
    }
    match arguments.format {
        TestFormat::Text => console::out(&tables),
        TestFormat::Json => console::json(&json!({"runs": passes})),
        TestFormat::Junit => console::verbatim(&report::junit(passes)),
    }
}

fn conclude(passes: &[Pass], is_bundled: bool, detail: Detail) -> Exit {
    let failed: usize = passes.iter().map(|pass| pass.failed).sum();
    let passed: usize = passes.iter().map(|pass| pass.passed).sum();
    let is_good = match is_bundled {
        true => passes.iter().flat_map(|pass| &pass.scores).all(|score| score.meets_goal),
        false => failed == 0,
    };
    // A model that was never reached has not been measured.
    let is_unmeasured =
        |pass: &&Pass| is_bundled && pass.tokens == 0 && !pass.cases.iter().any(suite::has_verdict);
    if let Some(pass) = passes.iter().find(is_unmeasured) {
        let causes = pass.cases.iter().flat_map(|case| {
            case.faults.iter().chain(case.mismatches.iter().flat_map(|one| &one.causes))
        });
        let cause = causes.map(String::as_str).next().unwrap_or_default();
        return Exit::failed_with(&format!(
            "no case got an answer, so nothing was measured: {cause}"
        ));
    }
    if detail > Detail::Quiet || !is_good {
        let verdict = match (is_bundled, is_good) {
            (true, true) => paint(GREEN.bold(), "the goal is met"),
            (true, false) => paint(RED.bold(), "the goal is missed"),
            (false, true) => paint(GREEN.bold(), "passed"),
            (false, false) => paint(RED.bold(), "did not pass"),
        };
        console::say(&format!("{verdict}: {} passed, {failed} failed", count(passed, "case")));
    }
    if is_good { Exit::Clean } else { Exit::Findings }
}
