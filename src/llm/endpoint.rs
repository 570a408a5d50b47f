//! One HTTP exchange with a provider.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use reqwest::{RequestBuilder, Response};
use serde_json::Value;

use super::http::{client_for, root_cause, wait_hint};
use super::sse::Events;
use super::{Decoder, Error, Headers, error};
use crate::redact::mask;
use crate::text::format::shorten;

pub const MAX_REPLY_SIZE: usize = 64 << 20;
const MAX_ERROR_SIZE: usize = 64 << 10;
/// How long to keep reading after a reply has ended. Token counts may still follow, but a proxy may
/// also hold the connection open for ever.
const LINGER: Duration = Duration::from_secs(2);

/// A provider's base URL and API key, and the HTTP client that reaches it.
pub struct Endpoint {
    base_url: String,
    key: Option<String>,
    /// Built on the first request, because loading certificates takes longer than a run that sends
    /// none.
    client: OnceLock<Result<reqwest::Client, String>>,
}

impl Endpoint {
    pub fn new(base_url: &str, key: Option<String>) -> Self {
        let base_url = base_url.trim().trim_end_matches('/').to_owned();
        Self { base_url, key, client: OnceLock::new() }
    }

    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// Posts `body`, and passes each event of the response to `decoder` and its text to `heard`.
    pub(super) async fn stream(
        &self,
        path: &str,
        headers: Headers,
        body: &Value,
        decoder: &mut dyn Decoder,
        mut heard: impl FnMut(&str),
    ) -> Result<(), Error> {
        let mut response = self.send_json(path, headers, body).await?;
        // The text of one network chunk is passed on at once, so that the listener sees a reasoning
        // tag together with the text around it.
        let mut take = |decoder: &mut dyn Decoder, events: Vec<Value>| {
            let mut text = String::new();
            let taken = events.into_iter().try_for_each(|event| {
                text += &decoder.piece(&event);
                decoder.take(event)
            });
            heard(&text);
            taken
        };
        let mut events = Events::default();
        let mut size = 0;
        loop {
            let chunk = if decoder.has_ended() {
                tokio::time::timeout(LINGER, response.chunk()).await.unwrap_or(Ok(None))
            } else {
                response.chunk().await
            };
            let Some(bytes) = chunk.map_err(|_| Error::Cut)? else { break };
            size += bytes.len();
            if size > MAX_REPLY_SIZE {
                return Err(Error::TooLarge);
            }
            take(decoder, events.feed(&bytes))?;
        }
        take(decoder, Vec::from_iter(events.finish(self.key())?))
    }

    /// Posts `body`, for a response that is one JSON document.
    pub async fn post(&self, path: &str, headers: Headers, body: &Value) -> Result<Value, Error> {
        let body = body_of(self.send_json(path, headers, body).await?, MAX_REPLY_SIZE).await;
        serde_json::from_slice(&body).map_err(|error| {
            if body.len() >= MAX_REPLY_SIZE {
                Error::TooLarge
            } else if error.is_eof() {
                Error::Cut
            } else {
                Error::Malformed("it is not JSON".into())
            }
        })
    }

    async fn send_json(
        &self,
        path: &str,
        headers: Headers,
        body: &Value,
    ) -> Result<Response, Error> {
        let request = self.client()?.post(self.url(path)).header(CONTENT_TYPE, "application/json");
        self.send(request.body(body.to_string()), headers).await
    }

    pub async fn get(
        &self,
        path: &str,
        headers: Headers,
        patience: Duration,
    ) -> Result<Value, Error> {
        let request = self.client()?.get(self.url(path)).timeout(patience);
        let body = body_of(self.send(request, headers).await?, MAX_REPLY_SIZE).await;
        serde_json::from_slice(&body).map_err(|_| Error::Malformed("it is not JSON".into()))
    }

    fn client(&self) -> Result<&reqwest::Client, Error> {
        let client = self.client.get_or_init(|| self.build_client());
        client.as_ref().map_err(|message| Error::Unreachable(message.clone()))
    }

    async fn send(&self, mut request: RequestBuilder, headers: Headers) -> Result<Response, Error> {
        for (name, value) in headers {
            request = request.header(name, value);
        }
        match request.send().await.map_err(|error| self.unsent(&error))? {
            response if response.status().is_success() => Ok(response),
            response => Err(refusal(response, self.key()).await),
        }
    }

    /// Joins the base URL and `path` without repeating the API version, which some vendors put in
    /// the base URL.
    fn url(&self, path: &str) -> String {
        let version =
            ["/v1", "/v1beta"].into_iter().find(|version| self.base_url.ends_with(version));
        let rest = version.and_then(|version| path.strip_prefix(version));
        format!("{}{}", self.base_url, rest.filter(|rest| rest.starts_with('/')).unwrap_or(path))
    }

    fn build_client(&self) -> Result<reqwest::Client, String> {
        let url = reqwest::Url::parse(&self.base_url);
        let url = url.map_err(|error| format!("its URL is invalid: {error}"))?;
        // A redirect would send the project's text somewhere that nobody configured.
        client_for(&url, Policy::none())
    }

    /// The error for a request that got no response.
    fn unsent(&self, error: &reqwest::Error) -> Error {
        if !error.is_connect() && !error.is_builder() && !error.is_timeout() {
            return Error::Cut;
        }
        // Show only the origin, because the rest of a URL may hold a secret.
        let origin = error.url().map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        let cause = root_cause(error);
        Error::Unreachable(format!("cannot reach {origin}: {cause}; is the server running there?"))
    }
}

/// Reads the body until it ends, breaks off or reaches `limit` bytes.
async fn body_of(mut response: Response, limit: usize) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Ok(Some(bytes)) = response.chunk().await
    {
        body.extend_from_slice(&bytes);
    }
    body
}

/// The error for a response whose status is not a success.
async fn refusal(response: Response, key: Option<&str>) -> Error {
    let status = response.status();
    let wait = wait_hint(response.headers());
    let body = body_of(response, MAX_ERROR_SIZE).await;
    let json = serde_json::from_slice(&body).unwrap_or_default();
    let text =
        error::message_in(&json).unwrap_or_else(|| String::from_utf8_lossy(&body).into_owned());
    let message = match text.trim() {
        "" => status.canonical_reason().unwrap_or("no reason given").to_owned(),
        // Mask before shortening, because half of a key would not be recognised later.
        text => shorten(&mask(text, key), 500).into_owned(),
    };
    Error::status(status.as_u16(), message, &json, wait)
}
