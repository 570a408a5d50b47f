//! A running server and the protocol spoken with it, which is all rmcp's.

use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientConfig, Implementation, ProtocolVersion, Tool,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService, ServiceError,
};
use serde_json::{Map, Value};
use tokio::sync::RwLock;
use tokio::time::timeout;

use super::launch::Launch;
use super::process::Process;
use crate::tools::{Failure, FailureKind};

/// Long enough for `npx` to fetch the server first.
const START_TIMEOUT: Duration = Duration::from_secs(120);
/// How long a server gets after its input closes, and again after SIGTERM. rmcp would wait three
/// seconds for each, which is too long after Ctrl-C.
const GRACE: Duration = Duration::from_millis(500);

type Service = RunningService<RoleClient, ClientConfig>;

pub struct Session {
    peer: rmcp::Peer<RoleClient>,
    service: RwLock<Service>,
    process: Process,
}

impl Session {
    pub async fn open(launch: &Launch) -> Result<(Self, Vec<Tool>), String> {
        // `initialize` first: nearly every server takes it, while older ones may hang or exit on
        // `server/discover`. One that speaks only the newest revision says so at once.
        let mut lifecycle = ClientLifecycleMode::Initialize;
        loop {
            let is_first = matches!(lifecycle, ClientLifecycleMode::Initialize);
            let (process, transport) = Process::spawn(launch)?;
            let handshake = client().serve_with_lifecycle(transport, lifecycle);
            let cause = match timeout(START_TIMEOUT, handshake).await {
                Ok(Ok(service)) => {
                    let peer = service.peer().clone();
                    return Self { peer, service: RwLock::new(service), process }
                        .with_tools()
                        .await;
                }
                Ok(Err(ClientInitializeError::JsonRpcError(_))) if is_first => {
                    let preferred_versions = vec![ProtocolVersion::LATEST];
                    lifecycle = ClientLifecycleMode::Discover { preferred_versions };
                    continue;
                }
                Ok(Err(
                    ClientInitializeError::ConnectionClosed(_)
                    | ClientInitializeError::TransportError { .. },
                )) => format!("`{}` ended before it answered", launch.program),
                Ok(Err(error)) => error.to_string(),
                Err(_) => silent(),
            };
            return Err(process.explain(&cause).await);
        }
    }

    async fn with_tools(self) -> Result<(Self, Vec<Tool>), String> {
        let cause = match timeout(START_TIMEOUT, self.peer.list_all_tools()).await {
            Ok(Ok(tools)) => return Ok((self, tools)),
            Ok(Err(error)) => format!("it did not list its tools: {error}"),
            Err(_) => silent(),
        };
        Err(self.process.explain(&cause).await)
    }

    pub fn is_closed(&self) -> bool {
        self.peer.is_transport_closed()
    }

    pub fn mask(&self, text: &str) -> String {
        self.process.mask(text)
    }

    pub async fn call(
        &self,
        tool: &str,
        arguments: Map<String, Value>,
    ) -> Result<CallToolResult, Failure> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let answer = self.service.read().await.call_tool(request).await;
        let cause = match answer {
            Ok(result) => return Ok(result),
            Err(ServiceError::McpError(error)) => return Err(self.mask(&error.message).into()),
            Err(ServiceError::TransportClosed | ServiceError::TransportSend(_)) => {
                "the server ended before it answered".to_owned()
            }
            Err(error) => error.to_string(),
        };
        Err(Failure::new(FailureKind::Lost, self.process.explain(&cause).await))
    }

    pub async fn close(&self) {
        let closing = async { drop(self.service.write().await.close().await) };
        tokio::pin!(closing);
        if timeout(GRACE, &mut closing).await.is_err() {
            self.process.ask_to_end();
            let _ = timeout(GRACE, &mut closing).await;
        }
        self.process.kill();
    }
}

fn client() -> ClientConfig {
    let identity = Implementation::new("specloom", env!("CARGO_PKG_VERSION"));
    ClientConfig::new(Default::default(), identity)
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
}

fn silent() -> String {
    format!("it did not answer within {} seconds", START_TIMEOUT.as_secs())
}
