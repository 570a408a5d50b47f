//! Where `context.pack` gets captured tool results from.

use crate::history;
use crate::tools::{Call, Failure};

const MOST_CAPTURES: u32 = 20;

/// The source and the text of each captured result that matches `query`, best first. A caller gets
/// none from a tool that it may not call itself.
pub fn matching(query: &str, call: Call) -> Result<Vec<(String, String)>, Failure> {
    let found = history::search_captures(call.toolbox.disk.root(), query, MOST_CAPTURES);
    let found = found.map_err(|error| format!("cannot read the captures: {error}"))?;
    let allowed =
        found.into_iter().filter(|one| call.toolbox.config.permit(&one.tool, call.agent).is_ok());
    Ok(allowed.map(|one| (format!("capture {} of {}", one.id, one.tool), one.text)).collect())
}
