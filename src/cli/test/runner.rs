//! Runs one case.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use serde::Serialize;
use serde_json::{Map, Value};

use super::case::Case;
use super::definition::Files;
use super::expectations::{self, Mismatch};
use super::ground::Ground;
use crate::answers::OnMiss;
use crate::cli::Invalid;
use crate::cli::args::DEFAULT_JOBS;
use crate::cli::session::{Session, sound};
use crate::documents::Documents;
use crate::engine::{
    BaselineUse, Compiled, Engine, Harness, Options, Overrides, RunStatus, Target,
};
use crate::event::{Status, Usage};
use crate::finding::{Finding, Level};
use crate::text::Problem;
use crate::text::format::suggest;
use crate::text::schema::Schema;
use crate::text::yaml::Entry;
use crate::tools::Confirmation;
use crate::workflow::{Action, Plan, Program, Step};

/// What the cases of one pass share.
pub struct Runner<'a> {
    pub session: &'a Session,
    pub set_up: &'a Files,
    pub answers: PathBuf,
    /// The model that stands for every step's own.
    pub model: Option<&'a str>,
    /// Whether that model may be paid.
    pub may_ask: bool,
    pub refresh: Option<SystemTime>,
    pub fail_on: Level,
    pub confirmation: Option<Arc<Confirmation>>,
}

#[derive(Serialize)]
pub struct Outcome {
    pub name: String,
    pub workflow: String,
    pub path: String,
    pub line: usize,
    pub passed: bool,
    /// Why the case proves nothing, such as a step that lacks a stub.
    pub faults: Vec<String>,
    pub mismatches: Vec<Mismatch>,
    pub status: RunStatus,
    pub usage: Usage,
    #[serde(skip)]
    pub description: Option<String>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub elapsed: Duration,
}

impl Runner<'_> {
    /// An error is a fault of the config, the workflow or the case's text.
    pub async fn run(&self, case: &Case) -> Result<Outcome, Invalid> {
        let ground = Ground::prepare(case, &self.session.root, self.set_up);
        let ground = ground.map_err(|why| bad_set_up(case, why))?;
        let engine = Engine::new(&ground.root, &Documents);
        let outcome = self.run_on(&engine, case, &ground.overlay).await;
        engine.shut_down().await;
        outcome
    }

    async fn run_on(
        &self,
        engine: &Engine,
        case: &Case,
        overlay: &Files,
    ) -> Result<Outcome, Invalid> {
        let started = Instant::now();
        let files = engine.files()?.with_overlay(overlay.clone());
        let mut files = files.map_err(|error| bad_set_up(case, error.to_string()))?;
        files.keeps_caches = false;
        let model = self.model.map(str::to_owned).or_else(|| case.model.clone());
        let overrides =
            Overrides { model, answers: Some(self.answers.clone()), ..Overrides::default() };
        let project = engine.open_on(Arc::new(files), overrides)?;
        let mut compiled = project
            .compile_for(&[Target::Named(case.workflow.clone())], &inputs(case, Schema::ANY));
        for finding in compiled.findings.iter_mut().filter(|finding| finding.path.is_none()) {
            finding.path = Some(case.source.path.clone());
        }
        let Compiled { program, plans, .. } = sound(compiled)?;
        let plan = &plans[0];
        check_names(case, plan, &program)?;
        let is_model = |ids: &String| {
            find_step(ids, plan, &program).is_ok_and(|step| matches!(step.action, Action::Model(_)))
        };
        let stubs_a_model = case.stubs.keys().any(is_model);
        let mut harness = Harness::new(case.stubs.clone(), self.model.is_some(), stubs_a_model);
        harness.confirmation.clone_from(&self.confirmation);
        let harness = Arc::new(harness);
        let options = Options {
            harness: Some(harness.clone()),
            frozen: (!self.may_ask).then_some(OnMiss::Fail),
            refresh: self.refresh,
            fail_on: self.fail_on,
            jobs: DEFAULT_JOBS as usize,
            baseline: BaselineUse::Ignore,
            yes: true,
            ..Options::default()
        };
        let run = Engine::start_test(project, program, options);
        let inputs = inputs(case, Schema::new(&plan.spec.input_schema));
        let report = run.execute(plan, &inputs, &self.session.interrupt).await;
        let mut faults = harness.faults();
        for step in run.unanswered_steps() {
            faults.push(format!(
                "`{step}`: no answer is recorded; give the step a stub, or record one with `specloom test --model MODEL`"
            ));
        }
        let is_expected = |step: &String| {
            case.expected_steps.get(step).is_some_and(|one| one.status == Some(Status::Skipped))
        };
        for step in harness.steps_without_model().iter().filter(|step| !is_expected(step)) {
            faults.push(format!(
                "`{step}`: no model is set; give the step a stub, or expect it to be `skipped`"
            ));
        }
        let mismatches = match faults.is_empty() {
            true => expectations::compare(case, &report, &harness, &run.view()),
            false => Vec::new(),
        };
        Ok(Outcome {
            name: case.name.clone(),
            workflow: case.workflow.clone(),
            path: case.source.path.clone(),
            line: case.line,
            passed: faults.is_empty() && mismatches.is_empty(),
            faults,
            mismatches,
            status: report.status,
            usage: report.usage,
            description: case.description.clone(),
            findings: report.findings,
            elapsed: started.elapsed(),
        })
    }
}

