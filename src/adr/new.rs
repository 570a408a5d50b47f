//! Creates a record: chooses its folder and its name, and links it to the records that it
//! supersedes.

use super::change::Rewritten;
use super::draft::Draft;
use super::log::{Log, folder_named};
use super::name::Name;
use super::naming::{Naming, SAMPLE};
use super::record::Record;
use super::sequence::{Sequences, numbering_folder, root_of_change};
use super::vocabulary::Role;
use super::{Error, change, commonest, date, template};
use crate::config::Config;
use crate::text::date::today;
use crate::text::format::quoted_list;
use crate::workspace::{Transaction, path};

const FIRST_FOLDER: &str = "docs/adr";

pub struct Request<'a> {
    pub title: &'a str,
    pub dir: Option<&'a str>,
    pub status: Option<&'a str>,
    pub date: Option<&'a str>,
    pub supersedes: Option<&'a str>,
}

pub fn create(
    transaction: &Transaction,
    config: &Config,
    request: &Request,
) -> Result<(Record, Rewritten), Error> {
    let title = change::one_line("title", request.title)?;
    let status = change::one_line("status", request.status.unwrap_or("proposed"))?;
    let date = request.date.map_or_else(today, str::to_owned);
    if date::read(&date, None).as_ref() != Some(&date) {
        return Err(Error::Refused(format!("`date` is `{date}`; write a day as YYYY-MM-DD")));
    }
    let dir = request.dir.map(|dir| folder_named(transaction, config, dir)).transpose()?;
    let log = Log::around(transaction, config, dir.clone());
    let folder = match dir {
        Some(dir) => dir,
        None => for_year(&log, only_folder(&log)?, &date[..4]),
    };
    let predecessor = request.supersedes.map(|written| log.select(written)).transpose()?;

    let sequences = Sequences::of(&log.found, Some(&folder));
    let sequence = |folder: &str| sequences.name(numbering_folder(folder)).to_owned();
    let in_sequence = |name: &str| {
        let records = log.found.records.iter();
        records.filter(|record| sequence(&record.folder) == sequence(name)).collect()
    };
    let siblings: Vec<&Record> = in_sequence(&folder);
    // A new area copies the style of the records around it.
    let mut models = siblings.clone();
    if models.is_empty() {
        models = in_sequence(log.found.folder_of(&folder).unwrap_or(&folder));
    }
    models.sort_by_key(|record| {
        (record.name.has_id(), record.name.number, &record.name.date, &record.date)
    });
    models.reverse();
    let readable = models.iter().filter(|record| !record.document.text.trim().is_empty());
    let mut newest: Vec<&Record> = readable.take(SAMPLE).copied().collect();
    let markup = commonest(&newest.iter().map(|one| one.dialect().markup).collect::<Vec<_>>());
    let is_usual = |record: &&Record| markup.is_none_or(|markup| markup == record.dialect().markup);
    newest.retain(is_usual);
    let template = template::serving(&log.found, &folder).into_iter().find(is_usual);

    // A document that is not read, such as a PDF, has taken its number all the same.
    let unread = log.found.passed_over.iter().filter(|file| file.is_doubtful);
    let unread = unread.map(|file| path::split(&file.path)).filter(|(above, _)| *above == folder);
    let unread: Vec<Name> =
        unread.map(|(_, file)| Name::parse(file.rsplit_once('.').unwrap_or_default().0)).collect();
    let naming = Naming {
        models: &models,
        siblings: &siblings,
        unread: &unread,
        template,
        title,
        date: &date,
    };
    let (own_folder, file) = naming.place(newest.first().copied().or(template))?;
    let taken = path::join(&folder, own_folder.as_ref().unwrap_or(&file));
    if transaction.info(&taken)?.is_some() {
        return Err(Error::Refused(format!("`{taken}` exists already; choose another title")));
    }
    let blank = match own_folder {
        Some(_) => Record::parse(&path::join(&taken, &file), "", &config.adr).in_own_folder(),
        None => Record::parse(&taken, "", &config.adr),
    };
    let draft = Draft { blank: &blank, title, date: &date, template, newest: &newest }.write();
    // Where records carry no status, a new one gets none unless it is asked for.
    let has_status = draft.fields.iter().any(|field| field.role == Role::Status);
    let mut record = match has_status || request.status.is_some() {
        true => draft.with_status(&change::wording(&log, &folder, status), true),
        false => draft,
    };
    let mut rewritten = Rewritten::default();
    if let Some(predecessor) = predecessor {
        record = change::superseding(record, predecessor)?;
        if record.is_in_force() {
            rewritten.supersede(transaction, &log, predecessor, &record)?;
        }
    }
    transaction.write_text(&record.path, &record.document.text)?;
    Ok((record, rewritten))
}

/// The year's folder, where all records are sorted by year.
fn for_year(log: &Log, folder: String, year: &str) -> String {
    let mut inside = log.records().filter(|one| path::within(&folder, &one.folder)).peekable();
    let is_in_a_year = |record: &Record| {
        let (above, name) = path::split(&record.folder);
        above == folder && regex!("^(?:19|20)[0-9]{2}$").is_match(name)
    };
    if inside.peek().is_some() && inside.all(is_in_a_year) {
        return path::join(&folder, year);
    }
    folder.clone()
}

fn only_folder(log: &Log) -> Result<String, Error> {
    if let Some((_, cause)) = log.obstacles().next() {
        return Err(Error::Refused(format!("{cause}; mend that, or name the folder with `dir`")));
    }
    let found = &log.found;
    let is_open = |folder: &&String| {
        root_of_change(folder)
            .is_none_or(|root| !path::within(&format!("{root}/changes/archive"), folder))
    };
    // The first of these groups that has a folder decides.
    for tree in [log.package.as_str(), ""] {
        if let Some(main) = found.mains.get(tree) {
            return Ok(main.clone());
        }
        let inside = |folder: &&String| path::within(tree, folder) && is_open(folder);
        let (in_changes, own): (Vec<_>, Vec<_>) = found
            .folders
            .iter()
            .filter(inside)
            .partition(|folder| root_of_change(folder).is_some());
        let mixed = found.mixed.iter().filter(inside).collect();
        match [own, in_changes, mixed].iter().find(|group| !group.is_empty()).map(Vec::as_slice) {
            Some([only]) => {
                // Antora publishes only what is in a module's `pages`.
                let pages = path::join(only, "pages");
                let has_pages = found.records.iter().any(|record| record.folder == pages);
                return Ok(if has_pages { pages } else { (*only).clone() });
            }
            Some(several) => {
                return Err(Error::Refused(format!(
                    "decision records are in {}; choose one with `dir`",
                    quoted_list(several)
                )));
            }
            None => {}
        }
    }
    Ok(FIRST_FOLDER.to_owned())
}
