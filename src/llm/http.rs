//! HTTP helpers that the clients for providers, MCP servers and the web share.

use std::error::Error as _;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::redirect::Policy;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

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
