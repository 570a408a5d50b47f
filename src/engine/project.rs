//! An opened project: its config, path policy, MCP servers and model clients.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use futures_util::future::join_all;
use serde_json::{Map, Value};

use super::Domain;
use crate::acp::{CodingAgents, Pool};
use crate::agent::ModelBackend;
use crate::answers::{Answers, KeyedMutex, OnMiss};
use crate::config::{self, Config, ModelName, STATE_FOLDER};
use crate::event::ToolSpec;
use crate::finding::Finding;
use crate::llm::{Clients, Sampler};
use crate::text::Source;
use crate::text::glob::name_matches;
use crate::tools::mcp::{self, Servers};
use crate::tools::{builtin, unknown_tool};
use crate::workflow::{self, Compiler, Generator, Plan, Program};
use crate::workspace::{self, PathPolicy, ProjectFs, Recovery, View, Workspace, WriteTarget};

#[derive(Clone)]
pub struct Project {
    pub disk: Arc<ProjectFs>,
    pub config: Arc<Config>,
    pub servers: Arc<Servers>,
    pub fence: Arc<PathPolicy>,
    pub answers: PathBuf,
    questions: KeyedMutex,
    pub model: Option<ModelName>,
    pub clients: Arc<Clients>,
    pub coding_agents: Arc<CodingAgents>,
    pub(super) sampler: Option<Arc<dyn Sampler>>,
    pub(super) domain: &'static dyn Domain,
}

/// What the command line sets in the place of the config.
#[derive(Default, Clone)]
pub struct Overrides {
    pub model: Option<String>,
    /// The folder of recorded answers, as an absolute path.
    pub answers: Option<PathBuf>,
    /// Workflows that are run by their path, which is then protected like the workflow folder.
    pub workflow_files: Vec<String>,
    /// The MCP client that answers for `model: client`.
    pub sampler: Option<Arc<dyn Sampler>>,
}

#[derive(Clone)]
pub enum Target {
    Named(String),
    File { name: String, source: Source },
}

impl Target {
    pub fn name(&self) -> &str {
        let (Self::Named(name) | Self::File { name, .. }) = self;
        name
    }
}

pub struct Compiled {
    pub program: Program,
    /// The plans of the targets that compiled, in their order.
    pub plans: Vec<Arc<Plan>>,
    pub findings: Vec<Finding>,
}

impl Project {
    pub(super) fn open(
        disk: Arc<ProjectFs>,
        overrides: Overrides,
        domain: &'static dyn Domain,
        package: &str,
        agent_processes: &Arc<Pool>,
    ) -> Result<Self, Vec<Finding>> {
        let unreadable = |message: String| vec![Finding::error("config/unreadable", message)];
        let root = &disk.root().to_owned();
        let mut config =
            match disk.source(config::FILE_NAME).map_err(|error| unreadable(error.to_string()))? {
                Some(source) => Config::parse(&source)?,
                None if !matches!(disk.source("specloom.yml"), Ok(None)) => {
                    return Err(unreadable(format!(
                        "rename `specloom.yml` to `{}`",
                        config::FILE_NAME
                    )));
                }
                None => Config::default(),
            };
        let open = |path: &str| Ok(disk.source(&workspace::path::normalize(path)?)?);
        config.import(root, open).map_err(|finding| vec![finding])?;
        check_tool_policy(&config)?;
        let written = overrides.model.or_else(|| config::variable("SPECLOOM_MODEL"));
        let model =
            written.as_ref().or(config.model.as_ref()).map(|written| config.model_name(written));
        let model = model
            .transpose()
            .map_err(|(message, hint)| vec![Finding::error("usage/model", message).hint(hint)])?;
        let default_answers = format!("{STATE_FOLDER}/answers");
        let configured = real_path(&root.join(config.answers.as_ref().unwrap_or(&default_answers)));
        let answers = overrides.answers.as_deref().map_or_else(|| configured.clone(), real_path);
        // The configured folder stays hidden too, or a listing would depend on `--answers`.
        let inside =
            [&answers, &configured].into_iter().filter_map(|folder| folder.strip_prefix(root).ok());
        let inside: Vec<String> =
            inside.map(|folder| folder.to_string_lossy().replace('\\', "/")).collect();
        if inside.iter().any(String::is_empty) {
            return Err(unreadable(
                "answers need a folder of their own, not the project's root".into(),
            ));
        }
        let mut fence = PathPolicy::new(&config, &inside).map_err(unreadable)?;
        overrides.workflow_files.iter().for_each(|path| fence.protect(path, "a workflow"));
        // Imported server lists are protected, as they say which programs are started.
        let imports =
            config.import_servers.iter().flat_map(|path| workspace::path::normalize(path));
        imports.for_each(|path| fence.protect(&path, "a list of MCP servers"));
        let search_fence = PathPolicy::new(&config, &inside).map_err(unreadable)?;
        let config = Arc::new(Config { package: package.to_owned(), ..config });
        fence.add_write_rules(domain.write_rules(disk.clone(), search_fence, config.clone()));
        Ok(Self {
            disk,
            servers: Arc::new(Servers::new(&config, root)),
            clients: Arc::new(Clients::new(&config, root)),
            coding_agents: Arc::new(CodingAgents::new(&config, root, agent_processes)),
            fence: Arc::new(fence),
            config,
            answers,
            questions: KeyedMutex::default(),
            model,
            domain,
            sampler: overrides.sampler,
        })
    }

