//! The life cycle of one MCP server: connecting on first use, and reconnecting when it is lost.

use std::mem;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::backoff::RestartBackoff;
use super::launch::{Endpoint, Launch};
use super::remote::Remote;
use super::session::Session;
use super::{handshake, tool};
use crate::config::{self, Config};
use crate::storage::lock;
use crate::tools::{Failure, FailureKind, Tool};

/// How long a list of tools is cached. Servers of the newest revision do not say when it changes.
const TOOL_LIST_TTL: Duration = Duration::from_secs(300);

#[derive(Debug, Clone, PartialEq)]
pub enum Status {
    Disconnected,
    Connecting,
    Connected,
    Error(String),
}

/// One configured MCP server, whether it is connected or not.
pub struct Server {
    name: String,
    config: Arc<Config>,
    root: PathBuf,
    /// Given to the server's tools, which outlast a connection.
    itself: Weak<Self>,
    /// Held while connecting, so that parallel first calls share one process.
    state: tokio::sync::Mutex<State>,
    /// Separate from `state`, so that it can be read while connecting.
    status: Mutex<(Status, Weak<Session>)>,
    /// Cancels the callers that are connecting, or waiting to.
    closing: Mutex<CancellationToken>,
}

#[derive(Default)]
struct State {
    connection: Option<Connection>,
    backoff: RestartBackoff,
}

#[derive(Clone)]
pub(super) struct Connection {
    pub session: Arc<Session>,
    tools: Arc<[Arc<dyn Tool>]>,
    listed: Instant,
}

/// Resets the status if the future that was connecting is dropped.
struct Connecting<'a>(&'a Server);

impl Drop for Connecting<'_> {
    fn drop(&mut self) {
        let status = &mut lock(&self.0.status).0;
        if *status == Status::Connecting {
            *status = Status::Disconnected;
        }
    }
}

impl Server {
    pub(super) fn new(name: &str, config: &Arc<Config>, root: &Path) -> Arc<Self> {
        Arc::new_cyclic(|itself| Self {
            name: name.to_owned(),
            config: config.clone(),
            root: root.to_owned(),
            itself: itself.clone(),
            state: Default::default(),
            status: Mutex::new((Status::Disconnected, Weak::new())),
            closing: Mutex::default(),
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The secrets that the server is given, which must not be shown.
    pub fn secrets(&self) -> Vec<String> {
        let launch = Launch::new(&self.name, &self.config, &self.root);
        launch.map(|launch| launch.secrets).unwrap_or_default()
    }

    /// The current status. This never waits for a connection.
    pub fn status(&self) -> Status {
        let (status, session) = lock(&self.status).clone();
        match status {
            Status::Connected if session.upgrade().is_none_or(|session| session.is_closed()) => {
                Status::Error("the connection was lost; the next call makes a new one".into())
            }
            Status::Disconnected => match Launch::new(&self.name, &self.config, &self.root) {
                Ok(_) => Status::Disconnected,
                Err(why) => Status::Error(self.start_error(&why)),
            },
            status => status,
        }
    }

    /// The server's tools. Starts the server if it is not running, or has died.
    pub async fn tools(&self) -> Result<Arc<[Arc<dyn Tool>]>, String> {
        Ok(self.connection().await?.tools)
    }

    pub fn settings(&self) -> &config::Server {
        &self.config.servers[&self.name]
    }

    pub(super) fn remote(&self) -> Result<Remote, String> {
        match Launch::new(&self.name, &self.config, &self.root)?.endpoint {
            Endpoint::Remote(remote) => Ok(remote),
            Endpoint::Program(_) => Err("it has no `url`".into()),
        }
    }

    pub(super) async fn connection(&self) -> Result<Connection, String> {
        let closing = lock(&self.closing).clone();
        let connected = closing.run_until_cancelled(async {
            let state = &mut *self.state.lock().await;
            if let Some(Connection { session, .. }) =
                state.connection.take_if(|one| one.session.is_closed())
            {
                state.backoff.lost(session.has_answered.load(Ordering::Relaxed), Instant::now());
                // Leave an HTTP session open: other calls may yet be answered, and the last of them
                // drops it.
                if session.link.process.is_some() {
                    session.close().await;
                }
            }
            match &mut state.connection {
                Some(connection) => Ok(self.refreshed(connection).await),
                None => Box::pin(self.connect(state)).await,
            }
        });
        connected.await.unwrap_or_else(|| Err(format!("server `{}` was shut down", self.name)))
    }

    pub async fn disconnect(&self) {
        mem::take(&mut *lock(&self.closing)).cancel();
        let mut state = self.state.lock().await;
        *lock(&self.status) = (Status::Disconnected, Weak::new());
        if let Some(connection) = mem::take(&mut *state).connection {
            connection.session.close().await;
        }
    }

    async fn connect(&self, state: &mut State) -> Result<Connection, String> {
        tracing::debug!(server = self.name(), "connecting");
        let _connecting = Connecting(self);
        loop {
            let start = state.backoff.next_try(Instant::now())?;
            lock(&self.status).0 = Status::Connecting;
            sleep_until(start).await;
            let opened = match Launch::new(&self.name, &self.config, &self.root) {
                Ok(launch) => handshake::open(launch, self.settings().start_timeout()).await,
                Err(why) => Err(Failure::new(FailureKind::Fatal, why)),
            };
            let failure = match opened {
                Ok((session, listed)) => {
                    let connection = self.listing(Arc::new(session), listed);
                    state.backoff.started();
                    *lock(&self.status) = (Status::Connected, Arc::downgrade(&connection.session));
                    return Ok(state.connection.insert(connection).clone());
                }
                Err(failure) => failure,
            };
            let message = self.start_error(&failure.message);
            lock(&self.status).0 = Status::Error(message.clone());
            if !state.backoff.failed(&message, failure.kind != FailureKind::Fatal, Instant::now()) {
                return Err(message);
            }
        }
    }

    /// Lists the tools again if the list is stale. If that fails, the old list is kept.
    async fn refreshed(&self, connection: &mut Connection) -> Connection {
        let session = connection.session.clone();
        if session.handler.tools_changed.swap(false, Ordering::Relaxed)
            || connection.listed.elapsed() > TOOL_LIST_TTL
        {
            connection.listed = Instant::now();
            // rmcp never sees the notifications, so it does not know that its cache is stale.
            session.peer.clear_response_cache().await;
            if let Ok(Ok(listed)) =
                timeout(self.settings().start_timeout(), session.peer.list_all_tools()).await
            {
                *connection = self.listing(session, listed);
            }
        }
        connection.clone()
    }

    fn listing(&self, session: Arc<Session>, listed: Vec<rmcp::model::Tool>) -> Connection {
        let allowed =
            listed.into_iter().filter(|one| self.settings().check_tool(&one.name).is_ok());
        let tools = allowed.map(|one| tool::adapt(one, self, self.itself.clone()));
        Connection { session, tools: tools.collect(), listed: Instant::now() }
    }

    fn start_error(&self, why: &str) -> String {
        let verb = if self.settings().command.is_some() { "start" } else { "connect" };
        format!("server `{}` did not {verb}: {why}", self.name)
    }
}
