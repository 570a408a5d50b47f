//! The links that people have written into their code.

use std::collections::HashMap;

use super::terms::squashed;
use super::{Kind, Subject, Unit};

/// A shorter title, such as "Success", is a test's name by chance.
const SHORTEST_TITLE: usize = 16;

/// The subjects by each spelling that a tag may have.
pub struct Tags<'a> {
    subjects: &'a [Subject],
    by_spelling: HashMap<String, Vec<usize>>,
}

impl<'a> Tags<'a> {
    pub fn new(subjects: &'a [Subject]) -> Self {
        let mut by_spelling: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, subject) in subjects.iter().enumerate() {
            let (spec, requirement, scenario) = subject.name();
            let (own, capability) = (subject.own_name(), spec.rsplit('/').next().unwrap_or(spec));
            let ids = regex!(r"\[([A-Z][A-Z0-9]*(?:-[A-Z0-9]+)+)\]").captures_iter(own);
            let mut spellings: Vec<String> = ids.map(|id| squashed(&id[1])).collect();
            spellings.push(squashed(own));
            for spec in [spec, capability] {
                spellings.push(squashed(&format!("{spec}{own}")));
                spellings.push(squashed(&format!(
                    "{spec}{requirement}{}",
                    scenario.unwrap_or_default()
                )));
            }
            spellings.sort();
            spellings.dedup();
            spellings.into_iter().for_each(|one| by_spelling.entry(one).or_default().push(index));
        }
        Self { subjects, by_spelling }
    }

    /// The subjects that the unit names, each with the words by which it does.
    pub fn in_unit<'u>(&self, unit: &'u Unit) -> Vec<(usize, &'u str)> {
        let tag = regex!(
            r"(?x) @spec [\ :]+ (?<at>[^\n*]+)
            | \b spec: \ ? (?<section>[\w./-]+ \ * § [^\n*]+)
            | \b spec: \ ? (?<slug>[\w.-]+ (?:/[\w.-]+)+)
            | \b (?:Requirement|Scenario): \ + (?<title>[^\n*]+)
            | \b (?<id>[A-Z][A-Z0-9]* (?:-[A-Z0-9]+)+) \b"
        );
        let written = tag.captures_iter(&unit.text).filter_map(|found| {
            Some((
                found.iter().skip(1).flatten().next()?.as_str(),
                found.get_match().as_str().trim(),
            ))
        });
        let title = regex!(r"^[Tt]est_?")
            .find(&unit.own_name)
            .map_or(&*unit.own_name, |prefix| &unit.own_name[prefix.end()..]);
        let is_title = unit.kind == Kind::Test && squashed(title).len() >= SHORTEST_TITLE;
        let mut named = Vec::new();
        for (spelling, words) in written.chain(is_title.then_some((title, &*unit.own_name))) {
            let Some(indexes) = self.by_spelling.get(&squashed(spelling)) else { continue };
            // A name that several scenarios share says nothing. A requirement may share its own with its scenario.
            let owner =
                |index: usize| (&self.subjects[index].spec, &self.subjects[index].requirement);
            if indexes.iter().all(|index| owner(*index) == owner(indexes[0])) {
                named.extend(indexes.iter().map(|index| (*index, words)));
            }
        }
        named
    }
}

/// A quick test of a whole file for the tags that [`Tags::in_unit`] reads. It does not look for ids,
/// such as `REQ-12`, or for the names of tests.
pub fn may_be_in(text: &str) -> bool {
    regex!(r"@spec|(?-u:\b)spec: ?[\w./-]+ *[§/]|(?:Requirement|Scenario): ").is_match(text)
}

/// The numbers of the decisions that a text cites, as `ADR-12` or `@adr 0012`.
pub fn decisions_in(text: &str) -> impl Iterator<Item = u64> {
    regex!(r"(?i)\badr[-_ #]{0,2}([0-9]{1,6})\b")
        .captures_iter(text)
        .filter_map(|found| found[1].parse().ok())
}

/// The words of a text that could be a change's id.
pub fn change_ids_in(text: &str) -> impl Iterator<Item = &str> {
    regex!(r"[a-z0-9]+(?:-[a-z0-9]+)+").find_iter(text).map(|found| found.as_str())
}
