use std::collections::BTreeMap;
use std::num::NonZeroU32;

use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Method, Url};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::max_bytes::size_limit;
use super::{Builtin, Literal};
use crate::config::Permissions;
use crate::event::Access;
use crate::redact::{Redactor, credentials, is_secret_name};
use crate::text::format::shorten;
use crate::tools::web::{self, Exchange};
use crate::tools::{Denial, Failure, FailureKind, ToolContext};

/// Left out of a result: one would make every replay differ, and the other is a credential.
const HIDDEN_HEADERS: [&str; 2] = ["date", "set-cookie"];

/// Send an HTTP request, and give the response's status, headers and text.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// The address, starting with `http://` or `https://`.
    url: String,
    /// The default is `GET`.
    method: Option<Verb>,
    /// Headers to send, by name.
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// Text to send.
    body: Option<String>,
    /// A value to send as JSON, in the place of `body`.
    json: Option<Value>,
    /// The statuses that are no failure. The default is 200 to 299.
    ok_status: Option<Vec<u16>>,
    /// The largest response that is accepted. The default is 1 MiB.
    max_bytes: Option<NonZeroU32>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum Verb {
    Get,
    Head,
    Options,
    Post,
    Put,
    Patch,
    Delete,
}

#[derive(Serialize, JsonSchema)]
pub struct Response {
    status: u16,
    /// By lower-case name.
    headers: BTreeMap<String, String>,
    body: String,
}

impl Builtin for Request {
    const NAME: &'static str = "http.request";
    const ACCESS: Access = Access::Effects;
    type Output = Response;

    fn admit(&self, permissions: &Permissions) -> Result<Access, Failure> {
        let exchange = self.exchange()?;
        let denied = |why| Failure::refused(why).with_denial(Some(Denial::Other));
        permissions.check_host(&exchange.url).map_err(denied)?;
        Ok(if exchange.method.is_safe() { Access::ExternalReads } else { Access::Effects })
    }

    fn what_is_sent(&self) -> Option<Value> {
        Some(self.exchange().ok()?.canonical())
    }

    async fn run(self, call: ToolContext<'_>) -> Result<Response, Failure> {
        let mut exchange = self.exchange()?;
        let (asked, method) = (exchange.to_string(), exchange.method.clone());
        let (status, received, body) = exchange.complete(call).await?;
        let body = String::from_utf8_lossy(&body).into_owned();
        let is_ok = |allowed: &Vec<u16>| allowed.contains(&status.as_u16());
        if !self.ok_status.as_ref().map_or(status.is_success(), is_ok) {
            // A server may repeat the credential that it refuses.
            let sent = self.headers.iter().filter(|(name, _)| is_secret_name(name));
            let mut redactor = Redactor::clone(call.redactor());
            redactor.add("header", sent.filter_map(|(_, value)| value.rsplit(' ').next()));
            redactor.add("url", credentials::in_words(std::slice::from_ref(&self.url)));
            let said = redactor.redacted(body.trim()).into_owned();
            let said = if said.is_empty() { said } else { format!(": {}", shorten(&said, 500)) };
            let doubt = exchange.doubt(&method, status);
            let kind =
                if doubt.is_some() { FailureKind::OutcomeUnknown } else { FailureKind::Error };
            return Err(Failure::new(
                kind,
                format!("{asked}{} gave {status}{said}", doubt.unwrap_or_default()),
            ));
        }
        let mut headers = BTreeMap::new();
        for name in received.keys().filter(|name| !HIDDEN_HEADERS.contains(&name.as_str())) {
            let values =
                received.get_all(name).iter().map(|one| String::from_utf8_lossy(one.as_bytes()));
            headers.insert(name.to_string(), values.collect::<Vec<_>>().join(", "));
        }
        Ok(Response { status: status.as_u16(), headers, body })
    }

    fn check_literal(Literal { argument, text, permissions, .. }: Literal) -> Result<(), String> {
        if argument == "url" { permissions.check_host(&parse(text)?) } else { Ok(()) }
    }
}

impl Request {
    fn exchange(&self) -> Result<Exchange, String> {
        let mut headers = web::headers(&self.headers)?;
        let body = match (&self.body, &self.json) {
            (Some(_), Some(_)) => return Err("give `body` or `json`, not both".into()),
            (_, Some(json)) => {
                headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
                Some(json.to_string())
            }
            (body, None) => body.clone(),
        };
        let method = match self.method.unwrap_or(Verb::Get) {
            Verb::Get => Method::GET,
            Verb::Head => Method::HEAD,
            Verb::Options => Method::OPTIONS,
            Verb::Post => Method::POST,
            Verb::Put => Method::PUT,
            Verb::Patch => Method::PATCH,
            Verb::Delete => Method::DELETE,
        };
        let limit = size_limit(self.max_bytes)?;
        Ok(Exchange { method, url: parse(&self.url)?, headers, body, limit })
    }
}

fn parse(url: &str) -> Result<Url, String> {
    url.parse().map_err(|why| format!("`url` is not an http:// or https:// address: {why}"))
}
