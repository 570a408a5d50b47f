//! Compiles workflows, and every workflow that they call, into one [`Program`].

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::definition::StepFile;
use super::document::{Document, check_name};
use super::{Plan, action, bindings, graph, step};
use crate::config::Config;
use crate::event::ToolSpec;
use crate::finding::{self, Finding};
use crate::template::{Data, Role, Scope, Shape, Template, Templates};
use crate::text::format::suggest;
use crate::text::yaml::Node;
use crate::text::{Problem, Source};
use crate::workspace::{PathPolicy, ProjectFs, bundled_below, bundled_source};

const ENDINGS: [&str; 2] = [".yaml", ".yml"];

/// The compiler's output: the plans, and the templates and servers that they need to run.
pub struct Program {
    pub templates: Templates,
    /// The project's workflows that were asked for or are called, by name.
    pub plans: BTreeMap<String, Arc<Plan>>,
    /// The same workflows as tool specs, including workflows whose steps have errors.
    pub specs: BTreeMap<String, Arc<ToolSpec>>,
    /// The MCP servers that the workflows use.
    pub servers: BTreeSet<String>,
}

impl Program {
    /// Whether the workflow, or one that its steps call, has a step with `always`.
    pub fn has_always_steps(&self, name: &str) -> bool {
        let (mut waiting, mut seen) = (vec![name], BTreeSet::from([name]));
        while let Some(name) = waiting.pop() {
            for step in self.plans.get(name).into_iter().flat_map(|plan| plan.graph.node_weights())
            {
                if step.always {
                    return true;
                }
                waiting.extend(step.callee().filter(|callee| seen.insert(callee)));
            }
        }
        false
    }
}

/// Makes the bundled workflows that have no file.
#[derive(Clone, Copy)]
pub struct Generator<'a> {
    pub names: &'a [&'a str],
    pub generate: &'a dyn Fn(&str) -> Result<Source, String>,
}

/// Compiles the workflows that are added to it, and collects every error as a finding.
pub struct Compiler<'a> {
    pub(super) disk: &'a ProjectFs,
    pub(super) config: &'a Config,
    pub(super) fence: &'a PathPolicy,
    pub(super) generator: Generator<'a>,
    /// The tools of each MCP server that has listed them, by server name.
    pub(super) external: HashMap<String, Vec<Arc<ToolSpec>>>,
    pub(super) program: Program,
    pub(super) findings: Vec<Finding>,
    /// The parsed workflows by name. `None` marks an unreadable file, which is already reported.
    documents: HashMap<String, Option<Arc<Document>>>,
    /// Workflows that are parsed but not yet compiled.
    waiting: Vec<Arc<Document>>,
}

/// A compilation unit: the compiler, and the source file that its errors point into.
pub(super) struct Unit<'c, 'a> {
    pub compiler: &'c mut Compiler<'a>,
    pub source: &'c Arc<Source>,
}

/// The names of the project's own workflows, sorted. None of them is parsed.
pub fn names(disk: &ProjectFs, config: &Config) -> Result<Vec<String>, Finding> {
    let files = disk.files_below(&config.paths.workflows);
    let files = files.map_err(|error| Finding::error("workflow/unreadable", error.to_string()))?;
    let visible = files.iter().filter(|file| !file.contains('/') && !file.starts_with('.'));
    let names =
        visible.filter_map(|file| ENDINGS.iter().find_map(|ending| file.strip_suffix(ending)));
    Ok(names.map(str::to_owned).collect::<BTreeSet<_>>().into_iter().collect())
}

/// The names of the bundled workflows: those with a file, and then the `generated` ones.
pub fn bundled_names(generated: &[&str]) -> impl Iterator<Item = String> {
    bundled_below("workflows")
        .map(|file| file.trim_end_matches(".yaml").to_owned())
        .chain(generated.iter().map(ToString::to_string))
}

impl<'a> Compiler<'a> {
    pub fn new(
        disk: &'a Arc<ProjectFs>,
        config: &'a Config,
        fence: &'a PathPolicy,
        generator: Generator<'a>,
    ) -> Self {
        let templates = Templates::new(disk.clone(), &config.paths.templates);
        Self {
            disk,
            config,
            fence,
            generator,
            external: HashMap::new(),
            program: Program {
                templates,
                plans: BTreeMap::new(),
                specs: BTreeMap::new(),
                servers: BTreeSet::new(),
            },
            findings: Vec::new(),
            documents: HashMap::new(),
            waiting: Vec::new(),
        }
    }

    /// Registers an MCP server's tools, so that calls to them are checked like built-in calls.
    pub fn know_server(&mut self, server: &str, tools: Vec<Arc<ToolSpec>>) {
        self.external.insert(server.to_owned(), tools);
    }

    /// Adds a project or bundled workflow. The finished program holds its plan under `name`.
    pub fn add_named(&mut self, name: &str) {
        if self.document(name).is_err() {
            let folder = &self.config.paths.workflows;
            let hint = suggest(
                name,
                self.workflow_names()
                    .into_iter()
                    .chain(bundled_names(self.generator.names))
                    .collect::<BTreeSet<_>>(),
            );
            let message = format!("there is no workflow `{name}` in `{folder}/`");
            self.findings.push(Finding::error("usage/unknown-workflow", message).hint(hint));
        }
    }

    /// Compiles a workflow from any file. Other workflows cannot call it.
    pub fn add_source(&mut self, name: &str, source: Source) -> Option<Arc<Plan>> {
        let document = Document::parse(name, source, &mut self.findings);
        self.plan(&document)
    }

