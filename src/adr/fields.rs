//! A record's metadata, wherever it is written: front matter, lines, tables, sections or a badge.

use serde_json::{Map, Value};

use super::document::Document;
use super::markup::{Table, lines, trimmed};
use super::statements::{statement, wrapped_end};
use super::vocabulary::{self, Role};
use super::{Status, date, status};
use crate::text::format::single_spaced;
use crate::text::schema::Schema;
use crate::text::{Problem, Span, yaml};

/// In bytes. A longer line is prose.
const MAX_LABEL_LENGTH: usize = 40;

/// The form in which a field is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    FrontMatter,
    /// `:status: accepted`, in AsciiDoc, which shows it only where the text says `{status}`.
    Attribute,
    /// `- Status: accepted`
    Line,
    /// `| Status | accepted |`
    Row,
    /// A cell under a header row.
    Column,
    /// The text under `## Status`.
    Section,
    Badge,
}

impl Place {
    /// Whether a reader of the rendered record sees the field.
    pub fn is_shown(self) -> bool {
        !matches!(self, Self::FrontMatter | Self::Attribute)
    }
}

/// One item of a record's metadata, with its place in the text.
#[derive(Debug, Clone)]
pub struct Field {
    pub label: Span,
    pub key: String,
    pub role: Role,
    pub place: Place,
    /// The value as it is written, with any YAML quotes.
    pub span: Span,
    pub value: String,
}

impl Field {
    fn new(document: &Document, label: Span, span: Span, place: Place) -> Self {
        let text = if place == Place::FrontMatter { &document.text } else { &document.prose };
        let value = single_spaced(&text[span.clone()]);
        let written = &text[label.clone()];
        let (key, dialect) = (vocabulary::key(written), &document.dialect);
        let role = match vocabulary::is_doubtful_status_label(&key) {
            true if dialect.is_bare_status(&dialect.plain(&value)) => Role::Status,
            _ => dialect.role(written),
        };
        Self { key, role, label, place, span, value }
    }
}

/// A record's fields, in the order of the text. Lines below the metadata are examples or remarks,
/// and are skipped.
pub fn read(document: &Document) -> Vec<Field> {
    let dialect = &document.dialect;
    let mut fields = front_fields(document);
    fields.extend(block_fields(document, document.head()));
    let mut is_leading = true;
    for heading in document.sections() {
        let (label, under) = (document.label(heading), document.under(heading));
        let inline = line_field(document, heading.text.start, label);
        let inline = inline.filter(|field| !field.value.is_empty() && field.role != Role::Other);
        let statement = || {
            let value = statement(document, under.clone());
            Field::new(document, heading.text.clone(), value, Place::Section)
        };
        let role = match vocabulary::is_doubtful_status_label(&vocabulary::key(label)) {
            true => statement().role,
            false => dialect.role(label),
        };
        is_leading &= inline.is_some() || role == Role::Status || dialect.is_metadata(label);
        // Nygard's original ADR layout puts the status after the decision.
        let says_status = inline.as_ref().map_or(role, |field| field.role) == Role::Status;
        let is_main_status = says_status
            && heading.level <= document.section_level()
            && inline.as_ref().is_none_or(|field| dialect.status(&field.value) != Status::Other);
        if !is_leading && !is_main_status {
            continue;
        }
        let within = block_fields(document, under.clone());
        if role != Role::Other && !within.iter().any(|field| field.role == role) {
            fields.push(statement());
        }
        fields.extend(inline);
        fields.extend(
            within.into_iter().filter(|field| role == Role::Other || field.role != Role::Other),
        );
    }
    resolve_attributes(&mut fields);
    // A site may give the attribute a name of its own, such as `rfc-status`.
    if !fields.iter().any(|field| field.role == Role::Status)
        && let Some(field) = fields.iter_mut().find(|field| {
            field.place == Place::Attribute
                && field.key.ends_with("_status")
                && dialect.is_bare_status(&field.value)
        })
    {
        field.role = Role::Status;
    }
    fields
}

/// A field that only shows an attribute gives way to it. Otherwise what a reader sees comes first.
fn resolve_attributes(fields: &mut Vec<Field>) {
    let (mut attributes, shown): (Vec<Field>, Vec<Field>) =
        fields.drain(..).partition(|field| field.place == Place::Attribute);
    for field in shown {
        let name = regex!(r"^[*_]*\{([^{}\s]+)\}[*_]*$").captures(&field.value);
        let key = name.map(|name| vocabulary::key(&name[1]));
        match attributes.iter_mut().find(|attribute| Some(&attribute.key) == key.as_ref()) {
            Some(attribute) if field.role != Role::Other => attribute.role = field.role,
            _ => fields.push(field),
        }
    }
    fields.append(&mut attributes);
}

