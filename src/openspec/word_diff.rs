//! Compares edits of a requirement word by word, to tell whether one edit contains another.
//!
//! This module only answers questions about texts, and ignores bullets and bold marks. The diff that
//! is shown or merged comes from `text::word_edits`, which keeps every mark and space.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use similar::{Algorithm, DiffOp, capture_diff_slices};

use crate::text::diff::items_in_common;
use crate::text::markdown::Fences;

/// A run of this many words identifies an edit by itself. A shorter run needs a neighbouring word
/// too.
const DISTINCTIVE: usize = 5;
/// The fewest words in a sentence, counting its full stop, as in "It MUST beep."
const MIN_SENTENCE_LENGTH: usize = 4;
/// The words that start a step of a scenario.
const STEP_WORDS: [&str; 4] = ["GIVEN", "WHEN", "THEN", "AND"];

/// One place where `theirs` differs from `base`. Each side has the word before it and the word after.
struct Edit<'a> {
    old: &'a [&'a str],
    new: &'a [&'a str],
}

/// Whether `ours` has every change that turned `base` into `theirs`. `ours` may have more changes,
/// even in the same sentence, and may be wrapped differently. In doubt the answer is no.
pub fn contains_edits(base: &str, theirs: &str, ours: &str) -> bool {
    let [base, theirs, ours] = [base, theirs, ours].map(words);
    !has_own_word(&theirs, [&base, &ours])
        && edits(&base, &theirs).iter().all(|edit| edit.is_in(&theirs, &ours))
}

/// Each pair of indexes `(theirs, ours)` of `texts` with different words for which
/// [`contains_edits`] holds. A text is compared only with the texts that have its rarest new word.
pub fn pairs_containing_edits(base: &str, texts: &[&str]) -> Vec<(usize, usize)> {
    let base = words(base);
    let mut by_wording: BTreeMap<Vec<&str>, Vec<usize>> = BTreeMap::new();
    for (index, text) in texts.iter().enumerate() {
        by_wording.entry(words(text)).or_default().push(index);
    }
    let groups = Vec::from_iter(by_wording);
    let old_words: HashSet<&str> = base.iter().copied().collect();
    let mut groups_with_word: HashMap<&str, Vec<usize>> = HashMap::new();
    for (group, (wording, _)) in groups.iter().enumerate() {
        for word in wording.iter().filter(|word| !old_words.contains(*word)) {
            let holders = groups_with_word.entry(word).or_default();
            if holders.last() != Some(&group) {
                holders.push(group);
            }
        }
    }
    let all_groups = Vec::from_iter(0..groups.len());
    let mut pairs = Vec::new();
    for (group, (theirs, firsts)) in groups.iter().enumerate() {
        let holders: Vec<&Vec<usize>> =
            theirs.iter().filter_map(|word| groups_with_word.get(word)).collect();
        let rarest = holders.iter().copied().min_by_key(|list| list.len()).unwrap_or(&all_groups);
        let their_edits = LazyCell::new(|| edits(&base, theirs));
        for &other in rarest.iter().filter(|&&other| other != group) {
            let (ours, seconds) = &groups[other];
            if holders.iter().all(|list| list.binary_search(&other).is_ok())
                && their_edits.iter().all(|edit| edit.is_in(theirs, ours))
            {
                for &first in firsts {
                    pairs.extend(seconds.iter().map(|&second| (first, second)));
                }
            }
        }
    }
    pairs
}

/// A text's words with single spaces between them. Texts with [`same_words`] have equal keys.
pub fn wording_key(text: &str) -> String {
    each_word(text).collect::<Vec<_>>().join(" ")
}

/// Whether `text` has a word that both `others` lack. This settles most comparisons without a diff.
fn has_own_word(text: &[&str], others: [&[&str]; 2]) -> bool {
    let known: HashSet<&str> = others.into_iter().flatten().copied().collect();
    text.iter().any(|word| !known.contains(word))
}

/// Whether `ours` matches `base` in every place where `theirs` differs, which suggests that its
/// author never saw `theirs`.
pub fn has_none_of(base: &str, theirs: &str, ours: &str) -> bool {
    let [base, theirs, ours] = [base, theirs, ours].map(words);
    let edits = edits(&base, &theirs);
    let reads_as_before =
        |edit: &Edit| edit.is_undone_in(&theirs, &ours) || edit.is_long_insertion();
    // If `ours` has a part of the new wording, its author has seen that wording.
    let is_echoed = |edit: &Edit| {
        edit.new.windows(DISTINCTIVE - 1).any(|run| times(&ours, run) > times(&base, run))
    };
    !edits.is_empty()
        && edits
            .iter()
            .all(|edit| !edit.is_in(&theirs, &ours) && reads_as_before(edit) && !is_echoed(edit))
}

