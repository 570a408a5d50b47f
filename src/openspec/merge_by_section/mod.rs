//! Merges two versions of a spec or a delta by section, requirement and scenario. Each is known by its
//! heading, so two that are added in one place do not clash.

#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod pairing;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use super::parse::{MarkdownFile, fold, trim_end};
use super::validate::PLACEHOLDER;
use super::word_diff::same_words;
use crate::text::markdown::conflict::Markers;
use crate::text::merge::{self, Merged, Versions};
use pairing::Side;

const SECTION_LEVEL: usize = 2;
const REQUIREMENT_LEVEL: usize = 3;
const SCENARIO_LEVEL: usize = 4;

/// A heading with all that is under it.
struct Section<'a> {
    /// The folded heading, and how many earlier sections have it too.
    key: (String, usize),
    /// The blank lines, and any horizontal rule, that part it from the text above.
    gap: &'a str,
    text: &'a str,
}

/// A text, cut at its headings of one level.
struct Outline<'a> {
    /// What stands above the first of them.
    lead: &'a str,
    sections: Vec<Section<'a>>,
}

/// The texts have LF line ends.
pub fn merge(texts: Versions<&str>, markers: &Markers) -> Merged {
    let mut merged = merge_level(texts.map(trim_end), SECTION_LEVEL, markers);
    let ending = texts.map(|text| &text[trim_end(text).len()..]).settled();
    merged.text += ending.filter(|_| merged.conflicts == 0).unwrap_or("\n");
    merged
}

fn merge_level(texts: Versions<&str>, level: usize, markers: &Markers) -> Merged {
    if level > SCENARIO_LEVEL || texts.settled().is_some() {
        return merge::passage(texts, markers);
    }
    let outlines = texts.map(|text| Outline::of(text, level));
    let base = &outlines.base.sections;
    let [ours, theirs] =
        [&outlines.ours, &outlines.theirs].map(|one| Side::of(base, &one.sections));
    let mut merged = merge_level(outlines.each_ref().map(|one| one.lead), level + 1, markers);
    let mut written = HashSet::new();
    let places = [None].into_iter().chain(pairing::order(&ours, &theirs).into_iter().map(Some));
    for place in places {
        if let Some(index) = place {
            let versions = (&base[index], ours.successors[index], theirs.successors[index]);
            if let Some((gap, mut section)) = merge_old(versions, level, markers) {
                // A rename to a heading that the other side has used too would give two of one name.
                let clashes = |side: &Side, other: &Side| {
                    let renamed = side.successors[index].filter(|one| one.key != base[index].key);
                    renamed.is_some_and(|one| other.has_brought(&one.key, base, index))
                };
                if section.conflicts == 0 && clashes(&ours, &theirs) {
                    section = merge::rivals(&section.text, "", markers);
                } else if section.conflicts == 0 && clashes(&theirs, &ours) {
                    section = merge::rivals("", &section.text, markers);
                }
                push(&mut merged, gap, section);
            }
        }
        // Sorting makes the result the same whichever branch is merged into the other.
        let mut runs = [ours.added_after(place), theirs.added_after(place)];
        runs.sort_by_key(|run| Vec::from_iter(run.iter().map(|one| (one.text, one.gap))));
        for new in runs.into_iter().flatten().filter(|new| written.insert(&new.key)) {
            let section = match (ours.added(&new.key), theirs.added(&new.key)) {
                (Some(ours), Some(theirs)) if !same_words(ours.text, theirs.text) => {
                    merge_namesakes(ours.text, theirs.text, level, markers)
                }
                _ => Merged::clean(new.text),
            };
            push(&mut merged, new.gap, section);
        }
    }
    merged
}

/// A section of the base, with its gap, after both sides' edits. None if it is gone.
fn merge_old<'a>(
    (base, ours, theirs): (&Section<'a>, Option<&Section<'a>>, Option<&Section<'a>>),
    level: usize,
    markers: &Markers,
) -> Option<(&'a str, Merged)> {
    if let Some(all) = (Versions { base: Some(base), ours, theirs }).transpose() {
        let gap = all.map(|one| one.gap).settled().unwrap_or(base.gap);
        return Some((gap, merge_level(all.map(|one| one.text), level + 1, markers)));
    }
    let edited = ours.or(theirs).filter(|kept| !same_words(kept.text, base.text))?;
    let [ours, theirs] = [ours, theirs].map(|side| side.map_or("", |one| one.text));
    Some((edited.gap, merge::rivals(ours, theirs, markers)))
}

/// Two sections that the sides have added under one heading.
fn merge_namesakes(ours: &str, theirs: &str, level: usize, markers: &Markers) -> Merged {
    let is_placeholder = |text: &str| {
        let body = text.split_once('\n').map_or("", |(_, body)| body.trim());
        body.starts_with(PLACEHOLDER[0]) && body.ends_with(PLACEHOLDER[1]) && !body.contains('\n')
    };
    match level {
        // Each side's archive has made the spec. A Purpose that somebody wrote wins.
        SECTION_LEVEL if is_placeholder(ours) || is_placeholder(theirs) => {
            Merged::clean((is_placeholder(ours), ours).min((is_placeholder(theirs), theirs)).1)
        }
        SECTION_LEVEL => merge_level(Versions { base: "", ours, theirs }, level + 1, markers),
        _ => merge::rivals(ours, theirs, markers),
    }
}

fn push(merged: &mut Merged, gap: &str, section: Merged) {
    if !merged.text.is_empty() {
        merged.text += if gap.is_empty() { "\n\n" } else { gap };
    }
    merged.append(section);
}

impl<'a> Outline<'a> {
    fn of(text: &'a str, level: usize) -> Self {
        let page = MarkdownFile::verbatim(text);
        let headings = page.headings(page.all()).filter(|heading| heading.level == level);
        let mut first_lines: Vec<usize> = headings.map(|heading| heading.line).collect();
        if level == REQUIREMENT_LEVEL {
            // A rename is written as a list item, and a removal may be.
            let entry = regex!(r"^\s*(?:(?:[-*+]\s*)?FROM:|[-*+]\s*`?###\s)");
            let entries = page.unfenced(page.all()).filter(|(_, line)| entry.is_match(line));
            first_lines.extend(entries.map(|(number, _)| number));
            first_lines.sort_unstable();
        }
        let starts: Vec<usize> =
            first_lines.iter().map(|line| page.line_span(*line).start).collect();
        let end_above = |start: Option<&usize>| {
            let Some(start) = start else { return text.len() };
            let above = trim_end(&text[..*start]);
            trim_end(above.strip_suffix("\n\n---").unwrap_or(above)).len()
        };
        let mut times: HashMap<String, usize> = HashMap::new();
        let sections = starts.iter().enumerate().map(|(index, start)| {
            let heading = fold(page.line(first_lines[index]));
            let earlier =
                *times.entry(heading.clone()).and_modify(|times| *times += 1).or_default();
            Section {
                key: (heading, earlier),
                gap: &text[end_above(Some(start))..*start],
                text: &text[*start..end_above(starts.get(index + 1))],
            }
        });
        Self { sections: sections.collect(), lead: &text[..end_above(starts.first())] }
    }
}
