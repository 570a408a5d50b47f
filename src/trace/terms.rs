//! The weighted terms by which a subject and a unit are compared.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{BuildHasherDefault, DefaultHasher, Hash, Hasher};

use crate::context::words;

/// A hash of a word, of two words in a row, or of a literal such as `max_loans` or `/api/loans`.
pub type Term = u64;

/// Two words in a row count for less than one, as each has been counted already.
const PAIR_WEIGHT: f32 = 0.4;
/// The start of a long text says what it is about, and the rest only makes it match everything.
const MOST_BYTES: usize = 6000;
const MOST_KNOWN_WORDS: usize = 100_000;

#[derive(Default)]
pub struct Terms(Vec<(Term, f32)>);

/// A term is a hash already, and hashing it again took much of a ranking's time.
pub type ByTerm<T> = HashMap<Term, T, BuildHasherDefault<Unchanged>>;

#[derive(Default)]
pub struct Unchanged(u64);

impl Hasher for Unchanged {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = term(bytes);
    }

    fn write_u64(&mut self, term: u64) {
        self.0 = term;
    }
}

/// The terms of a text's words, in order. Stemming is slow, and code repeats its words.
pub fn of_words(text: &str) -> Vec<Term> {
    thread_local!(static KNOWN: RefCell<HashMap<String, Vec<Term>>> = RefCell::default());
    KNOWN.with_borrow_mut(|known| {
        if known.len() > MOST_KNOWN_WORDS {
            known.clear();
        }
        let mut terms = Vec::new();
        for run in text
            .split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric())
            .filter(|run| !run.is_empty())
        {
            if let Some(stems) = known.get(run) {
                terms.extend(stems);
            } else {
                let stems: Vec<Term> = words::of_document(run).iter().map(term).collect();
                terms.extend(&stems);
                known.insert(run.to_owned(), stems);
            }
        }
        terms
    })
}

pub fn term(text: impl Hash) -> Term {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}

/// The letters and digits of a name, in lower case, so that its slug and its title are the same.
pub fn squashed(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl Terms {
    pub fn add(&mut self, text: &str, weight: f32) {
        let text = &text[..text.floor_char_boundary(MOST_BYTES)];
        let words = of_words(text);
        let literals = regex!(r"[A-Za-z0-9]+(?:[_./:-][A-Za-z0-9]+)+").find_iter(text);
        self.0.extend(literals.map(|literal| (term(squashed(literal.as_str())), weight)));
        self.0.extend(
            words.windows(2).map(|pair| (pair[0].rotate_left(1) ^ pair[1], weight * PAIR_WEIGHT)),
        );
        self.0.extend(words.into_iter().map(|word| (word, weight)));
    }

    /// Like [`Self::add`], and notes a negation. Searches drop those words, but they are often all
    /// that parts two titles.
    pub fn add_title(&mut self, title: &str, weight: f32) {
        self.add(title, weight);
        if regex!(r"(?i:(?:\b|_)(?:not?|never|cannot|without)(?:\b|_)|n't)|[a-z]Not?[A-Z]")
            .is_match(title)
        {
            self.0.push((term("not"), weight));
        }
    }

    /// Each term once with its whole weight, sorted.
    pub fn into_list(mut self) -> Vec<(Term, f32)> {
        self.0.sort_by_key(|(term, _)| *term);
        let alike = self.0.chunk_by(|a, b| a.0 == b.0);
        alike.map(|all| (all[0].0, all.iter().map(|(_, weight)| weight).sum())).collect()
    }
}
