//! Merges two edits of one requirement: scenario by scenario, and then word by word.

use std::collections::HashMap;

use crate::openspec::parse::{Keywords, is_space, trim_end};
use crate::openspec::parts::{Part, Parts};
use crate::openspec::word_diff::same_words;
use crate::text::word_edits::{self, Conflict};

/// `ours`, with the edits that turned `base` into `theirs`.
pub fn merge(base: &str, theirs: &str, ours: &str, words: Keywords) -> Result<String, Conflict> {
    let whole = trim_end(ours);
    let [base, theirs, ours] = [base, theirs, ours].map(|text| Parts::of(text, words));
    let conflict = |texts: [Option<&Part>; 3]| {
        let [base, theirs, ours] = texts.map(|part| part.map_or("", |part| part.text).to_owned());
        Conflict { base, theirs, ours }
    };
    // By the line of our scenario: its new text, or none if it goes.
    let mut merged: HashMap<usize, Option<String>> = HashMap::new();
    let mut their_old_lines = Vec::new();
    for old in &base.scenarios {
        let (their, our) = (theirs.successor(old, &base), ours.successor(old, &base));
        their_old_lines.extend(their.map(|their| their.line));
        let is_as_before = |new: &Part| same_words(new.text, old.text);
        match (their, our) {
            (Some(their), Some(our)) => {
                merged.insert(our.line, Some(word_edits::merge(old.text, their.text, our.text)?));
            }
            (None, Some(our)) if is_as_before(our) => {
                merged.insert(our.line, None);
            }
            (Some(their), None) if is_as_before(their) => {}
            (None, None) => {}
            (their, our) => return Err(conflict([Some(old), their, our])),
        }
    }
    let mut added = Vec::new();
    for their in theirs.scenarios.iter().filter(|one| !their_old_lines.contains(&one.line)) {
        match ours.find(&their.key) {
            None => added.push(their.text),
            Some(our) if same_words(our.text, their.text) => {}
            our => return Err(conflict([None, Some(their), our])),
        }
    }
    let mut text = word_edits::merge(base.statement, theirs.statement, ours.statement)?;
    let mut end = ours.statement.len();
    for our in &ours.scenarios {
        // The white space above a scenario stays as its author had it.
        let start = whole.len() - whole[end..].trim_start_matches(is_space).len();
        if let Some(new) = merged.remove(&our.line).unwrap_or_else(|| Some(our.text.to_owned())) {
            text.extend([&whole[end..start], &new]);
        }
        end = start + our.text.len();
    }
    text.extend(added.into_iter().flat_map(|scenario| ["\n\n", scenario]));
    Ok(text + &word_edits::merge(base.tail, theirs.tail, ours.tail)?)
}