/// The front matter as YAML reads it; empty if there is none.
pub fn front_matter(document: &Document) -> Result<Map<String, Value>, Problem> {
    let Some(front) = &document.front else { return Ok(Map::new()) };
    match yaml::to_json(&document.text[front.span.clone()], Schema::ANY)? {
        Value::Object(mapping) => Ok(mapping),
        _ => Ok(Map::new()),
    }
}

/// Reads the front matter line by line, since much of it is not valid YAML and must still be
/// understood.
fn front_fields(document: &Document) -> Vec<Field> {
    let (text, Some(front)) = (&document.text, &document.front) else { return Vec::new() };
    let entry = regex!(
        r#"(?mx)^ ["']?([^\s\#:"'-][^:\n"']*)["']? : (
            \x20* (?: "(?:[^"\\]|\\.)*" | '(?:[^']|'')*' )
            | .* (?: \n[\x20\t]+[^\s\#].* | \n-\x20.* )* )"#
    );
    let shifted =
        |part: regex::Match| front.span.start + part.start()..front.span.start + part.end();
    let fields = entry.captures_iter(&text[front.span.clone()]).filter_map(|parts| {
        let label = shifted(parts.get(1)?);
        let mut span = shifted(parts.get(2)?);
        let written = &text[span.clone()];
        let is_quoted = written.trim_start().starts_with(['"', '\'']);
        if let Some(comment) = written.find(" #")
            && !is_quoted
            && !written.contains('\n')
        {
            span.end = span.start + comment;
        }
        let field = Field::new(document, label, trimmed(text, span), Place::FrontMatter);
        let is_encoded = is_quoted || field.value.starts_with(['>', '|']);
        let decoded =
            is_encoded.then(|| yaml::to_json(&format!("a:{written}\n"), Schema::ANY).ok());
        match decoded.flatten().as_ref().and_then(|mapping| mapping["a"].as_str()) {
            Some(value) => Some(Field { value: value.trim().to_owned(), ..field }),
            None => Some(field),
        }
    });
    fields.collect()
}

fn block_fields(document: &Document, block: Span) -> Vec<Field> {
    let mut fields = Vec::new();
    let first = document.tables.partition_point(|table| table.whole.end < block.start);
    let mut tables = document.tables[first..].iter().peekable();
    let mut table_end = 0;
    for (start, line) in lines(&document.prose, block.clone()) {
        if let Some(table) = tables.next_if(|table| table.whole.start <= start) {
            fields.extend(table_fields(document, table));
            table_end = table.whole.end;
        }
        if start >= table_end && !line.trim().is_empty() {
            if let Some(field) = value_below(document, start..start + line.len(), block.end) {
                fields.push(field);
                continue;
            }
            for (start, part) in parts_of_line(document, start, line) {
                let field = line_field(document, start, part);
                fields.extend(field.or_else(|| badge_field(document, start, part)));
            }
        }
    }
    fields
}

/// A line such as `Date: 2024-01-02 · Status: Accepted` holds several fields.
fn parts_of_line<'a>(document: &Document, start: usize, line: &'a str) -> Vec<(usize, &'a str)> {
    let mut parts = Vec::new();
    let mut from = 0;
    for divider in regex!(r"(?:^|\s)[·•|]\s+").find_iter(line) {
        let next = line_field(document, start + divider.end(), &line[divider.end()..]);
        if next.is_some_and(|field| matches!(field.role, Role::Status | Role::Date)) {
            parts.push((start + from, &line[from..divider.start()]));
            from = divider.end();
        }
    }
    parts.push((start + from, &line[from..]));
    parts
}

