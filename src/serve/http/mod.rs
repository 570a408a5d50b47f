//! `specloom serve`: the page and the API, on loopback and behind one guard.

mod api;
mod app;
mod error;
mod extract;
mod feed;
mod guard;
mod live;
pub(super) mod page;

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::engine::Engine;
use app::App;
use error::ApiError;
use guard::Guard;

pub struct Server {
    listener: TcpListener,
    guard: Arc<Guard>,
    app: Arc<App>,
}

impl Server {
    /// Port 0 picks a free one. Cancelling `stop` ends the server, and the runs that it started.
    pub async fn bind(
        port: u16,
        engine: Arc<Engine>,
        stop: CancellationToken,
    ) -> Result<Self, String> {
        let unbound = |cause: std::io::Error| {
            format!("cannot listen on port {port}: {cause}; `--port 0` picks a free one")
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(unbound)?;
        let guard = Arc::new(Guard::new(listener.local_addr().map_err(unbound)?.port())?);
        let app = Arc::new(App::new(engine, stop));
        allow_many_files();
        feed::start(&app);
        tokio::spawn(feed::follow_files(app.clone()));
        Ok(Self { listener, guard, app })
    }

    pub fn url(&self) -> String {
        self.guard.url()
    }

    /// Serves until the server is stopped. The routes in `more` are put behind the same guard as
    /// the API.
    pub async fn serve(self, more: Router) {
        let Self { listener, guard, app } = self;
        let wrong_method = "the route does not take this method; docs/serve.md lists them";
        let router = Router::new()
            .nest("/api/v1", api::routes())
            .nest("/page", page::data())
            .method_not_allowed_fallback(async move || {
                ApiError::new(StatusCode::METHOD_NOT_ALLOWED, wrong_method)
            })
            .with_state(app.clone())
            .merge(more)
            .fallback(async || {
                ApiError::not_found("there is no such route; docs/serve.md lists them")
            })
            .layer(from_fn_with_state(guard, guard::require_token))
            // The page's own files need no token: a browser cannot send one, and they hold nothing
            // of the project.
            .merge(page::files())
            .layer(from_fn(guard::require_same_origin));
        // Without `TCP_NODELAY`, each small event would wait for the last one's acknowledgement.
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        app.stop.run_until_cancelled(axum::serve(listener, router).into_future()).await;
        app.wait_until_idle().await;
    }
}

/// Raises the limit on open files. A busy client holds several, and the usual limits are 256 and
/// 1,024.
fn allow_many_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        const WANTED: u64 = 8192;
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        let allowed = Some(maximum.unwrap_or(WANTED).min(WANTED));
        if current.is_some() && current < allowed {
            // A failure only means that the server holds fewer clients.
            let _ = setrlimit(Resource::Nofile, Rlimit { current: allowed, maximum });
        }
    }
}
