//! A delta that was pasted into a spec leaves the texts that it was meant to replace.

use std::collections::HashMap;

use super::headings::bold;
use crate::openspec::parse::{Block, Delta, Keywords, MarkdownFile};
use crate::openspec::word_diff::same_words;
use crate::text::diff;

/// The text with each requirement that a later entry modifies, removes or renames moved to a last
/// section, as prose. A renamed one that no entry modifies gets its new name. None if there is none.
pub fn set_aside(page: &MarkdownFile, words: Keywords) -> Option<String> {
    let delta = Delta::parse("", MarkdownFile::verbatim(&page.source.text), words);
    // By the name that it takes away: each entry's line, and the text that it puts in its place.
    let mut entries: HashMap<&str, (usize, &str)> = HashMap::new();
    entries.extend(delta.removed.iter().map(|named| (&*named.name, (named.line, ""))));
    for block in &delta.modified {
        for name in [&block.name, delta.former_name(&block.name)] {
            entries.insert(name, (block.lines.start, block.text()));
        }
    }
    let (mut edits, mut earlier) = (Vec::new(), String::new());
    for block in Block::all_in(&delta.page, page.all(), words) {
        let start = block.lines.start;
        let lines = start..page.under(start, 3, block.lines.end).end;
        let is_replaced = |(line, text): &(usize, &str)| {
            *line > start && !same_words(text, page.text(lines.clone()))
        };
        if entries.get(&*block.name).is_some_and(is_replaced) {
            let title = page.line(start).trim_start_matches(['#', ' ']);
            earlier +=
                &format!("\n{}\n{}\n", bold(title), page.text(start + 1..lines.end).trim_end());
            edits.push((page.whole_lines(lines), String::new()));
        } else if let Some(rename) =
            delta.renamed.iter().find(|one| one.from.name == block.name && one.from.line > start)
        {
            edits.push((page.line_span(start), words.header(&rename.to.name)));
        }
    }
    if edits.is_empty() {
        return None;
    }
    let text = diff::spliced(&page.source.text, edits);
    Some(if earlier.is_empty() {
        text
    } else {
        format!("{}\n\n## Earlier versions (history)\n{earlier}", text.trim_end())
    })
}
