//! One open connection.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rmcp::RoleClient;
use rmcp::service::RunningService;
use tokio::sync::{Mutex, RwLock};
use tokio::time::timeout;

use super::handler::Handler;
use super::oauth::Store;
use super::process::{GRACE, Process};
use super::remote::Remote;
use crate::redact::mask;
use crate::text::format::shorten;

const SHOWN_LINES: usize = 12;

pub type Service = RunningService<RoleClient, Handler>;

/// What is at the other end.
pub struct Link {
    pub process: Option<Process>,
    pub remote: Option<Remote>,
    pub secrets: Vec<String>,
}

pub struct Session {
    pub peer: rmcp::Peer<RoleClient>,
    pub handler: Handler,
    pub link: Link,
    /// Whether a call has had an answer, which tells a crash from a server that cannot work.
    pub has_answered: AtomicBool,
    /// Set when a call finds that it is no longer any use.
    pub is_broken: AtomicBool,
    /// Held for reading by each cancellation that is on its way.
    pub cancelling: Arc<RwLock<()>>,
    service: Mutex<Service>,
}

impl Link {
    pub fn mask(&self, text: &str) -> String {
        mask(text, self.login_tokens().iter().chain(&self.secrets))
    }

    /// They are read anew each time, as a refresh replaces them.
    pub fn login_tokens(&self) -> Vec<String> {
        let store = self.remote.as_ref().and_then(|remote| Store::of(&remote.url).ok());
        store.map(|store| store.secrets()).unwrap_or_default()
    }

    /// `message`, followed by the end of what the server wrote to stderr.
    pub async fn explain(&self, message: &str) -> String {
        let Some(process) = &self.process else { return self.mask(message) };
        let said = self.mask(&process.last_words().await);
        let lines: Vec<&str> = said.lines().filter(|line| !line.trim().is_empty()).collect();
        let last = lines[lines.len().saturating_sub(SHOWN_LINES)..].iter();
        last.fold(self.mask(message), |message, line| {
            format!("{message}\n| {}", shorten(line, 500))
        })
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
