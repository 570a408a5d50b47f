//! One run: what all of its steps share, and the two ways to start it.

use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use serde_json::{Map, Value};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::attempt::Attempt;
use super::report::{Report, RunStatus, StepReport};
use super::schedule::Frame;
use super::workflow_tool::WorkflowTool;
use super::{Project, foresight, preflight, rehearsal};
use crate::answers::{Answers, OnMiss};
use crate::config::{self, Config};
use crate::event::{Event, Listener, Origin, Usage};
use crate::finding::{self, Excerpt, Finding, Level};
use crate::template::{self, Value as TemplateValue};
use crate::tools::{Allowance, Effects, Failure, Tool, Toolbox};
use crate::workflow::{DEFAULT_TIMEOUT, Plan, Program};
use crate::workspace::{Author, Landing, View, Workspace, Write, lock};

pub struct Options {
    /// Writes land in memory, and effects and model calls are left out.
    pub dry_run: bool,
    /// Writes land in memory and count as a failure, and effects are left out.
    pub check: bool,
    pub jobs: usize,
    /// What `--frozen` asks for; none without it.
    pub frozen: Option<OnMiss>,
    pub refresh: bool,
    /// Run a step with `generates` over files that were edited by hand.
    pub overwrite: bool,
    pub fail_on: Level,
    pub fail_fast: bool,
    pub yes: bool,
}

impl Default for Options {
    fn default() -> Self {
        let (frozen, fail_on) = (None, Level::Error);
        Self {
            dry_run: false,
            check: false,
            jobs: 1,
            frozen,
            refresh: false,
            overwrite: false,
            fail_on,
            fail_fast: false,
            yes: false,
        }
    }
}

impl Options {
    pub fn is_preview(&self) -> bool {
        self.dry_run || self.check
    }
}

/// Puts a question to a person.
pub trait Approver: Send + Sync {
    fn approves<'a>(&'a self, question: &'a str) -> BoxFuture<'a, bool>;
}

