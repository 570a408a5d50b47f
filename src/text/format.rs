//! Helpers for formatting messages: spelling suggestions, lists, plurals and escaping.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use serde_json::Value;

use super::similarity::fewest_edits;

/// Lists longer than this stop helping the reader.
const MAX_LISTED: usize = 20;

/// A name of this many letters may also be the start of the name that was meant.
pub(super) const MIN_SHORTENED_LENGTH: usize = 4;

/// How many edits a misspelt name of `length` letters may be from the one that was meant.
pub(super) fn max_typos(length: usize) -> usize {
    (length / 3).max(1)
}

/// The candidate that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let length = name.chars().count();
    let limit = max_typos(length);
    candidates
        .into_iter()
        .filter_map(|candidate| {
            let folded = candidate.to_lowercase();
            let shortened = length >= MIN_SHORTENED_LENGTH && folded.starts_with(&name);
            let is_far = length.abs_diff(folded.chars().count()) > limit
                || fewest_edits(&name, &folded) > limit;
            if is_far && !shortened {
                return None;
            }
            let distance = strsim::osa_distance(&name, &folded);
            (distance <= limit || shortened).then_some((distance, candidate))
        })
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// A hint for an unknown `name`: the nearest candidate, or else what there is to choose from.
pub fn suggest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> String {
    let candidates: Vec<S> = candidates.into_iter().collect();
    match nearest(name, candidates.iter().map(AsRef::as_ref)) {
        Some(near) => format!("did you mean `{near}`?"),
        None if candidates.is_empty() => "there are none here".to_owned(),
        None => format!("choose from {}", quoted_list(&candidates)),
    }
}

pub fn quoted_list<S: AsRef<str>>(names: &[S]) -> String {
    let shown = names.iter().take(MAX_LISTED).map(|name| format!("`{}`", name.as_ref()));
    let mut list = shown.collect::<Vec<_>>().join(", ");
    if names.len() > MAX_LISTED {
        let _ = write!(list, " and {} more", names.len() - MAX_LISTED);
    }
    list
}

/// A number with commas between groups of three digits.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// A number with its noun, singular or plural: `1 step`, `2 steps`.
pub fn count<N: Display>(number: N, noun: &str) -> String {
    let number = number.to_string();
    let ending = if number == "1" { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

/// At most `limit` characters of `text`, with an ellipsis where it was cut.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// Whether a character can drive a terminal or reorder the text around it.
pub fn is_unprintable(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes control characters, so that a file or a model cannot drive the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown.into()
}

/// Lower-case letters and digits of any script, joined by single hyphens.
pub fn slug(text: &str) -> String {
    let lower = text.to_lowercase().replace(['\'', '’'], "");
    let words = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-")
}

/// Percent-encodes text for a URL. Only unreserved characters, and those in `kept`, stay as they
/// are.
pub fn percent_encoded(text: &str, kept: &str) -> String {
    let encoded = text.bytes().map(|byte| match char::from(byte) {
        c if c.is_ascii_alphanumeric() || "-._~".contains(c) || kept.contains(c) => c.to_string(),
        _ => format!("%{byte:02X}"),
    });
    encoded.collect()
}

/// Undoes percent-encoding. A `%` that starts no escape stays as it is.
pub fn percent_decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        // `from_str_radix` alone would accept a sign, as in `%+1`.
        let hex = piece.get(..2).filter(|hex| hex.bytes().all(|byte| byte.is_ascii_hexdigit()));
        match hex.and_then(|hex| u8::from_str_radix(hex, 16).ok()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(piece[2..].bytes())),
            None => bytes.extend([b'%'].into_iter().chain(piece.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// `word` as one argument of a shell command.
pub fn shell_quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./=:,@+".contains(c);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

/// Joins the words of `text` on one line, with single spaces.
pub fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A string without its quotes, and any other value as JSON.
pub fn unquoted(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_a_near_name_or_lists_all() {
        assert_eq!(suggest("foreach", ["for_each", "if"]), "did you mean `for_each`?");
        assert_eq!(suggest("fs.read", ["fs.read_file"]), "did you mean `fs.read_file`?");
        assert_eq!(suggest("loop", ["for_each", "if"]), "choose from `for_each`, `if`");
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\u{1b}[2J\r\n\tb"), "a\\u{1b}[2J\\r\n\tb");
    }

    #[test]
    fn a_percent_sign_that_starts_no_escape_stays() {
        assert_eq!(percent_decoded("a%20b%+1%zz%"), "a b%+1%zz%");
    }

    #[test]
    fn slugs_keep_other_scripts() {
        assert_eq!(slug(" Don't use SQL: 設定! "), "dont-use-sql-設定");
    }
}
