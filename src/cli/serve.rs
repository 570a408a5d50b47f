use clap::Parser;

use crate::cli::args::runs::ServeArgs;
use crate::cli::args::{Cli, Command, DEFAULT_JOBS, WatchArgs};
use crate::cli::progress::Detail;
use crate::cli::session::{Session, sound};
use crate::cli::{Exit, Invalid, console, watch};
use crate::engine::{Options, Overrides};
use crate::finding::Finding;
use crate::serve::http::Server;
use crate::serve::mcp;

pub async fn serve(session: &Session, arguments: &ServeArgs) -> Result<Exit, Invalid> {
    let watched = arguments.watch.as_deref().map(|name| watched(session, name)).transpose()?;
    let stop = session.interrupt.child_token();
    let mcp = mcp::Server::new(mcp::Settings {
        engine: session.engine.clone(),
        overrides: Overrides::default(),
        options: Options { jobs: DEFAULT_JOBS as usize, ..Options::default() },
        tools: Vec::new(),
        client_files: false,
        plain_names: false,
        interrupt: stop.clone(),
    })?;
    let server = Server::bind(arguments.port, session.engine.clone(), stop.clone());
    let server = server.await.map_err(|why| Finding::error("usage/serve", why))?;
    console::out(&format!("{}\n", server.url()));
    if session.detail > Detail::Quiet {
        console::say(&console::paint(console::DIM, "open that address in a browser; Ctrl-C ends"));
    }
    // A task of its own, since a watched run blocks this thread while it reads and writes.
    let serving = tokio::spawn(server.serve(mcp.router()));
    let mut exit = Ok(Exit::Interrupted);
    if let Some(arguments) = watched {
        // Clearing the screen would take the address with it.
        exit = watch::watch_on(session, &arguments, false).await;
        stop.cancel();
    }
    serving.await.map_err(|why| Finding::error("usage/serve", why.to_string()))?;
    mcp.end_runs().await;
    exit
}

/// What `specloom watch WORKFLOW` means, defaults included.
fn watched(session: &Session, workflow: &str) -> Result<WatchArgs, Invalid> {
    let targets = [session.target(workflow)?];
    sound(session.open(None, &targets)?.compile(&targets))?;
    match Cli::try_parse_from(["specloom", "watch", "--", workflow]).map(|cli| cli.command) {
        Ok(Command::Watch(arguments)) => Ok(arguments),
        _ => Err(Finding::error("usage/arguments", "`--watch` takes a workflow's name").into()),
    }
}
