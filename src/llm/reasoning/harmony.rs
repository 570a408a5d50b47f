//! Harmony, the format of gpt-oss: a reply is several messages, each on a named channel.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::llm::quoting::{Place, Quoting};

/// A message's header, with the end of the message before it.
static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        (?: <\|end\|> [\n\ ]* )? (?: <\|start\|> [^<\n]* )?
        <\|channel\|> (?<channel> [a-z]+ ) [^<\n]* (?: <\|constrain\|> [^<\n]* )? <\|message\|>";
    Regex::new(pattern).expect("the pattern is valid")
});

/// What is left of the two headers when a server drops the special tokens.
const BARE_ANALYSIS: &str = "analysis";
const BARE_FINAL: &str = "assistantfinal";

/// The ranges of the text on the `final` channel. Messages to tools are kept too, so that they can
/// be detected as calls. None if the reply is not in this format.
pub fn answer_in(reply: &str) -> Option<Vec<Range<usize>>> {
    if reply.starts_with(BARE_ANALYSIS)
        && let Some(at) = reply.find(BARE_FINAL)
    {
        return Some(Vec::from([without_end_token(reply, at + BARE_FINAL.len()..reply.len())]));
    }
    if !reply.contains("<|channel|>") {
        return None;
    }
    let mut kept = Vec::new();
    let mut has_header = false;
    // The start of the current message, if that message is to be kept.
    let mut keeping_from = None;
    let mut quoting = Quoting::new(reply, 0);
    for header in HEADER.captures_iter(reply) {
        let whole = header.get(0)?;
        let before = &reply[..whole.start()];
        // A stray quote mark in the reasoning must not hide the header that ends it.
        let is_in_reasoning = has_header && keeping_from.is_none();
        let is_in_sentence = before.ends_with(' ') && !before.trim().is_empty();
        let is_mentioned = quoting.place_of(whole.start()) != Place::Prose
            || (is_in_sentence && !whole.as_str().starts_with("<|end|>"));
        if is_mentioned && !is_in_reasoning {
            continue;
        }
        if let Some(start) = keeping_from {
            kept.push(without_end_token(reply, start..whole.start()));
        }
        keeping_from = if whole.as_str().contains(" to=") {
            Some(whole.start())
        } else {
            (&header["channel"] == "final").then_some(whole.end())
        };
        has_header = true;
        quoting = Quoting::new(reply, whole.end());
    }
    if let Some(start) = keeping_from {
        kept.push(without_end_token(reply, start..reply.len()));
    }
    has_header.then_some(kept)
}

/// Whether a partial reply may be reasoning whose special tokens the server has dropped.
pub fn may_become_bare_analysis(reply: &str) -> bool {
    match reply.strip_prefix(BARE_ANALYSIS) {
        Some(rest) => !rest.starts_with(' ') && !rest.contains(BARE_FINAL),
        None => BARE_ANALYSIS.starts_with(reply),
    }
}

fn without_end_token(reply: &str, message: Range<usize>) -> Range<usize> {
    let text = reply[message.clone()].trim_end();
    let bare = ["<|return|>", "<|end|>"].iter().find_map(|token| text.strip_suffix(token));
    message.start..message.start + bare.unwrap_or(text).len()
}
