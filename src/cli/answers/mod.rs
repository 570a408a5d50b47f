//! `specloom answers prune`: replays the workflows, and deletes the answers that none would use.

mod fate;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::Map;

use super::args::{DEFAULT_JOBS, PruneArgs, WorkflowArgs, is_path};
use super::console::{self, BOLD, paint, plain};
use super::progress::Detail;
use super::session::{Session, sound};
use super::{Exit, Invalid, job};
use crate::answers::{Answers, Invocation, OnMiss, Stored};
use crate::engine::{BaselineUse, Compiled, Engine, Options, Overrides, RunStatus, Target};
use crate::event::{Event, Listener, Origin};
use crate::text::format::count;
use crate::workspace::git::{self, Scope, Status};
use crate::workspace::path;
use fate::{Fate, Pruner, Replayed};

/// Notes whether a replay has left out work that might ask a model.
#[derive(Default)]
struct UnexploredFlag(AtomicBool);

impl Listener for UnexploredFlag {
    fn on_event(&self, _: &Origin, event: &Event) {
        if matches!(event, Event::Unexplored) {
            self.0.store(true, Relaxed);
        }
    }
}

pub async fn prune(session: &Session, arguments: &PruneArgs) -> Result<Exit, Invalid> {
    let folder = arguments.answers.as_deref().map(|folder| session.path(folder));
    let since = Scope { staged: false, since: arguments.since.clone() };
    session.begin(&since, None)?;
    let project = session.open_with(Overrides { answers: folder, ..Overrides::default() }, &[])?;
    // A workflow with a typo would seem to use nothing.
    let workflows =
        sound(project.compile(&project.own_workflows()?)).and(Ok(project.all_workflows()?))?;
    let answers = project.answers(OnMiss::Skip, None);
    let stored = match answers.inventory() {
        Ok(stored) => stored,
        Err(message) => return Ok(Exit::failed_with(&message)),
    };
    let mut runs: BTreeSet<Invocation> =
        stored.iter().flat_map(|one| one.runs.iter().flatten().cloned()).collect();
    let model = project.written_model();
    let models: BTreeSet<_> = runs.iter().map(|run| run.model.clone()).chain([model]).collect();
    let plain_run = |workflow: &str, model: &Option<String>, scope: &Scope| Invocation {
        workflow: workflow.to_owned(),
        model: model.clone(),
        inputs: None,
        env: None,
        scope: scope.clone(),
    };
    let is_there = |name: &str| match is_path(name) {
        true => session.root.join(name).exists(),
        false => workflows.iter().any(|target| target.name() == name),
    };
    runs = runs
        .into_iter()
        .filter(|run| is_there(&run.workflow))
        .map(|run| Invocation { inputs: None, env: None, ..run })
        .collect();
    let mut replays = Vec::new();
    for (model, scope) in
        models.iter().flat_map(|model| [(model, Scope::default()), (model, since.clone())])
    {
        runs.extend(workflows.iter().map(|target| plain_run(target.name(), model, &scope)));
        if arguments.also.values().next().is_some() || arguments.also.inputs.is_some() {
            let run = plain_run(arguments.also.written(), model, &scope);
            replays.push(replay(session, &project.answers, &run, Some(&arguments.also)).await?);
        }
    }
    for run in runs.into_iter().filter(|_| !stored.is_empty()) {
        let replayed = replay(session, &project.answers, &run, None).await;
        let unreplayed = Replayed {
            invocation: run,
            asking: BTreeSet::new(),
            is_bundled: true,
            used: HashSet::new(),
            is_partial: true,
        };
        replays.push(replayed.unwrap_or(unreplayed));
    }
    if session.interrupt.is_cancelled() {
        return Ok(Exit::Interrupted);
    }
    let pruner = Pruner::new(&replays, committed_if_edited(&session.root, &project.answers));
    let mut fates: BTreeMap<Fate, Vec<&Stored>> = BTreeMap::new();
    for answer in &stored {
        fates.entry(pruner.fate(answer)).or_default().push(answer);
    }
    let unused = fates.remove(&Fate::Unused).unwrap_or_default();
    for (fate, kept) in &fates {
        console::out(&plain(format!("kept {}: {}\n", kept.len(), why_kept(fate))));
    }
    Ok(drop_unused(&answers, &unused, arguments.yes, session.detail))
}

