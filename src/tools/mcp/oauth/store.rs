//! Stores one server's OAuth tokens in the user's state folder, outside every project.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use async_trait::async_trait;
use reqwest::Url;
use rmcp::transport::auth::StoredCredentials;
use rmcp::transport::{AuthError, CredentialRefreshGuard, CredentialStore};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::answers::Key;
use crate::storage::versioned::{self, Unreadable};
use crate::storage::{Draft, FileLock};

const VERSION: u64 = 1;
const LOGIN_ENDING: &str = "json";
const CHALLENGE_ENDING: &str = "refused";

#[derive(Clone)]
pub struct Store {
    folder: PathBuf,
    key: Key,
}

/// The content of a server's token file.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Kept {
    version: u64,
    pub credentials: Option<StoredCredentials>,
    /// The client secret from dynamic registration.
    pub client_secret: Option<String>,
    /// The server's `WWW-Authenticate` at the login, which says where its metadata is.
    pub challenge: Option<String>,
}

impl Store {
    /// The store for `url`. It is keyed by the whole URL, so that no other server is sent its
    /// tokens.
    pub fn of(url: &Url) -> Result<Self, String> {
        let state = crate::system::state_folder();
        let state = state.ok_or("there is nowhere to keep a login; set HOME or XDG_STATE_HOME")?;
        Ok(Self { folder: state.join("oauth"), key: Key::of(url.as_str()) })
    }

    /// Reads the stored login. A damaged file counts as no login, and the next login replaces it.
    pub fn read(&self) -> Result<Kept, String> {
        let path = self.path(LOGIN_ENDING);
        let bytes = match fs::read(&path) {
            Ok(bytes) => bytes,
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Kept::default()),
            Err(cause) => return Err(format!("cannot read `{}`: {cause}", path.display())),
        };
        match versioned::parse_leniently(&bytes, VERSION) {
            Ok(kept) => Ok(kept),
            Err(Unreadable::Damaged(_)) => Ok(Kept::default()),
            Err(Unreadable::Newer) => {
                Err(format!("`{}` is from a newer specloom; upgrade", path.display()))
            }
        }
    }

    pub fn update(&self, change: impl FnOnce(&mut Kept)) -> Result<(), String> {
        let mut kept = Kept { version: VERSION, ..self.read()? };
        change(&mut kept);
        self.write(LOGIN_ENDING, &serde_json::to_vec_pretty(&kept).unwrap_or_default())
    }

    /// Stores the challenge that stopped a run, for the next login. It has a file of its own, so as
    /// not to race with a token refresh.
    pub fn note_challenge(&self, challenge: Option<String>) -> Result<(), String> {
        let Some(challenge) = challenge else { return Ok(()) };
        self.write(CHALLENGE_ENDING, challenge.as_bytes())
    }

    pub fn noted_challenge(&self) -> Option<String> {
        fs::read_to_string(self.path(CHALLENGE_ENDING)).ok()
    }

    /// Deletes the noted challenge, and returns whether there was one.
    pub fn forget_challenge(&self) -> Result<bool, String> {
        self.remove(CHALLENGE_ENDING)
    }

    /// Deletes the login, and returns whether there was one.
    pub fn forget_login(&self) -> Result<bool, String> {
        self.remove(LOGIN_ENDING)
    }

    fn remove(&self, ending: &str) -> Result<bool, String> {
        match fs::remove_file(self.path(ending)) {
            Ok(()) => Ok(true),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(false),
            Err(cause) => Err(format!("cannot remove `{}`: {cause}", self.path(ending).display())),
        }
    }

    /// The tokens and the client secret, which must be masked in messages.
    pub fn secrets(&self) -> Vec<String> {
        let kept = self.read().unwrap_or_default();
        let tokens = json!(kept.credentials.and_then(|one| one.token_response));
        let tokens =
            ["access_token", "refresh_token"].map(|key| tokens[key].as_str().map(str::to_owned));
        tokens.into_iter().chain([kept.client_secret]).flatten().collect()
    }

    fn path(&self, ending: &str) -> PathBuf {
        self.folder.join(format!("{}.{ending}", self.key))
    }

    fn write(&self, ending: &str, bytes: &[u8]) -> Result<(), String> {
        let write = || -> io::Result<()> {
            let mut folder = DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
            folder.recursive(true).create(&self.folder)?;
            Draft::with_mode(&self.path(ending), bytes, 0o600)?.synced()?.replace().map(drop)
        };
        write().map_err(|cause| format!("cannot write in `{}`: {cause}", self.folder.display()))
    }
}

#[async_trait]
impl CredentialStore for Store {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        self.read().map(|kept| kept.credentials).map_err(AuthError::CredentialStoreError)
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.update(|kept| kept.credentials = Some(credentials))
            .map_err(AuthError::CredentialStoreError)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.forget_login().map(drop).map_err(AuthError::CredentialStoreError)
    }

    /// Takes a file lock for the refresh. A refresh token may be single-use, so two runs must not
    /// send it at once.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let path = self.path("lock");
        let locking = tokio::task::spawn_blocking(move || FileLock::acquire(&path));
        let locked = locking.await.unwrap_or_else(|error| Err(error.into()));
        let file = locked.map_err(|cause| AuthError::CredentialStoreError(cause.to_string()))?;
        Ok(Some(CredentialRefreshGuard::new(file)))
    }
}
