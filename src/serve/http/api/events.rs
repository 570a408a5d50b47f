use std::convert::Infallible;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use tokio::sync::broadcast::error::RecvError;

use super::Shared;

/// The stream of events. A `sync` event tells the client to fetch the current state, as earlier
/// events are not replayed.
pub async fn stream(State(app): Shared) -> impl IntoResponse {
    let sync = || Event::default().event("sync").data("{}");
    let events = stream::unfold(app.events.subscribe(), move |mut events| async move {
        let event = match events.recv().await {
            Ok(events) => Event::default().event(events.name).data(&events.json),
            Err(RecvError::Lagged(_)) => sync(),
            Err(RecvError::Closed) => return None,
        };
        Some((event, events))
    });
    let events = stream::iter([sync()]).chain(events).map(Ok::<_, Infallible>);
    Sse::new(events).keep_alive(KeepAlive::default())
}
