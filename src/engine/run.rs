//! One run: what all of its steps share, and how it executes a workflow or calls a single tool.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use super::attempt::Attempt;
use super::baseline::Baseline;
use super::generates::Owners;
use super::old_findings::OldFindings;
use super::recheck::Recheck;
use super::recording::Recording;
use super::report::Report;
use super::schedule::{OnFindings, WorkflowRun};
use super::usage::UsageTracker;
use super::workflow_tool::WorkflowTool;
use super::{Mode, Options, Project, Resend, preflight};
use crate::answers::{Answers, Invocation, Key, OnMiss};
use crate::config;
use crate::event::{Access, Event, Listener, Origin};
use crate::finding::{self, Excerpt, Finding, Level};
use crate::redact::{Placeholders, RedactingListener};
use crate::template::{self, Value as TemplateValue};
use crate::tools::{
    Approver, Confirmation, Effects, Failure, Registry, Shared, Tool, ToolOutput, Toolbox,
    redactor_for,
};
use crate::workflow::{DEFAULT_TIMEOUT, Plan, Program};
use crate::workspace::{Transaction, View, Workspace, Write, WriteTarget, path};

type Numbered = Box<dyn FnOnce(i64) + Send>;

pub struct Run {
    pub(super) toolbox: Toolbox,
    pub project: Arc<Project>,
    pub(super) program: Arc<Program>,
    pub options: Options,
    pub(super) workspace: Arc<Workspace>,
    /// None where there is nobody to ask.
    pub(super) approver: Option<Arc<dyn Approver>>,
    pub(super) confirmation: Option<Arc<Confirmation>>,
    /// Whether the run has said that it replays an earlier edition of a prompt.
    pub(super) has_used_earlier_edition: AtomicBool,
    /// `model`, its context size and `env`, as templates see them.
    pub(super) globals: [(&'static str, TemplateValue); 3],
    pub(super) usage: Arc<UsageTracker>,
    pub(super) numbered: Mutex<Option<Numbered>>,
    pub(super) owners: Mutex<Owners>,
}

impl Run {
    pub(super) fn new(
        project: Arc<Project>,
        program: impl Into<Arc<Program>>,
        options: Options,
        listener: Arc<dyn Listener>,
        approver: Option<Arc<dyn Approver>>,
    ) -> Arc<Self> {
        let program = program.into();
        let preview = options.mode.is_preview();
        let unfrozen = if options.mode.is_dry_run() { OnMiss::Skip } else { OnMiss::Ask };
        let on_miss = options.frozen.unwrap_or(unfrozen);
        let target = if preview { WriteTarget::InMemory } else { WriteTarget::OnDisk };
        let allowed = project.config.permissions.env.iter();
        let env = allowed.filter_map(|name| Some((name.as_str(), config::variable(name)?)));
        let stubs_a_model = options.harness.as_ref().is_some_and(|harness| harness.stubs_a_model);
        let model = project.written_model();
        let context = project.model.as_ref().and_then(|model| model.context);
        let model = model.or_else(|| stubs_a_model.then(|| "stub".to_owned()));
        let must_confirm = on_miss == OnMiss::Ask && !options.yes;
        let confirmation = match (&options.harness, project.config.budget.confirm, &approver) {
            (Some(harness), ..) => harness.confirmation.clone(),
            (None, Some(amount), Some(approver)) if must_confirm => {
                Some(Arc::new(Confirmation::new(amount, approver.clone())))
            }
            _ => None,
        };
        let redactor = Arc::new(redactor_for(&project.config, &project.servers));
        let listener = Arc::new(RedactingListener { redactor: redactor.clone(), next: listener });
        let usage = UsageTracker::new(project.config.clone(), options.control.clone(), listener);
        Arc::new_cyclic(|run| {
            let mut registry = Registry::new(project.config.clone(), project.servers.clone());
            for plan in program.plans.values() {
                let tool = WorkflowTool { run: run.clone(), plan: plan.clone() };
                registry.add_workflow(Arc::new(tool), plan.is_bundled());
            }
            let shared = Shared {
                config: project.config.clone(),
                disk: project.disk.clone(),
                fence: project.fence.clone(),
                clients: project.clients.clone(),
                control: options.control.clone(),
                listener: usage.clone(),
                with_fixes: options.with_fixes,
                confirmation: confirmation.clone(),
                is_offline: options.harness.is_some(),
            };
            Self {
                toolbox: Toolbox::new(
                    shared,
                    registry,
                    project.answers(on_miss, options.refresh),
                    Placeholders::new(redactor),
                    Effects::new(
                        preview,
                        options.yes || options.resend == Resend::Always,
                        approver.clone().filter(|_| options.resend == Resend::Ask),
                    ),
                    options.jobs,
                ),
                workspace: Workspace::new(project.disk.clone(), project.fence.clone(), target),
                globals: [
                    ("model", model.into()),
                    (template::MODEL_CONTEXT, context.into()),
                    ("env", TemplateValue::from_pairs(env)),
                ],
                project: project.clone(),
                program,
                options,
                approver,
                confirmation,
                has_used_earlier_edition: AtomicBool::new(false),
                usage,
                numbered: Mutex::default(),
                owners: Mutex::default(),
            }
        })
    }

    pub fn registry(&self) -> &Registry {
        &self.toolbox.registry
    }

    pub fn answers(&self) -> &Answers {
        &self.toolbox.answers
    }

    /// Cancelling `interrupt` stops every step, and the report says how far each got.
    pub async fn execute(
        &self,
        plan: &Arc<Plan>,
        given: &Map<String, Value>,
        interrupt: &CancellationToken,
    ) -> Report {
        self.execute_with(plan, given, interrupt, &|_| {}).await
    }

    /// As [`Self::execute`], and passes the findings of each outermost step to `on_findings`.
    pub(super) async fn execute_with(
        &self,
        plan: &Arc<Plan>,
        given: &Map<String, Value>,
        interrupt: &CancellationToken,
        on_findings: OnFindings<'_>,
    ) -> Report {
        let recording = Recording::of_workflow(self, plan, given);
        let mut report = self.run_plan(plan, given, interrupt, on_findings).await;
        // Built-in tools have done this already, but models and stored results have not.
        self.view().add_ranges(&mut report.findings);
        report.findings.iter_mut().for_each(Finding::add_postscript_to_hint);
        report.redact(&self.toolbox.placeholders.redactor);
        recording.end_workflow(&report, interrupt.is_cancelled());
        report
    }

    async fn run_plan(
        &self,
        plan: &Arc<Plan>,
        given: &Map<String, Value>,
        interrupt: &CancellationToken,
        on_findings: OnFindings<'_>,
    ) -> Report {
        let inputs = match plan.inputs.resolve(given) {
            Ok(inputs) => inputs,
            Err(errors) => {
                let finding = |(message, hint): (String, String)| {
                    Finding::error("usage/input", message).hint(hint)
                };
                return Report::invalid(&plan.name, errors.into_iter().map(finding).collect());
            }
        };
        let chosen = plan.inputs.chosen(&inputs);
        let mut merged = Vec::new();
        if self.options.fix.is_some() && self.options.fix_only.is_none() {
            match Box::pin(self.merge_conflicted_files()).await {
                Ok(files) => merged = files,
                Err(Failure { message, .. }) => {
                    let message = format!("cannot merge the conflicted files: {message}");
                    return Report::invalid(&plan.name, vec![Finding::error("run/fix", message)]);
                }
            }
        }
        let baseline = match Baseline::open(self, plan, &chosen) {
            Ok(baseline) => baseline,
            Err(finding) => return Report::invalid(&plan.name, vec![*finding]),
        };
        // Pruning could not replay a test's run, and so keeps the answers that name no run.
        if self.options.harness.is_none() {
            self.set_provenance(plan, &chosen);
        }
        self.toolbox.set_may_write(self.may_write(plan));
        let inputs = template::from_json(&inputs);
        let workflow = WorkflowRun::new(self, plan, inputs.clone(), None, interrupt.clone());
        // In a test, stubs stand in for the models and servers that would be checked, and under
        // `files_only` none is called.
        let is_offline = self.options.harness.is_some() || self.options.files_only;
        let mut obstacles = if is_offline { Vec::new() } else { preflight::check(&workflow) };
        if obstacles.is_empty() && !is_offline {
            let steps = preflight::reachability::steps(self, plan, inputs.clone());
            // After an interrupt the steps are still visited, to be reported as stopped.
            let checked = self
                .options
                .control
                .unless_superseded(preflight::external_calls::check(self, &steps));
            obstacles = interrupt
                .run_until_cancelled(checked)
                .await
                .and_then(Result::ok)
                .unwrap_or_default();
        }
        if !obstacles.is_empty() {
            return Report::invalid(&plan.name, obstacles);
        }
        let recheck = Recheck { run: self, plan, inputs: &inputs, interrupt };
        if let Err(refusal) = Box::pin(recheck.confirm_price()).await {
            return Report::invalid(&plan.name, vec![*refusal]);
        }
        // Git is asked meanwhile only if no server's tool can change a file.
        let comparing = (self.options.only_new && self.options.files_only)
            .then(|| OldFindings::compare(&self.project));
        let outcome = self.drive(pin!(workflow.run(on_findings))).await;
        self.warn_of_unjudged_files();
        let mut report = recheck.conclude(outcome, baseline, comparing).await;
        if let Some(fixed) = &mut report.fixed {
            fixed.splice(..0, merged);
        }
        report
    }

    /// Awaits the run's work. Each stretch between two waits sees one state of the files.
    pub(super) async fn drive<T>(&self, mut work: Pin<&mut impl Future<Output = T>>) -> T {
        poll_fn(|waker| self.workspace.with_read_cache(|| work.as_mut().poll(waker))).await
    }

    /// Whether `plan`, or a workflow that it calls, can write or have effects.
    fn may_write(&self, plan: &Plan) -> bool {
        plan.may_write() || self.program.plans.values().any(|called| called.may_write())
    }

    /// Notes which run this is, to be stored with each new answer.
    fn set_provenance(&self, plan: &Arc<Plan>, chosen: &Map<String, Value>) {
        let names = self.project.config.permissions.env.iter();
        let env: Vec<_> = names.filter_map(|name| Some((name, config::variable(name)?))).collect();
        let is_named = self.program.plans.get(&plan.name).is_some_and(|one| Arc::ptr_eq(one, plan));
        // A run inside a package may ask what no run at the top would, so pruning must keep that.
        let mut chosen = chosen.clone();
        if !self.project.config.package.is_empty() {
            chosen.insert("/package".into(), self.project.config.package.clone().into());
        }
        let by_path = path::normalize(&plan.path).ok().map(|path| format!("./{path}"));
        if let Some(workflow) = is_named.then(|| plan.name.clone()).or(by_path) {
            self.toolbox.answers.invocation.get_or_init(|| Invocation {
                workflow,
                model: self.project.written_model(),
                inputs: (!chosen.is_empty()).then(|| Key::of_json(&json!(chosen)).to_string()),
                env: (!env.is_empty()).then(|| Key::of_json(&json!(env)).to_string()[..4].into()),
                scope: self.project.disk.scope().clone(),
            });
        }
    }

    /// Calls one tool, under the same checks as a step.
    pub async fn call(&self, tool: &dyn Tool, arguments: Value) -> Result<ToolOutput, Failure> {
        let spec = tool.spec();
        let origin = Origin::outermost(&spec.name);
        let recording = Recording::of_call(self, &spec.name, &arguments);
        let attempt = Attempt::new(self, &origin, Transaction::outermost(&self.workspace));
        let limit = (spec.access != Access::Workflow).then_some(DEFAULT_TIMEOUT);
        self.toolbox.set_may_write(spec.access != Access::Reads);
        let calling = self.toolbox.call(tool, arguments, attempt.call(None, None));
        let mut result = self.drive(pin!(attempt.settle(limit, pin!(calling)))).await;
        if let Err(failure) = &mut result {
            self.toolbox.placeholders.redactor.redact(&mut failure.message);
        }
        let findings = result
            .as_mut()
            .map_or_else(|failure| &mut failure.findings, |output| &mut output.findings);
        finding::sort(findings);
        for finding in findings {
            finding.add_postscript_to_hint();
            self.toolbox.placeholders.redactor.redact_finding(finding);
        }
        // Dropping the attempt first keeps the writes that a failure rolls back out of history.
        drop(attempt);
        if result.is_ok() {
            self.warn_of_unjudged_files();
        }
        recording.end_call(&origin, result.as_ref());
        result
    }

    /// Finds a tool, calls it, and returns its value.
    pub async fn call_named(&self, name: &str, arguments: Value) -> Result<Value, Failure> {
        let tool = self.toolbox.registry.find(name).await?;
        Ok(self.call(&*tool, arguments).await?.value)
    }

    fn warn_of_unjudged_files(&self) {
        if let Some(message) = self.workspace.ignore_warning() {
            self.usage.note_gap();
            self.emit(&Origin::outermost("git"), &Event::Warning { message: &message });
        }
    }

    pub fn writes(&self) -> Vec<Write> {
        if self.options.mode.shard().is_some() {
            return Vec::new();
        }
        let mut writes = self.workspace.writes();
        // Diffs that are handed back are applied to the client's files, so they must be exact.
        if !matches!(self.options.mode, Mode::HandBack { .. }) {
            for write in &mut writes {
                self.toolbox.placeholders.conceal_again(&mut write.diff);
            }
        }
        writes
    }

    /// The outermost steps that have left a question unasked, sorted.
    pub fn unanswered_steps(&self) -> BTreeSet<String> {
        self.usage.unasked().into_keys().collect()
    }

    /// The files as the run has left them, in a preview too.
    pub fn view(&self) -> Arc<View> {
        View::new(&self.workspace, None)
    }

    /// Adds its source line to each finding from the level `least` up, if the file may be read.
    pub fn add_excerpts(&self, findings: &mut [Finding], least: Level) {
        let view = self.view();
        let redactor = &self.toolbox.placeholders.redactor;
        let files = findings.chunk_by_mut(|a, b| a.path == b.path);
        for in_file in files.filter(|in_file| in_file.iter().any(|finding| finding.level >= least))
        {
            let path = in_file[0].path.clone();
            let source = LazyCell::new(|| view.source(&path?).ok());
            for finding in in_file.iter_mut().filter(|finding| finding.excerpt.is_none()) {
                let in_source = || source.as_ref()?.line_text(finding.line?);
                let line = finding.details.line.as_deref().or_else(in_source);
                finding.excerpt = line.map(|line| Excerpt::whole(&redactor.redacted(line)));
            }
        }
    }

    pub(super) fn emit(&self, origin: &Origin, event: &Event) {
        self.usage.on_event(origin, event);
    }
}
