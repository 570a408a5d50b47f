//! Finds the passages that are relevant to a question, and fits them into a token budget.

pub mod bundle;
pub mod index;
pub mod kinds;
pub mod memory;
pub mod passages;
pub mod rank;
pub mod symbols;
#[cfg_attr(not(feature = "symbols"), path = "no_syntax.rs")]
pub mod syntax;
pub mod vectors;
pub mod words;

use std::path::PathBuf;

use crate::config::STATE_FOLDER;
use crate::text::encoding::{self, DecodeError, Decoded};
use crate::workspace::ProjectFs;

/// Larger files are not searched: they are data or build output, and would crowd out what people
/// wrote.
pub const LARGEST_FILE: u64 = 1 << 20;

/// The folder of the index and the embeddings. It may be a link within the project, which is followed
/// here because no database is opened through a link.
fn state_folder(disk: &ProjectFs) -> PathBuf {
    let named = disk.root().join(STATE_FOLDER);
    match dunce::canonicalize(&named) {
        Ok(real) if real.starts_with(disk.root()) => real,
        _ => named,
    }
}

/// Runs `aside` on another thread while this thread runs `main`.
pub fn alongside<A: Send, B>(aside: impl FnOnce() -> A + Send, main: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let aside = scope.spawn(aside);
        let main = main();
        (aside.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), main)
    })
}

/// Decodes a file for searching, or returns `None` if it is binary. Invalid UTF-8 is decoded
/// lossily, so that its ASCII can still be searched.
pub fn text_of(bytes: &[u8]) -> Option<String> {
    match encoding::decode(bytes) {
        Err(DecodeError::Utf8 { .. }) => Some(Decoded::new(bytes).text),
        text => text.ok(),
    }
}