fn bad_set_up(case: &Case, why: String) -> Finding {
    Finding::error("test/files", why).at(&case.source.path, Some(case.line))
}

fn inputs(case: &Case, schema: Schema) -> Map<String, Value> {
    let typed = |one: &Entry| (one.key.clone(), one.value.to_json(schema.property(&one.key)));
    case.entries(&["inputs"]).iter().map(typed).collect()
}

/// Refuses a step or an output that the workflow lacks, as a misspelt one would be tested by nothing.
fn check_names(case: &Case, plan: &Plan, program: &Program) -> Result<(), Invalid> {
    let mut problems = Vec::new();
    for entry in case.entries(&["stubs"]).iter().chain(case.entries(&["expect", "steps"])) {
        if let Err(hint) = find_step(&entry.key, plan, program) {
            let message = format!("`{}` has no step `{}`", plan.name, entry.key);
            problems.push(Problem::new("unknown-step", entry.key_span.clone(), message).hint(hint));
        }
    }
    let outputs = || plan.outputs.iter().map(|(name, _)| name);
    for entry in case.entries(&["expect", "outputs"]) {
        if !outputs().any(|name| *name == entry.key) {
            let message = format!("`{}` has no output `{}`", plan.name, entry.key);
            let problem = Problem::new("unknown-output", entry.key_span.clone(), message);
            problems.push(problem.hint(suggest(&entry.key, outputs())));
        }
    }
    let findings = problems.into_iter().map(|one| Finding::from_problem("test", &case.source, one));
    let findings: Vec<Finding> = findings.collect();
    if findings.is_empty() { Ok(()) } else { Err(findings.into()) }
}

/// The step that `ids` names, as `ID` or `OUTER/INNER`. The error is a hint.
fn find_step<'a>(ids: &str, plan: &'a Plan, program: &'a Program) -> Result<&'a Step, String> {
    let (id, inner) = ids.split_once('/').map_or((ids, None), |(id, inner)| (id, Some(inner)));
    let steps = || plan.graph.node_weights();
    let step = steps().find(|step| step.id == id);
    let step = step.ok_or_else(|| suggest(id, steps().map(|step| &step.id)))?;
    let Some(inner) = inner else { return Ok(step) };
    let callee = step.callee().and_then(|name| program.plans.get(name));
    find_step(inner, callee.ok_or_else(|| format!("`{id}` calls no workflow"))?, program)
}
