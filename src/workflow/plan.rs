//! The compiled form of a workflow, which the engine runs.

use std::sync::Arc;
use std::time::Duration;

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use super::{Each, Inputs, OnError};
use crate::agent::ModelRules;
use crate::event::ToolSpec;
use crate::template::{Binding, Context, Data, RenderError, Template, Uses};
use crate::text::Source;
use crate::tools::{Tool, builtin};

/// A workflow that has passed every compile-time check.
pub struct Plan {
    pub name: String,
    pub path: String,
    pub source: Arc<Source>,
    pub description: Option<String>,
    pub inputs: Arc<Inputs>,
    /// Its `let`.
    pub bindings: Vec<Binding>,
    /// Nodes are in the file's order, and an edge leads from a step to one that waits for it.
    pub graph: DiGraph<Step, Edge>,
    pub outputs: Vec<(String, Data)>,
    pub summary: Option<Data>,
    /// The templates of `print`: for text, and for Markdown.
    pub print: [Option<Data>; 2],
    /// The workflow as a tool.
    pub spec: Arc<ToolSpec>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Edge {
    /// The later step uses the earlier one's result.
    Data,
    /// The later step lists the earlier one under `needs`.
    Order,
}

/// A compiled step. `StepFile` documents the keys that its fields come from.
pub struct Step {
    pub id: String,
    pub line: usize,
    pub description: Option<String>,
    pub action: Action,
    pub condition: Option<Template>,
    /// Its `let`.
    pub bindings: Vec<Binding>,
    pub each: Option<Each>,
    pub repeat: Option<Repeat>,
    pub always: bool,
    /// Whether its tool is on one of the project's servers, even if a built-in one has that name.
    pub is_served: bool,
    pub retry: u32,
    pub timeout: Option<Duration>,
    pub on_error: OnError,
    pub approval: Option<Approval>,
    pub once: Option<Template>,
    pub generates: Option<Data>,
    pub report: bool,
}

pub enum Action {
    Tool { name: String, arguments: Data },
    Model(Box<ModelStep>),
}

pub struct ModelStep {
    pub prompt: Template,
    pub system: Option<Template>,
    pub model: Option<Template>,
    pub fallback: Vec<Template>,
    pub agent: Option<String>,
    pub check: Option<Check>,
    pub batch: Option<Batch>,
    pub rules: ModelRules,
}

pub struct Batch {
    pub path: Template,
    pub tokens: Data,
}

/// The tool call that judges a model's answer.
pub struct Check {
    pub tool: String,
    pub arguments: Data,
}

pub struct Repeat {
    pub until: Template,
    pub max: u32,
}

pub struct Approval {
    pub question: Option<Template>,
}

impl Plan {
    /// Whether the workflow ships with specloom, and so has no file in the project.
    pub fn is_bundled(&self) -> bool {
        self.path.starts_with('<')
    }

    pub fn has_model_steps(&self) -> bool {
        self.graph.node_weights().any(|step| matches!(step.action, Action::Model(_)))
    }

    /// Everything that the templates of the steps and outputs refer to.
    pub fn uses(&self) -> Uses {
        let mut uses = Uses::default();
        for step in self.graph.node_weights() {
            uses.add(&step.uses());
        }
        let shown = self.print.iter().flatten().chain(&self.summary);
        for data in self.outputs.iter().map(|(_, data)| data).chain(shown) {
            uses.add(&data.uses());
        }
        uses
    }

    /// Whether any step of this workflow can write files, have effects, or store a `once` record or
    /// receipt.
    pub fn may_write(&self) -> bool {
        // A called workflow does not count here, as its own plan is checked separately.
        let only_reads = |name: &str| name.starts_with("workflow.") || builtin::only_reads(name);
        let may_write = |step: &Step| match &step.action {
            _ if step.once.is_some() || step.generates.is_some() || step.is_served => true,
            Action::Tool { name, .. } => !only_reads(name),
            Action::Model(llm) => {
                let Some(offered) = &llm.rules.tools else { return true };
                let check = llm.check.iter().map(|check| &check.tool);
                !offered.iter().chain(check).all(|name| only_reads(name))
            }
        };
        self.graph.node_weights().any(may_write)
    }

