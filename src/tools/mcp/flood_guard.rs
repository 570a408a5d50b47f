//! Limits the memory that a server's unsolicited messages take. rmcp spawns a task for each
//! message, and a server can send them faster than the tasks run.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt};
use rmcp::transport::Transport;

use super::handler::Handler;
use super::session::Service;
use crate::storage::lock;

/// Further requests from a server are dropped while this many have not been answered.
const MAX_OPEN_REQUESTS: usize = 256;

/// A transport wrapper that handles notifications inline and limits the open requests.
struct FloodGuard<T> {
    transport: T,
    handler: Handler,
    open_requests: Arc<Mutex<HashSet<RequestId>>>,
}

/// Runs the handshake over `transport`, wrapped in a [`FloodGuard`].
pub async fn serve(
    transport: impl Transport<RoleClient> + 'static,
    lifecycle: ClientLifecycleMode,
) -> Result<Service, ClientInitializeError> {
    let handler = Handler::new();
    let guard = FloodGuard { transport, handler: handler.clone(), open_requests: Arc::default() };
    handler.serve_with_lifecycle(guard, lifecycle).await
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for FloodGuard<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(response.id.clone()),
            JsonRpcMessage::Error(error) => error.id.clone(),
            _ => None,
        };
        let (sending, open_requests) = (self.transport.send(message), self.open_requests.clone());
        async move {
            let sent = sending.await;
            if let Some(id) = answered {
                lock(&open_requests).remove(&id);
            }
            sent
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            match self.transport.receive().await? {
                JsonRpcMessage::Notification(sent) => {
                    self.handler.on_notification(sent.notification)
                }
                JsonRpcMessage::Request(sent) => {
                    let mut open = lock(&self.open_requests);
                    if open.len() < MAX_OPEN_REQUESTS && open.insert(sent.id.clone()) {
                        return Some(JsonRpcMessage::Request(sent));
                    }
                }
                answer => return Some(answer),
            }
        }
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        self.transport.close().await
    }
}

#[cfg(test)]
mod tests {
    use rmcp::transport::async_rw::AsyncRwTransport;
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn rmcp_is_given_no_notification_and_only_so_many_open_requests() {
        let mut flood = String::new();
        for id in 0..2 * MAX_OPEN_REQUESTS {
            let log = json!({"level": "info", "data": id});
            let log = json!({"jsonrpc": "2.0", "method": "notifications/message", "params": log});
            flood += &format!("{log}\n{}\n", json!({"jsonrpc": "2.0", "id": id, "method": "ping"}));
        }
        let transport = AsyncRwTransport::new(std::io::Cursor::new(flood), tokio::io::sink());
        let mut guard =
            FloodGuard { transport, handler: Handler::new(), open_requests: Arc::default() };
        for _ in 0..MAX_OPEN_REQUESTS {
            assert!(matches!(guard.receive().await, Some(JsonRpcMessage::Request(_))));
        }
        let answer = json!({"jsonrpc": "2.0", "id": 0, "result": {}});
        guard.send(serde_json::from_value(answer).unwrap()).await.unwrap();
        assert!(guard.receive().await.is_some());
        assert!(guard.receive().await.is_none());
    }
}
