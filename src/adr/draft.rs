//! The text of a new record, made from a template or from the outline of the newest records.

use super::document::lines;
use super::fields::{self, Field, Place};
use super::name::Name;
use super::record::Record;
use super::vocabulary::{self, Role};
use super::{commonest, status};

/// For a project that has no style yet.
const OWN: &str = "# 1. Title\n\n- Status: Proposed\n- Date: YYYY-MM-DD\n\n## Context\n\n## Decision\n\n## Consequences\n";

pub struct Draft<'a> {
    pub path: &'a str,
    pub title: &'a str,
    pub date: &'a str,
    pub template: Option<&'a Record>,
    /// Newest first.
    pub newest: &'a [&'a Record],
}

impl Draft<'_> {
    /// The record, with all but its status.
    pub fn write(&self) -> Record {
        let mut record = match (self.template, self.model()) {
            (Some(template), _) => {
                without_other_badges(Record::parse(self.path, &template.document.text))
            }
            (None, Some(model)) => Record::parse(self.path, &self.outline(model).document.text),
            (None, None) => Record::parse(self.path, OWN),
        };
        let heading = format!("{}{}", self.lead(&record), self.title);
        record = refilled(record, |record, field| match (field.role, &*field.key) {
            (Role::Date, _) => Some(self.date.to_owned()),
            (Role::Supersedes | Role::SupersededBy, _) if !vocabulary::is_nothing(&field.value) => {
                Some(String::new())
            }
            (_, "title" | "name") if field.place == Place::FrontMatter => {
                Some(self.title.to_owned())
            }
            _ if self.template.is_some() => None,
            _ => self.model().and_then(|model| renumbered(&field.value, &model.name, &record.name)),
        });
        let has_title_field = record.fields.iter().any(|field| field.key == "title");
        match record.document.title() {
            Some(title) => record.spliced(title.text.clone(), &heading),
            None if has_title_field => record,
            // Even where the others have none, since the file name does not keep a title's spelling.
            None => record
                .spliced(record.document.body..record.document.body, &format!("# {heading}\n\n")),
        }
    }

    /// The newest record that has its status where most have it.
    fn model(&self) -> Option<&Record> {
        let place = |record: &Record| record.field(Role::Status).map(|field| field.place);
        let usual = commonest(&self.newest.iter().map(|record| place(record)).collect::<Vec<_>>())?;
        self.newest.iter().copied().find(|record| place(record) == usual)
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

    /// `model` with its metadata and usual headings, and nothing that it decided.
    fn outline(&self, model: &Record) -> Record {
        let is_usual = |has: &dyn Fn(&Record) -> bool| {
            2 * self.newest.iter().filter(|record| has(record)).count() > self.newest.len()
        };
        let document = &model.document;
        let heading_key =
            |record: &Record, heading| vocabulary::key(record.document.label(heading));
        let main = || document.sections().iter().filter(|h| h.level <= document.section_level());
        let mut kept: Vec<_> = main()
            .filter(|heading| {
                let key = heading_key(model, heading);
                is_usual(&|other| {
                    other
                        .document
                        .sections()
                        .iter()
                        .any(|h| vocabulary::key(other.document.label(h)) == key)
                })
            })
            .map(|heading| heading.whole.clone())
            .collect();
        if kept.len() < 2 {
            kept = main().map(|heading| heading.whole.clone()).collect();
        }
        kept.extend(document.title().map(|title| title.whole.clone()));
        for field in &model.fields {
            let is_shared =
                self.newest.len() > 1 || field.place != Place::Line || field.value.len() < 60;
            if matches!(field.role, Role::Status | Role::Date)
                || is_shared && is_usual(&|other| other.fields.iter().any(|f| f.key == field.key))
            {
                kept.extend([
                    document.lines_around(&field.label),
                    document.lines_around(&field.span),
                ]);
            }
        }
        let has_table =
            model.fields.iter().any(|field| matches!(field.place, Place::Row | Place::Column));
        let mut text =
            String::from(if document.front.as_ref().is_some_and(|front| !front.is_opened) {
                "---\n"
            } else {
                ""
            });
        for (start, line) in lines(&document.text, 0..document.text.len()) {
            let is_frame = start < document.body && matches!(line.trim_end(), "---" | "...")
                || has_table
                    && start < document.head().end
                    && fields::is_row(line)
                    && !line.contains(char::is_alphanumeric);
            if is_frame || kept.iter().any(|span| span.contains(&start)) {
                text.extend([line, "\n"]);
            } else if line.trim().is_empty()
                && start >= document.body
                && !text.is_empty()
                && !text.ends_with("\n\n")
            {
                text.push('\n');
            }
        }
        refilled(Record::parse(&model.path, &format!("{}\n", text.trim_end())), |_, field| {
            let is_same = |other: &&Record| {
                other.fields.iter().any(|f| (&f.key, &f.value) == (&field.key, &field.value))
            };
            // Such as `type: adr`. That one person wrote the last few says nothing of the next.
            let is_constant = field.place == Place::FrontMatter
                && self.newest.len() > 1
                && self.newest.iter().all(is_same)
                && !regex!("author|decider|maker|contact|consulted|informed|owner")
                    .is_match(&field.key);
            let stays = is_constant
                || matches!(field.role, Role::Status | Role::Date)
                || vocabulary::is_nothing(&field.value)
                || renumbered(&field.value, &model.name, &model.name).is_some();
            (!stays).then(String::new)
        })
    }
}

/// Gives each field the value that `value_for` has for it, from the last so that none moves.
fn refilled(mut record: Record, value_for: impl Fn(&Record, &Field) -> Option<String>) -> Record {
    for index in (0..record.fields.len()).rev() {
        if let Some(field) = record.fields.get(index)
            && let Some(value) = value_for(&record, field)
        {
            record = record.with_value(field, &value);
        }
    }
    record
}

/// A value that is the record's own id, such as `ADR-0007`, made into another record's.
fn renumbered(value: &str, old: &Name, new: &Name) -> Option<String> {
    let (_, [tag, digits]) = regex!("^([A-Za-z-]*)([0-9]+)$").captures(value)?.extract();
    let number = new.number.filter(|_| digits.parse().ok() == old.number)?;
    Some(format!("{tag}{number:0width$}", width = digits.len()))
}

/// A template that shows its status as a badge lists the other badges to choose from beneath it.
fn without_other_badges(record: Record) -> Record {
    let mut badges = record.fields.iter().filter(|field| status::badge(&field.value).is_some());
    match (badges.next(), badges.next_back()) {
        (Some(first), Some(last)) if first.span.end < last.span.end => {
            record.spliced(first.span.end..last.span.end, "")
        }
        _ => record,
    }
}
