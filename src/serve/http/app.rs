//! The state that all requests share, and how each opens the project.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, Weak};

use axum::http::StatusCode;
use tokio::runtime::Handle;
use tokio::sync::{RwLock, broadcast, watch};
use tokio_util::sync::CancellationToken;

use super::api::launch::Start;
use super::error::ApiError;
use super::feed::ServerEvent;
use super::live::Live;
use crate::engine::{Approver, Engine, Options, Overrides, Project, Run};
use crate::event::NullListener;
use crate::history::History;
use crate::serve::link_cache::LinkCache;
use crate::storage::lock;
use crate::tools::mcp::Servers;
use crate::workflow::Program;
use crate::workspace::WatchSet;

const JOBS: usize = 16;
/// How many events a slow client may fall behind before it is told to start over.
const BACKLOG: usize = 1024;

pub struct App {
    pub stop: CancellationToken,
    pub events: broadcast::Sender<ServerEvent>,
    /// The runs under way that this server started, by id.
    pub live: Mutex<HashMap<i64, Arc<Live>>>,
    /// What would run each of the latest previews for real, by the preview's id.
    pub previews: Mutex<BTreeMap<i64, Start>>,
    /// The tool calls that the page can cancel, by ticket.
    pub calls: Mutex<HashMap<String, CancellationToken>>,
    /// What the reader has read since the files last changed.
    pub reads: watch::Sender<Arc<WatchSet>>,
    pub links: Arc<LinkCache>,
    /// The MCP servers of the project as it was last opened.
    pub servers: Mutex<Weak<Servers>>,
    pub engine: Arc<Engine>,
    /// Each piece of work holds a read lock, so that shutdown can wait until every run has undone
    /// its writes.
    busy: Arc<RwLock<()>>,
}

impl App {
    pub fn new(engine: Arc<Engine>, stop: CancellationToken) -> Self {
        Self {
            stop,
            events: broadcast::Sender::new(BACKLOG),
            live: Mutex::default(),
            previews: Mutex::default(),
            calls: Mutex::default(),
            reads: watch::Sender::new(WatchSet::new(&engine.root)),
            links: Arc::default(),
            servers: Mutex::default(),
            engine,
            busy: Arc::default(),
        }
    }

    /// Starts `work` on a thread of its own, as files and SQLite block. It goes on if the client
    /// goes away, so that no effect is left in doubt.
    pub fn spawn_blocking<T, W>(
        self: Arc<Self>,
        work: W,
    ) -> impl Future<Output = Result<T, ApiError>> + Send + use<T, W>
    where
        T: Send + 'static,
        W: AsyncFnOnce(&Self) -> Result<T, ApiError> + Send + 'static,
    {
        let busy = self.busy.clone().try_read_owned().ok().filter(|_| !self.stop.is_cancelled());
        let task = tokio::task::spawn_blocking(move || {
            let _busy = busy.ok_or_else(ending)?;
            Handle::current().block_on(work(&self))
        });
        let crashed = |why| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, format!("{why}"));
        async move { task.await.map_err(crashed)? }
    }

    /// Awaits `work` unless the server stops first. Use it for whatever waits on another program.
    pub async fn until_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, ApiError> {
        let done = self.stop.run_until_cancelled(work).await;
        done.ok_or_else(ending)
    }

    pub async fn wait_until_idle(&self) {
        drop(self.busy.write().await);
    }

    pub fn history(&self) -> Result<History, ApiError> {
        Ok(History::read(&self.engine.root)?.frozen()?)
    }

    /// The project as it is now.
    pub fn open(&self) -> Result<Arc<Project>, ApiError> {
        self.open_with(Overrides::default())
    }

    pub fn open_with(&self, overrides: Overrides) -> Result<Arc<Project>, ApiError> {
        let project = self.engine.open(overrides)?;
        *lock(&self.servers) = Arc::downgrade(&project.servers);
        Ok(project)
    }
}

fn ending() -> ApiError {
    ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "the server is ending")
}

pub fn options() -> Options {
    Options { jobs: JOBS, trigger: Some("api"), ..Options::default() }
}

/// Sets up a run, after completing the writes of any that crashed.
pub fn new_run(
    project: &Arc<Project>,
    program: Program,
    options: Options,
    approver: Option<Arc<dyn Approver>>,
) -> Result<Arc<Run>, ApiError> {
    // The API's clients follow a run through history, so nothing listens.
    let (run, recovery) =
        Engine::start(project.clone(), program, options, Arc::new(NullListener), approver)?;
    // A problem is reported only once, and a refusal is the API's only way to pass it on.
    if !recovery.problems.is_empty() {
        let notes = recovery.notes().join("\n");
        return Err(ApiError::conflict(format!("{notes}\nnothing ran; ask again")));
    }
    Ok(run)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::documents::Documents;

    #[test]
    fn a_lone_note_about_a_killed_step_is_told_once() {
        let root = tempfile::tempdir().unwrap();
        let note = r#"{"version": 1, "files": {"a": {"before": null, "written": []}}}"#;
        fs::create_dir_all(root.path().join(".specloom/unfinished")).unwrap();
        fs::write(root.path().join(".specloom/unfinished/1.json"), note).unwrap();
        fs::write(root.path().join("a"), "edited since").unwrap();
        let app =
            App::new(Arc::new(Engine::new(root.path(), &Documents)), CancellationToken::new());
        let project = app.open().map_err(ApiError::message).unwrap();
        let start = || new_run(&project, project.compile(&[]).program, options(), None);
        let told = || start().map(drop).map_err(ApiError::message);
        assert!(told().unwrap_err().starts_with("`a` holds the work of a step"));
        assert_eq!(told(), Ok(()));
    }
}
