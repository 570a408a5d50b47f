//! An MCP server on loopback that offers one step's tools, and hands each call to that step.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::oneshot;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::known::RESULT_LIMIT;
use super::relay;
use crate::event::{Access, ToolSpec};
use crate::text::ContentHash;

/// One word, as agents build tools' names from it in ways that an underscore would confuse.
pub const SERVER_NAME: &str = "steptools";

pub struct Bridge {
    /// The entry for `mcpServers` in `session/new`.
    pub server: Value,
    pub calls: UnboundedReceiver<Call>,
    is_used: Arc<AtomicBool>,
    _ticket: NamedTempFile,
    _stop: DropGuard,
}

/// A call that waits for its result: a text, or the text of an error.
pub struct Call {
    pub tool: String,
    pub arguments: Value,
    pub result: oneshot::Sender<Result<String, String>>,
}

#[derive(Clone)]
struct Handler {
    tools: Arc<Value>,
    calls: UnboundedSender<Call>,
    is_used: Arc<AtomicBool>,
}

impl Bridge {
    pub async fn open(tools: &[Arc<ToolSpec>]) -> io::Result<Self> {
        let listener = TcpListener::bind(("127.0.0.1", 0)).await?;
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
        let password = ContentHash::of(random).short(32).to_owned();
        let mut ticket = NamedTempFile::with_prefix("specloom-")?;
        write!(ticket, "{} {password}", listener.local_addr()?)?;
        let server = json!({
            "name": SERVER_NAME,
            "command": std::env::current_exe()?.to_string_lossy(),
            "args": [relay::FLAG, ticket.path().to_string_lossy()],
            "env": [],
        });
        let ((sender, calls), is_used) = (mpsc::unbounded_channel(), Arc::<AtomicBool>::default());
        let tools = Arc::new(tools.iter().map(|tool| describe(tool)).collect());
        let handler = Handler { tools, calls: sender, is_used: is_used.clone() };
        let stop = CancellationToken::new();
        tokio::spawn(stop.clone().run_until_cancelled_owned(accept(
            listener,
            password,
            handler,
            stop.clone(),
        )));
        Ok(Self { server, calls, is_used, _ticket: ticket, _stop: stop.drop_guard() })
    }

    /// Whether the agent has listed the tools, or called one.
    pub fn is_used(&self) -> bool {
        self.is_used.load(Relaxed)
    }
}

async fn accept(
    listener: TcpListener,
    password: String,
    handler: Handler,
    stop: CancellationToken,
) {
    while let Ok((stream, _)) = listener.accept().await {
        let serving = serve(stream, password.clone(), handler.clone(), stop.child_token());
        tokio::spawn(stop.clone().run_until_cancelled_owned(serving));
    }
}

async fn serve(mut stream: TcpStream, password: String, handler: Handler, stop: CancellationToken) {
    let mut given = vec![0; password.len()];
    // Hashes are compared, so that the time taken says nothing of the password.
    if stream.read_exact(&mut given).await.is_ok()
        && ContentHash::of(&given) == ContentHash::of(&password)
        && stream.set_nodelay(true).is_ok()
        && let Ok(service) = handler.serve_with_ct(stream.into_split(), stop).await
    {
        let _ = service.waiting().await;
    }
}

fn describe(tool: &ToolSpec) -> Value {
    let mut input = tool.input_schema.clone();
    input["type"] = "object".into();
    json!({
        "name": tool.name,
        "description": tool.description,
        "inputSchema": input,
        "annotations": {"readOnlyHint": matches!(tool.access, Access::Reads | Access::ExternalReads)},
        // Otherwise Claude Code replaces a long result by the path of a file that it cannot read here.
        "_meta": {"anthropic/maxResultSizeChars": RESULT_LIMIT},
    })
}

fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value)
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(SERVER_NAME, env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.is_used.store(true, Relaxed);
        typed(json!({"tools": self.tools}))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.is_used.store(true, Relaxed);
        let (result, answered) = oneshot::channel();
        let arguments = request.arguments.unwrap_or_default().into();
        let _ = self.calls.send(Call { tool: request.name.into(), arguments, result });
        let result = context.ct.run_until_cancelled(answered).await.and_then(Result::ok);
        let result = result.unwrap_or_else(|| Err("the step has ended".into()));
        let (Ok(text) | Err(text)) = &result;
        // Text only: given structured content too, some agents show their model nothing else.
        let content = json!([{"type": "text", "text": text}]);
        typed::<CallToolResult>(json!({"content": content, "isError": result.is_err()}))
            .map(Into::into)
    }
}
