//! What a server may tell us unasked. We offer it no capability, so rmcp declines its requests.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rmcp::model::{ClientConfig, Implementation, ProgressNotificationParam, ProtocolVersion};
use rmcp::service::NotificationContext;
use rmcp::{ClientHandler, RoleClient};
use tokio::sync::broadcast;

/// A call that falls further behind than this misses some progress, which does no harm.
const PROGRESS_BACKLOG: usize = 256;

#[derive(Clone)]
pub struct Handler {
    /// Every call hears all of it, as rmcp gives a call its token only once it is sent.
    pub progress: broadcast::Sender<ProgressNotificationParam>,
    pub tools_changed: Arc<AtomicBool>,
}

impl Handler {
    pub fn new() -> Self {
        Self { progress: broadcast::Sender::new(PROGRESS_BACKLOG), tools_changed: Arc::default() }
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let identity = Implementation::new("specloom", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(Default::default(), identity)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_progress(
        &self,
        progress: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        // It fails when no call is under way.
        let _ = self.progress.send(progress);
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.store(true, Ordering::Relaxed);
    }
}
