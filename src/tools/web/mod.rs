//! HTTP for tools: what `http.request` and remote MCP servers share.

mod exchange;

use std::sync::OnceLock;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url};

use crate::llm::http;

pub use exchange::Exchange;

/// It follows no redirect. Each kind is built once, as loading certificates is slow.
pub fn client(url: &Url) -> Result<Client, String> {
    static CLIENTS: [OnceLock<Result<Client, String>>; 3] = [const { OnceLock::new() }; 3];
    let kind = if http::is_loopback(url) { 1 + usize::from(url.scheme() == "http") } else { 0 };
    CLIENTS[kind].get_or_init(|| http::client_for(url)).clone()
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

/// Whether a variable or a header is named like a credential.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_uppercase();
    ["TOKEN", "KEY", "SECRET", "PASS", "AUTH", "COOKIE"].iter().any(|word| name.contains(word))
}
