//! What every command starts from: where the project is, a runtime, and Ctrl-C.

use std::cell::RefCell;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use super::approve::TerminalApprover;
use super::args::{Cli, Command, RunFlags, SharedFlags, is_path};
use super::progress::{Detail, Progress};
use super::signals::cancel_on_signal;
use super::{Exit, Invalid, console, locate};
use crate::documents::{Documents, propose};
use crate::engine::{
    Approver, Compiled, Engine, Options, Overrides, Project, Run, Target, real_path,
};
use crate::finding::Finding;
use crate::openspec::Schema;
use crate::system::STACK_BYTES;
use crate::text::{Source, encoding, yaml};
use crate::workflow::Program;
use crate::workspace::git::Scope;
use crate::workspace::{ProjectFs, Recovery, WatchSet, read_outer_file};

pub struct Session {
    pub root: PathBuf,
    /// What paths on the command line start from.
    base: PathBuf,
    pub detail: Detail,
    pub interrupt: CancellationToken,
    /// The files of the latest run. `begin` replaces them, as some commands make several runs.
    disk: RefCell<Option<Arc<ProjectFs>>>,
    watch_set: RefCell<Option<Arc<WatchSet>>>,
    pub engine: Arc<Engine>,
}

impl Session {
    pub fn new(Cli { global, command }: &Cli) -> Result<Self, Invalid> {
        let written = global.directory.as_deref().unwrap_or(Path::new("."));
        let base = dunce::canonicalize(written).map_err(|cause| {
            Finding::error("usage/folder", format!("cannot open `{}`: {cause}", written.display()))
        })?;
        let (root, package) = match global.directory {
            Some(_) => (base.as_path(), String::new()),
            None => locate::project(&base, &command.named_files()),
        };
        let mut engine = Engine::new(root, &Documents);
        // The answers are the whole repository's, so all of it says which are in use.
        if !matches!(command, Command::Answers(_)) {
            engine.package = package;
        }
        let detail = match (global.quiet, global.verbose) {
            (true, _) => Detail::Quiet,
            (_, true) => Detail::Verbose,
            _ => Detail::Normal,
        };
        Ok(Self {
            root: root.to_owned(),
            detail,
            interrupt: CancellationToken::new(),
            disk: RefCell::default(),
            watch_set: RefCell::default(),
            engine: Arc::new(engine),
            base,
        })
    }

    /// Runs a command, and then ends the servers that it started.
    pub fn block_on(
        &self,
        is_server: bool,
        command: impl Future<Output = Result<Exit, Invalid>>,
    ) -> Result<Exit, Invalid> {
        if is_server {
            self.engine.facts.make_long_lived();
        }
        let runtime = runtime(is_server)
            .map_err(|cause| Finding::error("usage/system", format!("cannot start: {cause}")))?;
        let outcome = runtime.block_on(async {
            cancel_on_signal(self.interrupt.clone());
            let outcome = command.await;
            self.engine.shut_down().await;
            outcome
        });
        // A prompt may still be waiting for a line that will never come.
        runtime.shutdown_background();
        // The process is about to end, which frees the facts faster than dropping each would.
        std::mem::forget(self.engine.facts.clone());
        if self.interrupt.is_cancelled() { Ok(Exit::Interrupted) } else { outcome }
    }

    /// Chooses where files come from, from now on.
    pub fn begin(
        &self,
        scope: &Scope,
        watch_set: Option<Arc<WatchSet>>,
    ) -> Result<Arc<ProjectFs>, Invalid> {
        let disk = self.engine.files()?.watched_by(watch_set.clone()).within(scope);
        let disk = Arc::new(disk.map_err(|message| Finding::error("usage/git", message))?);
        self.watch_set.replace(watch_set);
        self.disk.replace(Some(disk.clone()));
        Ok(disk)
    }

    pub fn disk(&self) -> Result<Arc<ProjectFs>, Invalid> {
        let begun = self.disk.borrow().clone();
        begun.map_or_else(|| self.begin(&Scope::default(), None), Ok)
    }

    pub fn open(
        &self,
        flags: Option<&RunFlags>,
        targets: &[Target],
    ) -> Result<Arc<Project>, Invalid> {
        self.open_with(
            flags.map(|flags| self.overrides(&flags.shared)).unwrap_or_default(),
            targets,
        )
    }

