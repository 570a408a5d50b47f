//! Opens a connection, in whichever revision of the protocol the server speaks.

use std::time::Duration;

use rmcp::model::{ProtocolVersion, Tool};
use rmcp::service::{
    ClientInitializeError as StartError, ClientLifecycleMode as Lifecycle, ServiceError,
};
use tokio::time::timeout;

use super::flood_guard;
use super::launch::{Endpoint, Launch};
use super::remote::{Remote, Trouble};
use super::session::{Link, Service, Session};
use super::stdio::Stdio;
use crate::tools::process::{Process, Program};
use crate::tools::{Failure, FailureKind};

/// Connects and lists the server's tools within `limit`. A failure is `Fatal` if only a person can
/// fix it.
pub async fn open(launch: Launch, limit: Duration) -> Result<(Session, Vec<Tool>), Failure> {
    let mut link = Link { process: None, remote: None, secrets: launch.secrets };
    let opening = async {
        let service = match launch.endpoint {
            Endpoint::Program(program) => over_stdio(&program, &mut link.process).await?,
            Endpoint::Remote(remote) => over_http(link.remote.insert(remote)).await?,
        };
        let has_no_tools =
            service.peer_info().is_some_and(|info| info.capabilities.tools.is_none());
        match service.list_all_tools().await {
            Ok(tools) => Ok((service, tools)),
            // The server may offer only prompts or resources.
            Err(ServiceError::McpError(_)) if has_no_tools => Ok((service, Vec::new())),
            Err(error) => Err(match &link.remote {
                Some(remote) => remote.failure(Trouble::of_call(&error)),
                None => format!("it did not list its tools: {error}").into(),
            }),
        }
    };
    let failure: Failure = match timeout(limit, opening).await {
        Ok(Ok((service, tools))) => return Ok((Session::new(service, link), tools)),
        Ok(Err(failure)) => failure,
        Err(_) => {
            let limit = humantime::format_duration(limit);
            format!("it did not answer within {limit}; `start_timeout` allows more").into()
        }
    };
    Err(Failure::new(failure.kind, link.explain(&failure.message).await))
}

/// Connects over stdio. `initialize` is tried first: nearly every server accepts it, while older
/// ones may hang or exit on `server/discover`. A server that speaks only the newest revision
/// refuses it at once.
async fn over_stdio(program: &Program, process: &mut Option<Process>) -> Result<Service, Failure> {
    let mut attempt = async |lifecycle| {
        *process = None;
        let (spawned, stdout, stdin) =
            Process::spawn(program).map_err(|why| Failure::new(FailureKind::Fatal, why))?;
        *process = Some(spawned);
        Ok::<_, Failure>(flood_guard::serve(Stdio::new(stdout, stdin), lifecycle).await)
    };
    let opened = match attempt(Lifecycle::Initialize).await? {
        Err(refusal @ StartError::JsonRpcError(_)) => {
            let preferred_versions = vec![ProtocolVersion::LATEST];
            attempt(Lifecycle::Discover { preferred_versions }).await?.or(Err(refusal))
        }
        opened => opened,
    };
    opened.map_err(|error| match error {
        StartError::ConnectionClosed(_) | StartError::TransportError { .. } => {
            format!("`{}` ended before it answered", program.name).into()
        }
        error => error.to_string().into(),
    })
}

async fn over_http(remote: &Remote) -> Result<Service, Failure> {
    greet(remote, true).await?.map_err(|trouble| remote.failure(trouble))
}

/// Connects over HTTP. `server/discover` is tried first, as the newest revision asks. rmcp falls
/// back on `initialize` after a well-formed refusal, and this function does so after any other.
pub async fn greet(remote: &Remote, with_login: bool) -> Result<Result<Service, Trouble>, Failure> {
    let preferred_versions = vec![ProtocolVersion::LATEST];
    let either = Lifecycle::Auto { preferred_versions, legacy_version: None };
    let opened = remote.serve(either, with_login).await?.map_err(|error| Trouble::of_start(&error));
    match opened {
        Err(Trouble::Rejected(_) | Trouble::Broken(_)) => {
            let opened = remote.serve(Lifecycle::Initialize, with_login).await?;
            Ok(opened.map_err(|error| Trouble::of_start(&error)))
        }
        opened => Ok(opened),
    }
}
