//! Encrypts what undo needs of a file that holds a secret. A masked copy could not be restored, and
//! a plain one would put the secret in the database.
//!
//! A sealed value is `MARK`, a tag and the ciphertext. The tag is the keyed BLAKE3 hash of the text.
//! It authenticates the text, and is the nonce from which BLAKE3 derives the key stream.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use blake3::{Hasher, KEY_LEN, OUT_LEN};
use rusqlite::Connection;

use crate::config;

/// Starts a sealed value, and gives the format's version.
const MARK: &str = "specloom-sealed-1:";
const KEY_FILE: &str = "undo.key";

pub struct Keys {
    /// The key is kept in the user's state folder, so that a copy of the project does not hold it.
    /// Only a user who has no such folder gets one beside the database.
    folders: Vec<PathBuf>,
}

impl Keys {
    pub fn of(database: &Connection) -> Self {
        let state = config::variable("XDG_STATE_HOME").map(PathBuf::from);
        let state = state.filter(|folder| folder.is_absolute());
        let state = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
        let beside = database.path().and_then(|file| Some(Path::new(file).parent()?.to_owned()));
        Self {
            folders: state.map(|state| state.join("specloom")).into_iter().chain(beside).collect(),
        }
    }

    /// None if no key can be kept anywhere.
    pub fn seal(&self, plain: &[u8]) -> Option<Vec<u8>> {
        let key = self.folders.iter().find_map(|folder| read_or_create_key(folder).ok())?;
        let tag = tag_of(&key, plain);
        Some(
            [MARK.as_bytes(), tag.as_bytes(), &with_key_stream(&key, tag.as_bytes(), plain)]
                .concat(),
        )
    }

    /// None if `sealed` is not a sealed value, or its key is gone.
    pub fn open(&self, sealed: &[u8]) -> Option<Vec<u8>> {
        let (tag, ciphertext) = sealed.strip_prefix(MARK.as_bytes())?.split_first_chunk()?;
        self.folders.iter().find_map(|folder| {
            let key = read_key(folder).ok()?;
            let plain = with_key_stream(&key, tag, ciphertext);
            (tag_of(&key, &plain) == *tag).then_some(plain)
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

fn tag_of(key: &[u8; KEY_LEN], plain: &[u8]) -> blake3::Hash {
    blake3::keyed_hash(&blake3::derive_key("specloom undo tag 1", key), plain)
}

/// Encrypts or decrypts.
fn with_key_stream(key: &[u8; KEY_LEN], tag: &[u8; OUT_LEN], bytes: &[u8]) -> Vec<u8> {
    let mut stream = vec![0; bytes.len()];
    let mut hasher = Hasher::new_keyed(&blake3::derive_key("specloom undo stream 1", key));
    hasher.update(tag).finalize_xof().fill(&mut stream);
    stream.iter().zip(bytes).map(|(a, b)| a ^ b).collect()
}

fn read_key(folder: &Path) -> io::Result<[u8; KEY_LEN]> {
    std::fs::read(folder.join(KEY_FILE))?.try_into().map_err(|_| ErrorKind::InvalidData.into())
}

fn read_or_create_key(folder: &Path) -> io::Result<[u8; KEY_LEN]> {
    if !folder.join(KEY_FILE).exists() {
        let mut key = [0; KEY_LEN];
        getrandom::fill(&mut key).map_err(|error| io::Error::other(error.to_string()))?;
        std::fs::create_dir_all(folder)?;
        // A temporary file can be read only by its owner.
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(&key)?;
        // If another process was first, its key is the one that is read below.
        let _ = draft.persist_noclobber(folder.join(KEY_FILE));
    }
    read_key(folder)
}
