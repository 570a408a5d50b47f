//! Regular expressions that users write.

use regex::Regex;

/// Compiles a user's regular expression. The error is one line.
pub fn compile(pattern: &str) -> Result<Regex, String> {
    Regex::new(pattern).map_err(|error| {
        let report = error.to_string();
        let cause = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("`{pattern}` is not a valid regular expression: {cause}")
    })
}
