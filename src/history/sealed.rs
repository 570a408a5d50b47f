//! Encrypts what undo needs of a file that holds a secret. A masked copy could not be restored, and
//! a plain one would put the secret in the database.
//!
//! A sealed value is `MARK`, a random nonce, and the text under AES-256-GCM.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rusqlite::Connection;

use crate::storage::Draft;
use crate::system;

/// Starts a sealed value, and gives the format's version.
const MARK: &str = "specloom-sealed-1:";
const KEY_FILE: &str = "undo.key";
const KEY_BYTES: usize = 32;

/// Finds or creates the encryption key, and seals and opens values with it.
pub struct Keys {
    /// Where to look for the key, in order. The user's state folder is first, so that a copy of the
    /// project does not hold the key. The database's folder is the fallback.
    folders: Vec<PathBuf>,
}

impl Keys {
    pub fn of(database: &Connection) -> Self {
        let beside = database.path().and_then(|file| Some(Path::new(file).parent()?.to_owned()));
        Self { folders: system::state_folder().into_iter().chain(beside).collect() }
    }

    /// Encrypts `plain`. Returns `None` if no folder can hold a key.
    pub fn seal(&self, plain: &[u8]) -> Option<Vec<u8>> {
        let key = self.folders.iter().find_map(|folder| read_or_create_key(folder).ok())?;
        let mut ciphertext = plain.to_vec();
        let nonce = key.seal_in_place_append_tag(Aad::empty(), &mut ciphertext).ok()?;
        Some([MARK.as_bytes(), nonce.as_ref(), &ciphertext].concat())
    }

    /// Decrypts a value. Returns `None` if it is not a sealed value, or its key is gone.
    pub fn open(&self, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, ciphertext) =
            sealed.strip_prefix(MARK.as_bytes())?.split_first_chunk::<NONCE_LEN>()?;
        self.folders.iter().find_map(|folder| {
            let (key, mut buffer) = (read_key(folder).ok()?, ciphertext.to_vec());
            Some(key.open_in_place(Nonce::from(nonce), Aad::empty(), &mut buffer).ok()?.to_vec())
        })
    }

    /// Like [`Keys::seal`], for a column of text.
    pub fn seal_text(&self, plain: &str) -> Option<String> {
        Some(format!("{MARK}{}", BASE64_STANDARD.encode(self.seal(plain.as_bytes())?)))
    }

    pub fn open_text(&self, sealed: &str) -> Option<String> {
        let sealed = BASE64_STANDARD.decode(sealed.strip_prefix(MARK)?).ok()?;
        String::from_utf8(self.open(&sealed)?).ok()
    }
}

fn read_key(folder: &Path) -> io::Result<RandomizedNonceKey> {
    let bytes = std::fs::read(folder.join(KEY_FILE))?;
    RandomizedNonceKey::new(&AES_256_GCM, &bytes).map_err(|_| ErrorKind::InvalidData.into())
}

fn read_or_create_key(folder: &Path) -> io::Result<RandomizedNonceKey> {
    let file = folder.join(KEY_FILE);
    if !file.exists() {
        let mut key = [0; KEY_BYTES];
        getrandom::fill(&mut key).map_err(|error| io::Error::other(error.to_string()))?;
        std::fs::create_dir_all(folder)?;
        // If another process was first, its key is the one that is read below.
        Draft::with_mode(&file, &key, 0o600)?.synced()?.create()?;
    }
    read_key(folder)
}