    /// Takes over what should outlast a run: the unfinished model requests and the running servers.
    /// Returns the earlier servers if their settings have changed, for the caller to stop.
    pub(super) fn reuse_from(&mut self, earlier: &Self) -> Option<Arc<Servers>> {
        self.questions = earlier.questions.clone();
        let settings = |config: &Config| {
            let keys: Vec<&str> = config.key_variables().collect();
            format!("{:?}", (&config.servers, &config.permissions.launchers, keys))
        };
        if settings(&self.config) != settings(&earlier.config) {
            return Some(earlier.servers.clone());
        }
        self.servers = earlier.servers.clone();
        None
    }

    pub fn backend(&self, model: &ModelName) -> Result<ModelBackend<'_>, String> {
        Ok(match self.coding_agents.get(&model.provider) {
            _ if model.is_sampled() => ModelBackend::Sampling(self.sampler.as_deref()),
            Some(agent) => ModelBackend::CodingAgent(agent),
            None => ModelBackend::Provider(self.clients.get(&model.provider)?),
        })
    }

    /// The name by which the project's model was chosen.
    pub fn written_model(&self) -> Option<String> {
        self.model.as_ref().map(|model| model.written.clone())
    }

    /// Completes or undoes the writes of a run that crashed.
    pub fn recover(&self) -> Result<Recovery, Finding> {
        if self.disk.scope().staged || self.disk.is_remote() {
            return Ok(Recovery::default());
        }
        workspace::recover(&self.disk)
            .map_err(|error| Finding::error("run/journal", error.to_string()))
    }

    pub fn answers(&self, on_miss: OnMiss, refresh: Option<SystemTime>) -> Answers {
        Answers::new(
            self.disk.clone(),
            self.answers.clone(),
            self.questions.clone(),
            on_miss,
            refresh,
        )
    }

    /// A view for reading files outside any run.
    pub fn view(&self) -> Arc<View> {
        let workspace =
            Workspace::new(self.disk.clone(), self.fence.clone(), WriteTarget::InMemory);
        View::new(&workspace, None)
    }

    pub fn own_workflows(&self) -> Result<Vec<Target>, Finding> {
        Ok(workflow::names(&self.disk, &self.config)?.into_iter().map(Target::Named).collect())
    }

    pub fn bundled_workflows(&self) -> impl Iterator<Item = String> {
        workflow::bundled_names(self.domain.generated_workflows())
    }

    /// The project's own workflows and the bundled ones, sorted by name.
    pub fn all_workflows(&self) -> Result<Vec<Target>, Finding> {
        let names =
            workflow::names(&self.disk, &self.config)?.into_iter().chain(self.bundled_workflows());
        Ok(names.collect::<BTreeSet<_>>().into_iter().map(Target::Named).collect())
    }

    pub fn compile(&self, targets: &[Target]) -> Compiled {
        self.compile_for(targets, &Map::new())
    }

    /// Compiles for a run with these `inputs`, on which a generated workflow's steps may depend.
    pub fn compile_for(&self, targets: &[Target], inputs: &Map<String, Value>) -> Compiled {
        self.compile_with(targets, inputs, Vec::new())
    }

    /// What a lone call of `tool` needs: the workflow, if the tool is one.
    pub fn compile_for_call(&self, tool: &str, inputs: &Map<String, Value>) -> Compiled {
        let workflow = tool.strip_prefix("workflow.").map(|name| Target::Named(name.to_owned()));
        self.compile_for(workflow.as_slice(), inputs)
    }

    /// Starts the servers that the targets use, and checks their calls too.
    pub async fn compile_connected(&self, targets: &[Target]) -> Compiled {
        let used = self.compile(targets).program.servers;
        let servers = self.servers.iter().filter(|server| used.contains(server.name()));
        let listings =
            join_all(servers.map(|server| async { (server.name(), server.tools().await) })).await;
        let mut known = Vec::new();
        let mut unreachable = Vec::new();
        for (server, listing) in listings {
            match listing {
                Ok(tools) => {
                    known.push((server, tools.iter().map(|tool| tool.spec().clone()).collect()))
                }
                Err(message) => unreachable.push(Finding::error("config/server", message)),
            }
        }
        let mut compiled = self.compile_with(targets, &Map::new(), known);
        compiled.findings.extend(unreachable);
        compiled
    }

    /// `servers` are the MCP servers whose tools are known, each with its name.
    fn compile_with(
        &self,
        targets: &[Target],
        inputs: &Map<String, Value>,
        servers: Vec<(&str, Vec<Arc<ToolSpec>>)>,
    ) -> Compiled {
        let generator = Generator {
            names: self.domain.generated_workflows(),
            generate: &|name| self.domain.generate(name, self, inputs),
        };
        let mut compiler = Compiler::new(&self.disk, &self.config, &self.fence, generator);
        for (server, tools) in servers {
            compiler.know_server(server, tools);
        }
        let from_files = targets.iter().map(|target| match target {
            Target::Named(name) => {
                compiler.add_named(name);
                None
            }
            Target::File { name, source } => compiler.add_source(name, source.clone()),
        });
        let from_files: Vec<_> = from_files.collect();
        let (program, findings) = compiler.finish();
        tracing::debug!(workflows = program.plans.len(), errors = findings.len(), "compiled");
        let plans = targets.iter().zip(from_files).filter_map(|(target, from_file)| match target {
            Target::Named(name) => program.plans.get(name).cloned(),
            Target::File { .. } => from_file,
        });
        Compiled { plans: plans.collect(), program, findings }
    }
}

