//! Creates a record: chooses its folder and its name, and links it to the records that it
//! supersedes.

use super::draft::Draft;
use super::log::Log;
use super::name::{self, Name};
use super::record::Record;
use super::vocabulary::Role;
use super::{Error, change, commonest, date};
use crate::text::date::today;
use crate::text::format::{quoted_list, slug};
use crate::workspace::{Transaction, path};

const FIRST_FOLDER: &str = "docs/adr";
/// How many of the newest records show a folder's style. A single one may be untypical.
const SAMPLE: usize = 5;
/// In bytes, well within the limit of file systems.
const MAX_SLUG_LENGTH: usize = 100;

pub struct Request<'a> {
    pub title: &'a str,
    pub dir: Option<&'a str>,
    pub status: Option<&'a str>,
    pub date: Option<&'a str>,
    pub supersedes: Option<&'a str>,
}

pub fn create(transaction: &Transaction, request: &Request) -> Result<Record, Error> {
    let title = change::one_line("title", request.title)?;
    let status = change::one_line("status", request.status.unwrap_or("proposed"))?;
    let date = request.date.map_or_else(today, str::to_owned);
    if date::read(&date, None).as_ref() != Some(&date) {
        return Err(Error::Refused(format!("`date` is `{date}`; write a day as YYYY-MM-DD")));
    }
    let dir = request.dir.map(path::normalize).transpose()?;
    let log = Log::around(transaction, dir.clone());
    let folder = dir.map_or_else(|| only_folder(&log), Ok)?;
    let predecessor = request.supersedes.map(|written| log.select(written)).transpose()?;

    let root = log.found.folder_of(&folder).unwrap_or(&folder);
    let in_folder: Vec<&Record> =
        log.found.records.iter().filter(|record| record.folder == folder).collect();
    // A new area copies the style of the records around it.
    let mut models = in_folder.clone();
    if models.is_empty() {
        models.extend(log.found.records.iter().filter(|record| record.folder == *root));
    }
    models.sort_by_key(|record| {
        (record.name.has_id(), record.name.number, &record.name.date, &record.date)
    });
    let readable = models.iter().rev().filter(|record| !record.document.text.trim().is_empty());
    let newest: Vec<&Record> = readable.take(SAMPLE).copied().collect();
    let template = template_for(&log, &folder, root);

    let file = file_name(&models, &in_folder, template, title, &date)?;
    let path = path::join(&folder, &file);
    if transaction.info(&path)?.is_some() {
        return Err(Error::Refused(format!("`{path}` exists already; choose another title")));
    }
    let draft = Draft { path: &path, title, date: &date, template, newest: &newest }.write();
    // Where records carry no status, a new one gets none unless it is asked for.
    let has_status = draft.fields.iter().any(|field| field.role == Role::Status);
    let mut record = match has_status || request.status.is_some() {
        true => draft.with_status(&change::wording(&log, &folder, status), true),
        false => draft,
    };
    if let Some(predecessor) = predecessor {
        record = change::superseding(record, predecessor)?;
        change::mark_superseded(transaction, &log, predecessor, &record)?;
    }
    transaction.write_text(&path, &record.document.text)?;
    Ok(record)
}

fn only_folder(log: &Log) -> Result<String, Error> {
    if let Some((_, cause)) = log.obstacles().next() {
        return Err(Error::Refused(format!("{cause}; mend that, or name the folder with `dir`")));
    }
    let folders = Vec::from_iter(log.found.folders.iter().cloned());
    match (&log.found.main, &folders[..]) {
        (Some(folder), _) | (None, [folder]) => Ok(folder.clone()),
        (None, []) => Ok(FIRST_FOLDER.to_owned()),
        (None, several) => Err(Error::Refused(format!(
            "decision records are in {}; choose one with `dir`",
            quoted_list(several)
        ))),
    }
}

/// The nearest template, and of those the one with the plainest name.
fn template_for<'a>(log: &'a Log, folder: &str, root: &str) -> Option<&'a Record> {
    let home = |template: &'a Record| {
        template.folder.strip_suffix("/templates").unwrap_or(&template.folder)
    };
    let usable = log.found.templates.iter().filter(|template| {
        path::within(root, home(template))
            && path::within(home(template), folder)
            && !template.document.text.trim().is_empty()
    });
    usable.min_by_key(|template| {
        (usize::MAX - home(template).len(), template.name.stem.len(), &template.path)
    })
}

/// The new record's file name, in the style of `models`, which run from the oldest to the newest.
fn file_name(
    models: &[&Record],
    in_folder: &[&Record],
    template: Option<&Record>,
    title: &str,
    date: &str,
) -> Result<String, Error> {
    let names: Vec<&Name> = models.iter().rev().map(|record| &record.name).collect();
    let shape = |name: &Name| (name.prefix.clone(), name.has_id(), name.number.is_some());
    let usual = commonest(&names.iter().map(|name| shape(name)).collect::<Vec<_>>());
    let alike: Vec<&Name> = names.into_iter().filter(|name| Some(shape(name)) == usual).collect();
    let own = Name::parse("0000-own");
    let numbered_template = template.map(|template| &template.name).filter(|name| name.has_id());
    let model = alike.first().copied().or(numbered_template).unwrap_or(&own);
    let id = match model.number {
        Some(_) => {
            let series = in_folder.iter().filter(|record| record.name.series() == model.series());
            let highest = series.filter_map(|record| record.name.number).max().unwrap_or(0);
            let next = highest.checked_add(1).ok_or_else(|| {
                Error::Refused(format!("no number follows {highest}; renumber that record"))
            })?;
            format!("{next:0width$}", width = model.id.len() - model.variant().len())
        }
        None if model.has_id() => {
            let separator = model.id.matches(['-', '_', '.']).next().unwrap_or_default();
            date.replace('-', separator)
        }
        None => String::new(),
    };
    let recent = &alike[..alike.len().min(SAMPLE)];
    let is_usual =
        |has: fn(&Name) -> bool| 2 * recent.iter().filter(|name| has(name)).count() > recent.len();
    let mut words = slug(title);
    words.truncate(words.floor_char_boundary(MAX_SLUG_LENGTH));
    let mut words = words.trim_end_matches('-').to_owned();
    if is_usual(|name| name.slug.contains('_') && !name.slug.contains('-')) {
        words = words.replace('-', "_");
    }
    let separator =
        if model.separator.is_empty() && model.has_id() { "-" } else { &model.separator };
    let is_bare = model.number.is_some() && is_usual(|name| name.slug.is_empty());
    let rest = if is_bare { String::new() } else { format!("{separator}{words}") };
    let last = models.iter().rfind(|record| name::is_markdown(&record.path));
    let ending =
        last.and_then(|record| name::split_ending(&record.path)).map_or("md", |(_, ending)| ending);
    Ok(format!("{}{id}{rest}.{ending}", model.prefix))
}
