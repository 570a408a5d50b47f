//! Derives an outline from what a folder's newest records have in common, to use in place of a
//! template.

use super::commonest;
use super::fields::{Field, Place};
use super::markup::{Heading, lines};
use super::name::Name;
use super::record::Record;
use super::vocabulary::{self, Role};
use crate::text::Span;

/// The most typical of `newest`: its status is where most have it, and it shares the most headings.
pub fn model<'a>(newest: &[&'a Record]) -> Option<&'a Record> {
    let place = |record: &Record| record.field(Role::Status).map(|field| field.place);
    let usual = commonest(&newest.iter().map(|record| place(record)).collect::<Vec<_>>())?;
    let alike = newest.iter().copied().filter(|record| place(record) == usual);
    alike.rev().max_by_key(|record| shared_headings(record, newest).count())
}

/// The text of `model` reduced to its metadata and the headings that the records share.
pub fn of(model: &Record, newest: &[&Record]) -> String {
    let document = &model.document;
    let headings = shared_headings(model, newest).chain(document.title());
    let mut kept: Vec<Span> = headings.map(|heading| heading.whole.clone()).collect();
    for field in &model.fields {
        let has_it = |other: &Record| other.fields.iter().any(|own| own.key == field.key);
        if matches!(field.role, Role::Status | Role::Date) || is_shared(newest, has_it) {
            kept.extend([document.lines_around(&field.label), document.lines_around(&field.span)]);
        }
    }
    for table in &document.tables {
        if kept.iter().any(|span| table.whole.contains(&span.start)) {
            kept.push(table.whole.clone());
        }
    }
    // A line such as `Status: {status}` is no field, as it shows an attribute.
    if model.fields.iter().any(|field| field.place == Place::Attribute) {
        let shows = |line: &str| regex!(r"^[^{}]{1,30}\{[a-z_-]+\}\W*$").is_match(line);
        let head = lines(&document.prose, document.head()).filter(|(_, line)| shows(line));
        kept.extend(head.map(|(start, line)| start..start + line.len()));
    }
    let is_unopened = document.front.as_ref().is_some_and(|front| !front.is_opened);
    let mut text = String::from(if is_unopened { "---\n" } else { "" });
    for (start, line) in lines(&document.text, 0..document.text.len()) {
        let is_fence = start < document.body && matches!(line.trim_end(), "---" | "...");
        let is_gap = line.trim().is_empty() && start >= document.body;
        if is_fence || kept.iter().any(|span| span.contains(&start)) {
            text.extend([line, "\n"]);
        } else if is_gap && !text.is_empty() && !text.ends_with("\n\n") {
            text.push('\n');
        }
    }
    let outline = model.with_text(&format!("{}\n", text.trim_end()));
    let emptied = refilled(outline, |outline, field| {
        let stays = matches!(field.role, Role::Status | Role::Date)
            || vocabulary::is_nothing(&field.value)
            || is_constant(field, newest)
            || is_table_header(outline, field, newest)
            || renumbered(&field.value, &model.name, &model.name).is_some();
        (!stays).then(String::new)
    });
    emptied.document.text
}

fn shared_headings<'a>(
    record: &'a Record,
    newest: &[&Record],
) -> impl Iterator<Item = &'a Heading> {
    let key = |record: &Record, heading: &Heading| vocabulary::key(record.document.label(heading));
    let sections = record.document.sections().iter();
    sections.filter(|heading| heading.level <= record.document.section_level()).filter(
        move |heading| {
            let wanted = key(record, heading);
            is_shared(newest, |other| {
                other.document.sections().iter().any(|own| key(other, own) == wanted)
            })
        },
    )
}

/// Whether most of the records satisfy `has_it`. With a single record, that record decides.
fn is_shared(newest: &[&Record], has_it: impl Fn(&Record) -> bool) -> bool {
    2 * newest.iter().filter(|record| has_it(record)).count() > newest.len()
}

/// Whether a field has a fixed value, such as `type: adr`. An author or a subject is never fixed,
/// even if the newest records share it.
fn is_constant(field: &Field, newest: &[&Record]) -> bool {
    !field.place.is_shown()
        && !field.value.starts_with(['-', '['])
        && !regex!("author|decider|maker|contact|consulted|informed|owner").is_match(&field.key)
        && (newest.len() > 1 || field.place == Place::Attribute)
        && is_same_in_all(field, newest)
}

/// Whether a row is like `| Field | Value |`, which heads its table in every record.
fn is_table_header(record: &Record, field: &Field, newest: &[&Record]) -> bool {
    let first_rows = record.document.tables.iter().filter_map(|table| table.rows.first());
    field.place == Place::Row
        && first_rows.flatten().any(|cell| *cell == field.span)
        && is_same_in_all(field, newest)
}

/// Whether every record has the field, with the same value.
fn is_same_in_all(field: &Field, newest: &[&Record]) -> bool {
    let is_same = |own: &Field| (&own.key, &own.value) == (&field.key, &field.value);
    newest.iter().all(|other| other.fields.iter().any(is_same))
}

/// Gives each field the value that `value_for` returns. Fields are edited last first, so that
/// offsets stay valid.
pub fn refilled(
    mut record: Record,
    value_for: impl Fn(&Record, &Field) -> Option<String>,
) -> Record {
    for index in (0..record.fields.len()).rev() {
        if let Some(field) = record.fields.get(index)
            && let Some(value) = value_for(&record, field)
        {
            record = record.with_value(field, &value);
        }
    }
    record
}

/// If `value` is the id of the `old` record, such as `ADR-0007`, the id of the `new` one in the
/// same form.
pub fn renumbered(value: &str, old: &Name, new: &Name) -> Option<String> {
    let (_, [tag, digits]) = regex!("^([A-Za-z-]*)([0-9]+)$").captures(value)?.extract();
    if digits.parse().ok() != old.number {
        return None;
    }
    let number = new.number?;
    Some(format!("{tag}{number:0width$}", width = digits.len()))
}
