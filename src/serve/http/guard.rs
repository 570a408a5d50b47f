//! Decides who may use the server. Loopback alone keeps out neither the machine's other users nor a
//! web page that the user has open, so a request needs the token, and must be addressed to this
//! server from itself.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::ApiError;
use crate::config::{self, TOKEN_VARIABLE};

const MIN_TOKEN_LENGTH: usize = 16;
const LOOPBACK_NAMES: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

const RESPONSE_HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'",
    ),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];

pub struct Guard {
    port: u16,
    token: String,
    /// Whether the user chose the token, and so need not be shown it.
    is_chosen: bool,
}

impl Guard {
    pub fn new(port: u16) -> Result<Self, String> {
        let Some(token) = config::variable(TOKEN_VARIABLE) else {
            let mut bytes = [0; 24];
            getrandom::fill(&mut bytes).map_err(|cause| format!("cannot make a token: {cause}"))?;
            let token = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            return Ok(Self { port, token, is_chosen: false });
        };
        if token.len() < MIN_TOKEN_LENGTH || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(format!(
                "{TOKEN_VARIABLE} must be at least {MIN_TOKEN_LENGTH} ASCII characters, with no \
                 spaces; unset it to have a token made"
            ));
        }
        Ok(Self { port, token, is_chosen: true })
    }

    /// The token is in the fragment, which a browser sends to nobody.
    pub fn url(&self) -> String {
        let url = format!("http://127.0.0.1:{}/", self.port);
        if self.is_chosen { url } else { format!("{url}#token={}", self.token) }
    }
}

pub async fn require_token(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let given = request.headers().get(header::AUTHORIZATION).and_then(|one| one.to_str().ok());
    let given = given.and_then(|text| text.split_once(' '));
    // Hashes compare in constant time.
    let is_right = given.is_some_and(|(scheme, token)| {
        scheme.eq_ignore_ascii_case("bearer")
            && blake3::hash(token.trim().as_bytes()) == blake3::hash(guard.token.as_bytes())
    });
    if is_right {
        return next.run(request).await;
    }
    let message = "send `Authorization: Bearer TOKEN`, with the token that `specloom serve` \
                   printed, or that of SPECLOOM_TOKEN";
    ([(header::WWW_AUTHENTICATE, "Bearer")], ApiError::new(StatusCode::UNAUTHORIZED, message))
        .into_response()
}

pub async fn require_same_origin(request: Request, next: Next) -> Response {
    let [host, origin] = [header::HOST, header::ORIGIN]
        .map(|name| request.headers().get(name).map(|one| one.to_str().unwrap_or_default()));
    let mut response = match refusal(host, origin) {
        Some(why) => ApiError::new(StatusCode::FORBIDDEN, why).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in RESPONSE_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Any port will do in `Host`, so that the server can be reached through a tunnel.
fn refusal(host: Option<&str>, origin: Option<&str>) -> Option<&'static str> {
    let host = host.unwrap_or_default().to_ascii_lowercase();
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    if !LOOPBACK_NAMES.contains(&name.map_or(host.as_str(), |(name, _)| name)) {
        return Some("the Host is not this machine; use 127.0.0.1 or localhost");
    }
    origin
        .filter(|origin| !origin.eq_ignore_ascii_case(&format!("http://{host}")))
        .map(|_| "the Origin is not this server; other sites' pages may not call it")
}
