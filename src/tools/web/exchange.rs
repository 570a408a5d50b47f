//! One request, with its redirects and retries.

use std::fmt;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, LOCATION};
use reqwest::{Method, StatusCode, Url};
use serde_json::{Value, json};

use super::MAX_REDIRECTS;
use crate::backoff::Backoff;
use crate::event::Event;
use crate::llm::http::{root_cause, wait_hint};
use crate::tools::{Denial, Failure, FailureKind, ToolContext};

const RETRIES: u32 = 2;
/// A server that asks for a longer wait than `max` is not tried again.
const BACKOFF: Backoff =
    Backoff { first: Duration::from_millis(250), max: Duration::from_secs(30) };

pub struct Exchange {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<String>,
    /// The most bytes that a response may have.
    pub limit: usize,
}

type Received = (StatusCode, HeaderMap, Vec<u8>);

/// The request's name in messages. It has only the URL's origin, as the rest may hold a secret.
impl fmt::Display for Exchange {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.method, self.url.origin().ascii_serialization())
    }
}

impl Exchange {
    /// The request, whatever the order of its query and the spelling of its headers and its JSON.
    pub fn canonical(&self) -> Value {
        let mut query: Vec<_> = self.url.query_pairs().collect();
        query.sort_by(|a, b| a.0.cmp(&b.0));
        let mut address = self.url.clone();
        address.set_query(None);
        address.set_fragment(None);
        let mut headers: Vec<_> = (self.headers.iter())
            .map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes())))
            .collect();
        headers.sort();
        let body = self.body.as_deref().unwrap_or_default();
        let body = match serde_json::from_str::<Value>(body) {
            Ok(value) => json!({"json": value}),
            Err(_) => json!({"text": body}),
        };
        json!([self.method.as_str(), address.as_str(), query, headers, body])
    }

    pub async fn complete(&mut self, call: ToolContext<'_>) -> Result<Received, Failure> {
        let has_effects = !self.method.is_safe();
        for hop in 0..=MAX_REDIRECTS {
            let received = self.send_with_retries(call).await;
            let followed =
                received.and_then(|received| Ok((self.follow(&received, call)?, received)));
            match followed {
                Ok((true, _)) => {}
                Ok((false, received)) => return Ok(received),
                // The effect has happened, and a retry of the step must not repeat it.
                Err(failure)
                    if has_effects && (hop > 0 || failure.kind == FailureKind::Refused) =>
                {
                    return Err(failure.with_kind(FailureKind::OutcomeUnknown));
                }
                Err(failure) if failure.kind == FailureKind::Refused => {
                    return Err(failure.with_kind(FailureKind::Error));
                }
                Err(failure) => return Err(failure),
            }
        }
        let message = format!("{self} was redirected more than {MAX_REDIRECTS} times");
        Err(Failure::new(FailureKind::OutcomeUnknown, message))
    }

    /// Why a status that is not accepted need not mean that a request with effects was not done.
    pub fn doubt(&self, sent: &Method, status: StatusCode) -> Option<&'static str> {
        match status.as_u16() {
            _ if sent.is_safe() => None,
            _ if self.method != *sent => Some(" was taken, and the page that it led to"),
            502 | 504 => Some(" may have got through a gateway, which"),
            // Only these say that the server turned the request down before acting on it.
            400..=499 | 501 | 505 | 511 => None,
            500.. => Some(" may have been done in part, and"),
            _ => Some(" was taken, and"),
        }
    }

    /// Becomes the request that a redirect asks for, if the response is one.
    fn follow(
        &mut self,
        (status, headers, _): &Received,
        call: ToolContext,
    ) -> Result<bool, Failure> {
        let location =
            headers.get(LOCATION).filter(|_| matches!(status.as_u16(), 301..=303 | 307 | 308));
        let Some(location) = location else { return Ok(false) };
        let refuse = |why: &str| Failure::refused(format!("{self} was redirected, but {why}"));
        let next = self.url.join(&String::from_utf8_lossy(location.as_bytes()));
        let next = next.map_err(|_| refuse("not to a valid address"))?;
        let denied = |why: String| refuse(&why).with_denial(Some(Denial::Other));
        call.config().permissions.check_host(&next).map_err(denied)?;
        if self.url.scheme() == "https" && next.scheme() == "http" {
            return Err(refuse("from https to http"));
        }
        // Any header may be a credential, and was meant for the first server.
        if next.origin() != self.url.origin() {
            let kind = self.headers.remove(CONTENT_TYPE);
            self.headers = kind.map(|kind| (CONTENT_TYPE, kind)).into_iter().collect();
        }
        let becomes_get = match status.as_u16() {
            303 => self.method != Method::HEAD,
            301 | 302 => self.method == Method::POST,
            _ => false,
        };
        if becomes_get {
            (self.method, self.body) = (Method::GET, None);
        }
        self.url = next;
        Ok(true)
    }

    async fn send_with_retries(&self, call: ToolContext<'_>) -> Result<Received, Failure> {
        let mut retries = 0;
        loop {
            let result = self.send().await;
            let (error, asked) = match &result {
                Ok((status, headers, _)) if matches!(status.as_u16(), 429 | 502..=504) => {
                    (format!("{self} gave {status}"), wait_hint(headers))
                }
                Err(failure) if failure.kind != FailureKind::Refused => {
                    (failure.message.clone(), None)
                }
                _ => return result,
            };
            let wait = asked.unwrap_or(BACKOFF.wait(retries));
            if !self.method.is_safe() || retries == RETRIES || wait > BACKOFF.max {
                return result;
            }
            call.emit(&Event::Retrying { error: &error, wait });
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    /// Sends the request once. A response that is not acceptable is a `Refused` failure.
    async fn send(&self) -> Result<Received, Failure> {
        let broken = |error: reqwest::Error| {
            let is_unsent = error.is_connect() || error.is_builder();
            let kind = if is_unsent { FailureKind::Error } else { FailureKind::OutcomeUnknown };
            Failure::new(kind, format!("{self} failed: {}", root_cause(&error.without_url())))
        };
        let client = super::client(&self.url)?;
        let mut request =
            client.request(self.method.clone(), self.url.clone()).headers(self.headers.clone());
        if let Some(body) = &self.body {
            request = request.body(body.clone());
        }
        let mut response = request.send().await.map_err(broken)?;
        let mut body = Vec::new();
        while let Some(bytes) = response.chunk().await.map_err(broken)? {
            body.extend_from_slice(&bytes);
            if body.len() > self.limit {
                return Err(Failure::refused(format!(
                    "{self} gave more than {} bytes; `max_bytes` allows more",
                    self.limit
                )));
            }
        }
        Ok((response.status(), response.headers().clone(), body))
    }
}
