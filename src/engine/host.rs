//! The [`Engine`], through which the CLI, the watcher and both servers open a project and start runs.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::Map;
use tokio::task::JoinSet;

use super::{Approver, Compiled, Domain, Job, Mode, Options, Overrides, Project, Run, Target};
use crate::acp::Pool;
use crate::answers::OnMiss;
use crate::event::{Listener, NullListener};
use crate::finding::Finding;
use crate::storage::lock;
use crate::workflow::Program;
use crate::workspace::{FactCache, ProjectFs, Recovery};

const CHECK_JOBS: usize = 4;

/// Lives as long as the process. It opens the project anew for each run, so that each sees the
/// config as it is then, and keeps cached facts, MCP servers, coding agents and unfinished model
/// requests from run to run.
pub struct Engine {
    pub root: PathBuf,
    /// The package that commands are about, from the root. Empty for the whole project.
    pub package: String,
    domain: &'static dyn Domain,
    pub facts: Arc<FactCache>,
    agent_processes: Arc<Pool>,
    latest: Mutex<Option<Arc<Project>>>,
    /// MCP servers that are being stopped because their settings have changed.
    stopping: Mutex<JoinSet<()>>,
}

impl Engine {
    pub fn new(root: &Path, domain: &'static dyn Domain) -> Self {
        Self {
            root: root.to_owned(),
            package: String::new(),
            domain,
            facts: Arc::default(),
            agent_processes: Arc::default(),
            latest: Mutex::default(),
            stopping: Mutex::default(),
        }
    }

    /// The working tree. The caller may narrow it, as to git's index, before [`Self::open_on`].
    pub fn files(&self) -> Result<ProjectFs, Vec<Finding>> {
        self.facts.start_run();
        let files = ProjectFs::open(&self.root).map(|files| files.with_facts(self.facts.clone()));
        files.map_err(|cause| {
            let message = format!("cannot open `{}`: {cause}", self.root.display());
            vec![Finding::error("config/unreadable", message)]
        })
    }

    /// The project as it is now in the working tree.
    pub fn open(&self, overrides: Overrides) -> Result<Arc<Project>, Vec<Finding>> {
        self.open_on(Arc::new(self.files()?), overrides)
    }

    pub fn open_on(
        &self,
        files: Arc<ProjectFs>,
        overrides: Overrides,
    ) -> Result<Arc<Project>, Vec<Finding>> {
        let mut project =
            Project::open(files, overrides, self.domain, &self.package, &self.agent_processes)?;
        tracing::debug!(root = %self.root.display(), "project opened");
        let mut latest = lock(&self.latest);
        if let Some(earlier) = latest.take()
            && let Some(outdated) = project.reuse_from(&earlier)
        {
            lock(&self.stopping).spawn(async move { outdated.shut_down().await });
        }
        Ok(latest.insert(Arc::new(project)).clone())
    }

    /// Recovers from any run that crashed, and sets up a new one. The caller must pass the
    /// recovery's notes on to the user, as they are given only once.
    pub fn start(
        project: Arc<Project>,
        program: Program,
        options: Options,
        listener: Arc<dyn Listener>,
        approver: Option<Arc<dyn Approver>>,
    ) -> Result<(Arc<Run>, Recovery), Finding> {
        let recovery = project.recover()?;
        Ok((Run::new(project, program, options, listener, approver), recovery))
    }

    /// A dry run for the program's own lookups. It changes nothing, and stays out of history.
    pub fn start_quietly(
        project: Arc<Project>,
        program: Program,
        options: Options,
        listener: Arc<dyn Listener>,
    ) -> Arc<Run> {
        let options = Options { mode: Mode::DryRun, trigger: None, ..options };
        Run::new(project, program, options, listener, None)
    }

    /// The project's `check`, for an editor or a hook. Its steps that need a model, a command or a
    /// server are left out.
    pub fn quiet_check(project: Arc<Project>, options: Options) -> Result<Job, Vec<Finding>> {
        let Compiled { program, plans, findings } =
            project.compile(&[Target::Named("check".into())]);
        let Some(plan) = plans.first().filter(|_| findings.is_empty()).cloned() else {
            return Err(findings);
        };
        let options =
            Options { files_only: true, frozen: Some(OnMiss::Skip), jobs: CHECK_JOBS, ..options };
        let run = Self::start_quietly(project, program, options, Arc::new(NullListener));
        Ok(Job { run, plan, inputs: Map::new() })
    }

    /// A run of a workflow's test. It changes nothing but the recorded answers, and stays out of history.
    pub fn start_test(project: Arc<Project>, program: Program, options: Options) -> Arc<Run> {
        let options = Options { mode: Mode::Test, trigger: None, ..options };
        Run::new(project, program, options, Arc::new(NullListener), None)
    }

    /// Stops every MCP server and coding agent.
    pub async fn shut_down(&self) {
        let latest = lock(&self.latest).take();
        let stopping = std::mem::take(&mut *lock(&self.stopping));
        if let Some(project) = latest {
            project.servers.shut_down().await;
        }
        self.agent_processes.shut_down().await;
        stopping.join_all().await;
    }
}
