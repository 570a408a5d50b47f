//! One server over time: connecting when it is needed, and again when it is lost.

use std::mem;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::backoff::Backoff;
use super::launch::{Launch, Way};
use super::remote::Remote;
use super::session::Session;
use super::{handshake, tool};
use crate::config::{self, Config};
use crate::storage::lock;
use crate::tools::{Failure, FailureKind, Tool};

/// Servers of the newest revision do not say when their tools change.
const LISTING_LIFE: Duration = Duration::from_secs(300);

#[derive(Debug, Clone, PartialEq)]
pub enum Status {
    Disconnected,
    Connecting,
    Connected,
    Error(String),
}

pub struct Server {
    name: String,
    config: Arc<Config>,
    root: PathBuf,
    /// For its tools, which outlast a connection.
    itself: Weak<Self>,
    /// Held while connecting, so that parallel first calls share one process.
    state: tokio::sync::Mutex<State>,
    /// Apart from `state`, so that it can be read meanwhile.
    status: Mutex<(Status, Weak<Session>)>,
    /// Stops those that are connecting, or waiting to.
    closing: Mutex<CancellationToken>,
}

#[derive(Default)]
struct State {
    connection: Option<Connection>,
    backoff: Backoff,
}

#[derive(Clone)]
pub(super) struct Connection {
    pub session: Arc<Session>,
    tools: Arc<[Arc<dyn Tool>]>,
    listed: Instant,
}

/// Puts the status right if whoever was connecting is dropped.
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

    /// The values that it is given and must not be shown.
    pub fn secrets(&self) -> Vec<String> {
        let launch = Launch::new(&self.name, &self.config, &self.root);
        launch.map(|launch| launch.secrets).unwrap_or_default()
    }

    /// It never waits.
    pub fn status(&self) -> Status {
        let (status, session) = lock(&self.status).clone();
        match status {
            Status::Connected if session.upgrade().is_none_or(|session| session.is_closed()) => {
                Status::Error("the connection was lost; the next call makes a new one".into())
            }
            Status::Disconnected => match Launch::new(&self.name, &self.config, &self.root) {
                Ok(_) => Status::Disconnected,
                Err(why) => Status::Error(self.unstarted(&why)),
            },
            status => status,
        }
    }

    /// Starts the server if it is not running, also when it has died since.
    pub async fn tools(&self) -> Result<Arc<[Arc<dyn Tool>]>, String> {
        Ok(self.connection().await?.tools)
    }

    pub fn settings(&self) -> &config::Server {
        &self.config.servers[&self.name]
    }

    pub(super) fn remote(&self) -> Result<Remote, String> {
        match Launch::new(&self.name, &self.config, &self.root)?.way {
            Way::Remote(remote) => Ok(remote),
            Way::Program(_) => Err("it has no `url`".into()),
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
                // Over HTTP other calls may yet be answered, and the last of them drops it.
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
            let message = self.unstarted(&failure.message);
            lock(&self.status).0 = Status::Error(message.clone());
            if !state.backoff.failed(&message, failure.kind != FailureKind::Fatal, Instant::now()) {
                return Err(message);
            }
        }
    }

    /// If a new listing cannot be had, the old one stands.
    async fn refreshed(&self, connection: &mut Connection) -> Connection {
        let session = connection.session.clone();
        if session.handler.tools_changed.swap(false, Ordering::Relaxed)
            || connection.listed.elapsed() > LISTING_LIFE
        {
            connection.listed = Instant::now();
            // rmcp is given no notifications, so it does not know that its copy is stale.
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

    fn unstarted(&self, why: &str) -> String {
        let verb = if self.settings().command.is_some() { "start" } else { "connect" };
        format!("server `{}` did not {verb}: {why}", self.name)
    }
}
