//! Finds where a secret stands in a text, whole or cut.

use std::ops::Range;

use super::ordinary::is_readable;

/// A start or an end of a secret that is this long is masked wherever it stands.
const MIN_LOOSE_BYTES: usize = 16;
/// The same at the very start or end of a text, where a killed program or `head` may have cut it.
const MIN_EDGE_BYTES: usize = 8;
/// The same beside a mark that says that the text was cut there.
const MIN_CUT_BYTES: usize = 4;

/// The places where a text is marked as cut: an ellipsis, or a line such as `[12 bytes cut]`.
pub(super) fn cut_marks(text: &str) -> Vec<Range<usize>> {
    const MAX_MARK_BYTES: usize = 40;
    let ellipses = text.match_indices('…').map(|(start, mark)| start..start + mark.len());
    let lines = text.match_indices("\n[").filter_map(|(start, _)| {
        let nearby = &text[start..text.floor_char_boundary(start + MAX_MARK_BYTES)];
        let (words, _) = nearby.split_once(']')?;
        let end = start + words.len() + 1;
        words.contains("cut").then(|| start..end + usize::from(text[end..].starts_with('\n')))
    });
    ellipses.chain(lines).collect()
}

/// The ranges of `text` that hold `secret` or a telling part of it. They may overlap.
pub(super) fn occurrences(text: &str, secret: &str, cuts: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut add_if_telling = |range: Range<usize>| {
        if range.len() == secret.len() || !is_readable(&text[range.clone()]) {
            found.push(range);
        }
    };
    let head = &secret[..secret.ceil_char_boundary(MIN_LOOSE_BYTES)];
    for (start, _) in text.match_indices(head) {
        add_if_telling(start..start + shared_bytes(text[start..].chars(), secret.chars()));
    }
    if secret.len() > head.len() {
        let tail = &secret[secret.floor_char_boundary(secret.len() - MIN_LOOSE_BYTES)..];
        for (start, _) in text.match_indices(tail) {
            let end = start + tail.len();
            add_if_telling(
                end - shared_bytes(text[..end].chars().rev(), secret.chars().rev())..end,
            );
        }
    }
    let edges = [
        start_before(text, text.trim_end().len(), secret, MIN_EDGE_BYTES),
        end_after(text, 0, secret, MIN_EDGE_BYTES),
    ];
    edges.into_iter().flatten().for_each(add_if_telling);
    for cut in cuts {
        found.extend(start_before(text, cut.start, secret, MIN_CUT_BYTES));
        found.extend(end_after(text, cut.end, secret, MIN_CUT_BYTES));
    }
    found
}

fn shared_bytes(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
}

/// The longest start of `secret` that stops at `end`.
fn start_before(text: &str, end: usize, secret: &str, min_bytes: usize) -> Option<Range<usize>> {
    // A cut inside a character leaves a replacement character behind.
    let before = text[..end].trim_end_matches(char::REPLACEMENT_CHARACTER);
    let lengths = (min_bytes..secret.len().min(before.len() + 1)).rev();
    let part =
        lengths.filter_map(|length| secret.get(..length)).find(|part| before.ends_with(part))?;
    Some(before.len() - part.len()..before.len())
}

/// The longest end of `secret` that begins at `start`.
fn end_after(text: &str, start: usize, secret: &str, min_bytes: usize) -> Option<Range<usize>> {
    let after = text[start..].trim_start_matches(char::REPLACEMENT_CHARACTER);
    let lengths = (min_bytes..secret.len().min(after.len() + 1)).rev();
    let mut parts = lengths.filter_map(|length| secret.get(secret.len() - length..));
    let part = parts.find(|part| after.starts_with(part))?;
    let start = text.len() - after.len();
    Some(start..start + part.len())
}
