//! The edits between two texts, word by word. Sentences and list items are matched first, so that an
//! edit never borrows words from the sentence beside it. How the lines are wrapped makes no difference.

mod merge;
mod revision;

use std::ops::Range;

use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::diff::items_in_common;
use super::markdown::Fences;
pub use merge::{Conflict, merge};
pub use revision::{Mark, Revision};

/// Where more sentences than this have changed in a row, they count as replaced whole.
const MAX_SENTENCES_PAIRED: usize = 60;

/// A word or a sign.
#[derive(Clone, Copy)]
struct Token<'a> {
    /// The white space before it.
    space: &'a str,
    word: &'a str,
    starts_sentence: bool,
}

struct Text<'a> {
    tokens: Vec<Token<'a>>,
    words: Vec<&'a str>,
    /// As ranges of `tokens`. A heading, a list item or a table's row starts a sentence too.
    sentences: Vec<Range<usize>>,
}

/// Some tokens of the old text, and those that take their place in the new.
#[derive(Clone)]
struct Edit {
    old: Range<usize>,
    new: Range<usize>,
    extent: Extent,
}

/// What an edit replaces. Insertions at one place go in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Extent {
    /// Words of a sentence, after its start.
    LaterWords,
    Sentences,
    FirstWords,
}

impl Edit {
    fn adds_sentences(&self) -> bool {
        self.extent == Extent::Sentences && self.old.is_empty()
    }
}

/// A run of text in a comparison, with the white space before it.
#[derive(Debug, PartialEq)]
pub enum Piece {
    Same(String),
    Removed(String),
    Added(String),
}

/// Scripts without spaces are compared by the character, but for their numerals.
fn joins_word(c: char) -> bool {
    let is_spaced = !('\u{2e80}'..'\u{a000}').contains(&c);
    (c.is_alphanumeric() || c == '_') && is_spaced
        || "〇零一二三四五六七八九十百千万萬亿億两".contains(c)
}

fn word_length(text: &str) -> usize {
    let mut chars = text.char_indices().peekable();
    let Some((_, first)) = chars.next() else { return 0 };
    while let Some((at, c)) = chars.next() {
        // `1.5`, `don't` and `sign-in` are one word each.
        let is_inner =
            ".-'’".contains(c) && chars.peek().is_some_and(|(_, next)| joins_word(*next));
        if !joins_word(first) || !joins_word(c) && !is_inner {
            return at;
        }
    }
    text.len()
}

impl<'a> Text<'a> {
    fn new(text: &'a str) -> Self {
        let mut tokens: Vec<Token> = Vec::new();
        let mut rest = text.trim_end();
        let mut is_in_heading = false;
        let (mut fences, mut is_code) = (Fences::default(), false);
        while !rest.is_empty() {
            let (mut space, mut after) = rest.split_at(rest.len() - rest.trim_start().len());
            let mut length = word_length(after);
            if space.contains('\n') || tokens.is_empty() {
                let was_open = fences.is_open();
                is_code = fences.covers(after.lines().next().unwrap_or_default().trim());
                // In code, a line's indentation is a part of its first word.
                if let Some(end) = space.rfind('\n').filter(|_| was_open && fences.is_open()) {
                    length += space.len() - (end + 1);
                    (space, after) = rest.split_at(end + 1);
                }
            }
            let word = &after[..length];
            let previous = tokens.last().map(|token| token.word);
            let starts_line = space.contains('\n') || previous.is_none();
            let starts_block =
                regex!(r"^(?:[-*+] |[0-9]+[.)] |[#|>]|```|\*\*[A-Z]|(?:GIVEN|WHEN|THEN|AND)\b)");
            let starts_sentence = match previous {
                None | Some("。" | "！" | "？") => true,
                Some("." | "!" | "?") if !space.is_empty() => !word.starts_with(char::is_lowercase),
                Some(_) => {
                    starts_line
                        && (is_in_heading
                            || is_code
                            || space.matches('\n').count() > 1
                            || starts_block.is_match(after))
                }
            };
            if starts_line {
                is_in_heading = word == "#";
            }
            tokens.push(Token { space, word, starts_sentence });
            rest = &after[word.len()..];
        }
        let starts: Vec<usize> =
            (0..tokens.len()).filter(|at| tokens[*at].starts_sentence).collect();
        let ends = starts.iter().skip(1).copied().chain([tokens.len()]);
        let sentences = starts.iter().zip(ends).map(|(start, end)| *start..end).collect();
        Self { words: tokens.iter().map(|token| token.word).collect(), tokens, sentences }
    }

    fn sentence_words(&self) -> Vec<&[&'a str]> {
        self.sentences.iter().map(|sentence| &self.words[sentence.clone()]).collect()
    }

    /// The tokens of some sentences. For none, the place where they would be.
    fn tokens_of(&self, sentences: Range<usize>) -> Range<usize> {
        let start_of =
            |at: usize| self.sentences.get(at).map_or(self.tokens.len(), |one| one.start);
        start_of(sentences.start)..start_of(sentences.end)
    }

    /// The text of the sentence that holds a token. It is empty if there is no such token.
    fn sentence_at(&self, token: usize) -> String {
        let sentence = self.sentences.iter().find(|sentence| sentence.contains(&token));
        self.written(sentence.cloned().unwrap_or_default())
    }

