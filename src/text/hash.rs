//! The hash by which content is recognised.

use std::hash::{Hash, Hasher};

/// The BLAKE3 hash of some bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ContentHash(blake3::Hash);

impl ContentHash {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(blake3::hash(bytes.as_ref()))
    }

    /// For keys in memory only, since Rust does not promise how a value hashes.
    pub fn of_value(value: impl Hash) -> Self {
        let mut sink = Sink(blake3::Hasher::new());
        value.hash(&mut sink);
        Self(sink.0.finalize())
    }

    pub fn as_bytes(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }

    /// Its first 128 bits, by which stored records are named.
    pub fn key(&self) -> [u8; 16] {
        std::array::from_fn(|index| self.as_bytes()[index])
    }

    /// The first `digits` of its 64 hexadecimal digits.
    pub fn short(&self, digits: usize) -> String {
        self.0.to_hex()[..digits].to_owned()
    }
}

impl std::fmt::Display for ContentHash {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

struct Sink(blake3::Hasher);

impl Hasher for Sink {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        u128::from_le_bytes(ContentHash(self.0.finalize()).key()) as u64
    }
}
