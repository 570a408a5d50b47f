//! One HTTP exchange with a provider.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::redirect::Policy;
use reqwest::{Method, Response, Url};
use serde_json::Value;
use tokio::time::timeout;

use super::credentials::Credentials;
use super::http::{self, client_for, is_loopback, wait_hint};
use super::sse::Events;
use super::{Error, Headers, error};
use crate::config::{self, Provider, ProviderKind};
use crate::redact::{is_secret_name, mask};
use crate::text::format::shorten;

pub const MAX_REPLY_SIZE: usize = 64 << 20;
const MAX_ERROR_SIZE: usize = 64 << 10;
/// How long to keep reading after a reply has ended. Token counts may still follow, but a proxy may
/// also hold the connection open for ever.
const LINGER: Duration = Duration::from_secs(2);
const IDLE_TIMEOUT: Duration = Duration::from_secs(300);

/// Where a provider is, what each request to it carries, and the HTTP client that reaches it.
pub struct Endpoint {
    /// The error says why the provider's settings give none.
    address: Result<Address, String>,
    pub credentials: Credentials,
    key_header: String,
    idle_timeout: Duration,
    /// How long the first byte may take. A local model may take any time to load and to read.
    first_byte_timeout: Duration,
    /// Built on the first request, because loading certificates takes longer than a run that sends
    /// none.
    client: OnceLock<Result<reqwest::Client, String>>,
}

/// A provider's `base_url`, `query` and `headers`, with their variables filled in.
struct Address {
    url: Url,
    headers: Vec<(String, String)>,
    secrets: Vec<String>,
}

impl Address {
    fn new(base_url: &str, provider: &Provider) -> Result<Self, String> {
        let mut url =
            Url::parse(base_url).map_err(|error| format!("its URL is invalid: {error}"))?;
        let mut secrets = Vec::new();
        let mut fill = |text: &str| {
            config::expand(text, |name, value| {
                secrets.extend(is_secret_name(name).then(|| value.to_owned()))
            })
        };
        for (name, value) in &provider.query {
            url.query_pairs_mut().append_pair(name, &fill(value)?);
        }
        let mut headers = headers_from_environment(provider);
        for (name, value) in &provider.headers {
            headers.push((name.clone(), fill(value)?));
        }
        http::headers(headers.iter().map(|(name, value)| (name, value)))?;
        for (name, value) in url.query_pairs().into_owned().chain(headers.clone()) {
            // The credential is the last word, after any scheme such as `Bearer`.
            let credential = value.rsplit(' ').next().filter(|_| is_secret_name(&name));
            secrets.extend(credential.map(str::to_owned));
        }
        Ok(Self { url, headers, secrets })
    }

    /// Joins the base URL and `path` without repeating the API version, which some vendors put in
    /// the base URL.
    fn join(&self, path: &str) -> Url {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let base = self.url.path().trim_end_matches('/');
        let version = ["/v1", "/v1beta"].into_iter().find(|version| base.ends_with(version));
        let rest = version.and_then(|version| path.strip_prefix(version));
        let mut url = self.url.clone();
        url.set_path(&format!(
            "{base}{}",
            rest.filter(|rest| rest.starts_with('/')).unwrap_or(path)
        ));
        for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            url.query_pairs_mut().append_pair(name, value);
        }
        url
    }
}

/// The headers that the vendor's SDK takes from a variable. A provider with a `base_url` of its own
/// gets none, as they may hold a secret that is meant for another server.
fn headers_from_environment(provider: &Provider) -> Vec<(String, String)> {
    let lines = match (provider.kind, &provider.base_url) {
        (ProviderKind::Anthropic, None) => config::variable("ANTHROPIC_CUSTOM_HEADERS"),
        (ProviderKind::OpenaiResponses, None) => config::variable("OPENAI_CUSTOM_HEADERS"),
        _ => None,
    };
    let pairs = lines.iter().flat_map(|text| text.lines()).filter_map(|line| line.split_once(':'));
    pairs.map(|(name, value)| (name.trim().into(), value.trim().into())).collect()
}

impl Endpoint {
    /// `key_header` is the vendor's own, which the provider's settings may replace.
    pub fn new(
        base_url: &str,
        provider: &Provider,
        credentials: Credentials,
        key_header: &str,
    ) -> Self {
        let address = Address::new(base_url, provider);
        let is_local = provider.kind == ProviderKind::Ollama
            || address.as_ref().is_ok_and(|address| is_loopback(&address.url));
        let chosen = provider.idle_timeout();
        Self {
            address,
            credentials,
            key_header: provider.api_key_header.as_deref().unwrap_or(key_header).to_lowercase(),
            idle_timeout: chosen.unwrap_or(IDLE_TIMEOUT),
            first_byte_timeout: chosen.unwrap_or(if is_local {
                Duration::MAX
            } else {
                IDLE_TIMEOUT
            }),
            client: OnceLock::new(),
        }
    }

    /// What is wrong with the provider's address, such as a variable that is not set.
    pub fn fault(&self) -> Option<&String> {
        self.address.as_ref().err()
    }

