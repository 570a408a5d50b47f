//! `~` turns none into "None" and true into "True", and MiniJinja has no hook for it. So each
//! operand is sent through our `string` filter: `a ~ b` becomes `(a )|string~( b)|string`.

use std::collections::BTreeMap;

use minijinja::machinery::{Token, tokenize};

use super::syntax::syntax;

/// The start and end of each `a ~ b ~ c`.
#[derive(Default)]
pub struct Chains(BTreeMap<usize, usize>);

impl Chains {
    /// A chain is parsed as nested pairs that share their start.
    pub fn add(&mut self, start: usize, end: usize) {
        let longest = self.0.entry(start).or_default();
        *longest = end.max(*longest);
    }

    /// Lines stay where they were, so errors still point at the right one.
    pub fn rewrite(&self, text: &str, is_expression: bool) -> String {
        if self.0.is_empty() {
            return text.to_owned();
        }
        let ends = self.0.values().map(|&end| (end, ")|string "));
        let mut insertions: Vec<(usize, &str)> = ends.collect();
        for (token, span) in tokenize(text, is_expression, syntax()).flatten() {
            if matches!(token, Token::Tilde) {
                insertions.push((span.start_offset as usize, ")|string"));
                insertions.push((span.end_offset as usize, "("));
            }
        }
        insertions.extend(self.0.keys().map(|&start| (start, "(")));
        insertions.sort_by_key(|(offset, _)| *offset);
        let mut rewritten = String::new();
        let mut copied = 0;
        for (offset, inserted) in insertions {
            rewritten.push_str(&text[copied..offset]);
            rewritten.push_str(inserted);
            copied = offset;
        }
        rewritten + &text[copied..]
    }
}