    pub fn overrides(&self, flags: &SharedFlags) -> Overrides {
        let answers = flags.answers.as_deref().map(|folder| self.path(folder));
        Overrides { model: flags.model.clone(), answers, ..Overrides::default() }
    }

    pub fn open_with(
        &self,
        overrides: Overrides,
        targets: &[Target],
    ) -> Result<Arc<Project>, Invalid> {
        let files = targets.iter().filter_map(|target| match target {
            Target::File { source, .. } => Some(source.path.clone()),
            Target::Named(_) => None,
        });
        let overrides = Overrides { workflow_files: files.collect(), ..overrides };
        Ok(self.engine.open_on(self.disk()?, overrides)?)
    }

    pub fn path(&self, written: &Path) -> PathBuf {
        self.base.join(written)
    }

    /// A workflow's name, or the path of its file.
    pub fn target(&self, written: &str) -> Result<Target, Invalid> {
        if !is_path(written) {
            return Ok(Target::Named(written.to_owned()));
        }
        let name =
            Path::new(written).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let source = self.read(Path::new(written))?;
        if !is_openspec_schema(&source.text) {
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
            name: propose::PROPOSE.to_owned(),
            source: propose::workflow(None, &folder, &schema, true).map_err(invalid)?,
        })
    }

    /// A file named on the command line, which may be anywhere.
    pub fn read(&self, written: &Path) -> Result<Source, Invalid> {
        let unreadable = |why: String| {
            Finding::error("usage/file", format!("cannot read `{}`: {why}", written.display()))
        };
        let (path, disk) = (real_path(&self.path(written)), self.disk()?);
        if let Ok(inside) = path.strip_prefix(&self.root) {
            let source = disk.source(&inside.to_string_lossy().replace('\\', "/"));
            let absent =
                if disk.scope().staged { "it is not staged" } else { "there is no such file" };
            let source = source.map_err(|error| unreadable(error.to_string()))?;
            return Ok(source.ok_or_else(|| unreadable(absent.into()))?);
        }
        let bytes = read_outer_file(&self.path(written));
        if let Some(watch_set) = self.watch_set.borrow().as_ref() {
            watch_set.note_outer_file(&path, &bytes);
        }
        let bytes = bytes.map_err(|cause| unreadable(cause.to_string()))?;
        let text = encoding::decode(&bytes).map_err(|cause| unreadable(cause.to_string()))?;
        Ok(Source::new(written.to_string_lossy().replace('\\', "/"), text))
    }

    /// Sets up a run, after completing the writes of any that crashed.
    pub fn start(
        &self,
        project: Arc<Project>,
        program: Program,
        options: Options,
    ) -> Result<Arc<Run>, Invalid> {
        self.start_showing(Arc::new(Progress::new(self.detail)), project, program, options)
    }

    pub fn start_showing(
        &self,
        progress: Arc<Progress>,
        project: Arc<Project>,
        program: Program,
        options: Options,
    ) -> Result<Arc<Run>, Invalid> {
        let approver = approver(progress.clone());
        let (run, recovery) = Engine::start(project, program, options, progress, approver)?;
        warn_of(&recovery);
        Ok(run)
    }
}

/// None without a terminal.
pub fn approver(progress: Arc<Progress>) -> Option<Arc<dyn Approver>> {
    let can_ask = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    can_ask.then(|| Arc::new(TerminalApprover::new(progress)) as Arc<dyn Approver>)
}

pub fn warn_of(recovery: &Recovery) {
    for note in recovery.notes() {
        console::warn(&note);
    }
}

fn is_openspec_schema(text: &str) -> bool {
    // The first test spares a workflow from being parsed twice.
    text.contains("artifacts") && {
        let (root, _) = yaml::parse(text);
        root.get("artifacts").is_some() && root.get("steps").is_none()
    }
}

/// The compiled workflows, if there is nothing wrong with them.
pub fn sound(compiled: Compiled) -> Result<Compiled, Invalid> {
    if compiled.findings.is_empty() { Ok(compiled) } else { Err(compiled.findings.into()) }
}

/// A command's own run is on the main thread, and one worker serves connections, timers and signals.
/// A server's runs are on the workers, whose stacks must then be as deep as the main thread's.
fn runtime(is_server: bool) -> std::io::Result<Runtime> {
    let cores = || std::thread::available_parallelism().map_or(2, |cores| cores.get().max(2));
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(if is_server { cores() } else { 1 }).thread_stack_size(STACK_BYTES);
    builder.enable_all().build()
}
