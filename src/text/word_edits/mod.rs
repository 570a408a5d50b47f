//! The edits between two texts, word by word. Sentences and list items are matched first, so that an
//! edit never borrows words from the sentence beside it. How the lines are wrapped makes no difference.

mod merge;

use std::ops::Range;

use similar::{Algorithm, DiffOp, capture_diff_slices};

pub use merge::{Conflict, merge};

/// How many changed sentences ahead the counterpart of a changed sentence is looked for.
const LOOK_AHEAD: usize = 20;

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

/// Scripts without spaces are compared by the character.
fn joins_word(c: char) -> bool {
    (c.is_alphanumeric() || c == '_') && !('\u{2e80}'..'\u{a000}').contains(&c)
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
        while !rest.is_empty() {
            let (space, after) = rest.split_at(rest.len() - rest.trim_start().len());
            let word = &after[..word_length(after)];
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

    fn written(&self, tokens: Range<usize>) -> String {
        self.tokens[tokens].iter().flat_map(|token| [token.space, token.word]).collect()
    }
}

/// Whether two sentences share at least half of their words, in order.
fn are_alike(a: &[&str], b: &[&str]) -> bool {
    let [a, b] = [a, b].map(|all| {
        Vec::from_iter(all.iter().filter(|word| word.starts_with(char::is_alphanumeric)))
    });
    let changes = capture_diff_slices(Algorithm::Myers, &a, &b);
    let kept = changes.iter().filter(|change| matches!(change, DiffOp::Equal { .. }));
    4 * kept.map(|change| change.old_range().len()).sum::<usize>() >= a.len() + b.len()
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
        for before in gone.clone() {
            let mut ahead = (new_at..come.end).take(LOOK_AHEAD);
            let Some(after) = ahead.find(|at| are_alike(old_sentences[before], new_sentences[*at]))
            else {
                continue;
            };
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
