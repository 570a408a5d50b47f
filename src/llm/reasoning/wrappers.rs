//! The tokens that some models put around the answer that follows their reasoning.

use std::ops::Range;

/// The token before the answer, and the token after it. Apriel's first token is not listed, because
/// it is also the tag that closes the reasoning.
const WRAPPERS: [(&str, &str); 4] = [
    ("", "[END FINAL RESPONSE]"),
    ("", "[END FINAL RESPONSE]\n<|end|>"),
    ("<|begin_of_solution|>", "<|end_of_solution|>"),
    ("<|START_RESPONSE|>", "<|END_RESPONSE|>"),
];

/// The part of `answer`, a range of `reply`, that is inside its wrapper, if it has one. In a reply
/// that `is_partial`, the start of a closing token is left out too.
pub fn unwrap(reply: &str, mut answer: Range<usize>, is_partial: bool) -> Range<usize> {
    for (open, close) in WRAPPERS {
        let Some(inside) = reply[answer.clone()].strip_prefix(open) else { continue };
        if !open.is_empty() {
            answer.start = answer.end - inside.trim_start().len();
        }
        let text = reply[answer.clone()].trim_end();
        let shortest = if is_partial { 1 } else { close.len() };
        let mut endings = (shortest..=close.len()).rev().map(|length| &close[..length]);
        if let Some(inside) = endings.find_map(|ending| text.strip_suffix(ending)) {
            answer.end = answer.start + inside.trim_end().len();
        }
    }
    answer
}
