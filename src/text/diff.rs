//! Line diffs in the unified format.

use std::time::Duration;

use similar::TextDiff;

/// After this long the diff is approximated: it is still correct, but may not be the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// A unified diff, empty when the texts are equal. `header` names the old and the new file.
pub fn unified(old: &str, new: &str, header: Option<(&str, &str)>) -> String {
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(old, new);
    let mut unified = diff.unified_diff();
    if let Some((old_name, new_name)) = header {
        unified.header(old_name, new_name);
    }
    unified.to_string()
}
