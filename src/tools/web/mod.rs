//! HTTP for tools: what `http.request` and remote MCP servers share.

mod exchange;

use std::sync::OnceLock;

use reqwest::redirect::Policy;
use reqwest::{Client, Url};

use crate::llm::http;

pub use exchange::Exchange;
pub use http::headers;

const MAX_REDIRECTS: usize = 10;

/// A client that follows no redirect. Each kind is built once, as loading certificates is slow.
fn client(url: &Url) -> Result<Client, String> {
    static CLIENTS: [OnceLock<Result<Client, String>>; 3] = [const { OnceLock::new() }; 3];
    let kind = if http::is_loopback(url) { 1 + usize::from(url.scheme() == "http") } else { 0 };
    CLIENTS[kind].get_or_init(|| http::client_for(url, Policy::none())).clone()
}

/// A client that follows redirects only within the origin, as from `/mcp` to `/mcp/`, so that no
/// other server sees its headers.
pub fn client_within(url: &Url) -> Result<Client, String> {
    let origin = url.origin();
    let within = Policy::custom(move |attempt| {
        let is_near = attempt.url().origin() == origin && attempt.previous().len() <= MAX_REDIRECTS;
        // These turn a POST that may have been acted on into a GET, whose refusal would hide that.
        let may_follow_action = matches!(attempt.status().as_u16(), 302 | 303);
        if is_near && !may_follow_action { attempt.follow() } else { attempt.stop() }
    });
    http::client_for(url, within)
}
