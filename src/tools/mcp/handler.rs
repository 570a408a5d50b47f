//! Handles a server's notifications. The client declares no capabilities, so rmcp declines the
//! server's requests.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rmcp::ClientHandler;
use rmcp::model::{
    ClientConfig, Implementation, ProgressNotificationParam, ProtocolVersion, ServerNotification,
};
use tokio::sync::broadcast;

/// A call that falls further behind than this misses some progress, which does no harm.
pub const PROGRESS_BACKLOG: usize = 256;
/// A longer progress message is dropped, so that the backlog stays small.
const MAX_PROGRESS_MESSAGE_SIZE: usize = 16 << 10;

#[derive(Clone)]
pub struct Handler {
    /// Every call receives all progress and filters it, because rmcp reveals a call's progress
    /// token only after the request is sent.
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
                // Sending fails only when no call is listening.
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
