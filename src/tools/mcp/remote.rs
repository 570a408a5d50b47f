//! A server over streamable HTTP: the transport, and what its errors mean.

use std::error::Error;
use std::time::Duration;

use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderMap};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ServiceError};
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::transport::{AuthClient, DynamicTransportError, StreamableHttpClientTransport};

use super::flood_guard;
use super::http_client::HttpClient;
use super::incoming;
use super::oauth::{self, Store};
use super::session::Service;
use crate::config::OAuth;
use crate::llm::http::root_cause;
use crate::text::format::shorten;
use crate::tools::{Failure, FailureKind, web};

/// By default rmcp tries for ever to resume a stream, which would keep a call to a dead server
/// waiting.
const STREAM_RESUMES: usize = 3;
const FIRST_RESUME: Duration = Duration::from_millis(250);
/// High enough never to matter, as `--jobs` is the real limit on concurrent requests.
const MAX_REQUESTS: usize = 1024;
/// The HTTP statuses that prove that a request was not acted on. Others, such as a proxy's 408 or a
/// 303 that points to the result, may follow a request that was.
const REJECTING_STATUSES: [&str; 19] = [
    "301", "307", "308", "400", "402", "403", "404", "405", "406", "407", "410", "411", "413",
    "414", "415", "421", "422", "426", "431",
];

pub struct Remote {
    pub name: String,
    pub url: Url,
    pub headers: HeaderMap,
    pub oauth: OAuth,
}

/// Why an HTTP request failed, classified by whether the server may have acted on it.
pub enum Trouble {
    /// The server wants a login, or more scopes. Holds its `WWW-Authenticate` header, if it sent
    /// one.
    Unauthorized(Option<String>),
    /// Nothing was sent.
    Unreachable(String),
    /// The server refused the request without acting on it.
    Rejected(String),
    /// The server may have acted on the request.
    Broken(String),
}

impl Remote {
    pub async fn serve(
        &self,
        lifecycle: ClientLifecycleMode,
        with_login: bool,
    ) -> Result<Result<Service, ClientInitializeError>, Failure> {
        let mut resumes = ExponentialBackoff::default();
        resumes.max_times = Some(STREAM_RESUMES);
        resumes.base_duration = FIRST_RESUME;
        let mut config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str())
            .max_concurrent_requests(MAX_REQUESTS)
            .custom_headers(self.headers.iter().map(|(a, b)| (a.clone(), b.clone())).collect());
        config.retry_config = std::sync::Arc::new(resumes);
        let client = HttpClient(web::client_within(&self.url)?);
        let login =
            if with_login && !self.has_own_key() { oauth::resume(self).await? } else { None };
        Ok(match login {
            Some(login) => {
                let transport = StreamableHttpClientTransport::with_client(
                    AuthClient::new(client, login),
                    config,
                );
                flood_guard::serve(transport, lifecycle).await
            }
            None => {
                let transport = StreamableHttpClientTransport::with_client(client, config);
                flood_guard::serve(transport, lifecycle).await
            }
        })
    }

    pub fn has_own_key(&self) -> bool {
        self.headers.contains_key(AUTHORIZATION)
    }

    /// Describes `trouble` for the user. Only the URL's origin is shown, as the rest may hold a
    /// secret.
    pub fn failure(&self, trouble: Trouble) -> Failure {
        let (name, origin) = (&self.name, self.url.origin().ascii_serialization());
        let (kind, message) = match trouble {
            Trouble::Unauthorized(_) if self.has_own_key() => {
                (FailureKind::Fatal, format!("{origin} refused its `Authorization` header"))
            }
            Trouble::Unauthorized(challenge) => {
                // Store the challenge, so that the next login asks for the missing scopes. If that
                // fails, the login asks for the default ones.
                let _ = Store::of(&self.url).and_then(|store| store.note_challenge(challenge));
                let fix =
                    format!("run `specloom tools login {name}`, or give it a key under `headers`");
                (FailureKind::Fatal, format!("{origin} asks for a login; {fix}"))
            }
            Trouble::Unreachable(why) => (
                FailureKind::Error,
                format!("cannot reach {origin}: {why}; is the server running there?"),
            ),
            Trouble::Rejected(why) if self.url.path().ends_with("/sse") => {
                let fix =
                    "its address looks like the old SSE transport; give its streamable HTTP one";
                (FailureKind::Error, format!("{origin} answered {why}; {fix}"))
            }
            Trouble::Rejected(why) => (FailureKind::Error, format!("{origin} answered {why}")),
            Trouble::Broken(why) => {
                (FailureKind::OutcomeUnknown, format!("{origin} gave no answer: {why}"))
            }
        };
        Failure::new(kind, message)
    }
}

impl Trouble {
    pub fn of_start(error: &ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::LegacyFallbackFailed { fallback, .. } => {
                Self::of_start(fallback)
            }
            ClientInitializeError::TransportError { error, .. } => Self::of_transport(error),
            error => Self::Rejected(format!("with an error: {error}")),
        }
    }

    pub fn of_call(error: &ServiceError) -> Self {
        match error {
            ServiceError::TransportSend(error) => Self::of_transport(error),
            ServiceError::McpError(error) => {
                Self::Rejected(format!("with an error: {}", error.message))
            }
            error => Self::Broken(error.to_string()),
        }
    }

    fn of_transport(error: &DynamicTransportError) -> Self {
        let first: &(dyn Error + 'static) = error.error.as_ref();
        let mut causes = std::iter::successors(Some(first), |cause| (*cause).source());
        let Some(error) =
            causes.find_map(|one| one.downcast_ref::<StreamableHttpError<reqwest::Error>>())
        else {
            return Self::Broken(first.to_string());
        };
        if let Some(challenge) = error.auth_challenge() {
            return Self::Unauthorized(Some(challenge.to_owned()));
        }
        match error {
            StreamableHttpError::Client(cause) if cause.is_connect() => {
                Self::Unreachable(root_cause(cause))
            }
            StreamableHttpError::Client(cause) => Self::Broken(root_cause(cause)),
            StreamableHttpError::Auth(cause) => Self::Unreachable(cause.to_string()),
            StreamableHttpError::HttpStatus(cause) if cause.status == 429 => {
                Self::Rejected(cause.to_string())
            }
            StreamableHttpError::UnexpectedServerResponse(text) => {
                let why = shorten(text.trim_end_matches([':', ' ']), 2000).into();
                match status_quoted_in(text) {
                    Some("401") => Self::Unauthorized(None),
                    Some(status) if REJECTING_STATUSES.contains(&status) => Self::Rejected(why),
                    Some(_) => Self::Broken(why),
                    None => Self::Broken(error.to_string()),
                }
            }
            StreamableHttpError::ResponseBodyTooLarge { .. } => Self::Broken(incoming::too_large()),
            error => Self::Broken(error.to_string()),
        }
    }
}

/// rmcp gives most HTTP statuses only as text, in the form `HTTP 404 Not Found: BODY`.
fn status_quoted_in(text: &str) -> Option<&str> {
    text.strip_prefix("HTTP ")?.split([' ', ':']).next()
}
