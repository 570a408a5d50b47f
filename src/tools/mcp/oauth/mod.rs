//! OAuth for MCP servers. A person logs in once with a command. Runs only use and refresh the
//! stored tokens, so no run ever waits for a browser.

mod callback;
mod login;
mod store;

use std::net::IpAddr;

use rmcp::transport::auth::OAuthClientConfig;
use rmcp::transport::{AuthError, AuthorizationManager};

use super::remote::Remote;

pub use login::Login;
pub use store::Store;

/// Loads the stored login, if there is one and the server's current authorization server issued it.
pub async fn resume(remote: &Remote) -> Result<Option<AuthorizationManager>, String> {
    // With no home folder there is no login, and most servers need none.
    let Ok(store) = Store::of(&remote.url) else { return Ok(None) };
    let kept = store.read()?;
    let Some(credentials) = kept.credentials else { return Ok(None) };
    let resumed = async {
        let (mut manager, _) = manager(remote, kept.challenge.as_deref(), store).await?;
        if !manager.initialize_from_store().await? {
            return Ok(None);
        }
        // rmcp does not store the client secret, and a refresh may need it.
        if let Some(secret) = remote.oauth.client_secret.clone().or(kept.client_secret) {
            let client = OAuthClientConfig::new(credentials.client_id, remote.url.as_str());
            manager.configure_client(client.with_client_secret(secret))?;
        }
        Ok::<_, AuthError>(Some(manager))
    };
    resumed.await.map_err(|error| format!("cannot use its login: {error}"))
}

/// Discovers the authorization server. Returns a manager for it, and whether it accepts client ID
/// metadata documents.
async fn manager(
    remote: &Remote,
    challenge: Option<&str>,
    store: Store,
) -> Result<(AuthorizationManager, bool), AuthError> {
    let url = remote.url.clone();
    // A server on the internet must not be able to point us at the local network.
    let mut manager = match is_private(remote).await {
        true => AuthorizationManager::new_allowing_private_addresses(url).await?,
        false => AuthorizationManager::new(url).await?,
    };
    manager.set_credential_store(store);
    let found = manager.resolve_metadata_from_challenge(challenge).await?;
    let documents = found.metadata.additional_fields.get("client_id_metadata_document_supported");
    let takes_documents = documents.is_some_and(|supported| *supported == true);
    manager.set_metadata(found.metadata);
    Ok((manager, takes_documents))
}

async fn is_private(Remote { url, .. }: &Remote) -> bool {
    let Some(host) = url.domain() else { return false };
    let addresses: Vec<_> =
        tokio::net::lookup_host((host, 0)).await.into_iter().flatten().collect();
    !addresses.is_empty()
        && addresses.iter().all(|address| match address.ip() {
            IpAddr::V4(address) => address.is_private(),
            IpAddr::V6(address) => address.is_unique_local(),
        })
}