    fn written(&self, tokens: Range<usize>) -> String {
        self.tokens[tokens].iter().flat_map(|token| [token.space, token.word]).collect()
    }
}

/// The share of their words that two sentences have in common, in order.
fn likeness(a: &[&str], b: &[&str]) -> f64 {
    let [a, b] = [a, b]
        .map(|all| Vec::from_iter(all.iter().filter(|word| word.contains(char::is_alphanumeric))));
    2.0 * items_in_common(&a, &b) as f64 / (a.len() + b.len()).max(1) as f64
}

fn are_alike(a: &[&str], b: &[&str]) -> bool {
    likeness(a, b) >= 0.5
}

/// The pairs of an old sentence and its new wording, as indexes and in order. A sentence with two
/// candidates gets none, or an edit might be carried over to the wrong one.
fn counterparts(old: &[&[&str]], new: &[&[&str]]) -> Vec<(usize, usize)> {
    if old.len().max(new.len()) > MAX_SENTENCES_PAIRED {
        return Vec::new();
    }
    let scores: Vec<Vec<f64>> =
        old.iter().map(|a| new.iter().map(|b| likeness(a, b)).collect()).collect();
    let is_pair = |&(before, after): &(usize, usize)| {
        let score = scores[before][after];
        let in_row =
            (0..new.len()).filter(|other| *other != after).map(|other| scores[before][other]);
        let in_column =
            (0..old.len()).filter(|other| *other != before).map(|other| scores[other][after]);
        let best_rival = in_row.chain(in_column).fold(0.0, f64::max);
        let is_in_place = old.len() == new.len() && before == after;
        score >= 0.5 && (best_rival < 0.5 || is_in_place && best_rival < score)
    };
    let all = (0..old.len()).flat_map(|before| (0..new.len()).map(move |after| (before, after)));
    let mut pairs: Vec<(usize, usize)> = all.filter(is_pair).collect();
    pairs.dedup_by(|later, earlier| later.1 <= earlier.1);
    pairs
}

/// The ranges in which two lists differ.
fn differences<T: Ord + std::hash::Hash>(old: &[T], new: &[T]) -> Vec<[Range<usize>; 2]> {
    let mut found: Vec<[Range<usize>; 2]> = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    for change in capture_diff_slices(Algorithm::Myers, old, new) {
        let ends = (old_at + change.old_range().len(), new_at + change.new_range().len());
        match found.last_mut() {
            _ if matches!(change, DiffOp::Equal { .. }) => {}
            Some([old, new]) if (old.end, new.end) == (old_at, new_at) => (old.end, new.end) = ends,
            _ => found.push([old_at..ends.0, new_at..ends.1]),
        }
        (old_at, new_at) = ends;
    }
    found
}

/// In order. A sentence that keeps less than half of its words is replaced whole.
fn edits(old: &Text, new: &Text) -> Vec<Edit> {
    let (old_sentences, new_sentences) = (old.sentence_words(), new.sentence_words());
    let mut found = Vec::new();
    let replace = |found: &mut Vec<Edit>, gone: Range<usize>, come: Range<usize>| {
        if !gone.is_empty() || !come.is_empty() {
            found.push(Edit {
                old: old.tokens_of(gone),
                new: new.tokens_of(come),
                extent: Extent::Sentences,
            });
        }
    };
    for [gone, come] in differences(&old_sentences, &new_sentences) {
        let (mut old_at, mut new_at) = (gone.start, come.start);
        for pair in counterparts(&old_sentences[gone.clone()], &new_sentences[come.clone()]) {
            let (before, after) = (gone.start + pair.0, come.start + pair.1);
            replace(&mut found, old_at..before, new_at..after);
            let starts = (old.sentences[before].start, new.sentences[after].start);
            for [from, to] in differences(old_sentences[before], new_sentences[after]) {
                let (old, new) = (
                    starts.0 + from.start..starts.0 + from.end,
                    starts.1 + to.start..starts.1 + to.end,
                );
                let extent = if from.start == 0 { Extent::FirstWords } else { Extent::LaterWords };
                found.push(Edit { old, new, extent });
            }
            (old_at, new_at) = (before + 1, after + 1);
        }
        replace(&mut found, old_at..gone.end, new_at..come.end);
    }
    found
}

pub fn compare(old: &str, new: &str) -> Vec<Piece> {
    let (old, new) = (Text::new(old.trim()), Text::new(new.trim()));
    let (mut pieces, mut at) = (Vec::new(), 0);
    for edit in edits(&old, &new) {
        pieces.push(Piece::Same(new.written(at..edit.new.start)));
        pieces.push(Piece::Removed(old.written(edit.old)));
        pieces.push(Piece::Added(new.written(edit.new.clone())));
        at = edit.new.end;
    }
    pieces.push(Piece::Same(new.written(at..new.tokens.len())));
    pieces
        .retain(|(Piece::Same(text) | Piece::Removed(text) | Piece::Added(text))| !text.is_empty());
    pieces
}

/// Whether every sentence of `part` is in `whole`, in the same order.
pub fn has_all_sentences(whole: &str, part: &str) -> bool {
    let (whole, part) = (Text::new(whole), Text::new(part));
    let mut rest = whole.sentence_words().into_iter();
    part.sentence_words().into_iter().all(|sentence| rest.any(|other| other == sentence))
}

#[cfg(test)]
mod tests;
