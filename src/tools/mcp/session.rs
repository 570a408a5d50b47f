//! One open connection to an MCP server.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rmcp::RoleClient;
use rmcp::service::RunningService;
use tokio::sync::{Mutex, RwLock};
use tokio::time::timeout;

use super::handler::Handler;
use super::oauth::Store;
use super::remote::Remote;
use crate::redact::mask;
use crate::text::format::shorten;
use crate::tools::process::{GRACE, Process};

const SHOWN_LINES: usize = 12;

pub type Service = RunningService<RoleClient, Handler>;

/// The other end of a connection: a process or a remote server, and the secrets that it was given.
pub struct Link {
    pub process: Option<Process>,
    pub remote: Option<Remote>,
    pub secrets: Vec<String>,
}

pub struct Session {
    pub peer: rmcp::Peer<RoleClient>,
    pub handler: Handler,
    pub link: Link,
    /// Whether any call was answered. That tells a server that crashed from one that never worked.
    pub has_answered: AtomicBool,
    /// Set when a call finds the connection unusable.
    pub is_broken: AtomicBool,
    /// Each cancellation notice holds a read lock until it is sent, so that `close` can wait for
    /// them.
    pub cancelling: Arc<RwLock<()>>,
    service: Mutex<Service>,
}

impl Link {
    pub fn mask(&self, text: &str) -> String {
        mask(text, self.login_tokens().iter().chain(&self.secrets))
    }

    /// The OAuth tokens, read from the store each time because a refresh replaces them.
    pub fn login_tokens(&self) -> Vec<String> {
        let store = self.remote.as_ref().and_then(|remote| Store::of(&remote.url).ok());
        store.map(|store| store.secrets()).unwrap_or_default()
    }

    /// `message`, followed by the end of what the server wrote to stderr.
    pub async fn explain(&self, message: &str) -> String {
        let Some(process) = &self.process else { return self.mask(message) };
        let stderr = self.mask(&process.stderr_tail().await);
        let lines: Vec<&str> = stderr.lines().filter(|line| !line.trim().is_empty()).collect();
        let mut explained = self.mask(message);
        for line in &lines[lines.len().saturating_sub(SHOWN_LINES)..] {
            explained += &format!("\n| {}", shorten(line, 500));
        }
        explained
    }
}

impl Session {
    pub fn new(service: Service, link: Link) -> Self {
        Self {
            peer: service.peer().clone(),
            handler: service.service().clone(),
            link,
            has_answered: AtomicBool::new(false),
            is_broken: AtomicBool::new(false),
            cancelling: Arc::default(),
            service: Mutex::new(service),
        }
    }

    pub fn is_closed(&self) -> bool {
        self.is_broken.load(Ordering::Relaxed) || self.peer.is_transport_closed()
    }

    pub async fn close(&self) {
        let _ = timeout(GRACE, self.cancelling.write()).await;
        let _ = timeout(GRACE, async { self.service.lock().await.close().await }).await;
        if let Some(process) = &self.link.process {
            process.end().await;
        }
    }
}
