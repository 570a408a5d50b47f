//! The fuzzer's target: properties that must hold for the merge of any three texts.

use crate::text::markdown::conflict::{self, Markers};
use crate::text::merge::{Merged, Versions, passage};
use crate::text::word_edits;

/// The input is the base, our text and their text, parted by form feeds.
pub fn merge(input: &[u8]) {
    let input = String::from_utf8_lossy(input).replace('\r', "");
    let mut parts = input.splitn(3, '\x0c');
    let [base, ours, theirs] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let (texts, markers) = (Versions { base, ours, theirs }, Markers::default());
    let merges: [fn(Versions<&str>, &Markers) -> Merged; 2] = [passage, super::merge];
    for merge in merges {
        // An edit that one side made, or both made alike, is taken as it is.
        assert_eq!(merge(Versions { base, ours, theirs: base }, &markers), Merged::clean(ours));
        assert_eq!(merge(Versions { base, ours: base, theirs }, &markers), Merged::clean(theirs));
        assert_eq!(merge(Versions { base, ours, theirs: ours }, &markers), Merged::clean(ours));
        let merged = merge(texts, &markers);
        assert!(merged.text.matches("<<<<<<< ours").count() >= merged.conflicts);
        read_markers(&merged.text);
    }
    let merged = passage(texts, &markers);
    let swapped = passage(Versions { base, ours: theirs, theirs: ours }, &markers);
    if merged.conflicts == 0 && swapped.conflicts == 0 {
        assert_eq!(merged, swapped);
    }
    read_markers(base);
    // These only have to end without a panic.
    let _ = word_edits::compare(base, ours);
    let _ = word_edits::merge(base, theirs, ours);
}

fn read_markers(text: &str) {
    let conflicts = conflict::find(text);
    assert!(conflicts.is_sorted_by(|a, b| a.line < b.line));
    assert!(conflicts.iter().all(|one| (1..=text.lines().count()).contains(&one.line)));
    if let Some(sides) = conflict::sides(text) {
        assert!(sides.ours.len() < text.len() && sides.theirs.len() < text.len());
    }
}
