//! The three-way merge of a passage: by lines as git does it, and by words where the lines clash.

use similar::{MergeResolution, TextMerge};

use super::markdown::conflict::Markers;
use super::word_edits;

/// Three versions of one thing: a common ancestor, and two that were edited from it.
#[derive(Debug, Clone, Copy)]
pub struct Versions<T> {
    pub base: T,
    pub ours: T,
    pub theirs: T,
}

#[derive(Debug, Default, PartialEq)]
pub struct Merged {
    pub text: String,
    /// How many conflicts are marked in the text.
    pub conflicts: usize,
}

impl<T> Versions<T> {
    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Versions<U> {
        Versions {
            base: convert(self.base),
            ours: convert(self.ours),
            theirs: convert(self.theirs),
        }
    }

    pub fn each_ref(&self) -> Versions<&T> {
        Versions { base: &self.base, ours: &self.ours, theirs: &self.theirs }
    }

    pub fn into_array(self) -> [T; 3] {
        [self.base, self.ours, self.theirs]
    }

    /// The version that has every edit. None if the sides were edited in different ways.
    pub fn settled(self) -> Option<T>
    where
        T: PartialEq,
    {
        if self.ours == self.base {
            Some(self.theirs)
        } else {
            (self.theirs == self.base || self.theirs == self.ours).then_some(self.ours)
        }
    }
}

impl<T> Versions<Option<T>> {
    pub fn transpose(self) -> Option<Versions<T>> {
        Some(Versions { base: self.base?, ours: self.ours?, theirs: self.theirs? })
    }
}

impl Merged {
    pub fn clean(text: impl Into<String>) -> Self {
        Self { text: text.into(), conflicts: 0 }
    }

    pub fn append(&mut self, other: Self) {
        self.text += &other.text;
        self.conflicts += other.conflicts;
    }
}

/// Merges passages that end with no line break. Swapping the sides changes only the conflicts.
pub fn passage(texts: Versions<&str>, markers: &Markers) -> Merged {
    if let Some(text) = texts.settled() {
        return Merged::clean(text);
    }
    let ended = texts.map(with_line_end);
    let by_lines = |merge_clash| lines(ended.each_ref().map(String::as_str), markers, merge_clash);
    let mut merged = by_lines(conflict);
    if merged.conflicts > 0 {
        if let Some(text) = words(texts) {
            return Merged::clean(text);
        }
        // Edits that clash across a line break look harmless one line at a time.
        let narrowed = by_lines(narrowed_conflict);
        if narrowed.conflicts > 0 {
            merged = narrowed;
        }
    }
    without_line_end(merged)
}

/// Marks what differs between two passages that cannot be merged.
pub fn rivals(ours: &str, theirs: &str, markers: &Markers) -> Merged {
    let [ours, theirs] = [ours, theirs].map(with_line_end);
    without_line_end(conflict(Versions { base: "", ours: &ours, theirs: &theirs }, markers))
}

fn with_line_end(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{text}\n") }
}

fn without_line_end(mut merged: Merged) -> Merged {
    merged.text.pop();
    merged
}

fn split_lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

fn lines(
    texts: Versions<&str>,
    markers: &Markers,
    merge_clash: fn(Versions<&str>, &Markers) -> Merged,
) -> Merged {
    let mut merged = Merged::default();
    let all = TextMerge::from_lines(texts.base, texts.ours, texts.theirs);
    for region in all.regions() {
        let base: String = region.base_range().filter_map(|at| all.base_line(at)).collect();
        let ours: String = region.ours_range().filter_map(|at| all.ours_line(at)).collect();
        let theirs: String = region.theirs_range().filter_map(|at| all.theirs_line(at)).collect();
        merged.append(match region.resolution() {
            MergeResolution::Conflict => {
                merge_clash(Versions { base: &base, ours: &ours, theirs: &theirs }, markers)
            }
            MergeResolution::Theirs => Merged::clean(theirs),
            _ => Merged::clean(ours),
        });
    }
    merged
}

fn words(Versions { base, ours, theirs }: Versions<&str>) -> Option<String> {
    if base.trim().is_empty() {
        return None;
    }
    // The word merge keeps the line breaks of its last text, so that is the side that changed more.
    let old_lines = split_lines(base);
    let new_lines = |text| split_lines(text).iter().filter(|one| !old_lines.contains(one)).count();
    let mut sides = [ours, theirs];
    sides.sort_by_key(|text| (new_lines(text), *text));
    word_edits::merge(base, sides[0], sides[1]).ok()
}

/// Merges what can be merged of some clashing lines, and marks the rest.
fn narrowed_conflict(texts: Versions<&str>, markers: &Markers) -> Merged {
    if let Some(text) = texts.settled().map(str::to_owned).or_else(|| words(texts)) {
        return Merged::clean(if text.ends_with('\n') { text } else { with_line_end(&text) });
    }
    let Versions { base, ours, theirs } = texts.map(split_lines);
    if base.len() < 2 || base.len() != ours.len() || base.len() != theirs.len() {
        return conflict(texts, markers);
    }
    let mut merged = Merged::default();
    for ((base, ours), theirs) in base.into_iter().zip(ours).zip(theirs) {
        merged.append(narrowed_conflict(Versions { base, ours, theirs }, markers));
    }
    merged
}

/// The lines that both sides start or end with stay outside the markers.
fn conflict(texts: Versions<&str>, markers: &Markers) -> Merged {
    let [ours, theirs] = [texts.ours, texts.theirs].map(split_lines);
    let start = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count();
    let from_end = ours[start..].iter().rev().zip(theirs[start..].iter().rev());
    let end = from_end.take_while(|(a, b)| a == b).count();
    let middle = |lines: &[&str]| lines[start..lines.len() - end].concat();
    let marked = markers.around(&middle(&ours), &middle(&theirs));
    let text = [ours[..start].concat(), marked, ours[ours.len() - end..].concat()].concat();
    Merged { text, conflicts: 1 }
}
