use crate::cli::args::observing::ServeArgs;
use crate::cli::session::Session;
use crate::cli::{Exit, Invalid, console};
use crate::engine::{Options, Overrides};
use crate::finding::Finding;
use crate::serve::http::Server;
use crate::serve::mcp;

pub async fn serve(session: &Session, arguments: &ServeArgs) -> Result<Exit, Invalid> {
    let mcp = mcp::Server::new(mcp::Settings {
        root: session.root.clone(),
        opener: session.opener.clone(),
        overrides: Overrides::default(),
        options: Options { jobs: 16, ..Options::default() },
        tools: Vec::new(),
        client_files: false,
        interrupt: session.interrupt.clone(),
    })?;
    let server =
        Server::bind(arguments.port).await.map_err(|why| Finding::error("usage/serve", why))?;
    console::out(&format!("{}\n", server.url()));
    server.serve(mcp.router(), &session.interrupt).await;
    mcp.end_runs().await;
    Ok(Exit::Interrupted)
}
