//! One HTTP exchange with a provider.

use std::error::Error as _;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap};
use serde_json::Value;

use super::lines::Events;
use super::{Decoder, Error, error_message};
use crate::text::words::shorten;

pub const MAX_REPLY_SIZE: usize = 64 << 20;
const MAX_ERROR_SIZE: usize = 64 << 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

pub struct Endpoint {
    url: String,
    key: Option<String>,
    /// Built on the first real request, as loading certificates takes longer than a whole run.
    client: OnceLock<Result<reqwest::Client, String>>,
}

pub struct Failed {
    pub error: Error,
    /// How long the server asks us to wait.
    pub wait: Option<Duration>,
}

impl From<Error> for Failed {
    fn from(error: Error) -> Self {
        Self { error, wait: None }
    }
}

impl Endpoint {
    pub fn new(url: String, key: Option<String>) -> Self {
        Self { url, key, client: OnceLock::new() }
    }

    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    pub async fn post(&self, body: &Value, decoder: &mut dyn Decoder) -> Result<(), Failed> {
        let client = self.client.get_or_init(|| self.build_client());
        let client = client.as_ref().map_err(|message| Error::Unreachable(message.clone()))?;
        let mut request = client.post(&self.url).header(CONTENT_TYPE, "application/json");
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let sent = request.body(body.to_string()).send().await;
        let mut response = sent.map_err(|error| self.unsent(&error))?;
        if !response.status().is_success() {
            return Err(refusal(response).await);
        }
        let mut events = Events::default();
        let mut size = 0;
        while let Some(bytes) = response.chunk().await.map_err(|_| Error::Cut)? {
            size += bytes.len();
            if size > MAX_REPLY_SIZE {
                return Err(Error::TooLarge.into());
            }
            events.feed(&bytes).into_iter().try_for_each(|event| decoder.take(event))?;
        }
        Ok(events.finish()?.into_iter().try_for_each(|event| decoder.take(event))?)
    }

    fn build_client(&self) -> Result<reqwest::Client, String> {
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("specloom/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            // A redirect would send the project's text somewhere that nobody configured.
            .redirect(reqwest::redirect::Policy::none());
        let url = reqwest::Url::parse(&self.url)
            .map_err(|error| format!("its URL is invalid: {error}"))?;
        if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            builder = builder.no_proxy();
            if url.scheme() == "http" {
                builder = builder.tls_certs_only([]);
            }
        }
        builder.build().map_err(|error| format!("cannot set up HTTP: {}", root_cause(&error)))
    }

    fn unsent(&self, error: &reqwest::Error) -> Error {
        if !error.is_connect() && !error.is_builder() {
            return Error::Cut;
        }
        // The origin alone, as the rest of a URL may hold a secret.
        let origin = error.url().map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        let cause = root_cause(error);
        Error::Unreachable(format!("cannot reach {origin}: {cause}; is the server running there?"))
    }
}

fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes.last().map_or_else(|| error.to_string(), ToString::to_string)
}

async fn refusal(mut response: reqwest::Response) -> Failed {
    let (status, wait) = (response.status(), wait_hint(response.headers()));
    let mut body = Vec::new();
    while let (true, Ok(Some(bytes))) = (body.len() < MAX_ERROR_SIZE, response.chunk().await) {
        body.extend_from_slice(&bytes);
    }
    let json = serde_json::from_slice(&body).unwrap_or_default();
    let text = error_message(&json).unwrap_or_else(|| String::from_utf8_lossy(&body).into_owned());
    let message = match text.trim() {
        "" => status.canonical_reason().unwrap_or("no reason given").to_owned(),
        text => shorten(text, 500).into_owned(),
    };
    Failed { error: Error::Status { status: status.as_u16(), message }, wait }
}

fn wait_hint(headers: &HeaderMap) -> Option<Duration> {
    let number = |name: &str| headers.get(name)?.to_str().ok()?.trim().parse::<f64>().ok();
    let seconds =
        number("retry-after-ms").map(|ms| ms / 1000.0).or_else(|| number("retry-after"))?;
    Duration::try_from_secs_f64(seconds).ok()
}
