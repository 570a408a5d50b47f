//! The words that OpenSpec's structure is written in: English, and any that the config adds.

use std::hash::{Hash, Hasher};

use super::Operation;
use super::markdown_file::{fold, is_space, trim};
use crate::config::OpenSpecConfig;
use crate::text::schema::OneOrMany;

/// Recognises and writes OpenSpec's keywords, in English and in the project's own words.
#[derive(Clone, Copy)]
pub struct Keywords<'a>(pub &'a OpenSpecConfig);

impl Hash for Keywords<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.0.headings, &self.0.keywords).hash(state);
    }
}

/// The spellings of a keyword. The project's own come first, because new text uses the first.
fn choices<'a>(own: &'a Option<OneOrMany>, english: &'a str) -> impl Iterator<Item = &'a str> {
    let own = own.iter().flat_map(OneOrMany::as_slice).map(|word| trim(word));
    own.filter(|word| !word.is_empty()).chain([english])
}

fn same(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || (!b.is_ascii() && a.to_lowercase() == b.to_lowercase())
}

/// What follows `WORD:`. The colon may be a full-width one only after a project's own word.
fn after_label<'t>(text: &'t str, own: &Option<OneOrMany>, english: &str) -> Option<&'t str> {
    choices(own, english).find_map(|word| {
        let (label, rest) = text.split_at_checked(word.len())?;
        let colons: &[char] = if word == english { &[':'] } else { &[':', '：'] };
        let rest = rest.strip_prefix(colons)?;
        same(label, word).then_some(rest)
    })
}

/// A heading's title without its closing run of `#`.
fn without_closer(title: &str) -> &str {
    let open = title.trim_end_matches([' ', '\t']).trim_end_matches('#');
    trim(if open.ends_with([' ', '\t']) { open } else { title })
}

impl<'a> Keywords<'a> {
    pub fn is_purpose(self, title: &str) -> bool {
        choices(&self.0.headings.purpose, "Purpose").any(|word| same(title, word))
    }

    pub fn is_requirements(self, title: &str) -> bool {
        choices(&self.0.headings.requirements, "Requirements").any(|word| same(title, word))
    }

    /// Whether `title` is that of any section of a spec or a delta.
    pub fn is_section(self, title: &str) -> bool {
        self.is_purpose(title) || self.is_requirements(title) || self.is_operation(title)
    }

    pub fn purpose(self) -> &'a str {
        choices(&self.0.headings.purpose, "Purpose").next().unwrap_or_default()
    }

    pub fn requirements(self) -> &'a str {
        choices(&self.0.headings.requirements, "Requirements").next().unwrap_or_default()
    }

    pub fn header(self, name: &str) -> String {
        let word = choices(&self.0.headings.requirement, "Requirement").next().unwrap_or_default();
        format!("### {word}: {name}")
    }

    pub fn scenario_header(self, name: &str) -> String {
        let word = choices(&self.0.headings.scenario, "Scenario").next().unwrap_or_default();
        format!("#### {word}: {name}")
    }

    /// Whether `title` starts with `Scenario:`.
    pub fn is_scenario(self, title: &str) -> bool {
        after_label(title, &self.0.headings.scenario, "Scenario").is_some()
    }

    /// The name in `### Requirement: NAME`.
    pub fn header_name(self, line: &str) -> Option<&str> {
        let title = line.strip_prefix("###")?;
        // Most headings are scenarios, which this rules out at once.
        if title.starts_with('#') && self.0.headings.requirement.is_none() {
            return None;
        }
        self.requirement_name(title.trim_start_matches(is_space))
    }

    /// The name in `Requirement: NAME`.
    pub fn requirement_name(self, title: &str) -> Option<&str> {
        let rest = after_label(title, &self.0.headings.requirement, "Requirement")?;
        (!rest.is_empty()).then(|| without_closer(rest.trim_start_matches(is_space)))
    }

    pub fn scenario_name(self, title: &str) -> &str {
        let title = without_closer(title);
        trim(after_label(title, &self.0.headings.scenario, "Scenario").unwrap_or(title))
    }

    pub fn operation(self, title: &str) -> Option<Operation> {
        Operation::ALL
            .into_iter()
            .find(|operation| self.titles(*operation).any(|word| same(title, word)))
    }

    /// The heading of a delta's section.
    pub fn section_header(self, operation: Operation) -> String {
        format!("## {}", self.titles(operation).next().unwrap_or_default())
    }

    fn titles(self, operation: Operation) -> impl Iterator<Item = &'a str> {
        let headings = &self.0.headings;
        match operation {
            Operation::Added => choices(&headings.added, "ADDED Requirements"),
            Operation::Modified => choices(&headings.modified, "MODIFIED Requirements"),
            Operation::Removed => choices(&headings.removed, "REMOVED Requirements"),
            Operation::Renamed => choices(&headings.renamed, "RENAMED Requirements"),
        }
    }

    /// Whether `title` is a delta heading, allowing any white space between its words, as the check
    /// of a main spec does.
    pub fn is_operation(self, title: &str) -> bool {
        self.operation(&fold(title)).is_some()
    }

    /// Word boundaries are ASCII ones, so a keyword counts in the middle of Chinese text.
    pub fn has_keyword(self, text: &str) -> bool {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let own = self.0.keywords.iter().map(String::as_str).filter(|keyword| !keyword.is_empty());
        ["SHALL", "MUST"].into_iter().chain(own).any(|keyword| {
            text.match_indices(keyword).any(|(at, _)| {
                let joins_before = keyword.starts_with(is_word) && text[..at].ends_with(is_word);
                let joins_after =
                    keyword.ends_with(is_word) && text[at + keyword.len()..].starts_with(is_word);
                !joins_before && !joins_after
            })
        })
    }
}
