//! Splits text into the stemmed words that the search index holds.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// The longest indexed word, in bytes. Anything longer is a hash or encoded data.
const MAX_WORD_LENGTH: usize = 64;

/// English stop words, sorted. They say nothing about a subject, and are the slowest to look up.
const FUNCTION_WORDS: [&str; 72] = [
    "a", "about", "also", "an", "and", "are", "as", "at", "be", "because", "been", "being", "but",
    "by", "can", "could", "did", "do", "does", "for", "from", "had", "has", "have", "how", "i",
    "if", "in", "into", "is", "it", "its", "may", "me", "must", "my", "no", "not", "of", "on",
    "or", "our", "s", "shall", "should", "so", "such", "than", "that", "the", "their", "them",
    "then", "there", "these", "they", "this", "to", "was", "we", "were", "what", "when", "where",
    "which", "who", "why", "will", "with", "would", "you", "your",
];

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Document,
    Query,
}

pub fn of_document(text: &str) -> Vec<String> {
    words(text, Side::Document)
}

pub fn of_query(text: &str) -> Vec<String> {
    words(text, Side::Query)
}

/// The similarity of two texts, from 0 for no word in common to 1 for the same words.
pub fn likeness(a: &str, b: &str) -> f64 {
    let [a, b] = [a, b].map(|text| BTreeSet::from_iter(of_query(text)));
    a.intersection(&b).count() as f64 / ((a.len() * b.len()).max(1) as f64).sqrt()
}

fn words(text: &str, side: Side) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let letters: Vec<char> =
        if text.is_ascii() { text.chars().collect() } else { text.nfkc().collect() };
    let is_letter = |c: &char| c.is_alphanumeric() || (!c.is_ascii() && is_combining_mark(*c));
    let mut words = Vec::new();
    let runs = letters.split(|c| !is_letter(c));
    for run in runs.flat_map(|run| run.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b))) {
        if is_unspaced(run[0]) {
            pairs(run, side, &mut words);
            continue;
        }
        let parts = parts(run);
        // Index a camel-case word whole as well, since `OpenSpec` is also written `openspec`.
        let whole = (parts.len() > 1).then_some(run);
        words.extend(whole.into_iter().chain(parts).filter_map(|part| stem(part, &stemmer)));
    }
    words
}

fn stem(letters: &[char], stemmer: &Stemmer) -> Option<String> {
    let mut word: String = letters.iter().flat_map(|c| c.to_lowercase()).collect();
    if !word.is_ascii() {
        word = word.nfd().filter(|c| !('\u{300}'..='\u{36f}').contains(c)).collect();
    }
    let is_indexed = (1..=MAX_WORD_LENGTH).contains(&word.len())
        && FUNCTION_WORDS.binary_search(&word.as_str()).is_err();
    is_indexed.then(|| stemmer.stem(&word).into_owned())
}

/// Splits camel case: `parseHTTPReply` is `parse`, `HTTP` and `Reply`.
fn parts(run: &[char]) -> Vec<&[char]> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for at in (1..run.len()).filter(|&at| run[at].is_uppercase()) {
        // The `s` of `ADRs` starts no word.
        let starts_word =
            run.get(at + 1).is_some_and(|c| c.is_lowercase()) && run[at + 1..] != ['s'];
        if run[at - 1].is_lowercase() || starts_word {
            parts.push(&run[start..at]);
            start = at;
        }
    }
    parts.push(&run[start..]);
    parts
}

/// Splits a script without spaces into overlapping pairs of characters. A single ideograph is
/// indexed too, but is searched for only where it stands alone in the query.
fn pairs(run: &[char], side: Side, words: &mut Vec<String>) {
    words.extend(run.windows(2).map(String::from_iter));
    let stretches = run.chunk_by(|a, b| is_ideograph(*a) == is_ideograph(*b));
    let singles = stretches.filter(|one| side == Side::Document || one.len() == 1).flatten();
    words.extend(singles.filter(|c| is_ideograph(**c) || run.len() == 1).map(char::to_string));
}

fn is_ideograph(c: char) -> bool {
    matches!(c, '々' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// Whether spaces do not delimit this script's words: ideographs, kana, Thai and Lao. Hangul counts
/// too, as particles attach to its words.
fn is_unspaced(c: char) -> bool {
    is_ideograph(c)
        || matches!(c, '\u{3040}'..='\u{30ff}' | '\u{e00}'..='\u{eff}' | '\u{ac00}'..='\u{d7a3}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_word_meet() {
        assert!(FUNCTION_WORDS.is_sorted());
        assert_eq!(of_query("the Renewals of ＣＡＦÉ_ADRs"), of_query("renewal cafe adr"));
        assert_eq!(of_query("parseHTTPReply")[1..], of_query("parse_http_reply"));
    }

    #[test]
    fn text_without_spaces_is_read_in_pairs() {
        assert_eq!(of_query("借阅期限API"), ["借阅", "阅期", "期限", "api"]);
        assert_eq!(of_query("本を"), ["本を", "本"]);
        assert_eq!(of_document("图书"), ["图书", "图", "书"]);
    }
}
