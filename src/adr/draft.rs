//! The text of a new record, made from a template or from the outline of the newest records.

use super::fields::Place;
use super::name::Name;
use super::outline::{self, refilled, renumbered};
use super::record::Record;
use super::vocabulary::{self, Role};
use super::{commonest, status};

/// The default template, for a project that has no style yet.
const OWN: &str = "# 1. Title\n\n- Status: Proposed\n- Date: YYYY-MM-DD\n\n## Context\n\n## Decision\n\n## Consequences\n";

/// The inputs for the text of a new record.
pub struct Draft<'a> {
    pub path: &'a str,
    pub title: &'a str,
    pub date: &'a str,
    pub template: Option<&'a Record>,
    /// The records whose style is copied, newest first.
    pub newest: &'a [&'a Record],
}

impl Draft<'_> {
    /// The new record, complete except for its status.
    pub fn write(&self) -> Record {
        let model = outline::model(self.newest);
        let mut record = match (self.template, model) {
            (Some(template), _) => {
                without_other_badges(Record::parse(self.path, &template.document.text))
            }
            (None, Some(model)) => Record::parse(self.path, &outline::of(model, self.newest)),
            (None, None) => Record::parse(self.path, OWN),
        };
        let heading = format!("{}{}", self.lead(&record), self.title);
        record = refilled(record, |record, field| match (field.role, &*field.key) {
            (Role::Date, _) => Some(self.date.to_owned()),
            (Role::Supersedes | Role::SupersededBy, _) if !vocabulary::is_nothing(&field.value) => {
                Some(String::new())
            }
            (_, "title") => Some(self.title.to_owned()),
            (_, "name") if field.place == Place::FrontMatter => Some(self.title.to_owned()),
            _ if self.template.is_some() => None,
            _ => model.and_then(|model| renumbered(&field.value, &model.name, &record.name)),
        });
        let has_title_field =
            record.fields.iter().any(|field| field.key == "title" && field.value == self.title);
        match record.document.title() {
            Some(title) => record.spliced(title.text.clone(), &heading),
            None if has_title_field => record,
            // Add a title even if the other records have none, since the file name loses its
            // spelling.
            None => record
                .spliced(record.document.body..record.document.body, &format!("# {heading}\n\n")),
        }
    }

    /// What goes before the title: `7. `, `ADR-007: ` or nothing.
    fn lead(&self, record: &Record) -> String {
        let leads = self.newest.iter().filter_map(|other| other.heading.as_ref());
        let mut leads: Vec<String> = leads.map(|title| title.lead.clone()).collect();
        if self.newest.is_empty() {
            let slot = regex!(
                r"^((?i:adr)[- ]?)?[{\[<]?(NUMBER|number|[0nNxX]{3,}|1)[}\]>]?([.:] | [-–—] )"
            );
            let heading = record.document.title().map_or("", |title| record.document.label(title));
            leads.extend(slot.captures(heading).map(|parts| {
                let id = if parts[2].eq_ignore_ascii_case("number") || &parts[2] == "1" {
                    "1"
                } else {
                    "01"
                };
                format!("{}{id}{}", parts.get(1).map_or("", |tag| tag.as_str()), &parts[3])
            }));
        }
        let Name { id, number, .. } = &record.name;
        let own = |lead: &String| {
            let written = regex!("[0-9][-0-9]*[0-9]|[0-9]");
            let numbered = written.replace(lead, |old: &regex::Captures| match number {
                Some(number) if !old[0].starts_with('0') => number.to_string(),
                _ => id.clone(),
            });
            if numbered.is_empty() || numbered.ends_with([' ', '-', '：']) {
                numbered.into_owned()
            } else {
                format!("{numbered}: ")
            }
        };
        commonest(&leads.iter().map(own).collect::<Vec<_>>()).unwrap_or_default()
    }
}

/// Removes the other badges that a template lists, to choose from, beneath its status badge.
fn without_other_badges(record: Record) -> Record {
    let mut badges = record.fields.iter().filter(|field| status::badge(&field.value).is_some());
    match (badges.next(), badges.next_back()) {
        (Some(first), Some(last)) if first.span.end < last.span.end => {
            record.spliced(first.span.end..last.span.end, "")
        }
        _ => record,
    }
}
