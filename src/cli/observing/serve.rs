use axum::Router;

use crate::cli::args::observing::ServeArgs;
use crate::cli::session::Session;
use crate::cli::{Exit, Invalid, console};
use crate::finding::Finding;
use crate::serve::http::Server;

pub async fn serve(session: &Session, arguments: &ServeArgs) -> Result<Exit, Invalid> {
    let server =
        Server::bind(arguments.port).await.map_err(|why| Finding::error("usage/serve", why))?;
    console::out(&format!("{}\n", server.url()));
    server.serve(Router::new(), &session.interrupt).await;
    Ok(Exit::Interrupted)
}
