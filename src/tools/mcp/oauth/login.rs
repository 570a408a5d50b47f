//! Logging in: the authorization code flow with PKCE, through the person's browser.

use std::time::Duration;

use reqwest::Url;
use rmcp::transport::auth::WWWAuthenticateParams;
use rmcp::transport::{AuthError, AuthorizationRequest, AuthorizationSession};
use tokio::time::timeout;

use super::callback::{Callback, parameter};
use super::{Store, manager};
use crate::llm::http::is_loopback;
use crate::redact::mask;
use crate::tools::mcp::remote::{Remote, Trouble};
use crate::tools::mcp::{Server, handshake};

const CLIENT_NAME: &str = "specloom";
const LOGIN_TIMEOUT: Duration = Duration::from_secs(300);

/// A login that waits for a person to open `url`.
pub struct Login {
    pub url: Url,
    session: AuthorizationSession,
    callback: Callback,
    store: Store,
    challenge: Option<String>,
    /// The client secret from dynamic registration.
    registered: Option<String>,
    /// The client secret from the project's settings.
    configured: Option<String>,
}

impl Server {
    pub async fn log_in(&self) -> Result<Login, String> {
        let remote = self.remote()?;
        if remote.has_own_key() {
            return Err(
                "it has an `Authorization` header, which is sent in the place of a login".into()
            );
        }
        if remote.url.scheme() == "http" && !is_loopback(&remote.url) {
            return Err("a token is sent only over https, and its `url` is http".into());
        }
        let beginning = timeout(self.settings().start_timeout(), Login::begin(&remote)).await;
        let begun = beginning.unwrap_or_else(|_| Err("it did not answer in time".into()));
        begun.map_err(|why| mask(&why, &remote.oauth.client_secret))
    }

    /// Deletes the stored tokens. Returns whether there were any.
    pub fn log_out(&self) -> Result<bool, String> {
        let store = Store::of(&self.remote()?.url)?;
        store.forget_challenge().and(store.forget_login())
    }
}

impl Login {
    async fn begin(remote: &Remote) -> Result<Self, String> {
        let store = Store::of(&remote.url)?;
        let challenge = match store.noted_challenge() {
            Some(noted) => Some(noted),
            None => ask_for_challenge(remote).await?,
        };
        let callback = Callback::listen(&remote.oauth).await?;
        let started = authorize(remote, challenge.as_deref(), &store, &callback.url).await;
        let (session, registered) = started.map_err(|error| match error {
            AuthError::RegistrationFailed(why) => {
                format!("{why}; register a client with the server, and give its `client_id` under `oauth`")
            }
            error => error.to_string(),
        })?;
        // Check the scheme: the URL is handed to a browser, which would open anything.
        let url = session.get_authorization_url().parse::<Url>().ok();
        let url = url
            .filter(|url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url)));
        let url = url.ok_or("its login page is not at an https address")?;
        let configured = remote.oauth.client_secret.clone();
        Ok(Self { url, session, callback, store, challenge, registered, configured })
    }

    pub async fn finish(self) -> Result<(), String> {
        let state = parameter(&self.url, "state");
        let visited = timeout(LOGIN_TIMEOUT, self.callback.visit(state.as_deref())).await;
        let visited = visited.map_err(|_| "the browser did not come back within 5 minutes")?;
        if let Some(error) = parameter(&visited, "error") {
            let why = parameter(&visited, "error_description").unwrap_or(error);
            // Drop the stored challenge, as the scopes that it asks for may be what was refused.
            self.store.forget_challenge()?;
            return Err(format!("the login was refused: {why}"));
        }
        let secrets = self.registered.iter().chain(&self.configured);
        let exchanged = self.session.handle_callback_url(visited.as_str()).await;
        exchanged.map_err(|error| mask(&error.to_string(), secrets))?;
        self.store.update(|kept| {
            kept.challenge = self.challenge;
            kept.client_secret = self.registered;
        })?;
        self.store.forget_challenge().map(drop)
    }
}

/// Connects without a login to get the server's `WWW-Authenticate` challenge. A server that lets
/// anyone list its tools sends none, and its metadata is then looked for at the well-known URLs.
async fn ask_for_challenge(remote: &Remote) -> Result<Option<String>, String> {
    let trouble = match handshake::greet(remote, false).await.map_err(|failure| failure.message)? {
        Ok(service) => service.list_tools(None).await.err().map(|error| Trouble::of_call(&error)),
        Err(trouble) => Some(trouble),
    };
    match trouble {
        Some(Trouble::Unauthorized(challenge)) => Ok(challenge),
        Some(trouble @ Trouble::Unreachable(_)) => Err(remote.failure(trouble).message),
        _ => Ok(None),
    }
}

async fn authorize(
    remote: &Remote,
    challenge: Option<&str>,
    store: &Store,
    callback: &Url,
) -> Result<(AuthorizationSession, Option<String>), AuthError> {
    let oauth = &remote.oauth;
    let (mut manager, takes_documents) = manager(remote, challenge, store.clone()).await?;
    let mut scopes = oauth.scopes.clone();
    if scopes.is_empty() {
        scopes = manager.select_initial_scopes(&[]).await;
    }
    // A login for more scopes must keep those that were already granted.
    let refusal = challenge.map(|header| WWWAuthenticateParams::parse(header, &remote.url));
    if let Some(refusal) = refusal.filter(WWWAuthenticateParams::is_insufficient_scope) {
        let earlier = store.read().ok().and_then(|kept| kept.credentials);
        scopes.extend(earlier.into_iter().flat_map(|one| one.granted_scopes));
        scopes.extend(
            refusal.scope.iter().flat_map(|scope| scope.split_whitespace()).map(str::to_owned),
        );
        scopes.sort();
        scopes.dedup();
    }
    let mut request = AuthorizationRequest::new(callback.as_str()).with_initial_scope_selection();
    let mut registered = None;
    if oauth.client_id.is_some() {
        request.client_id = oauth.client_id.clone();
        request.client_secret = oauth.client_secret.clone();
    } else if takes_documents && oauth.client_metadata_url.is_some() {
        request.client_metadata_url = oauth.client_metadata_url.clone();
    } else {
        // Register here: `AuthorizationSession` would do it too, but would not reveal the secret.
        let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();
        let client = manager.register_client(CLIENT_NAME, callback.as_str(), &scopes).await?;
        registered = client.client_secret.clone();
        request.client_id = Some(client.client_id);
        request.client_secret = client.client_secret;
    }
    let session = AuthorizationSession::new(manager, request.with_scopes(scopes)).await;
    Ok((session.map_err(|(_, error)| error)?, registered))
}
