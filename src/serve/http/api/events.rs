use std::convert::Infallible;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use tokio::sync::broadcast::error::RecvError;

use super::Shared;

/// `sync` says that what came before is not told, and is to be asked for.
pub async fn stream(State(app): Shared) -> impl IntoResponse {
    let sync = || Event::default().event("sync").data("{}");
    let news = stream::unfold(app.news.subscribe(), move |mut news| async move {
        let event = match news.recv().await {
            Ok(news) => Event::default().event(news.name).data(&news.json),
            Err(RecvError::Lagged(_)) => sync(),
            Err(RecvError::Closed) => return None,
        };
        Some((event, news))
    });
    let events = stream::iter([sync()]).chain(news).map(Ok::<_, Infallible>);
    Sse::new(events).keep_alive(KeepAlive::default())
}