pub struct Run {
    pub toolbox: Toolbox,
    pub(super) project: Arc<Project>,
    pub(super) program: Program,
    pub options: Options,
    pub(super) workspace: Arc<Workspace>,
    /// None where there is nobody to ask.
    pub(super) approver: Option<Arc<dyn Approver>>,
    /// `model` and `env`, as templates see them.
    pub(super) globals: [(&'static str, TemplateValue); 2],
    meter: Arc<Meter>,
}

/// Adds up usage on the way to the real listener.
struct Meter {
    usage: Mutex<Usage>,
    config: Arc<Config>,
    next: Arc<dyn Listener>,
}

impl Listener for Meter {
    fn hear(&self, origin: &Origin, event: &Event) {
        let mut usage = lock(&self.usage);
        usage.count(event);
        if let Event::ModelAnswered { model, tokens, reused } = *event
            && let Some(cost) = self.config.cost(model, tokens.input, tokens.output)
        {
            let Usage { cost: paid, saved_cost: saved, .. } = &mut *usage;
            let [paid, saved] = [paid, saved].map(|total| total.get_or_insert(0.0));
            *(if reused { saved } else { paid }) += cost;
        }
        drop(usage);
        self.next.hear(origin, event);
    }
}

impl Run {
    pub fn new(
        project: Arc<Project>,
        program: Program,
        options: Options,
        listener: Arc<dyn Listener>,
        approver: Option<Arc<dyn Approver>>,
    ) -> Arc<Self> {
        let preview = options.is_preview();
        let unfrozen = if options.dry_run { OnMiss::Skip } else { OnMiss::Ask };
        let on_miss = options.frozen.unwrap_or(unfrozen);
        let landing = if preview { Landing::InMemory } else { Landing::OnDisk };
        let allowed = project.config.permissions.env.iter();
        let env = allowed.filter_map(|name| Some((name.as_str(), config::variable(name)?)));
        let model = project.model.as_ref().map(ToString::to_string);
        let meter = Arc::new(Meter {
            usage: Mutex::default(),
            config: project.config.clone(),
            next: listener,
        });
        Arc::new_cyclic(|run| {
            let workflows = program.plans.values().map(|plan| {
                let tool: Arc<dyn Tool> =
                    Arc::new(WorkflowTool { run: run.clone(), plan: plan.clone() });
                (plan.spec.name.clone(), tool)
            });
            Self {
                toolbox: Toolbox {
                    config: project.config.clone(),
                    disk: project.disk.clone(),
                    fence: project.fence.clone(),
                    servers: project.servers.clone(),
                    workflows: workflows.collect(),
                    bundled: program
                        .plans
                        .values()
                        .filter(|plan| plan.is_bundled())
                        .map(|plan| plan.spec.name.clone())
                        .collect(),
                    answers: Arc::new(Answers::new(
                        project.disk.clone(),
                        project.answers.clone(),
                        on_miss,
                        options.refresh,
                    )),
                    allowance: Allowance::new(project.config.budget.tokens),
                    effects: Effects::new(preview, options.yes),
                    slots: Semaphore::new(options.jobs),
                    listener: meter.clone(),
                },
                workspace: Workspace::new(project.disk.clone(), project.fence.clone(), landing),
                globals: [("model", model.into()), ("env", TemplateValue::from_pairs(env))],
                project: project.clone(),
                program,
                options,
                approver,
                meter,
            }
        })
    }

    /// Cancelling `interrupt` stops every step, and the report says how far each got.
    pub async fn execute(
        &self,
        plan: &Arc<Plan>,
        given: &Map<String, Value>,
        interrupt: &CancellationToken,
    ) -> Report {
        let inputs = match plan.inputs.resolve(given) {
            Ok(inputs) => template::from_json(&inputs),
            Err(errors) => {
                let finding = |(message, hint): (String, String)| {
                    Finding::error("usage/input", message).hint(hint)
                };
                return Report::invalid(&plan.name, errors.into_iter().map(finding).collect());
            }
        };
        let frame = Frame::new(self, plan, inputs.clone(), None, interrupt.child_token());
        let mut obstacles = preflight::check(&frame);
        if obstacles.is_empty() {
            let steps = foresight::steps(self, plan, inputs);
            // After an interrupt the steps are still visited, to be reported as stopped.
            let rehearsed = interrupt.run_until_cancelled(rehearsal::check(self, &steps)).await;
            obstacles = rehearsed.unwrap_or_default();
        }
        if !obstacles.is_empty() {
            return Report::invalid(&plan.name, obstacles);
        }
        let outcome = frame.run().await;
        let mut findings = outcome.findings;
        // Tools have applied them already, but templates have not.
        self.project.config.rules.apply(&mut findings);
        findings.extend(
            outcome.output_errors.iter().map(|message| Finding::error("run/output", message)),
        );
        finding::sort(&mut findings);
        let writes = self.writes();
        let failed = outcome.endings.iter().any(|ending| ending.fails_the_run())
            || !outcome.output_errors.is_empty();
        let status = if failed || interrupt.is_cancelled() {
            RunStatus::Failed
        } else if findings.iter().any(|finding| finding.level >= self.options.fail_on)
            || (self.options.check && !writes.is_empty())
        {
            RunStatus::Findings
        } else {
            RunStatus::Ok
        };
        let steps = plan.graph.node_weights().zip(&outcome.endings);
        Report {
            workflow: plan.name.clone(),
            status,
            outputs: outcome.outputs,
            findings,
            writes,
            steps: steps.map(|(step, ending)| (step.id.clone(), StepReport::of(ending))).collect(),
            usage: *lock(&self.meter.usage),
        }
    }

    /// One call, guarded as a step's would be. Its findings are only part of its output.
    pub async fn call(&self, tool: &dyn Tool, arguments: Value) -> Result<Value, Failure> {
        let spec = tool.spec();
        let origin = Origin { step: spec.name.clone(), path: spec.name.clone(), depth: 0 };
        let attempt =
            Attempt::new(self, &origin, View::new(&self.workspace, None, Author::Workflow, None));
        let limit = (!self.toolbox.workflows.contains_key(&spec.name)).then_some(DEFAULT_TIMEOUT);
        attempt.settle(limit, self.toolbox.call(tool, arguments, attempt.call(None, None))).await
    }

    pub fn writes(&self) -> Vec<Write> {
        self.workspace.writes()
    }

    /// Gives each finding its source line, where the fence lets that be read.
    pub fn add_excerpts(&self, findings: &mut [Finding]) {
        let view = View::new(&self.workspace, None, Author::Workflow, None);
        for in_file in findings.chunk_by_mut(|a, b| a.path == b.path) {
            let Some(Ok(text)) = in_file[0].path.as_deref().map(|path| view.peek_text(path)) else {
                continue;
            };
            let lines: Vec<&str> = text.lines().collect();
            for finding in in_file.iter_mut().filter(|finding| finding.excerpt.is_none()) {
                let line = finding.line.and_then(|line| lines.get(line.checked_sub(1)?));
                finding.excerpt = line.map(|line| Excerpt::whole(line));
            }
        }
    }

    pub(super) fn emit(&self, origin: &Origin, event: &Event) {
        self.toolbox.listener.hear(origin, event);
    }
}