/// Whether `ours` has an edit that turned `base` into `earlier`, and that `later` no longer has.
pub fn keeps_withdrawn_edit(base: &str, earlier: &str, later: &str, ours: &str) -> bool {
    let [base, earlier, later, ours] = [base, earlier, later, ours].map(words);
    let edits = edits(&base, &earlier);
    edits.iter().any(|edit| edit.is_in(&earlier, &ours) && !edit.is_in(&earlier, &later))
}

/// Whether the texts share at least half of their words, in order.
pub fn is_mostly_same(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|text| each_word(text).collect::<Vec<_>>());
    4 * items_in_common(&a, &b) >= a.len() + b.len()
}

pub fn same_words(a: &str, b: &str) -> bool {
    if a.contains("```") || a.contains("~~~") {
        return a == b || each_word(a).eq(each_word(b));
    }
    // No word spans two lines, so the lines that both texts start with need not be split.
    let lines = a.split_inclusive('\n').zip(b.split_inclusive('\n'));
    let shared: usize = lines.take_while(|(a, b)| a == b).map(|(line, _)| line.len()).sum();
    each_word(&a[shared..]).eq(each_word(&b[shared..]))
}

impl Edit<'_> {
    fn is_in(&self, theirs: &[&str], ours: &[&str]) -> bool {
        let has_new = inner(self.new).is_empty()
            || marks(self.new).iter().any(|mark| times(ours, mark) >= times(theirs, mark));
        has_new && !self.is_undone_in(theirs, ours) && !self.is_partly_undone_in(theirs, ours)
    }

    /// Whether `ours` still has one of several sentences or steps that this edit took out together.
    fn is_partly_undone_in(&self, theirs: &[&str], ours: &[&str]) -> bool {
        let continues = |word: &&str, next: &&str| *word != "." && !STEP_WORDS.contains(next);
        let mut sentences = inner(self.old).chunk_by(continues);
        sentences
            .any(|run| run.len() >= MIN_SENTENCE_LENGTH && times(ours, run) > times(theirs, run))
    }

    /// Whether `ours` still has the words that this edit replaced. Occurrences are counted, because
    /// the same words may also appear elsewhere in both texts.
    fn is_undone_in(&self, theirs: &[&str], ours: &[&str]) -> bool {
        let marks = if inner(self.old).is_empty() { vec![self.old] } else { marks(self.old) };
        !self.is_long_insertion()
            && marks.iter().any(|mark| times(ours, mark) > times(theirs, mark))
    }

    /// A long insertion is recognised by its own words. The words around it, such as the end of one
    /// bullet and the start of the next, are too common to be evidence.
    fn is_long_insertion(&self) -> bool {
        inner(self.old).is_empty() && inner(self.new).len() >= DISTINCTIVE
    }
}