/// Refuses an `allow` or `deny` pattern that matches no tool, as a misspelt one would deny nothing.
fn check_tool_policy(config: &Config) -> Result<(), Vec<Finding>> {
    let known: Vec<String> = builtin::names().map(str::to_owned).collect();
    // The tools of these servers are not known until a run starts.
    let reserved = config::BUILT_IN_SERVERS
        .into_iter()
        .filter(|server| !known.iter().any(|name| name.starts_with(&format!("{server}."))));
    let unlisted: Vec<&str> = reserved.chain(config.servers.keys().map(String::as_str)).collect();
    let idle = config.tool_patterns().filter(|pattern| {
        !known.iter().any(|name| name_matches(pattern, name))
            && !unlisted.iter().any(|server| mcp::may_match(pattern, server))
            // A file that is absent here may hold the server in another clone.
            && (config.absent_imports.is_empty()
                || config::BUILT_IN_SERVERS.iter().any(|server| mcp::may_match(pattern, server)))
    });
    let findings = idle.map(|pattern| {
        let finding = Finding::error(
            "config/unknown-tool",
            format!("`{pattern}`, under `allow` or `deny`, matches no tool"),
        );
        finding.at(config::FILE_NAME, None).hint(unknown_tool(pattern, &known, config).1)
    });
    let findings: Vec<Finding> = findings.collect();
    if findings.is_empty() { Ok(()) } else { Err(findings) }
}

/// An absolute path with its links and `..` resolved, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut real, component| {
        match component {
            Component::ParentDir => drop(real.pop()),
            other => real.push(other),
        }
        dunce::canonicalize(&real).unwrap_or(real)
    })
}
