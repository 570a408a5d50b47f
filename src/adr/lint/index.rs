//! An index's entries: those that give an old status, and the making of those that are missing.

use super::fixes::{Rewrite, padded};
use super::links::is_dead;
use crate::adr::log::Log;
use crate::adr::markup::{Link, Table};
use crate::adr::name::{self, Name};
use crate::adr::record::Record;
use crate::adr::vocabulary::Role;
use crate::adr::{Status, change, links};
use crate::finding::rules::adr as rules;
use crate::finding::{Finding, Safety};
use crate::text::{Span, diff};
use crate::workspace::{View, path};

/// Each link of `index` that leads to a record.
fn entries<'a>(log: &'a Log, index: &'a Record) -> impl Iterator<Item = (&'a Link, &'a Record)> {
    let links = index.document.targets.iter();
    links.filter_map(|link| Some((link, log.at(&links::resolve(&index.path, &link.target)?)?)))
}

/// The table and the row that hold an offset.
fn row_at(index: &Record, offset: usize) -> Option<(&Table, &[Span])> {
    let table = index.document.tables.iter().find(|table| table.whole.contains(&offset))?;
    let after =
        table.rows.partition_point(|row| row.first().is_none_or(|cell| cell.start <= offset));
    Some((table, &table.rows[after.checked_sub(1)?]))
}

fn column(index: &Record, table: &Table, role: Role) -> Option<usize> {
    table
        .rows
        .first()?
        .iter()
        .position(|cell| index.dialect().role(&index.document.prose[cell.clone()]) == role)
}

/// The cells of a Status column that give another status than their record does.
fn outdated_cells<'a>(
    log: &'a Log,
    index: &'a Record,
) -> impl Iterator<Item = (Span, &'a Record, Status)> {
    entries(log, index).filter_map(|(link, record)| {
        let (table, row) = row_at(index, link.whole.start)?;
        let cell = row.get(column(index, table, Role::Status)?)?.clone();
        let is_first = !index
            .document
            .targets
            .iter()
            .any(|other| (row[0].start..link.whole.start).contains(&other.whole.start));
        let (dialect, written) = (index.dialect(), &index.document.prose[cell.clone()]);
        let (listed, status) = (dialect.status(written), record.status()?);
        let is_known = listed != Status::Other
            && status != Status::Other
            && dialect.is_bare_status(&dialect.plain(written));
        // A record that is superseded is often listed as deprecated, which misleads nobody.
        let differs = listed != status && !(listed.is_final() && status.is_final());
        (is_first && !cell.contains(&link.whole.start) && is_known && differs)
            .then_some((cell, record, status))
    })
}

pub fn check(log: &Log) -> Vec<Finding> {
    let indexes = log.found.indexes.iter().filter(|index| log.covers(&index.path));
    let findings = indexes.flat_map(|index| {
        outdated_cells(log, index).map(|(cell, record, status)| {
            let listed = index.dialect().plain(&index.document.prose[cell.clone()]);
            let message = format!(
                "the list has {} as `{listed}`, and the record is {}",
                record.label(),
                status.name()
            );
            let finding = rules::OUTDATED_INDEX
                .finding(message)
                .at(&index.path, Some(index.document.line_of(cell.start)));
            finding.about(&record.path).hint("correct whichever of the two is out of date")
        })
    });
    findings.collect()
}

/// The index that `finding` is in, with a right entry for `record`. A drawn table is left to its author.
pub fn corrected(view: &View, log: &Log, finding: &Finding, record: &Record) -> Option<Rewrite> {
    let index =
        log.found.indexes.iter().find(|index| Some(&index.path) == finding.path.as_ref())?;
    let (text, label) = (&index.document.text, record.label());
    let mut safety = Safety::Safe;
    let (edit, message) = if finding.rule == rules::OUTDATED_INDEX.name {
        let (cell, ..) =
            outdated_cells(log, index).find(|(_, listed, _)| listed.path == record.path)?;
        let status = status_like(log, record).filter(|_| index.dialect().markup.is_markdown())?;
        // A list lags behind its records. Where it is ahead, the record may be what is out of date.
        let listed = index.dialect().status(&index.document.prose[cell.clone()]);
        if listed.is_final() || record.status() == Some(Status::Proposed) {
            safety = Safety::Unsafe;
        }
        ((cell, status), format!("list {label} with its status"))
    } else if let Some(edit) = retargeted(view, index, record) {
        (edit, format!("link to where {label} is now"))
    } else {
        (new_entry(log, index, record)?, format!("add {label} to the list"))
    };
    Some((diff::spliced(text, vec![edit]), safety, message))
}

fn status_like(log: &Log, record: &Record) -> Option<String> {
    let wording = change::wording(
        log,
        &record.folder,
        record.status().filter(|one| *one != Status::Other)?.name(),
    );
    let mut letters = wording.chars();
    Some(letters.next()?.to_uppercase().chain(letters).collect())
}

