//! The loopback HTTP listener that receives the browser's OAuth redirect.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use reqwest::Url;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::config::{CallbackHost, OAuth};

const MAX_REQUEST_LENGTH: u64 = 64 << 10;

pub struct Callback {
    listener: TcpListener,
    pub url: Url,
}

pub fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

impl Callback {
    pub async fn listen(oauth: &OAuth) -> Result<Self, String> {
        let cannot_listen =
            |cause: std::io::Error| format!("cannot listen for the browser: {cause}");
        let listener = TcpListener::bind(("127.0.0.1", oauth.port.unwrap_or(0)))
            .await
            .map_err(cannot_listen)?;
        let host = if oauth.host == CallbackHost::Localhost { "localhost" } else { "127.0.0.1" };
        let port = listener.local_addr().map_err(cannot_listen)?.port();
        let url = format!("http://{host}:{port}/callback");
        Ok(Self { listener, url: url.parse::<Url>().map_err(|error| error.to_string())? })
    }

    /// Returns the URL of the first request that carries `state`. Connections are served
    /// concurrently, because browsers also open some that they never use.
    pub async fn visit(&self, state: Option<&str>) -> Url {
        let mut visits = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => visits.extend(accepted.map(|(stream, _)| self.answer(stream, state))),
                Some(visited) = visits.next() => if let Some(url) = visited {
                    return url;
                },
            }
        }
    }

    async fn answer(&self, mut stream: TcpStream, state: Option<&str>) -> Option<Url> {
        let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_LENGTH)).lines();
        let Ok(Some(request_line)) = lines.next_line().await else { return None };
        let target = request_line.split(' ').nth(1)?;
        let url = self.url.join(target).ok();
        // Closing with headers unread would reset the connection before the page is shown.
        while lines.next_line().await.ok()?.is_some_and(|line| !line.is_empty()) {}
        let url = url.filter(|url| parameter(url, "state").as_deref() == state);
        let (status, page) = match url {
            Some(_) => ("200 OK", "You can close this page, and go back to specloom.\n"),
            None => ("404 Not Found", "This is not the login that specloom is waiting for.\n"),
        };
        let head = format!(
            "content-type: text/plain\r\ncontent-length: {}\r\nconnection: close",
            page.len()
        );
        let _ =
            stream.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{page}").as_bytes()).await;
        url
    }
}