fn inner<'a>(side: &'a [&'a str]) -> &'a [&'a str] {
    &side[1..side.len() - 1]
}

/// The runs of words by which one side of an edit can be recognised.
fn marks<'a>(side: &'a [&'a str]) -> Vec<&'a [&'a str]> {
    if inner(side).len() >= DISTINCTIVE {
        vec![inner(side)]
    } else {
        vec![&side[1..], &side[..side.len() - 1]]
    }
}

fn times(text: &[&str], run: &[&str]) -> usize {
    text.windows(run.len()).filter(|window| *window == run).count()
}

fn edits<'a>(base: &'a [&'a str], theirs: &'a [&'a str]) -> Vec<Edit<'a>> {
    let changes = capture_diff_slices(Algorithm::Myers, inner(base), inner(theirs));
    let changes = changes.iter().filter(|change| !matches!(change, DiffOp::Equal { .. }));
    let edits = changes.filter_map(|change| {
        let old = change.old_range();
        let new = change.new_range();
        Some(Edit {
            old: base.get(old.start..old.end + 2)?,
            new: theirs.get(new.start..new.end + 2)?,
        })
    });
    edits.collect()
}

/// The words of `text` with an empty word at each end, so that every edit has two neighbours.
fn words(text: &str) -> Vec<&str> {
    [""].into_iter().chain(each_word(text)).chain([""]).collect()
}

/// Splits a text into runs of ASCII letters and digits, and single other characters. Spacing,
/// bullets and bold marks are left out, so that a formatter changes no word. Indentation in a code
/// fence counts as a word.
fn each_word(text: &str) -> impl Iterator<Item = &str> {
    let mut fences = Fences::default();
    text.lines().flat_map(move |whole| {
        let (line, was_open) = (whole.trim_start(), fences.is_open());
        let is_code = (was_open || line.starts_with(['`', '~'])) && fences.covers(line.trim_end());
        let is_inside = is_code && was_open && fences.is_open() && !line.is_empty();
        let indent = Some(&whole[..whole.len() - line.len()])
            .filter(|indent| is_inside && !indent.is_empty());
        let mut rest =
            line.strip_prefix(['-', '*', '+']).filter(|rest| rest.starts_with(' ')).unwrap_or(line);
        indent.into_iter().chain(std::iter::from_fn(move || {
            rest = rest.trim_start();
            while let Some(after) = rest.strip_prefix("**") {
                rest = after.trim_start();
            }
            let run = rest.bytes().take_while(u8::is_ascii_alphanumeric).count();
            let (word, after) = rest.split_at(run.max(rest.chars().next()?.len_utf8()));
            rest = after;
            Some(word)
        }))
    })
}

#[cfg(test)]
mod tests {
    use proptest::array::{uniform3, uniform8};
    use proptest::prelude::*;

    use super::*;
    use crate::text::arbitrary::joined;

    const BASE: &str =
        "It SHALL light for 5 s. It SHALL beep twice.\n- **WHEN** pressed\n- **THEN** on";
    const LOGGED: (&str, &str) = ("** on", "** on\n- **AND** the event is logged");

    fn edited(edits: &[(&str, &str)]) -> String {
        edits.iter().fold(BASE.to_owned(), |text, (from, to)| {
            assert!(text.contains(from), "{from}");
            text.replacen(from, to, 1)
        })
    }

    #[test]
    fn an_edit_is_taken_in_only_where_all_of_it_stands() {
        let negated = ("light", "not light");
        let shorter = ("5", "3");
        let silent = (" It SHALL beep twice.", "");
        for (theirs, ours, expected) in [
            (negated, &[negated, ("5", "1")][..], true),
            (negated, &[("pressed", "not pressed")], false),
            (shorter, &[("5 s", "3\ns"), ("pressed", "held")], true),
            (shorter, &[("5", "2")], false),
            (shorter, &[("5 s", "5 s, 3 times")], false),
            (shorter, &[("s. It", "s. It SHALL dim for 3 s. It")], false),
            (silent, &[silent, ("** on", "** on. It SHALL dim.")], true),
            (silent, &[("5", "1")], false),
            (("It SHALL light for 5 s. It SHALL beep twice.", ""), &[silent], false),
            ((" twice", ""), &[("5", "1")], false),
            (LOGGED, &[LOGGED, ("** on", "** on\n- **AND** it buzzes")], true),
            (
                LOGGED,
                &[(
                    "** on",
                    "** on\n- **AND** the buzzer sounds\nWHEN an event occurs, the fault is logged",
                )],
                false,
            ),
            (("- **WHEN", "* **WHEN"), &[("5", "1")], true),
        ] {
            assert_eq!(
                contains_edits(BASE, &edited(&[theirs]), &edited(ours)),
                expected,
                "{theirs:?} in {ours:?}"
            );
        }
    }

    #[test]
    fn a_word_of_its_own_agrees_with_the_diff() {
        let text = joined(&["a ", "a ", "b ", "b ", "c ", "d "], 0..14);
        proptest!(ProptestConfig::with_cases(8_000), |(texts in uniform3(text))| {
            let [base, theirs, ours] = texts.each_ref().map(|text| words(text));
            let by_diff = edits(&base, &theirs).iter().all(|edit| edit.is_in(&theirs, &ours));
            prop_assert_eq!(contains_edits(&texts[0], &texts[1], &texts[2]), by_diff);
        });
    }

    #[test]
    fn the_search_for_pairs_agrees_with_comparing_every_pair() {
        let text = || joined(&["a ", "b ", "c ", "d\n"], 0..5);
        proptest!(|(base in text(), texts in uniform8(text()))| {
            let texts = texts.each_ref().map(String::as_str);
            let mut expected = Vec::new();
            for (first, theirs) in texts.iter().enumerate() {
                for (second, ours) in texts.iter().enumerate() {
                    if !same_words(theirs, ours) && contains_edits(&base, theirs, ours) {
                        expected.push((first, second));
                    }
                }
            }
            let mut found = pairs_containing_edits(&base, &texts);
            found.sort_unstable();
            prop_assert_eq!(found, expected);
        });
    }

    #[test]
    fn a_text_written_without_sight_of_an_edit_has_none_of_it() {
        for (theirs, ours, expected) in [
            (&[("5", "3")][..], &[("pressed", "held")][..], true),
            (&[("5", "3")], &[("5", "2")], false),
            (&[LOGGED], &[("pressed", "held")], true),
            (&[LOGGED], &[LOGGED, ("logged", "logged twice")], false),
            (&[LOGGED], &[LOGGED, ("is logged", "was stored")], false),
            (&[("5", "3"), LOGGED], &[LOGGED], false),
            (&[], &[("5", "3")], false),
        ] {
            assert_eq!(
                has_none_of(BASE, &edited(theirs), &edited(ours)),
                expected,
                "{theirs:?} in {ours:?}"
            );
        }
    }
}
