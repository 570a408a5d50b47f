//! `specloom serve`: the page and the API, on loopback and behind one guard.

mod error;
mod guard;

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::Router;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use error::ApiError;
use guard::Guard;

pub struct Server {
    listener: TcpListener,
    guard: Arc<Guard>,
}

impl Server {
    /// Port 0 picks a free one.
    pub async fn bind(port: u16) -> Result<Self, String> {
        let unbound = |cause: std::io::Error| {
            format!("cannot listen on port {port}: {cause}; `--port 0` picks a free one")
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(unbound)?;
        let port = listener.local_addr().map_err(unbound)?.port();
        Ok(Self { listener, guard: Arc::new(Guard::new(port)?) })
    }

    pub fn url(&self) -> String {
        self.guard.url()
    }

    /// Serves until `stop` is cancelled. `more` is put behind the same guard as the API.
    pub async fn serve(self, more: Router, stop: &CancellationToken) {
        let router = more
            .fallback(async || ApiError::not_found("there is no such route; see docs/serve.md"))
            .layer(from_fn_with_state(self.guard, guard::require_token))
            .layer(from_fn(guard::require_same_origin));
        // Or each small event would wait for the last one's acknowledgement.
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        stop.run_until_cancelled(axum::serve(listener, router).into_future()).await;
    }
}
