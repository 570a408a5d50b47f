//! Wraps rmcp's HTTP client to check each response, so that an unusable answer fails its call at
//! once.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, RequestId};
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse as Response,
};
use serde_json::json;
use sse_stream::Sse;

use super::incoming::{self, Incoming};

type Error = StreamableHttpError<reqwest::Error>;
type Events = BoxStream<'static, Result<Sse, SseError>>;
type Headers = HashMap<HeaderName, HeaderValue>;

/// The trait methods that are not overridden here apply rmcp's default size limits.
#[derive(Clone)]
pub struct HttpClient(pub reqwest::Client);

impl StreamableHttpClient for HttpClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Response, Error> {
        // rmcp checks the answers of the handshake itself.
        let id = match &message {
            JsonRpcMessage::Request(sent) if !is_handshake(&sent.request) => Some(sent.id.clone()),
            _ => None,
        };
        let has_session = session.is_some();
        let response = self.0.post_message(uri, message, session, token, headers).await?;
        match id {
            Some(id) => checked_response(response, id, has_session),
            None => Ok(response),
        }
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Events, Error> {
        let events = self.0.get_stream(uri, session, last_event, token, headers).await?;
        Ok(checked_events(events, None))
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), Error> {
        self.0.delete_session(uri, session, token, headers).await
    }
}

fn is_handshake(request: &ClientRequest) -> bool {
    matches!(request, ClientRequest::InitializeRequest(_) | ClientRequest::DiscoverRequest(_))
}

fn checked_response(
    response: Response,
    id: RequestId,
    has_session: bool,
) -> Result<Response, Error> {
    let is_ours = |answered: &RequestId| incoming::is_same_id(&id, answered);
    let why = match response {
        Response::Sse(events, session) => {
            return Ok(Response::Sse(checked_events(events, Some(id)), session));
        }
        Response::Json(JsonRpcMessage::Response(ref answer), _) if is_ours(&answer.id) => {
            return Ok(response);
        }
        Response::Json(JsonRpcMessage::Error(ref error), _) => {
            if error.id.as_ref().is_some_and(is_ours) {
                return Ok(response);
            }
            format!("an error that does not name the request: {}", error.error.message)
        }
        // The answer may yet come on the session's own stream.
        Response::Accepted if has_session => return Ok(response),
        _ => "it holds no answer to the request".to_owned(),
    };
    Err(Error::UnexpectedServerResponse(why.into()))
}

/// Checks each event of a stream. `request` is the request that the stream answers, if it is the
/// response to a POST.
fn checked_events(events: Events, request: Option<RequestId>) -> Events {
    events.map(move |event| checked_event(event, request.clone())).boxed()
}

fn checked_event(
    event: Result<Sse, SseError>,
    request: Option<RequestId>,
) -> Result<Sse, SseError> {
    let failed = |id, why: &str| Some(json!(incoming::failed_answer(id, why)).to_string());
    let mut event = match (event, request.clone()) {
        (Ok(event), _) => event,
        (Err(error), None) => return Err(error),
        (Err(error), Some(id)) => {
            let why = match &error {
                SseError::Body(cause) if is_event_too_large(&**cause) => incoming::too_large(),
                // The connection broke, and rmcp may be able to resume the stream.
                SseError::Body(_) => return Err(error),
                _ => format!("the server's stream of events cannot be read: {error}"),
            };
            return Ok(Sse { data: failed(id, &why), ..Sse::default() });
        }
    };
    let Some(data) = event.data.take() else { return Ok(event) };
    // Keep an event even without its data, as its id says where to resume the stream.
    event.data = match incoming::read(data.as_bytes()) {
        Incoming::Noise => None,
        Incoming::Unreadable { id, why } => request.or(id).and_then(|id| failed(id, &why)),
        Incoming::Message(message) => match (*message, request) {
            (JsonRpcMessage::Error(error), Some(id)) if error.id.is_none() => {
                failed(id, &error.error.message)
            }
            _ => Some(data),
        },
    };
    Ok(event)
}

/// rmcp's type for this error is private, so only its text tells it from a broken connection.
fn is_event_too_large(cause: &dyn std::error::Error) -> bool {
    cause.to_string().contains("maximum size")
}
