//! The text of a new record, made from a template or from the outline of the newest records.

use super::fields::Place;
use super::name::Name;
use super::outline::{self, refilled, renumbered};
use super::record::Record;
use super::statements::statements;
use super::vocabulary::{self, Role};
use super::{commonest, status, template};

/// The default template, for a project that has no style yet.
const OWN: &str = "# 1. Title\n\n- Status: Proposed\n- Date: YYYY-MM-DD\n\n## Context\n\n## Decision\n\n## Consequences\n";

/// The inputs for the text of a new record.
pub struct Draft<'a> {
    /// The record with its name and no text yet.
    pub blank: &'a Record,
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
            (Some(template), _) => without_other_choices(without_other_badges(
                self.blank.with_text(&template::text_of(template)),
            )),
            (None, Some(model)) => self.blank.with_text(&outline::of(model, self.newest)),
            (None, None) => self.blank.with_text(OWN),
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
            None => {
                let (markup, start) = (record.dialect().markup, record.document.body);
                record.spliced(start..start, &format!("{}\n\n", markup.heading(&heading, 1, None)))
            }
        }
    }

    /// What goes before the title: `7. `, `ADR-007: ` or nothing.
    fn lead(&self, record: &Record) -> String {
        let leads = self.newest.iter().filter_map(|other| other.heading.as_ref());
        let mut leads: Vec<String> = leads.map(|title| title.lead.clone()).collect();
        if self.newest.is_empty() {
            let slot = regex!(
                r"^((?i:adr)[- ]?)?\\?[{\[<]?(NUMBER|number|[0nNxX]{3,}|1)\\?[}\]>]?([.:] | [-–—] )"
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
            if !numbered.ends_with(|c: char| c.is_alphanumeric() || c == ']') {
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

/// Removes the lines of other statuses that a template lists, to choose from, in its status section.
fn without_other_choices(record: Record) -> Record {
    let Some(field) = record.field(Role::Status).filter(|field| field.place == Place::Section)
    else {
        return record;
    };
    let (document, dialect) = (&record.document, record.dialect());
    let own_line = document.lines_around(&field.span);
    let next = document.headings.iter().find(|heading| heading.whole.start >= own_line.end);
    let below = own_line.end..next.map_or(document.text.len(), |heading| heading.whole.start);
    let choices = statements(document, below).take_while(|line| {
        dialect.leading_word(&dialect.plain(&document.prose[line.clone()])).is_some()
    });
    let end = choices.last().map_or(own_line.end, |last| document.lines_around(&last).end);
    let chosen = document.text[own_line.clone()].replacen("[ ]", "[x]", 1);
    record.spliced(own_line.start..end, &chosen)
}