    /// What must be masked in anything that the server says.
    pub fn secrets(&self) -> Vec<String> {
        let others = self.address.iter().flat_map(|address| address.secrets.clone());
        others.chain(self.credentials.all()).collect()
    }

    /// Posts `body`, and passes the events of each network chunk to `take`, which says whether the
    /// server has ended its reply.
    pub(super) async fn stream(
        &self,
        path: &str,
        headers: Headers,
        body: &Value,
        mut take: impl FnMut(Vec<Value>) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let mut response = self.send(path, headers, Some(body)).await?;
        let mut events = Events::default();
        let (mut size, mut has_ended) = (0, false);
        loop {
            let patience = if size == 0 { self.first_byte_timeout } else { self.idle_timeout };
            let chunk = match has_ended {
                true => timeout(LINGER, response.chunk()).await.unwrap_or(Ok(None)),
                false => {
                    timeout(patience, response.chunk()).await.or(Err(Error::Stalled(patience)))?
                }
            };
            let Some(bytes) = chunk.map_err(|_| Error::Cut)? else { break };
            size += bytes.len();
            if size > MAX_REPLY_SIZE {
                return Err(Error::TooLarge);
            }
            has_ended = take(events.feed(&bytes))?;
        }
        take(Vec::from_iter(events.finish(&self.secrets())?)).map(drop)
    }

    /// Posts `body`, or gets `path` if there is none, for a response that is one JSON document.
    pub async fn fetch(
        &self,
        path: &str,
        headers: Headers,
        body: Option<&Value>,
    ) -> Result<Value, Error> {
        let body = self.body_of(self.send(path, headers, body).await?, MAX_REPLY_SIZE).await;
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

    async fn send(
        &self,
        path: &str,
        headers: Headers,
        body: Option<&Value>,
    ) -> Result<Response, Error> {
        let unreachable = |message: &String| Error::Unreachable(message.clone());
        let address = self.address.as_ref().map_err(unreachable)?;
        // A redirect would send the project's text somewhere that nobody configured.
        let client = self.client.get_or_init(|| client_for(&address.url, Policy::none()));
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let mut request = client.as_ref().map_err(unreachable)?.request(method, address.join(path));
        if let Some(body) = body {
            request = request.header(CONTENT_TYPE, "application/json").body(body.to_string());
        }
        let sending = request.headers(self.headers(address, headers)?).send();
        let patience = self.first_byte_timeout;
        match timeout(patience, sending).await.or(Err(Error::Stalled(patience)))? {
            Ok(response) if response.status().is_success() => Ok(response),
            Ok(response) => Err(self.refusal(response).await),
            Err(error) => Err(unsent(&error, &address.url)),
        }
    }

    /// The format's headers, the key, and last the provider's own, which win.
    fn headers(&self, address: &Address, of_format: Headers) -> Result<HeaderMap, Error> {
        let mut all =
            Vec::from_iter(of_format.into_iter().map(|(name, value)| (name.into(), value)));
        if let Some(key) = self.credentials.current() {
            let scheme = if self.key_header == "authorization" { "Bearer " } else { "" };
            all.push((self.key_header.clone(), format!("{scheme}{key}")));
        }
        let all = all.iter().chain(&address.headers);
        http::headers(all.map(|(name, value)| (name, value))).map_err(Error::Unreachable)
    }

    /// Reads the body until it ends, breaks off, stalls or reaches `limit` bytes.
    async fn body_of(&self, mut response: Response, limit: usize) -> Vec<u8> {
        let mut body = Vec::new();
        while body.len() < limit
            && let Ok(Ok(Some(bytes))) = timeout(self.idle_timeout, response.chunk()).await
        {
            body.extend_from_slice(&bytes);
        }
        body
    }

    /// The error for a response whose status is not a success.
    async fn refusal(&self, response: Response) -> Error {
        let status = response.status();
        if status.as_u16() == 407 {
            return Error::Unreachable(format!("HTTP 407: {}", http::PROXY_LOGIN));
        }
        let wait = wait_hint(response.headers());
        let should_retry = response.headers().get("x-should-retry").map(|value| value == "true");
        let body = self.body_of(response, MAX_ERROR_SIZE).await;
        let json = serde_json::from_slice(&body).unwrap_or_default();
        let text =
            error::message_in(&json).unwrap_or_else(|| String::from_utf8_lossy(&body).into_owned());
        let message = match text.trim() {
            "" => status.canonical_reason().unwrap_or("no reason given").to_owned(),
            // Mask before shortening, because half of a key would not be recognised later.
            text => shorten(&mask(text, self.secrets()), 500).into_owned(),
        };
        Error::status(status.as_u16(), message, &json, wait).with_retry_advice(should_retry)
    }
}

/// The error for a request to `url` that got no response.
fn unsent(error: &reqwest::Error, url: &Url) -> Error {
    if !error.is_connect() && !error.is_builder() && !error.is_timeout() {
        return Error::Cut;
    }
    let fault = http::ConnectionFault::of(error, url);
    // Show only the origin, because the rest of a URL may hold a secret.
    let message = format!("cannot reach {}: {}", url.origin().ascii_serialization(), fault.message);
    if fault.may_pass { Error::NotConnected(message) } else { Error::Unreachable(message) }
}