    /// Compiles the queued workflows. The program holds each one that compiled, even if others
    /// failed.
    pub fn finish(mut self) -> (Program, Vec<Finding>) {
        while let Some(document) = self.waiting.pop() {
            let plan = self.plan(&document);
            self.program.specs.insert(document.name.clone(), document.spec.clone());
            self.program.plans.extend(plan.map(|plan| (document.name.clone(), plan)));
        }
        finding::sort(&mut self.findings);
        (self.program, self.findings)
    }

    pub(super) fn workflow_names(&mut self) -> Vec<String> {
        match names(self.disk, self.config) {
            Ok(names) => names,
            Err(finding) => {
                self.findings.push(finding);
                Vec::new()
            }
        }
    }

    /// Loads a workflow once and queues it to be compiled. `Err` means that no workflow has this
    /// name, and `Ok(None)` that its file is unreadable.
    pub(super) fn document(&mut self, name: &str) -> Result<Option<Arc<Document>>, ()> {
        if let Some(known) = self.documents.get(name) {
            return Ok(known.clone());
        }
        if name.contains(['/', '\\']) {
            return Err(());
        }
        let paths = ENDINGS.map(|ending| format!("{}/{name}{ending}", self.config.paths.workflows));
        let loaded = match paths.each_ref().map(|path| self.disk.source(path)) {
            [Ok(None), Ok(None)] if self.generator.names.contains(&name) => {
                (self.generator.generate)(name)
            }
            [Ok(None), Ok(None)] => {
                Ok(bundled_source(&format!("workflows/{name}.yaml")).ok_or(())?)
            }
            [Ok(Some(source)), Ok(None)] | [Ok(None), Ok(Some(source))] => Ok(source),
            [Err(error), _] | [_, Err(error)] => Err(error.to_string()),
            _ => Err(format!("both `{}` and `{}` exist; keep one", paths[0], paths[1])),
        };
        let document = match loaded {
            Ok(source) => Some(Arc::new(Document::parse(name, source, &mut self.findings))),
            Err(message) => {
                self.findings.push(Finding::error("workflow/unreadable", message));
                None
            }
        };
        self.waiting.extend(document.clone());
        self.documents.insert(name.to_owned(), document.clone());
        Ok(document)
    }

    fn plan(&mut self, document: &Document) -> Option<Arc<Plan>> {
        let findings_before = self.findings.len();
        let mut unit = Unit { compiler: self, source: &document.source };
        let entries = document.entries("steps");
        let default_file = StepFile::default();
        let file_of = |id: &str| document.file.steps.get(id).unwrap_or(&default_file);
        // Work out every step's output shape first, since any template may refer to any step.
        let heads: Vec<_> =
            entries.iter().map(|one| action::head(&mut unit, one, file_of(&one.key))).collect();
        let shapes =
            entries.iter().zip(&heads).map(|(one, head)| (&one.key, step::shape(one, head)));
        let variables = unit.compiler.config.permissions.env.iter().map(|name| (name, Shape::Text));
        let names = [
            ("inputs", document.inputs.shape()),
            ("steps", Shape::record(Role::Steps, shapes)),
            ("model", Shape::Text),
            ("env", Shape::record(Role::Env, variables)),
        ];
        let mut scope = Scope {
            names: names.map(|(name, shape)| (name.into(), shape)).into(),
            ..Scope::default()
        };
        let bindings = bindings::compile(&mut unit, &document.root, &mut scope);
        let steps = entries.iter().zip(heads).map(|(entry, head)| {
            let mut problems = Vec::new();
            check_name(entry, "a step's id", &mut problems);
            unit.report_all(problems);
            step::compile(
                &mut unit,
                entry,
                document.source.line_of(entry.key_span.start),
                file_of(&entry.key),
                head,
                &scope,
            )
        });
        let steps = steps.collect();
        let graph = graph::build(&mut unit, entries, steps);
        let outputs = document.entries("outputs").iter();
        let outputs = outputs.map(|one| (one.key.clone(), unit.data(&one.value, &scope))).collect();
        let summary = document.root.get("summary").map(|node| unit.data(node, &scope));
        let print = ["text", "markdown"]
            .map(|format| Some(unit.data(document.root.get("print")?.get(format)?, &scope)));
        if !document.is_sound || self.findings.len() != findings_before {
            return None;
        }
        Some(Arc::new(Plan {
            name: document.name.clone(),
            path: document.source.path.clone(),
            source: document.source.clone(),
            description: document.file.description.clone(),
            inputs: document.inputs.clone(),
            bindings,
            graph,
            outputs,
            summary,
            print,
            spec: document.spec.clone(),
        }))
    }
}

impl Unit<'_, '_> {
    pub fn report(&mut self, problem: Problem) {
        self.compiler.findings.push(Finding::from_problem("workflow", self.source, problem));
    }

    pub fn report_all(&mut self, problems: Vec<Problem>) {
        for problem in problems {
            self.report(problem);
        }
    }

    pub fn text(&mut self, node: &Node, scope: &Scope) -> Template {
        let Compiler { program, findings, .. } = &mut *self.compiler;
        program.templates.text(self.source, node, scope, findings)
    }

    pub fn expression(&mut self, node: &Node, scope: &Scope) -> Template {
        let Compiler { program, findings, .. } = &mut *self.compiler;
        program.templates.expression(self.source, node, scope, findings)
    }

    pub fn data(&mut self, node: &Node, scope: &Scope) -> Data {
        let Compiler { program, findings, .. } = &mut *self.compiler;
        program.templates.data(self.source, node, scope, findings)
    }
}
