//! Maps the words that records use for a status to the five known statuses.

use unicode_normalization::UnicodeNormalization;

use super::Status;
use super::status_words::{WORDS, Words};
use super::vocabulary::{self, Dialect};
use crate::text::Span;
use crate::text::format::nearest;

/// A status word in a text.
pub struct Word {
    pub status: Status,
    pub span: Span,
    /// Whether it means no more than the status, so that it can be written for any record.
    pub is_name: bool,
}

fn english(words: &Words) -> &'static str {
    words.names.split(',').next().unwrap_or_default()
}

impl Status {
    /// Whether a record with this status has come to the end of its life.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Rejected | Self::Deprecated | Self::Superseded)
    }

    /// The name that tools accept and return.
    pub fn name(self) -> &'static str {
        WORDS.iter().find(|words| words.status == self).map_or("other", english)
    }

    /// The status that `word` is the plain English name of.
    pub fn named(word: &str) -> Option<Self> {
        WORDS.iter().find(|words| english(words) == word.to_lowercase()).map(|words| words.status)
    }
}

impl Dialect {
    /// The known status that `value` is a misspelling of.
    pub fn misspelt(&self, value: &str) -> Option<&'static str> {
        let is_unknown = self.leading_word(&self.plain(value)).is_none();
        if is_unknown { nearest(value, WORDS.iter().map(english)) } else { None }
    }

    /// The leading word decides: `Rejected (see the accepted 0019)` is rejected. In a history such as
    /// `Accepted → Deprecated`, the last stage does.
    pub fn status(&self, value: &str) -> Status {
        let text = self.plain(value);
        if self.lists_choices(&text) {
            return Status::Other;
        }
        match self.last_stage(&text).or_else(|| passive(&text)) {
            Some(Status::Superseded) if is_partial(&self.markup.without_links(value)) => {
                Status::Other
            }
            // German has one word for "replaces" and "replaced".
            Some(Status::Superseded)
                if regex!(r"(?i)^ersetzt \[?(?:adr|[0-9]{1,4}\b[^-.])").is_match(&text) =>
            {
                Status::Other
            }
            status => status.unwrap_or(Status::Other),
        }
    }

    fn last_stage(&self, text: &str) -> Option<Status> {
        let mut status = self.leading_word(text)?.status;
        let mut start = 0;
        let joint = regex!(r"→|[-=]>|(?:[,;]| \() *(?:and )?(?<then>later |then )?");
        for parts in joint.captures_iter(text) {
            let joint = parts.get(0)?;
            let next = &text[joint.end()..];
            let Some(word) = self.stage(next) else { continue };
            let is_arrow = joint.as_str().ends_with(['→', '>']);
            // Without an arrow, a remark may as well tell of an earlier stage.
            let is_later = matches!(status, Status::Proposed | Status::Accepted)
                && word.status != Status::Proposed
                && (parts.name("then").is_some() || regex!("[0-9]{4}").is_match(next));
            if (is_arrow || is_later) && self.is_bare_status(&text[start..joint.start()]) {
                (status, start) = (word.status, joint.end());
            }
        }
        Some(status)
    }

    /// The status word of a text that tells of a stage in the record's life. "Removed the cache" and
    /// "Review by 2027" tell of something else.
    pub fn stage(&self, text: &str) -> Option<Word> {
        let word = self.leading_word(text)?;
        let ends = regex!(r"^[\s:]*(?:$|[^\p{L}\s:]|(?:on|in|since|as of|am|le|em|el) [0-9]|by )");
        let is_stage = ends.is_match(&text[word.span.end..]) || !text[word.span.clone()].is_ascii();
        (is_stage && (word.is_name || word.status != Status::Proposed)).then_some(word)
    }

    /// A status without its markup.
    pub fn plain(&self, value: &str) -> String {
        if let Some(badge) = badge(value) {
            return value[badge.word].replace("%20", " ").replace('_', " ");
        }
        let text = self.markup.unstyled(&self.markup.as_text(value));
        let text = if text.is_ascii() { text } else { text.nfc().collect() };
        let text = text.trim();
        let unwrapped = |open, close| text.strip_prefix(open)?.strip_suffix(close);
        unwrapped('[', ']').or_else(|| unwrapped('{', '}')).unwrap_or(text).trim().to_owned()
    }

    /// The longest status word that `text` starts with, past any date, emoji or markup.
    pub fn leading_word(&self, text: &str) -> Option<Word> {
        let lead = regex!(r"^(?::[a-z_]+:|[0-9][年月日]|\[[xX]\]|[^\p{L}]|ℹ)*");
        let start = lead.find(text)?.end();
        // A project's own word may be a sign, such as an emoji.
        let own = self.words.statuses.iter().filter_map(|(word, status)| {
            let word = word.trim().to_lowercase();
            let span = word_at(text, start, &word).or_else(|| word_at(text, 0, &word))?;
            Some(Word { status: *status, span, is_name: true })
        });
        let known = WORDS.iter().flat_map(|Words { status, names, kinds }| {
            let all = names.split(',').map(|name| (name, true));
            all.chain(kinds.split(',').map(|kind| (kind, false))).filter_map(|(word, is_name)| {
                Some(Word { status: *status, span: word_at(text, start, word)?, is_name })
            })
        });
        let length = |word: &Word| word.span.len();
        own.max_by_key(length).or_else(|| known.max_by_key(length))
    }

    /// Whether `text` is a status word, with at most a date beside it.
    pub fn is_bare_status(&self, text: &str) -> bool {
        self.leading_word(text).is_some_and(|word| {
            regex!(r"^(?:[^\p{L}]|\b(?:on|am|le|em|el)\b)*$").is_match(&text[word.span.end..])
        })
    }

    /// Whether this is still a template's list of the statuses to choose from.
    pub fn lists_choices(&self, text: &str) -> bool {
        let is_choice = |choice: &&str| {
            let word = self.leading_word(choice);
            word.is_some_and(|word| vocabulary::is_nothing(&choice[word.span.end..]))
        };
        let choices = || text.split(['|', ',', '/']);
        choices().count() >= 3 && choices().filter(is_choice).count() >= 3
    }
}

