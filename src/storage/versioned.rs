//! Reads the JSON files that carry a `version`. A file from a newer specloom is told from a damaged
//! one, because its caller must leave it as it is.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

#[derive(Debug)]
pub enum Unreadable {
    Newer,
    Damaged(serde_json::Error),
}

/// The one field that every version has.
#[derive(Deserialize)]
struct Header {
    version: u64,
}

/// Parses a file, unless its version is above `newest`.
pub fn parse<T: DeserializeOwned>(bytes: &[u8], newest: u64) -> Result<T, Unreadable> {
    // The version is read by itself first, as a newer file need not fit `T`.
    if serde_json::from_slice::<Header>(bytes).is_ok_and(|header| header.version > newest) {
        return Err(Unreadable::Newer);
    }
    serde_json::from_slice(bytes).map_err(Unreadable::Damaged)
}

/// Like [`parse`], but a field that is there twice, as a merge can leave it, has its last value.
pub fn parse_leniently<T: DeserializeOwned>(bytes: &[u8], newest: u64) -> Result<T, Unreadable> {
    let value: Value = parse(bytes, newest)?;
    // `parse` finds no version in a file that has two.
    if value["version"].as_u64().is_some_and(|version| version > newest) {
        return Err(Unreadable::Newer);
    }
    serde_json::from_value(value).map_err(Unreadable::Damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Deserialize)]
    struct File {
        count: u32,
    }

    fn outcome(result: Result<File, Unreadable>) -> String {
        match result {
            Ok(file) => file.count.to_string(),
            Err(Unreadable::Newer) => "newer".into(),
            Err(Unreadable::Damaged(_)) => "damaged".into(),
        }
    }

    #[test]
    fn a_newer_file_is_told_from_a_damaged_one() {
        for (text, strict, lenient) in [
            (r#"{"version": 1, "count": 7}"#, "7", "7"),
            (r#"{"version": 2, "count": 7}"#, "7", "7"),
            (r#"{"version": 3, "count": 7}"#, "newer", "newer"),
            (r#"{"count": ["another", "shape"], "version": 3}"#, "newer", "newer"),
            (r#"{"version": 2, "count": "seven"}"#, "damaged", "damaged"),
            (r#"{"version": 3, "count": "#, "damaged", "damaged"),
            (r#"{"version": 2, "count": 7, "count": 8}"#, "damaged", "8"),
            ("", "damaged", "damaged"),
        ] {
            assert_eq!(outcome(parse(text.as_bytes(), 2)), strict, "{text}");
            assert_eq!(outcome(parse_leniently(text.as_bytes(), 2)), lenient, "{text}");
        }
    }
}
