//! Deleting a spec whose last requirement is removed.

use crate::openspec::parse::{Block, Keywords, MarkdownFile, Spec, trim};

/// The first line that is not part of a title, a Purpose or a plain requirement. Whoever removed
/// the requirements may not have meant to delete such content.
pub fn first_other_content(spec: &Spec, words: Keywords) -> Option<usize> {
    let page = &spec.page;
    let title = page
        .headings(page.all())
        .next()
        .filter(|heading| heading.level == 1)
        .map(|heading| heading.line);
    let purpose =
        spec.purpose.as_ref().map_or(0..0, |purpose| purpose.lines.start - 1..purpose.lines.end);
    let requirements = spec.section.as_ref().map(|section| section.start - 1);
    let outside = page.all().find(|line| {
        !trim(page.line(*line)).is_empty()
            && ![title, requirements].contains(&Some(*line))
            && !purpose.contains(line)
            && !spec.blocks.iter().any(|block| block.lines.contains(line))
    });
    outside
        .into_iter()
        .chain(spec.blocks.iter().find_map(|block| other_content_in(page, block, words)))
        .min()
}

#[derive(PartialEq)]
enum Place {
    Statement,
    /// The lines under a scenario's heading, before its first bullet.
    Scenario,
    Bullets,
    AfterBullets,
}

fn other_content_in(page: &MarkdownFile, block: &Block, words: Keywords) -> Option<usize> {
    let scenarios: Vec<_> = block.scenarios().collect();
    let mut place = Place::Statement;
    let mut follows_text = false;
    let mut lines = page.unfenced(block.lines.start + 1..block.lines.end);
    let found = lines.find(|&(number, line)| {
        let text = trim(line);
        let is_underline =
            follows_text && (text.chars().all(|c| c == '-') || text.chars().all(|c| c == '='));
        follows_text = !text.is_empty();
        if text.is_empty() {
            if place == Place::Bullets {
                place = Place::AfterBullets;
            }
            return false;
        }
        if let Some(scenario) = scenarios.iter().find(|scenario| scenario.line == number) {
            place = Place::Scenario;
            // If the name is the whole heading, the heading lacks the word "Scenario".
            return trim(&line[4..]) == scenario.name(words);
        }
        let is_nested = place == Place::Bullets && line.starts_with("  ");
        if is_underline || text.starts_with('#') || (!is_nested && text.starts_with(['|', '<'])) {
            return true;
        }
        match place {
            Place::Statement => false,
            Place::Scenario | Place::Bullets if is_bullet(text) => {
                place = Place::Bullets;
                false
            }
            Place::Bullets => !is_nested && text.starts_with('>'),
            Place::Scenario | Place::AfterBullets => true,
        }
    });
    found.map(|(number, _)| number)
}

fn is_bullet(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[char] = if rest.len() == text.len() { &['-', '*', '+'] } else { &['.', ')'] };
    rest.strip_prefix(marks).is_some_and(|rest| rest.starts_with([' ', '\t']))
}