/// The place of `word`, which is in lower case, if `text` has it at `start`.
fn word_at(text: &str, start: usize, word: &str) -> Option<Span> {
    let end = start + word.len();
    let written = text.get(start..end)?;
    let is_same =
        written.eq_ignore_ascii_case(word) || !word.is_ascii() && written.to_lowercase() == word;
    // Chinese, Japanese and Korean put endings straight after a word.
    let is_whole =
        word.ends_with(|c| c >= '\u{3000}') || !text[end..].starts_with(char::is_alphanumeric);
    (is_same && is_whole).then_some(start..end)
}

/// Chinese, Japanese and Korean name the successor first, and the verb after it.
fn passive(text: &str) -> Option<Status> {
    if regex!("^已?[被由].*(?:取代|替代)|[0-9].*(?:に(?:より|よって)?(?:置き換え|置換)|로 대체)")
        .is_match(text)
    {
        return Some(Status::Superseded);
    }
    regex!("[0-9].*に(?:より|よって)廃止").is_match(text).then_some(Status::Deprecated)
}

pub fn is_partial(text: &str) -> bool {
    regex!(r"(?i)partial|partly|in part(?:$|[^a-z])|parts? of|partiel|parcial|parzial|teilweise|en partie|[en][mn] parte|частично|一部|部分|일부|부분").is_match(text)
}

/// Where the parts of a status badge's URL are.
pub struct Badge {
    pub word: Span,
    pub colour: Span,
}

pub fn badge(text: &str) -> Option<Badge> {
    let address = regex!(r"(?i)!\[.*/badge/(?:adr|status)[-/]([^-/\s)]+)[-/]([a-z0-9]+)");
    let parts = address.captures(text)?;
    Some(Badge { word: parts.get(1)?.range(), colour: parts.get(2)?.range() })
}

#[cfg(test)]
mod tests {
    use super::Dialect;
    use super::Status::*;

    #[test]
    fn the_leading_word_decides() {
        for (status, values) in [
            (
                Accepted,
                &["Approved", "Aceito", "採用（不採用の記録）", "✅ Accepted", "[accepted]"][..],
            ),
            (
                Accepted,
                &["**Accepted** (Phase 1)", "![x](https://b.test/badge/ADR/approved/green/)"],
            ),
            (Proposed, &["{proposed}", "Draft", "Review", "proposed | partially superseded by 8"]),
            (Rejected, &["❌ Rejected (see [019](019-a.md))", "不採用"]),
            (Accepted, &["Angenommen", "*Accepté*", "Принято", "승인됨", "Proposed → Accepted"]),
            (Accepted, &["2024年1月2日 承認されました", "Accepte\u{301}e"]),
            (Proposed, &["2024-11-14 提案されました", "承認待ち", "승인 대기"]),
            (Rejected, &["採用しない", "Won't do", "Not accepted"]),
            (Deprecated, &[":x: DEPRECATED", "Reverted by a vote", "No longer valid", "Annulée"]),
            (Deprecated, &["Accepted (2020) -> Withdrawn (2021)", "已废弃", "Zurückgezogen"]),
            (Superseded, &["Ersetzt durch ADR 4", "已替代", "Obsoleted by 4"]),
            (Other, &["Ersetzt ADR 4", "Remplacé partiellement par 4"]),
            (
                Superseded,
                &[
                    "Superceded by 4",
                    "~~Accepted~~ Superseded",
                    "Superseded by [Partial keys](a.md)",
                ],
            ),
            (Other, &["on hold", "🤔 Incomplete", "Partly superseded", "Superseded in part by 4"]),
            (Accepted, &["Accepted (migration: active → deprecated)", "Accepted → pending work"]),
            (
                Accepted,
                &["Proposed 2020-01-01, accepted 2020-02-01", "Accepted, removed v1 in 2021"],
            ),
            (Deprecated, &["Accepted, later reverted", "Accepted (deprecated since 2023)"]),
            (Deprecated, &["Accepted => Deprecated", "Deprecated (accepted 2020-01-01)"]),
            (Rejected, &["<del>Accepted</del> Rejected", "Не принято", "Forkastet"]),
            (Superseded, &["已被 ADR-1 取代", "ADR-1により置き換え", "ADR-0001로 대체됨"]),
            (Other, &["取代 ADR-1"]),
            (Other, &["Drafting", "[draft | proposed | accepted]"]),
        ] {
            for value in values {
                assert_eq!(
                    Dialect::of("a.md", &Default::default()).status(value),
                    status,
                    "{value}"
                );
            }
        }
    }
}
