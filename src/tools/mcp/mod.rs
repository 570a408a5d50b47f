//! The MCP client: one connection per server, made on first need.

mod launch;
mod process;
mod session;
mod tool;

use std::path::Path;
use std::sync::Arc;

use futures_util::future::join_all;
use tokio::sync::Mutex;

use super::Tool;
use crate::config::Config;
use crate::text::glob::name_matches;
use launch::Launch;
use session::Session;

pub use launch::check_launcher;

/// After this many failed starts in a row, the rest of a long list fails at once.
const MOST_FAILED_STARTS: usize = 3;

pub struct Servers(Vec<Server>);

pub struct Server {
    name: String,
    config: Arc<Config>,
    root: Arc<Path>,
    /// Held while connecting, so that parallel first calls share one process.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    connection: Option<Connection>,
    failed_starts: Vec<String>,
}

struct Connection {
    session: Arc<Session>,
    tools: Arc<[Arc<dyn Tool>]>,
}

/// Whether a tool pattern could match some tool of `server`, which must then be started to see.
pub fn may_match(pattern: &str, server: &str) -> bool {
    match pattern.split_once('.') {
        Some((first, _)) => name_matches(first, server),
        None => pattern.split_once('*').is_some_and(|(start, _)| server.starts_with(start)),
    }
}

impl Servers {
    pub fn new(config: &Arc<Config>, root: &Path) -> Self {
        let root: Arc<Path> = root.into();
        let server = |name: &String| Server {
            name: name.clone(),
            config: config.clone(),
            root: root.clone(),
            state: Mutex::default(),
        };
        Self(config.servers.keys().map(server).collect())
    }

    pub fn get(&self, name: &str) -> Option<&Server> {
        self.0.iter().find(|server| server.name == name)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Server> {
        self.0.iter()
    }

    /// Ends every server, with all the processes that it started.
    pub async fn shut_down(&self) {
        join_all(self.0.iter().map(|server| async {
            if let Some(connection) = server.state.lock().await.connection.take() {
                connection.session.close().await;
            }
        }))
        .await;
    }
}

impl Server {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Starts the server if it is not running, also when it has died since.
    pub async fn tools(&self) -> Result<Arc<[Arc<dyn Tool>]>, String> {
        let mut state = self.state.lock().await;
        if let Some(dead) = state.connection.take_if(|connection| connection.session.is_closed()) {
            dead.session.close().await;
        }
        if let Some(connection) = &state.connection {
            return Ok(connection.tools.clone());
        }
        if let Some(message) = state.failed_starts.get(MOST_FAILED_STARTS - 1) {
            return Err(message.clone());
        }
        match self.connect().await {
            Ok(connection) => {
                state.failed_starts.clear();
                Ok(state.connection.insert(connection).tools.clone())
            }
            Err(cause) => {
                let message = format!("server `{}` did not start: {cause}", self.name);
                state.failed_starts.push(message.clone());
                Err(message)
            }
        }
    }

    async fn connect(&self) -> Result<Connection, String> {
        let settings = &self.config.servers[&self.name];
        let launch = Launch::new(settings, &self.config, &self.root)?;
        let (session, listed) = Session::open(&launch).await?;
        let session = Arc::new(session);
        let tools = listed.into_iter().map(|one| tool::adapt(one, &self.name, settings, &session));
        Ok(Connection { tools: tools.collect(), session })
    }
}
