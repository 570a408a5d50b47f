//! HTTP helpers that the clients for providers, MCP servers and the web share.

use std::error::Error as _;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;

use crate::config;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

pub const PROXY_LOGIN: &str =
    "the proxy wants a login; put it in the proxy's URL, as in `http://USER:PASSWORD@HOST:PORT`";

/// Why no connection was made, with what to do about it.
pub struct ConnectionFault {
    pub message: String,
    /// Whether another try may succeed.
    pub may_pass: bool,
}

impl ConnectionFault {
    /// The kind is told by the words of the causes, as reqwest does not expose their types.
    pub fn of(error: &reqwest::Error, url: &reqwest::Url) -> Self {
        let causes = std::iter::successors(error.source(), |cause| (*cause).source());
        let said = Vec::from_iter(causes.map(ToString::to_string)).join(": ").to_lowercase();
        let cause = root_cause(error);
        let lasting = |message| Self { message, may_pass: false };
        if said.contains("certificate") {
            lasting(format!(
                "its TLS certificate is not trusted ({cause}); for a private authority, name its certificate in SSL_CERT_FILE"
            ))
        } else if ["corrupt message", "fatal alert", "incompatible"]
            .iter()
            .any(|words| said.contains(words))
        {
            lasting(format!(
                "TLS failed ({cause}); check whether `base_url` should start with http://"
            ))
        } else if said.contains("proxy authorization") {
            lasting(PROXY_LOGIN.into())
        } else if let Some(variable) = proxy_variable(url) {
            let message =
                format!("{cause}; check the proxy in {variable}, or add the host to NO_PROXY");
            Self { message, may_pass: !error.is_builder() }
        } else {
            let message = format!("{cause}; is the server running there?");
            Self { message, may_pass: !error.is_builder() }
        }
    }
}

/// The variable that names the proxy for `url`, if one is set.
fn proxy_variable(url: &reqwest::Url) -> Option<String> {
    let names = [format!("{}_proxy", url.scheme()), "all_proxy".into()];
    let mut names = names.into_iter().flat_map(|name| [name.to_uppercase(), name]);
    names.find(|name| !is_loopback(url) && config::variable(name).is_some())
}

/// An error never holds a value, which may be a secret.
pub fn headers<'a>(
    written: impl IntoIterator<Item = (&'a String, &'a String)>,
) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    for (name, value) in written {
        let key =
            HeaderName::try_from(name).map_err(|_| format!("`{name}` is not a header's name"))?;
        let value = HeaderValue::try_from(value.trim()).map_err(|_| {
            format!("the header `{name}` holds a line break or a control character")
        })?;
        headers.try_insert(key, value).map_err(|_| "there are too many headers")?;
    }
    Ok(headers)
}

pub fn is_loopback(url: &reqwest::Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

/// Builds a client for `url`. A loopback address needs no proxy, and over plain HTTP no
/// certificates, which are slow to load.
pub fn client_for(url: &reqwest::Url, redirects: Policy) -> Result<reqwest::Client, String> {
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("specloom/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(redirects);
    if is_loopback(url) {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build().map_err(|error| format!("cannot set up HTTP: {}", root_cause(&error)))
}

pub fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes.last().map_or_else(|| error.to_string(), ToString::to_string)
}

/// How long the `Retry-After` headers ask the client to wait.
pub fn wait_hint(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |name: &str| text(name)?.parse::<f64>().ok();
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(text("retry-after")?).ok()?;
        Some(date.timestamp().duration_since(jiff::Timestamp::now()).as_secs_f64())
    };
    let seconds = number("retry-after-ms").map(|ms| ms / 1000.0);
    Duration::try_from_secs_f64(seconds.or_else(|| number("retry-after")).or_else(until_date)?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_seconds_or_a_date() {
        let hint = |value: &str| {
            let header = (reqwest::header::RETRY_AFTER, value.parse().unwrap());
            wait_hint(&HeaderMap::from_iter([header]))
        };
        assert_eq!(hint("2"), Some(Duration::from_secs(2)));
        assert!(hint("Fri, 01 Jan 2100 00:00:00 GMT") > Some(Duration::from_secs(3600)));
        assert_eq!(["-1", "NaN", "1e99", "soon"].map(hint), [None; 4]);
    }
}
