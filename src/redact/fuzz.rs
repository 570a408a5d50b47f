//! For the fuzzer: properties that must hold for the search for credentials in any text.

use super::{credentials, mask};

const SECRET: &str = "made-up-4f9a1c7e52b8";

pub fn search(input: &[u8]) {
    let text = String::from_utf8_lossy(input).replace(SECRET, "_");
    assert!(!mask(&format!("{text} {SECRET} {text}"), [SECRET]).contains(SECRET));
    // These only have to end without a panic.
    let words: Vec<String> = text.split_whitespace().map(str::to_owned).collect();
    let _ = mask(&text, credentials::in_words(&words));
    let _ = mask(&text, [&text]);
}
