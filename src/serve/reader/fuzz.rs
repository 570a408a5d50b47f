//! For the fuzzer: properties that must hold for the blocks of any Markdown file.

use serde_json::{Value, json};

use super::markdown::blocks;

pub fn markdown(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    check(&json!({"c": blocks("docs/page.md", &text)}), text.split(['\n', '\r']).count());
}

/// Each element starts on a line of the file, and no link runs a script.
fn check(element: &Value, lines: usize) {
    assert!(element["l"].as_u64().is_none_or(|line| (1..=lines as u64).contains(&line)));
    let url = element["a"]["url"].as_str().unwrap_or_default();
    assert!(!url.trim_start().to_ascii_lowercase().starts_with("javascript:"));
    for child in element["c"].as_array().into_iter().flatten() {
        check(child, lines);
    }
}
