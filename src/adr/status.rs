//! Maps the words that records use for a status to the five known statuses.

use schemars::JsonSchema;
use serde::Serialize;

use super::{links, vocabulary};
use crate::text::Span;
use crate::text::format::nearest;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Proposed,
    Accepted,
    Rejected,
    Deprecated,
    Superseded,
    Other,
}

/// The words for each status. The first word is the one that tools accept and return.
const WORDS: [(Status, &str); 5] = [
    (
        Status::Proposed,
        "proposed,proposal,draft,pending,review,in review,under review,proposto,proposta,propuesto,propuesta,proposé,proposée,vorgeschlagen,entwurf,提案,提案中,提议",
    ),
    (
        Status::Accepted,
        "accepted,approved,adopted,decided,implemented,aceito,aceita,aprovado,aceptado,aceptada,accepté,acceptée,akzeptiert,angenommen,採用,承認,承認済み,已接受",
    ),
    (
        Status::Rejected,
        "rejected,declined,not accepted,rejeitado,rechazado,rejeté,rejetée,abgelehnt,却下,不採用,已拒绝",
    ),
    (
        Status::Deprecated,
        "deprecated,obsolete,retired,withdrawn,obsoleto,obsolète,déprécié,veraltet,廃止,非推奨,已弃用",
    ),
    (
        Status::Superseded,
        "superseded,superceded,superseeded,replaced,substituído,reemplazado,remplacé,remplacée,ersetzt,置換,已取代",
    ),
];

impl Status {
    /// The status that `word` is the plain English name of.
    pub fn named(word: &str) -> Option<Self> {
        let names = |words: &str| words.split(',').next() == Some(&word.to_lowercase());
        WORDS.iter().find(|(_, words)| names(words)).map(|(status, _)| *status)
    }

    /// The known status that `value` is a misspelling of.
    pub fn misspelt(value: &str) -> Option<&'static str> {
        let names = WORDS.iter().filter_map(|(_, words)| words.split(',').next());
        if Self::of(value) == Self::Other { nearest(value, names) } else { None }
    }

    /// The leading word decides: `Rejected (see the accepted 0019)` is rejected.
    pub fn of(value: &str) -> Self {
        let text = plain(value);
        match leading_word(&text) {
            _ if lists_choices(&text) => Self::Other,
            Some((Self::Superseded, _)) if is_partial(&links::without_links(value)) => Self::Other,
            Some((status, _)) => status,
            None => Self::Other,
        }
    }
}

/// A status without its markup.
pub fn plain(value: &str) -> String {
    if let Some(badge) = badge(value) {
        return value[badge.word].replace("%20", " ").replace('_', " ");
    }
    let text = links::as_text(&regex!(r"~~[^~]*~~|\*+|__|`").replace_all(value, ""));
    let text = text.trim();
    let unwrapped = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    unwrapped('[', ']').or_else(|| unwrapped('{', '}')).unwrap_or(text).trim().to_owned()
}

/// The status word that `text` starts with, past any emoji or markup, and its place.
pub fn leading_word(text: &str) -> Option<(Status, Span)> {
    let start = regex!(r"^(?::[a-z_]+:|[^\p{L}]|ℹ)*").find(text)?.end();
    let rest = &text[start..];
    let fits = |word: &&str| {
        rest.get(..word.len()).is_some_and(|written| written.to_lowercase() == *word)
            && !rest[word.len()..].starts_with(char::is_alphanumeric)
    };
    WORDS.iter().find_map(|(status, words)| {
        words.split(',').find(fits).map(|word| (*status, start..start + word.len()))
    })
}

/// Whether this is still a template's list of the statuses to choose from.
pub fn lists_choices(text: &str) -> bool {
    let is_choice = |choice: &&str| {
        leading_word(choice).is_some_and(|(_, word)| vocabulary::is_nothing(&choice[word.end..]))
    };
    text.split(['|', ',', '/']).filter(is_choice).count() >= 3
}

pub fn is_partial(text: &str) -> bool {
    regex!(r"(?i)partial|partly|in part(?:$|[^a-z])|parts? of").is_match(text)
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
    use super::Status::{self, *};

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
            (Deprecated, &[":x: DEPRECATED"]),
            (
                Superseded,
                &[
                    "Superceded by 4",
                    "~~Accepted~~ Superseded",
                    "Superseded by [Partial keys](a.md)",
                ],
            ),
            (Other, &["on hold", "🤔 Incomplete", "Partly superseded", "Superseded in part by 4"]),
            (Other, &["Drafting", "[draft | proposed | accepted]"]),
        ] {
            for value in values {
                assert_eq!(Status::of(value), status, "{value}");
            }
        }
    }
}
