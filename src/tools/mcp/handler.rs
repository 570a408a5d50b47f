//! What a server may tell us unasked. We offer it no capability, so rmcp declines its requests.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rmcp::ClientHandler;
use rmcp::model::{
    ClientConfig, Implementation, ProgressNotificationParam, ProtocolVersion, ServerNotification,
};
use tokio::sync::broadcast;

/// A call that falls further behind than this misses some progress, which does no harm.
pub const PROGRESS_BACKLOG: usize = 256;
/// A longer message is left out, so that the backlog stays small.
const MAX_PROGRESS_MESSAGE_SIZE: usize = 16 << 10;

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

    pub fn on_notification(&self, notification: ServerNotification) {
        match notification {
            ServerNotification::ProgressNotification(notification) => {
                let mut progress = notification.params;
                progress.message.take_if(|message| message.len() > MAX_PROGRESS_MESSAGE_SIZE);
                // It fails when no call is under way.
                let _ = self.progress.send(progress);
            }
            ServerNotification::ToolListChangedNotification(_) => {
                self.tools_changed.store(true, Ordering::Relaxed);
            }
            _ => {}
        }
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let identity = Implementation::new("specloom", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(Default::default(), identity)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }
}