fn line_field(document: &Document, start: usize, line: &str) -> Option<Field> {
    let (prose, markup) = (&document.prose, document.dialect.markup);
    let field = |label: regex::Match, from: usize, place| {
        let value = trimmed(prose, start + from..wrapped_end(prose, start, start + line.len()));
        Field::new(document, start + label.start()..start + label.end(), value, place)
    };
    if !markup.is_markdown()
        && let Some(parts) = regex!(r"^ {0,3}:([^:\s][^:]*):(?:\s|$)").captures(line)
    {
        let place = if markup.endings()[0] == "adoc" { Place::Attribute } else { Place::Line };
        let label = parts.get(1)?;
        return Some(field(label, label.end() + 1, place));
    }
    // Hugo and Zola write front matter in TOML.
    if document.text.starts_with("+++")
        && let Some(parts) = regex!(r#"^(status|date|title) *= *"?([^"]*)"#).captures(line)
    {
        let shifted = |part: regex::Match| start + part.start()..start + part.end();
        let (label, value) = (shifted(parts.get(1)?), shifted(parts.get(2)?));
        return Some(Field::new(document, label, value, Place::Line));
    }
    let labelled = regex!(
        r"(?x)^ \x20{0,3} (?:>\x20*)? (?:[-*+]\s+)? (?:[\p{So}\x{FE0F}]+\x20)? (?<open>[*_]{0,2})
        (?<label> \p{L}[\p{L}\p{M}()/_-]*? (?:\x20[\p{L}\p{M}()/-]+){0,2} )
        (?: [*_]{1,2}\s*(?:::?|：) | \s*(?:::?|：)(?<close>[*_]{1,2})? )"
    );
    let undelimited = regex!(r"^[*_]{0,2}(?<label>Date)[*_]{0,2} +(?<close>[0-9])");
    let parts = labelled.captures(line).or_else(|| undelimited.captures(line))?;
    // Asterisks after the colon close the label only if asterisks opened it.
    let is_open = parts.name("open").is_some_and(|open| !open.is_empty());
    let mut from = match parts.name("close") {
        Some(close) if !is_open => close.start(),
        _ => parts.get(0)?.end(),
    };
    // The second of two colons may start an emoji's name.
    if line[..from].ends_with("::") && line[from..].starts_with(char::is_alphanumeric) {
        from -= 1;
    }
    if line[from..].starts_with("//") {
        return None;
    }
    Some(field(parts.name("label")?, from, Place::Line))
}

/// A status whose label has a line of its own, and is no heading: `**Status**`, `.Status`, `Status::`.
fn value_below(document: &Document, line: Span, end: usize) -> Option<Field> {
    let text = &document.prose[line.clone()];
    let label = text.trim_matches(|c: char| c.is_whitespace() || "*_.:：-".contains(c));
    if label.len() > MAX_LABEL_LENGTH || document.dialect.role(label) != Role::Status {
        return None;
    }
    let at = line.start + text.find(label)?;
    let value = statement(document, line.end..end);
    let field = Field::new(document, at..at + label.len(), value, Place::Section);
    let is_known = document.dialect.leading_word(&document.dialect.plain(&field.value)).is_some();
    let is_another_field = regex!(r"^[^:：]{0,20}(?::[\s*_]|：)").is_match(&field.value)
        && !document.dialect.is_bare_status(field.value.split([':', '：']).next()?);
    (is_known && !is_another_field || field.value.starts_with(['{', '['])).then_some(field)
}

fn badge_field(document: &Document, start: usize, line: &str) -> Option<Field> {
    status::badge(line)?;
    let value = trimmed(&document.prose, start..start + line.len());
    let field = Field::new(document, start..start, value, Place::Badge);
    Some(Field { key: "status".into(), role: Role::Status, ..field })
}

fn table_fields(document: &Document, Table { rows, .. }: &Table) -> Vec<Field> {
    let role = |cell: &Span| document.dialect.role(&document.prose[cell.clone()]);
    let field = |label: &Span, value: &Span, place| {
        Field::new(document, label.clone(), value.clone(), place)
    };
    let is_header = |row: &[Span]| match row {
        [_, _] => role(&row[1]) != Role::Other,
        _ => row.iter().any(|cell| role(cell) != Role::Other),
    };
    match rows.as_slice() {
        [header, first, ..] if is_header(header) => {
            // A table of dated stages gives the status in its latest row.
            let dates = header.iter().position(|cell| role(cell) == Role::Date);
            let day = |row: &[Span]| date::read(&document.prose[row.get(dates?)?.clone()], None);
            let dated = rows[1..].iter().filter(|row| day(row).is_some());
            let latest = dated.max_by_key(|row| day(row)).unwrap_or(first);
            let columns = header.iter().enumerate().filter_map(|(column, label)| {
                let row = if role(label) == Role::Status { latest } else { first };
                Some(field(label, row.get(column)?, Place::Column))
            });
            columns.collect()
        }
        _ => {
            let pairs = rows.iter().filter(|row| row.len() == 2 && !row[0].is_empty());
            pairs.map(|row| field(&row[0], &row[1], Place::Row)).collect()
        }
    }
}