    /// The steps that `step` waits for, in the file's order.
    pub fn dependencies(&self, step: NodeIndex) -> Vec<(NodeIndex, Edge)> {
        let edges = self.graph.edges_directed(step, Direction::Incoming);
        let mut dependencies: Vec<_> = edges.map(|edge| (edge.source(), *edge.weight())).collect();
        dependencies.sort_by_key(|(index, _)| *index);
        dependencies
    }
}

impl ModelStep {
    /// The rendered system prompt, if the step has one.
    pub fn system_text(&self, context: &Context) -> Result<Option<String>, RenderError> {
        self.system.as_ref().map(|system| system.text(context)).transpose()
    }
}

impl Step {
    /// Everything that the step's templates refer to.
    pub fn uses(&self) -> Uses {
        let question = self.approval.as_ref().and_then(|approval| approval.question.as_ref());
        let mut templates: Vec<&Template> =
            self.condition.iter().chain(question).chain(&self.once).collect();
        let mut uses = Uses::default();
        if let Some(globs) = &self.generates {
            uses.add(&globs.uses());
        }
        match &self.action {
            Action::Tool { arguments, .. } => uses.add(&arguments.uses()),
            Action::Model(llm) => {
                if let Some(check) = &llm.check {
                    uses.add(&check.arguments.uses());
                }
                templates.extend([&llm.prompt].into_iter().chain(&llm.system).chain(&llm.model));
                templates.extend(&llm.fallback);
                if let Some(Batch { path, tokens }) = &llm.batch {
                    templates.push(path);
                    uses.add(&tokens.uses());
                }
            }
        }
        if let Some(each) = &self.each {
            uses.add(&each.uses());
        }
        for binding in &self.bindings {
            uses.add(&binding.uses);
        }
        templates.extend(self.repeat.as_ref().map(|repeat| &repeat.until));
        for template in templates {
            uses.add(&template.uses);
        }
        uses
    }

    /// The keys that change how the step runs, as graphs and history show them.
    pub fn marks(&self) -> Vec<&'static str> {
        let llm = match &self.action {
            Action::Model(llm) => Some(llm),
            Action::Tool { .. } => None,
        };
        let marks = [
            ("for_each", self.each.is_some()),
            ("if", self.condition.is_some()),
            ("approve", self.approval.is_some()),
            ("let", !self.bindings.is_empty()),
            ("repeat", self.repeat.is_some()),
            ("always", self.always),
            ("rules", llm.is_some_and(|llm| llm.rules.output.levels().is_some())),
            ("batch", llm.is_some_and(|llm| llm.batch.is_some())),
            ("fallback", llm.is_some_and(|llm| !llm.fallback.is_empty())),
        ];
        marks.into_iter().filter_map(|(mark, has)| has.then_some(mark)).collect()
    }

    /// Whether the step may call a model, directly or through a called workflow.
    pub fn may_ask(&self) -> bool {
        matches!(self.action, Action::Model(_)) || self.callee().is_some()
    }

    /// Whether the step's tool is a command, a web request or an MCP server's.
    pub fn calls_other_program(&self) -> bool {
        let Action::Tool { name, .. } = &self.action else { return false };
        self.callee().is_none()
            && (self.is_served
                || builtin::find(name).is_none_or(|tool| tool.spec().access.is_external()))
    }

    /// The workflow that the step calls, if it calls one.
    pub fn callee(&self) -> Option<&str> {
        match &self.action {
            Action::Tool { name, .. } => name.strip_prefix("workflow."),
            Action::Model(_) => None,
        }
    }

    /// Whether running the step on other files is free, and tells what those files alone give. A
    /// called workflow's steps are judged one by one.
    pub fn depends_only_on_files(&self) -> bool {
        let Action::Tool { name, .. } = &self.action else { return false };
        let is_local = !self.calls_other_program();
        // A search may pay for embeddings.
        let looks_further = name.starts_with("git.")
            || name.starts_with("trace.")
            || name == "openspec.links"
            || name == "context.search"
            || name == "context.pack";
        self.once.is_none() && self.generates.is_none() && is_local && !looks_further
    }
}
