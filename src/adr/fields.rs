//! A record's metadata, wherever it is written: front matter, lines, tables, sections or a badge.

use serde_json::{Map, Value};

use super::document::{Document, lines, trimmed};
use super::status;
use super::vocabulary::{self, Role};
use crate::text::format::single_spaced;
use crate::text::schema::Schema;
use crate::text::{Problem, Span, yaml};

/// The form in which a field is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    FrontMatter,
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
    fn new(text: &str, label: Span, span: Span, place: Place) -> Self {
        let value = single_spaced(&text[span.clone()]);
        let written = &text[label.clone()];
        Self {
            key: vocabulary::key(written),
            role: vocabulary::role(written),
            label,
            place,
            span,
            value,
        }
    }
}

/// A record's fields, in the order of the text. Lines below the metadata are examples or remarks,
/// and are skipped.
pub fn read(document: &Document) -> Vec<Field> {
    let prose = &document.prose;
    let mut fields = front_fields(document);
    fields.extend(block_fields(prose, document.head()));
    let mut is_leading = true;
    for heading in document.sections() {
        let label = document.label(heading);
        let inline =
            line_field(prose, heading.text.start, label).filter(|field| !field.value.is_empty());
        let inline = inline.filter(|field| field.role != Role::Other);
        is_leading &= inline.is_some() || vocabulary::is_metadata(label);
        let role = vocabulary::role(label);
        // Nygard's original ADR layout puts the status after the decision.
        let is_main_status = role == Role::Status && heading.level <= document.section_level();
        if !is_leading && !is_main_status {
            continue;
        }
        let within = block_fields(prose, document.under(heading));
        if role != Role::Other && !within.iter().any(|field| field.role == role) {
            let value = first_statement(prose, document.under(heading));
            fields.push(Field::new(prose, heading.text.clone(), value, Place::Section));
        }
        fields.extend(inline);
        fields.extend(
            within.into_iter().filter(|field| role == Role::Other || field.role != Role::Other),
        );
    }
    fields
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
        let field = Field::new(text, label, trimmed(text, span), Place::FrontMatter);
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

fn block_fields(prose: &str, block: Span) -> Vec<Field> {
    let all: Vec<(usize, &str)> = lines(prose, block).collect();
    let mut fields = Vec::new();
    for run in all.chunk_by(|a, b| is_row(a.1) && is_row(b.1)) {
        match run {
            [(start, line)] if !is_row(line) => {
                fields.extend(
                    line_field(prose, *start, line).or_else(|| badge_field(prose, *start, line)),
                );
            }
            rows => fields.extend(table_fields(prose, rows)),
        }
    }
    fields
}

pub fn is_row(line: &str) -> bool {
    line.trim_start().starts_with('|')
}

fn line_field(prose: &str, start: usize, line: &str) -> Option<Field> {
    let labelled = regex!(
        r"(?x)^ \x20{0,3} (?:>\x20*)? (?:[-*+]\s+)? (?:[\p{So}\x{FE0F}]+\x20)? (?<open>[*_]{0,2})
        (?<label> \p{L}[\p{L}()/_-]*? (?:\x20[\p{L}()/-]+){0,2} )
        (?: [*_]{1,2}\s*[:：] | \s*[:：](?<close>[*_]{1,2})? )"
    );
    let undelimited = regex!(r"^[*_]{0,2}(?<label>Date)[*_]{0,2} +(?<close>[0-9])");
    let parts = labelled.captures(line).or_else(|| undelimited.captures(line))?;
    // Asterisks after the colon close the label only if asterisks opened it.
    let is_open = parts.name("open").is_some_and(|open| !open.is_empty());
    let from = match parts.name("close") {
        Some(close) if !is_open => close.start(),
        _ => parts.get(0)?.end(),
    };
    if line[from..].starts_with("//") {
        return None;
    }
    let label = parts.name("label")?;
    let value = trimmed(prose, start + from..wrapped_end(prose, start, start + line.len()));
    Some(Field::new(prose, start + label.start()..start + label.end(), value, Place::Line))
}

fn badge_field(prose: &str, start: usize, line: &str) -> Option<Field> {
    status::badge(line)?;
    let field =
        Field::new(prose, start..start, trimmed(prose, start..start + line.len()), Place::Badge);
    Some(Field { key: "status".into(), role: Role::Status, ..field })
}

fn table_fields(prose: &str, rows: &[(usize, &str)]) -> Vec<Field> {
    let rows = rows.iter().filter(|(_, line)| !regex!(r"^[\s|:]*-[\s|:-]*$").is_match(line));
    let rows: Vec<Vec<Span>> = rows.map(|&(start, line)| cells(prose, start, line)).collect();
    let role = |cell: &Span| vocabulary::role(&prose[cell.clone()]);
    let field =
        |label: &Span, value: &Span, place| Field::new(prose, label.clone(), value.clone(), place);
    let is_header = |row: &[Span]| match row {
        [_, _] => role(&row[1]) != Role::Other,
        _ => row.iter().any(|cell| role(cell) != Role::Other),
    };
    match rows.as_slice() {
        [header, values, ..] if is_header(header) => header
            .iter()
            .zip(values)
            .map(|(label, value)| field(label, value, Place::Column))
            .collect(),
        _ => {
            let pairs = rows.iter().filter(|row| row.len() == 2 && !row[0].is_empty());
            pairs.map(|row| field(&row[0], &row[1], Place::Row)).collect()
        }
    }
}

fn cells(prose: &str, start: usize, line: &str) -> Vec<Span> {
    let line = line.trim_end();
    let bars = line.match_indices('|').map(|(at, _)| at).filter(|&at| !line[..at].ends_with('\\'));
    let bars: Vec<usize> = bars.chain((!line.ends_with('|')).then_some(line.len())).collect();
    bars.windows(2).map(|pair| trimmed(prose, start + pair[0] + 1..start + pair[1])).collect()
}

/// The first line of a section, without a list marker.
fn first_statement(prose: &str, section: Span) -> Span {
    let first = lines(prose, section.clone()).find(|(_, line)| !line.trim().is_empty());
    let Some((start, line)) = first else { return section.start..section.start };
    let marker = regex!(r"^\s*[-*+>]\s+").find(line).map_or(0, |marker| marker.end());
    trimmed(prose, start + marker..wrapped_end(prose, start, start + line.len()))
}

/// The end of a line, or of the next line if this one is wrapped inside a link or just before one.
fn wrapped_end(prose: &str, start: usize, end: usize) -> usize {
    let breaks_off = regex!(r"\[[^\]]*$|\]\([^)]*$|(?i)ded by *$").is_match(&prose[start..end]);
    let next = prose[end..].strip_prefix('\n').and_then(|rest| rest.split('\n').next());
    match next {
        Some(next) if breaks_off && regex!(r"^\s*[^\s#|*-]").is_match(next) => end + 1 + next.len(),
        _ => end,
    }
}
