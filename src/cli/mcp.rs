use std::io::IsTerminal;

use super::args::McpArgs;
use super::session::Session;
use super::{Exit, Invalid, console};
use crate::serve::mcp::{Server, Settings};

pub async fn mcp(session: &Session, arguments: &McpArgs) -> Result<Exit, Invalid> {
    let server = Server::new(Settings {
        engine: session.engine.clone(),
        overrides: session.overrides(&arguments.flags),
        options: arguments.flags.options(),
        tools: arguments.tools.clone(),
        client_files: arguments.client_files,
        plain_names: arguments.plain_names,
        interrupt: session.interrupt.clone(),
    })?;
    if std::io::stdin().is_terminal() {
        console::say(
            "this speaks MCP on stdin and stdout, so an editor should start it; Ctrl-C ends it",
        );
    }
    Ok(match server.serve_stdio().await {
        Ok(()) => Exit::Clean,
        Err(message) => Exit::failed_with(&message),
    })
}
