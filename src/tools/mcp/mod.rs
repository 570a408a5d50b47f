//! The MCP client: one connection per server, opened on first use. rmcp implements the protocol.

mod backoff;
mod call;
mod env_file;
mod envelope;
mod flood_guard;
mod handler;
mod handshake;
mod http_client;
mod incoming;
mod launch;
mod oauth;
mod remote;
mod server;
mod session;
mod stdio;
mod tool;

use std::path::Path;
use std::sync::Arc;

use futures_util::future::join_all;

use crate::config::Config;
use crate::text::glob::name_matches;

pub use launch::check_usable;
pub use oauth::Login;
pub use server::{Server, Status};
pub use tool::ERROR_DATA;

/// A project's MCP servers. They may be shared by many runs, in sequence or at once.
pub struct Servers(Vec<Arc<Server>>);

/// Whether a tool pattern could match some tool of `server`.
pub fn may_match(pattern: &str, server: &str) -> bool {
    match pattern.split_once('.') {
        Some((first, _)) => name_matches(first, server),
        None => pattern.split_once('*').is_some_and(|(start, _)| server.starts_with(start)),
    }
}

/// Whether `server` must be started to see what a pattern matches. A wildcard skips a server whose
/// tools are all denied, and an imported server that cannot run here.
pub fn is_wanted(pattern: &str, server: &str, config: &Config) -> bool {
    let is_named = pattern.split_once('.').is_some_and(|(first, _)| first == server);
    let is_denied = || config.tools.deny.contains(&format!("{server}.*"));
    let is_unfit =
        || config.servers.get(server).is_some_and(|one| launch::is_unfit_import(one, config));
    is_named || (may_match(pattern, server) && !is_denied() && !is_unfit())
}

impl Servers {
    pub fn new(config: &Arc<Config>, root: &Path) -> Self {
        Self(config.servers.keys().map(|name| Server::new(name, config, root)).collect())
    }

    pub fn get(&self, name: &str) -> Option<&Server> {
        self.iter().find(|server| server.name() == name)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Server> {
        self.0.iter().map(Arc::as_ref)
    }

    /// Stops every server, with all the processes that it started. A later call starts a server
    /// again.
    pub async fn shut_down(&self) {
        join_all(self.iter().map(Server::disconnect)).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Source;

    #[tokio::test]
    async fn a_connect_in_progress_holds_up_neither_the_status_nor_a_shutdown() {
        let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let yaml =
            format!("servers: {{ s: {{ url: 'http://{}' }} }}", silent.local_addr().unwrap());
        let config = Arc::new(Config::parse(&Source::new("specloom.yaml", yaml)).unwrap());
        let servers = Arc::new(Servers::new(&config, Path::new(".")));
        let status = || servers.get("s").unwrap().status();
        let run = || {
            let servers = servers.clone();
            tokio::spawn(async move { servers.get("s").unwrap().tools().await.err() })
        };
        assert_eq!(status(), Status::Disconnected);

        let (abandoned, _first) = (run(), silent.accept().await.unwrap());
        assert_eq!(status(), Status::Connecting);
        abandoned.abort();
        assert!(abandoned.await.is_err());
        assert_eq!(status(), Status::Disconnected);

        let (runs, _second) = ([run(), run()], silent.accept().await.unwrap());
        servers.shut_down().await;
        for run in runs {
            assert_eq!(run.await.unwrap().unwrap(), "server `s` was shut down");
        }
        assert_eq!(status(), Status::Disconnected);
    }
}
