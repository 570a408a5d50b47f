//! Finding the passages that bear on a question, and fitting them into a budget.

pub mod bundle;
pub mod index;
pub mod memory;
pub mod passages;
pub mod rank;
pub mod symbols;
pub mod vectors;
pub mod words;

use crate::text::encoding::{self, DecodeError};

/// A larger file is data or a build's product, and would drown what people wrote.
pub const LARGEST_FILE: u64 = 1 << 20;

/// Does `aside` on another thread while this one does `main`.
pub fn alongside<A: Send, B>(aside: impl FnOnce() -> A + Send, main: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let (aside, main) = (scope.spawn(aside), main());
        (aside.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), main)
    })
}

/// None for a binary file. In a legacy encoding the ASCII, at least, can be read.
pub fn text_of(bytes: &[u8]) -> Option<String> {
    match encoding::decode(bytes) {
        Err(DecodeError::Utf8 { .. }) => {
            Some(encoding::with_lf(&String::from_utf8_lossy(bytes)).into_owned())
        }
        text => text.ok(),
    }
}
