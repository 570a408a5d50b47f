//! specloom as an MCP server. The `rmcp` crate speaks the protocol.

mod calling;
mod catalog;
mod channel;
mod client_files;
mod exchange;
mod plain_names;
mod resources;

use std::sync::Arc;

use axum::Router;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListResourceTemplatesResult,
    ListResourcesResult, ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams,
    ReadResourceResponse, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::engine::{Engine, Options, Overrides, Project};
use crate::finding::Finding;
use client_files::ClientFiles;
use exchange::Exchanges;

const INSTRUCTIONS: &str = "Tools for this project's OpenSpec specs and decision records. \
    Call `workflow.check` after you edit one.";

pub struct Settings {
    pub engine: Arc<Engine>,
    pub overrides: Overrides,
    pub options: Options,
    /// Patterns of the tools to offer; none for the default list.
    pub tools: Vec<String>,
    pub client_files: bool,
    /// Offer each tool by a name with only letters, digits and `_`.
    pub plain_names: bool,
    /// Stops every run.
    pub interrupt: CancellationToken,
}

#[derive(Clone)]
pub struct Server(Arc<Shared>);

struct Shared {
    settings: Settings,
    exchanges: Exchanges,
    /// Only over stdio, where the process has one client.
    files: Option<ClientFiles>,
}

impl Server {
    /// Refuses settings that could never work. Later faults of the config are told to the client.
    pub fn new(settings: Settings) -> Result<Self, Vec<Finding>> {
        let files = settings.client_files.then(ClientFiles::default);
        let shared = Shared { settings, exchanges: Exchanges::default(), files };
        catalog::check_patterns(&shared)?;
        Ok(Self(Arc::new(shared)))
    }

    /// Ends when the client closes its side, or on an interrupt.
    pub async fn serve_stdio(&self) -> Result<(), String> {
        let interrupt = self.0.settings.interrupt.child_token();
        let served = match self.clone().serve_with_ct(rmcp::transport::stdio(), interrupt).await {
            Ok(service) => service.waiting().await.map(drop).map_err(|error| error.to_string()),
            Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {
                Ok(())
            }
            Err(error) => Err(format!("the client does not speak MCP: {error}")),
        };
        self.end_runs().await;
        served
    }

    /// Streamable HTTP at `/mcp`. It must be put behind a guard.
    pub fn router(&self) -> Router {
        let (server, stop) = (self.clone(), self.0.settings.interrupt.child_token());
        let config = StreamableHttpServerConfig::default().with_cancellation_token(stop);
        let sessions = Arc::new(LocalSessionManager::default());
        let service = StreamableHttpService::new(move || Ok(server.clone()), sessions, config);
        Router::new().route_service("/mcp", service)
    }

    /// Stops every run, and waits until each has undone its unfinished writes.
    pub async fn end_runs(&self) {
        self.0.exchanges.end_all().await;
    }
}

impl Shared {
    /// Opens the project for one request, so that an edit to the config or a workflow needs no
    /// restart.
    fn project(&self) -> Result<Arc<Project>, Vec<Finding>> {
        self.settings.engine.open(self.settings.overrides.clone())
    }
}

fn unreadable(message: String) -> Vec<Finding> {
    vec![Finding::error("config/unreadable", message)]
}

fn as_text(findings: &[Finding]) -> String {
    findings.iter().map(Finding::as_text).collect::<Vec<_>>().join("\n")
}

fn fault(findings: Vec<Finding>) -> ErrorData {
    ErrorData::internal_error(as_text(&findings), None)
}

/// rmcp's types are built from the JSON that the specification shows.
fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value)
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let (capabilities, more) = match self.0.files {
            Some(_) => {
                (ServerCapabilities::builder().enable_tools().build(), client_files::INSTRUCTIONS)
            }
            None => (ServerCapabilities::builder().enable_resources().enable_tools().build(), ""),
        };
        let mut instructions = format!("{INSTRUCTIONS}{more}");
        if self.0.settings.plain_names {
            instructions = plain_names::in_text(
                &instructions,
                &plain_names::of(["workflow.check", client_files::TOOL]),
            );
        }
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("specloom", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut tools = catalog::tools(&self.0).await.map_err(fault)?;
        if self.0.settings.plain_names {
            plain_names::rename(&mut tools);
        }
        typed(json!({"tools": tools}))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (shared, name) = (self.0.clone(), request.name.to_string());
        let arguments = request.arguments.clone().unwrap_or_default();
        let start =
            move |channel| async move { calling::call(&shared, &name, arguments, channel).await };
        self.0.exchanges.serve(request, &context, &self.0.settings.interrupt, start).await
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        typed(json!({"resources": resources::list(&self.0).await?}))
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(ListResourceTemplatesResult::default())
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let contents = resources::read(&self.0, &request.uri).await?;
        typed::<rmcp::model::ReadResourceResult>(json!({"contents": [contents]})).map(Into::into)
    }
}
