//! Telling credentials by their names, so that they can be masked in messages.

use crate::config;

/// Whether a variable or a header is named like a credential.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_uppercase().replace("AUTHOR_", "");
    ["TOKEN", "KEY", "SECRET", "PASS", "AUTH", "COOKIE"].iter().any(|word| name.contains(word))
}

/// What a child inherits, it can print.
pub fn in_environment() -> impl Iterator<Item = String> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.filter(|name| is_secret_name(name)).filter_map(|name| config::variable(&name))
}