/// Mends a dead link to the file name that the record had before.
fn retargeted(view: &View, index: &Record, record: &Record) -> Option<(Span, String)> {
    let is_former_name = |link: &&Link| {
        let file = links::file_of(&link.target);
        let old = Name::parse(name::stem(path::split(&file).1));
        old.has_id()
            && (old.id == record.name.id || old.slug == record.name.slug)
            && is_dead(view, index, &link.target)
    };
    let link = index.document.targets.iter().find(is_former_name)?;
    let start = link.whole.start + index.document.text[link.whole.clone()].rfind(&link.target)?;
    Some((
        start..start + link.target.len(),
        links::relative_like(&link.target, &index.path, &record.path),
    ))
}

/// A line beside that of the nearest record, and in its form.
fn new_entry(log: &Log, index: &Record, record: &Record) -> Option<(Span, String)> {
    let document = &index.document;
    let starts_line = |link: &Link| {
        !document.targets.iter().any(|other| {
            (document.lines_around(&link.whole).start..link.whole.start)
                .contains(&other.whole.start)
        })
    };
    let item = regex!(r"^\s*(?:[-*+.]|[0-9]+\.) +");
    let is_entry = |link: &Link| {
        let line = &document.text[document.lines_around(&link.whole)];
        item.is_match(line) || line.starts_with('|') && index.dialect().markup.is_markdown()
    };
    let mut listed: Vec<_> = entries(log, index)
        .filter(|(link, one)| one.folder == record.folder && is_entry(link) && starts_line(link))
        .collect();
    // A list may have a part for each status, and then no other record shows the right place.
    let heading_of =
        |link: &Link| document.headings.iter().rfind(|one| one.whole.start < link.whole.start);
    let part_of = |link: &Link| {
        Some(index.dialect().status(document.label(heading_of(link)?)))
            .filter(|one| *one != Status::Other)
    };
    listed.retain(|(link, _)| part_of(link).is_none_or(|part| record.status() == Some(part)));
    let is_descending = listed.first()?.1.path > listed.last()?.1.path;
    let earlier =
        listed.iter().filter(|(_, one)| one.path < record.path).max_by_key(|(_, one)| &one.path);
    let &(link, model) = earlier.or(listed.iter().min_by_key(|(_, one)| &one.path))?;

    let line = document.lines_around(&link.whole);
    let target = links::relative_like(&link.target, &index.path, &record.path);
    let words = document
        .words_of(link)
        .and_then(|words| like(&words, model, record))
        .unwrap_or_else(|| record.title())
        .replace('[', "\\[")
        .replace(']', "\\]");
    let new_link = index.dialect().markup.link(&words, &target, &index.path, &document.text);
    let entry = match row_at(index, link.whole.start) {
        Some((table, row)) => {
            let cells = row.iter().enumerate().map(|(at, cell)| {
                let header = table.rows[0].get(at).map_or("", |cell| &document.prose[cell.clone()]);
                let value = match index.dialect().role(header) {
                    _ if cell.contains(&link.whole.start) => Some(new_link.clone()),
                    Role::Status => status_like(log, record),
                    Role::Date => record.date.clone(),
                    _ if regex!("(?i)title|decision|name").is_match(header) => Some(record.title()),
                    _ => like(&document.text[cell.clone()], model, record),
                };
                value.unwrap_or_default().replace('|', "\\|")
            });
            format!("| {} |", cells.collect::<Vec<_>>().join(" | "))
        }
        None => {
            let marker = item.find(&document.text[line.clone()])?.as_str();
            let around = |span: Span| like(&document.text[span], model, record).unwrap_or_default();
            format!(
                "{marker}{}{new_link}{}",
                around((line.start + marker.len()).min(link.whole.start)..link.whole.start),
                around(link.whole.end..line.end)
            )
        }
    };
    if earlier.is_some() == is_descending {
        return Some((line.start..line.start, format!("{entry}\n")));
    }
    // An item may go on in indented lines.
    let rest = regex!(r"^(?:\n[ \t]+\S.*)*")
        .find(&document.text[line.end..])
        .filter(|_| !entry.starts_with(' '));
    let end = line.end + rest.map_or(0, |rest| rest.len());
    Some((end..end, format!("\n{entry}")))
}

/// What `text` says of `model`, said of `record`. None if it says more than a name, a number and a title.
fn like(text: &str, model: &Record, record: &Record) -> Option<String> {
    let known =
        [(model.name.stem.clone(), record.name.stem.clone()), (model.title(), record.title())];
    let found =
        known.iter().find_map(|(old, new)| Some((text.split_once(old.as_str())?, new.as_str())));
    let ((before, after), middle) = found.unwrap_or(((text, ""), ""));
    let mut is_plain = true;
    let [before, after] = [before, after].map(|part| {
        let renumbered = regex!(r"\p{L}+|[0-9]+").replace_all(part, |word: &regex::Captures| {
            match (word[0].parse().ok(), record.name.number) {
                (Some(old), Some(new)) if model.name.number == Some(old) => {
                    return padded(new, &word[0]);
                }
                _ => {
                    is_plain &= regex!("(?i)^(?:adr|md|adoc|rst)$").is_match(&word[0])
                        || model.name.prefix.contains(&word[0])
                }
            }
            word[0].to_owned()
        });
        renumbered.into_owned()
    });
    is_plain.then(|| format!("{before}{middle}{after}"))
}
