//! The `max_bytes` argument of the tools that read another program's output.

use std::num::NonZeroU32;

const DEFAULT_BYTES: u32 = 1 << 20;
const MAX_BYTES: u32 = 64 << 20;

pub fn size_limit(max_bytes: Option<NonZeroU32>) -> Result<usize, String> {
    match max_bytes.map_or(DEFAULT_BYTES, NonZeroU32::get) {
        bytes @ ..=MAX_BYTES => Ok(bytes as usize),
        _ => Err(format!("`max_bytes` must be at most {MAX_BYTES}")),
    }
}
