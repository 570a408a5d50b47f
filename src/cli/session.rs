//! What every command starts from: where the project is, a runtime, and Ctrl-C.

use std::cell::OnceCell;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use super::approve::TerminalApprover;
use super::args::{Global, RunFlags, is_path};
use super::progress::{Detail, Progress};
use super::signals::cancel_on_signal;
use super::{Exit, Invalid, console};
use crate::config;
use crate::engine::{Approver, Compiled, Options, Overrides, Project, Run, Target};
use crate::finding::Finding;
use crate::openspec::Schema;
use crate::text::{Source, encoding, yaml};
use crate::workflow::{Program, from_schema};

pub struct Session {
    root: PathBuf,
    /// What paths on the command line start from.
    base: PathBuf,
    pub detail: Detail,
    pub interrupt: CancellationToken,
    project: OnceCell<Arc<Project>>,
}

impl Session {
    pub fn new(global: &Global) -> Result<Self, Invalid> {
        let written = global.directory.as_deref().unwrap_or(Path::new("."));
        let base = written.canonicalize().map_err(|cause| {
            Finding::error("usage/folder", format!("cannot open `{}`: {cause}", written.display()))
        })?;
        let is_root = |folder: &&Path| {
            folder.join(config::FILE_NAME).exists()
                || folder.join("openspec").is_dir()
                || folder.join(".git").exists()
        };
        let root =
            base.ancestors().find(is_root).filter(|_| global.directory.is_none()).unwrap_or(&base);
        let detail = match (global.quiet, global.verbose) {
            (true, _) => Detail::Quiet,
            (_, true) => Detail::Verbose,
            _ => Detail::Normal,
        };
        Ok(Self {
            root: root.to_owned(),
            base,
            detail,
            interrupt: CancellationToken::new(),
            project: OnceCell::new(),
        })
    }

    /// Runs a command, and then ends the servers that it started.
    pub fn block_on(
        &self,
        command: impl Future<Output = Result<Exit, Invalid>>,
    ) -> Result<Exit, Invalid> {
        let runtime = runtime()
            .map_err(|cause| Finding::error("usage/system", format!("cannot start: {cause}")))?;
        let outcome = runtime.block_on(async {
            cancel_on_signal(self.interrupt.clone());
            let outcome = command.await;
            if let Some(project) = self.project.get() {
                project.servers.shut_down().await;
            }
            outcome
        });
        // A prompt may still be waiting for a line that will never come.
        runtime.shutdown_background();
        if self.interrupt.is_cancelled() { Ok(Exit::Interrupted) } else { outcome }
    }

    pub fn open(
        &self,
        flags: Option<&RunFlags>,
        targets: &[Target],
    ) -> Result<Arc<Project>, Invalid> {
        self.open_for(None, flags, targets)
    }

    /// `change` is the run's input of that name, which decides the steps of `propose`.
    pub fn open_for(
        &self,
        change: Option<&str>,
        flags: Option<&RunFlags>,
        targets: &[Target],
    ) -> Result<Arc<Project>, Invalid> {
        let files = targets.iter().filter_map(|target| match target {
            Target::File { source, .. } => Some(source.path.clone()),
            Target::Named(_) => None,
        });
        let overrides = Overrides {
            model: flags.and_then(|flags| flags.model.clone()),
            answers: flags
                .and_then(|flags| flags.answers.as_ref())
                .map(|folder| self.base.join(folder)),
            workflow_files: files.collect(),
            change: change.map(str::to_owned),
        };
        let project = Arc::new(Project::open(&self.root, overrides)?);
        Ok(self.project.get_or_init(|| project).clone())
    }

    /// A workflow's name, or the path of its file.
    pub fn target(&self, written: &str) -> Result<Target, Invalid> {
        if !is_path(written) {
            return Ok(Target::Named(written.to_owned()));
        }
        let name =
            Path::new(written).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let source = self.read(Path::new(written))?;
        let (root, _) = yaml::parse(&source.text);
        if root.get("artifacts").is_none() || root.get("steps").is_some() {
            return Ok(Target::File { name, source });
        }
        // An OpenSpec schema goes by its folder's name.
        let invalid = |why: String| {
            Finding::error("workflow/schema", format!("the schema is invalid: {why}"))
                .at(&source.path, None)
        };
        let schema = Schema::parse(&source.text).map_err(invalid)?;
        let path = self.base.join(written);
        let folder = path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        Ok(Target::File {
            name: from_schema::PROPOSE.to_owned(),
            source: from_schema::workflow(&folder, &schema),
        })
    }

    /// A file named on the command line, which may be anywhere.
    pub fn read(&self, written: &Path) -> Result<Source, Invalid> {
        let path = self.base.join(written);
        let unreadable = |why: String| {
            Finding::error("usage/file", format!("cannot read `{}`: {why}", written.display()))
        };
        let bytes = std::fs::read(&path).map_err(|cause| unreadable(cause.to_string()))?;
        let text = encoding::decode(&bytes).map_err(|cause| unreadable(cause.to_string()))?;
        let real = path.canonicalize().unwrap_or(path);
        let shown = real.strip_prefix(&self.root).unwrap_or(written);
        Ok(Source::new(shown.to_string_lossy().replace('\\', "/"), text))
    }

    /// Sets up a run, after completing the writes of any that crashed.
    pub fn start(
        &self,
        project: Arc<Project>,
        program: Program,
        options: Options,
    ) -> Result<Arc<Run>, Invalid> {
        project.recover()?.iter().for_each(|note| console::warn(note));
        let progress = Arc::new(Progress::new(self.detail));
        let can_ask = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
        let approver =
            can_ask.then(|| Arc::new(TerminalApprover::new(progress.clone())) as Arc<dyn Approver>);
        Ok(Run::new(project, program, options, progress, approver))
    }
}

/// The compiled workflows, if there is nothing wrong with them.
pub fn sound(compiled: Compiled) -> Result<Compiled, Invalid> {
    if compiled.findings.is_empty() { Ok(compiled) } else { Err(compiled.findings.into()) }
}

/// The run itself is on the main thread. The worker serves connections, timers and signals.
fn runtime() -> std::io::Result<Runtime> {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()
}
