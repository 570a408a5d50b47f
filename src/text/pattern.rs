use regex::Regex;

/// Compiles a user's regular expression. The error is one line.
pub fn compile(pattern: &str) -> Result<Regex, String> {
    Regex::new(pattern).map_err(|error| {
        let drawing = error.to_string();
        let cause = drawing.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("`{pattern}` is not a valid regular expression: {cause}")
    })
}
