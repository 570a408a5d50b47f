//! Merges two sets of edits of one text.

use std::collections::HashSet;
use std::ops::Range;

use regex::Regex;

use super::{Edit, Extent, Text, are_alike, edits};

/// The sentences in which two sets of edits clash, as each text has them.
#[derive(Debug, PartialEq)]
pub struct Conflict {
    pub base: String,
    pub theirs: String,
    pub ours: String,
}

/// One of the two edited texts.
struct Side<'a> {
    text: Text<'a>,
    edits: Vec<Edit>,
    /// How many more tokens than the base it has, up to the edit that was last taken.
    surplus: isize,
}

impl Side<'_> {
    /// Whether the text that `edit` adds has a new paragraph, a lead-in or a new condition, so that
    /// whatever came after it would be read as a part of that.
    fn starts_something(&self, edit: &Edit) -> bool {
        let opening = regex!(r"\n\s*\n|(?m)[:：][*_]*$|\b(?:GIVEN|WHEN)\b|(?i:\*\*(?:given|when))");
        opening.is_match(&self.text.written(edit.new.clone()))
    }
}

/// `base` with the edits of both sides. Edits of the same words clash, and so do edits with no word
/// between them. Sentences that both sides add in one place are all kept.
pub fn merge(base: &str, theirs: &str, ours: &str) -> Result<String, Conflict> {
    let trailing = &ours[ours.trim_end().len()..];
    let base = Text::new(base);
    let mut sides = [theirs, ours].map(Text::new).map(|text| Side {
        edits: edits(&base, &text),
        text,
        surplus: 0,
    });
    let repeated = repeated_edits(&base, &sides)?;
    let mut all: Vec<(Edit, usize)> = Vec::new();
    for (index, side) in sides.iter().enumerate() {
        all.extend(side.edits.iter().map(|edit| (edit.clone(), index)));
    }
    // What goes on with the text above comes before what starts something new.
    all.sort_by_cached_key(|(edit, side)| {
        (edit.old.start, edit.old.end, edit.extent, sides[*side].starts_something(edit), *side)
    });

    let (mut merged, mut at) = (String::new(), 0);
    for (edit, side) in all {
        copy_unchanged(&mut merged, &base, &sides, at..edit.old.start);
        at = at.max(edit.old.end);
        sides[side].surplus += edit.new.len() as isize - edit.old.len() as isize;
        if side == 0 && repeated.contains(&edit.new) {
            continue;
        }
        let written = sides[side].text.written(edit.new);
        // Both sides may have put a sentence at the very start.
        let lacks_space = written.starts_with(|c: char| c.is_ascii_graphic());
        if edit.extent == Extent::Sentences && lacks_space && !merged.is_empty() {
            merged.push(' ');
        }
        merged += &written;
    }
    copy_unchanged(&mut merged, &base, &sides, at..base.tokens.len());
    Ok(merged + trailing)
}

/// Our line breaks stay, but for one that their edit has just moved.
fn copy_unchanged(merged: &mut String, base: &Text, sides: &[Side; 2], tokens: Range<usize>) {
    for at in tokens.clone() {
        let [theirs, ours] =
            sides.each_ref().map(|side| side.text.tokens[at.wrapping_add_signed(side.surplus)]);
        let follows_their_edit =
            at == tokens.start && sides[0].edits.iter().any(|one| one.old.end == at);
        let takes_theirs = follows_their_edit && ours.space == base.tokens[at].space;
        merged.extend([if takes_theirs { theirs.space } else { ours.space }, ours.word]);
    }
}

/// The new tokens of each edit of theirs that we have made too, or else the first conflict.
fn repeated_edits(
    base: &Text,
    [theirs, ours]: &[Side; 2],
) -> Result<HashSet<Range<usize>>, Conflict> {
    let old_sentences: HashSet<_> = base.sentence_words().into_iter().collect();
    let mut our_new_sentences = ours.text.sentence_words();
    our_new_sentences.retain(|sentence| !old_sentences.contains(sentence));
    let mut repeated = HashSet::new();
    for edit in &theirs.edits {
        let their_words = &theirs.text.words[edit.new.clone()];
        let touches =
            |other: &&Edit| other.old.start <= edit.old.end && edit.old.start <= other.old.end;
        for other in ours.edits.iter().filter(touches) {
            let our_words = &ours.text.words[other.new.clone()];
            let is_in_one_place = edit.old == other.old;
            if is_in_one_place && their_words == our_words {
                repeated.insert(edit.new.clone());
            } else if clash(base, edit, other)
                || is_in_one_place && !can_follow_each_other(theirs, edit, ours, other)
            {
                let wider = if edit.old.len() >= other.old.len() { edit } else { other };
                return Err(Conflict {
                    base: around(base, &wider.old, wider.extent),
                    theirs: around(&theirs.text, &edit.new, edit.extent),
                    ours: around(&ours.text, &other.new, other.extent),
                });
            }
        }
        if edit.adds_sentences() && our_new_sentences.contains(&their_words) {
            repeated.insert(edit.new.clone());
        }
    }
    Ok(repeated)
}

/// Whether the sentences that two edits add in one place keep their meaning side by side. They do not
/// if they may be two wordings of one thought, or are numbered, or are rows of a table.
fn can_follow_each_other(theirs: &Side, their_edit: &Edit, ours: &Side, our_edit: &Edit) -> bool {
    let both = [(theirs, their_edit), (ours, our_edit)];
    let matches = |pattern: &Regex| {
        both.iter().all(|(side, edit)| pattern.is_match(&side.text.written(edit.new.clone())))
    };
    let are_paragraphs = matches(regex!(r"^\s*\n\s*\n"));
    if matches(regex!(r"\n\s*(?:[0-9]+[.)] |\|)"))
        || !are_paragraphs && both.iter().all(|(side, edit)| side.starts_something(edit))
    {
        return false;
    }
    let [theirs, ours] = both.map(|(side, edit)| {
        let added = side.text.sentences.iter().filter(|one| edit.new.contains(&one.start));
        added.map(|sentence| &side.text.words[sentence.clone()]).collect::<Vec<_>>()
    });
    !theirs.iter().any(|a| ours.iter().any(|b| are_alike(a, b)))
}

/// For two different edits that overlap or touch.
fn clash(base: &Text, a: &Edit, b: &Edit) -> bool {
    if a.old.start < b.old.end && b.old.start < a.old.end {
        return true;
    }
    let point = a.old.start.max(b.old.start);
    let is_between_sentences = base.tokens.get(point).is_none_or(|token| token.starts_sentence);
    // Words that are added at the edge of a sentence may belong to the one that the other side edits.
    let adds_words = |edit: &Edit| edit.extent != Extent::Sentences && edit.old.is_empty();
    let is_apart = a.adds_sentences() || b.adds_sentences() || !adds_words(a) && !adds_words(b);
    !(is_between_sentences && is_apart)
}

/// The whole sentences that one side of an edit lies in.
fn around(text: &Text, tokens: &Range<usize>, extent: Extent) -> String {
    let inside = match extent {
        Extent::Sentences => return text.written(tokens.clone()).trim().to_owned(),
        Extent::LaterWords => tokens.start - 1,
        Extent::FirstWords => tokens.start,
    };
    text.sentence_at(inside).trim().to_owned()
}
