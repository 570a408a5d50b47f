//! Where `context.pack` gets captured tool results from.

use crate::tools::{Call, Failure};

/// The source and the text of each captured result that matches `query`, best first.
pub fn matching(_query: &str, _call: Call) -> Result<Vec<(String, String)>, Failure> {
    Ok(Vec::new())
}