/// `also` gives the inputs. As a dry run does, this calls no model, and writes nothing.
async fn replay(
    session: &Session,
    folder: &Path,
    run: &Invocation,
    also: Option<&WorkflowArgs>,
) -> Result<Replayed, Invalid> {
    session.begin(&run.scope, None)?;
    let targets = [match is_path(&run.workflow) {
        true if also.is_none() => {
            session.target(&session.root.join(&run.workflow).to_string_lossy())?
        }
        true => session.target(&run.workflow)?,
        false => Target::Named(run.workflow.clone()),
    }];
    let (model, answers) = (run.model.clone(), Some(folder.to_owned()));
    let overrides = Overrides { model, answers, ..Overrides::default() };
    let project = session.open_with(overrides, &targets)?;
    let given = also.map(WorkflowArgs::untyped_inputs).unwrap_or_default();
    let Compiled { program, plans, .. } = sound(project.compile_for(&targets, &given))?;
    let plan = &plans[0];
    let asking = program.plans.values().chain([plan]).filter(|plan| plan.has_model_steps());
    let asking: BTreeSet<String> = asking.map(|plan| plan.name.clone()).collect();
    let mut invocation = run.clone();
    let mut used = HashSet::new();
    let mut is_partial = false;
    if !asking.is_empty() {
        let inputs =
            also.map_or_else(|| Ok(Map::new()), |also| job::inputs(session, also, plan))?;
        let options = Options {
            jobs: DEFAULT_JOBS as usize,
            baseline: BaselineUse::Ignore,
            // As a frozen run, it also uses the answers to an earlier edition of a prompt.
            frozen: Some(OnMiss::Skip),
            ..Options::default()
        };
        let unexplored = Arc::new(UnexploredFlag::default());
        let replay = Engine::start_quietly(project, program, options, unexplored.clone());
        let report = replay.execute(plan, &inputs, &session.interrupt).await;
        if report.status == RunStatus::Invalid && also.is_some() && run.model.is_some() {
            return Err(report.findings.into());
        }
        let answers = replay.answers();
        used = answers.used();
        is_partial = unexplored.0.load(Relaxed)
            || matches!(report.status, RunStatus::Invalid | RunStatus::Failed);
        if let Some(Invocation { inputs, env, .. }) = answers.invocation.get().cloned() {
            invocation = Invocation { inputs, env, ..invocation };
        }
    }
    Ok(Replayed { invocation, asking, is_bundled: plan.is_bundled(), used, is_partial })
}

/// The names of the committed answers, if some other tracked file has changed since that commit.
fn committed_if_edited(root: &Path, folder: &Path) -> HashSet<String> {
    let changes = Scope::default().compare(root).map(|compared| compared.files).unwrap_or_default();
    let is_answer = |path: &str| root.join(path).starts_with(folder);
    let is_edited = changes.iter().any(|one| one.status != Status::Added && !is_answer(&one.path));
    let tracked = git::tracked_files(root).filter(|_| is_edited).unwrap_or_default();
    tracked
        .iter()
        .filter(|file| is_answer(file))
        .map(|file| path::split(file).1.to_owned())
        .collect()
}

fn why_kept(fate: &Fate) -> String {
    match fate {
        Fate::Used | Fate::Unused => "in use".into(),
        Fate::HadInputs => {
            "asked with inputs or variables that differ; `answers prune WORKFLOW NAME=VALUE` replays those too".into()
        }
        Fate::Unreached(workflow) => format!(
            "`{workflow}` may use them, and cannot be replayed to its end; \
             `specloom run {workflow} --dry-run` shows where it stops"
        ),
        Fate::Committed => "the last commit may use them; commit your edits first".into(),
        Fate::Unknown => "not from a run that can be replayed".into(),
    }
}

fn drop_unused(answers: &Answers, unused: &[&Stored], is_approved: bool, detail: Detail) -> Exit {
    let mut by_workflow: BTreeMap<&str, Vec<&Stored>> = BTreeMap::new();
    for answer in unused {
        by_workflow
            .entry(answer.runs.iter().flatten().next().map_or("", |run| &run.workflow))
            .or_default()
            .push(answer);
    }
    for (workflow, answers) in by_workflow {
        console::out(&plain(format!("unused {}: from `{workflow}`\n", answers.len())));
        if detail == Detail::Verbose {
            for answer in answers {
                console::out(&format!("  {}.json\n", answer.key));
            }
        }
    }
    let kilobytes = unused.iter().map(|answer| answer.bytes).sum::<u64>().div_ceil(1000);
    let amount = format!("{} ({kilobytes} kB)", count(unused.len(), "answer"));
    let verdict = if unused.is_empty() {
        "nothing to delete".to_owned()
    } else if !is_approved {
        format!("would delete {amount}; `--yes` does")
    } else if let Err(message) =
        unused.iter().try_for_each(|answer| answers.remove_answer(answer.key))
    {
        return Exit::failed_with(&message);
    } else {
        format!("deleted {amount}")
    };
    console::out(&format!("{}\n", paint(BOLD, verdict)));
    Exit::Clean
}
