//! Sets a record's status, and marks both sides of a supersession.

use super::citations::{self, Citation};
use super::log::Log;
use super::record::Record;
use super::vocabulary::{self, Role};
use super::{Error, Status, commonest, links};
use crate::workspace::Transaction;

/// What marking some records has done.
#[derive(Default)]
pub struct Rewritten {
    /// Sorted.
    pub paths: Vec<String>,
    /// What still cites the records that have been superseded.
    pub citations: Vec<Citation>,
}

impl Rewritten {
    pub(super) fn supersede(
        &mut self,
        transaction: &Transaction,
        log: &Log,
        old: &Record,
        successor: &Record,
    ) -> Result<(), Error> {
        if let Some(path) = mark_superseded(transaction, log, old, successor)? {
            self.add(Some(path));
            self.citations.extend(citations::of(transaction, log, old, &successor.path)?);
        }
        Ok(())
    }

    fn add(&mut self, path: Option<String>) {
        self.paths.extend(path);
        self.paths.sort();
    }
}

/// Sets the status of the record `adr`. Once it is accepted, the records that it supersedes are marked.
pub fn set_status(
    transaction: &Transaction,
    log: &Log,
    adr: &str,
    status: &str,
    by: Option<&str>,
) -> Result<Rewritten, Error> {
    let mut rewritten = Rewritten::default();
    let record = log.select(adr)?;
    let status = one_line("status", status)?;
    if let Some(meant) = record.dialect().misspelt(status) {
        return Err(Error::Refused(format!(
            "`{status}` is no known status; did you mean `{meant}`?"
        )));
    }
    let wanted = record.dialect().status(status);
    let Some(by) = by else {
        let revives = !record.is_in_force() && matches!(wanted, Status::Accepted | Status::Other);
        if let Some(successor) =
            log.records().find(|other| revives && other.is_in_force() && log.claims(other, record))
        {
            return Err(Error::Refused(format!(
                "`{}` is in force and says that it supersedes this record; change that one first",
                successor.path
            )));
        }
        let wording = wording(log, &record.folder, status);
        rewritten.add(rewrite(transaction, record, |record| restated(record, status, &wording))?);
        let mut older = log.named_by(record, Role::Supersedes);
        older.dedup_by_key(|old| &old.path);
        for old in older.into_iter().filter(|old| wanted == Status::Accepted && old.is_in_force()) {
            rewritten.supersede(transaction, log, old, record)?;
        }
        return Ok(rewritten);
    };
    if wanted != Status::Superseded {
        return Err(Error::Refused(format!(
            "`by` names a successor, which a record that is `{status}` does not have; set `status` to `superseded`, or leave `by` out"
        )));
    }
    let successor = log.select(by)?;
    if successor.path == record.path || log.succeeds(record, successor) {
        return Err(Error::Refused(format!(
            "`{}` would come to supersede itself; check which record is `adr` and which is `by`",
            record.path
        )));
    }
    rewritten.supersede(transaction, log, record, successor)?;
    if !log.claims(successor, record) {
        rewritten.add(rewrite(transaction, successor, |successor| superseding(successor, record))?);
    }
    Ok(rewritten)
}

pub(super) fn one_line<'a>(argument: &str, text: &'a str) -> Result<&'a str, Error> {
    let text = text.trim();
    if text.contains(char::is_control) || !text.contains(char::is_alphanumeric) {
        return Err(Error::Refused(format!("`{argument}` must be one line with a word in it")));
    }
    Ok(text)
}

/// How a folder writes one of the five statuses, such as `✅ Accepted`. Other text stays as it is.
pub(super) fn wording(log: &Log, folder: &str, status: &str) -> String {
    let Some(wanted) = Status::named(status) else { return status.to_owned() };
    let siblings = log.found.records.iter().rev().filter(|record| record.folder == folder);
    let spellings = siblings.filter_map(|record| {
        let text = record.status_text()?;
        let word = record.dialect().leading_word(&text).filter(|word| word.is_name)?;
        // An emoji is a part of the folder's wording, and a date is not.
        let is_bare = !text[..word.span.start].contains(|c: char| c.is_ascii_graphic());
        let start = if is_bare { 0 } else { word.span.start };
        // Where words have endings and no spaces, the word alone would be cut short.
        let end = text[word.span.end..].find(|c: char| !c.is_alphabetic());
        let end = end.map_or(text.len(), |end| word.span.end + end);
        (word.status == wanted).then(|| text[start..end].to_owned())
    });
    let (english, others): (Vec<_>, Vec<_>) =
        spellings.partition(|text| vocabulary::key(text) == status.to_lowercase());
    commonest(&english).or_else(|| commonest(&others)).unwrap_or_else(|| status.to_owned())
}

fn mark_superseded(
    transaction: &Transaction,
    log: &Log,
    record: &Record,
    successor: &Record,
) -> Result<Option<String>, Error> {
    let is_named =
        log.named_by(record, Role::SupersededBy).iter().any(|known| known.path == successor.path);
    if is_named && record.stated_status() == Some(Status::Superseded) {
        return Ok(None);
    }
    rewrite(transaction, record, |record| superseded_by(log, record, successor))
}

/// `record`, marked as superseded by `successor` and by those that it names already.
pub(super) fn superseded_by(
    log: &Log,
    record: Record,
    successor: &Record,
) -> Result<Record, Error> {
    let mut successors = log.named_by(&record, Role::SupersededBy);
    successors.dedup_by_key(|known| &known.path);
    if !successors.iter().any(|known| known.path == successor.path) {
        successors.push(successor);
    }
    // The word stays English, as the "by" after it is.
    let wording = Some(wording(log, &record.folder, "superseded"))
        .filter(|wording| vocabulary::key(wording).starts_with("super"));
    superseded(record, wording.as_deref().unwrap_or("superseded"), &successors)
}

fn rewrite(
    transaction: &Transaction,
    record: &Record,
    edit: impl FnOnce(Record) -> Result<Record, Error>,
) -> Result<Option<String>, Error> {
    if let Some(cause) = &record.unreadable {
        return Err(Error::Refused(format!("{cause}, so it cannot be edited here; mend it first")));
    }
    let path = &record.path;
    let changed = transaction
        .edit_text(path, |text| edit(record.with_text(text)).map(|new| new.document.text))?;
    Ok(changed.then(|| path.clone()))
}

pub(super) fn restated(mut record: Record, status: &str, wording: &str) -> Result<Record, Error> {
    let dialect = record.dialect().clone();
    let wanted = dialect.status(status);
    let was_yaml = is_yaml(&record);
    let says_so = match Status::named(status) {
        Some(_) => record.stated_status() == Some(wanted),
        None => record
            .status_text()
            .is_some_and(|text| text.eq_ignore_ascii_case(&dialect.plain(status))),
    };
    if !says_so {
        let is_one_word =
            dialect.leading_word(status).is_some_and(|word| word.span.end == status.len());
        record = record.with_status(wording, !is_one_word);
    }
    if record.status() != Some(wanted)
        && let Some(field) = record.field(Role::SupersededBy)
    {
        record = record.with_value(field, "");
    }
    if record.status() == Some(wanted) {
        return unbroken(record, was_yaml);
    }
    if let Some((_, line)) = record.notice {
        return Err(Error::Refused(format!(
            "line {line} of `{}` says that it no longer holds; take that out first",
            record.path
        )));
    }
    let Some(stale) = record.named(Role::SupersededBy).next() else { return Err(by_hand(&record)) };
    Err(Error::Refused(format!(
        "line {} of `{}` says that it is superseded by {}; take that out first, or name a successor with `by`",
        stale.line, record.path, stale.text
    )))
}

pub(super) fn superseded(
    mut record: Record,
    wording: &str,
    successors: &[&Record],
) -> Result<Record, Error> {
    let all =
        successors.iter().map(|successor| link(&record, successor)).collect::<Vec<_>>().join(", ");
    let is_named =
        |record: &Record| successors.iter().all(|new| names(record, Role::SupersededBy, new));
    let was_yaml = is_yaml(&record);
    if record.fields.iter().any(|field| field.role == Role::SupersededBy) {
        record = record.with_status(wording, false);
        for successor in successors {
            if !names(&record, Role::SupersededBy, successor)
                && let Some(linked) =
                    record.with_link_in(Role::SupersededBy, &link(&record, successor))
            {
                record = linked;
            }
        }
    } else {
        let linked = record.reparsed().with_status(&format!("{wording} by {all}"), false);
        // A cell of a drawn table may have room for the word alone.
        record = if linked.stated_status().is_some() {
            linked
        } else {
            record.with_status(wording, false)
        };
    }
    // A badge has no room for a link.
    if !is_named(&record) {
        record = record.with_statement("Superseded by", &all);
    }
    if is_named(&record) && record.status() == Some(Status::Superseded) {
        unbroken(record, was_yaml)
    } else {
        Err(by_hand(&record))
    }
}

pub(super) fn superseding(record: Record, old: &Record) -> Result<Record, Error> {
    let link = link(&record, old);
    let new = record.with_link_in(Role::Supersedes, &link);
    let new = new.unwrap_or_else(|| record.with_statement("Supersedes", &link));
    if names(&new, Role::Supersedes, old) {
        unbroken(new, is_yaml(&record))
    } else {
        Err(by_hand(&record))
    }
}

pub(super) fn is_yaml(record: &Record) -> bool {
    super::fields::front_matter(&record.document).is_ok()
}

/// Refuses an edit that broke the front matter. It is edited line by line, which can break YAML
/// that is not a plain mapping.
fn unbroken(edited: Record, was_yaml: bool) -> Result<Record, Error> {
    if was_yaml && !is_yaml(&edited) { Err(by_hand(&edited)) } else { Ok(edited) }
}

fn link(from: &Record, to: &Record) -> String {
    let target = links::relative(&from.path, &to.path);
    let samples = [from, to].map(|record| record.document.text.as_str()).concat();
    from.dialect().markup.link(&to.label(), &target, &from.path, &samples)
}

fn names(record: &Record, role: Role, other: &Record) -> bool {
    let mut targets = record.named(role).filter_map(|reference| reference.target.as_deref());
    // Sphinx names a page without its ending.
    let page = other.path.rsplit_once('.').map_or("", |(page, _)| page);
    targets.any(|target| {
        links::resolve(&record.path, target).is_some_and(|path| path == other.path || path == page)
    })
}

fn by_hand(record: &Record) -> Error {
    Error::Refused(format!(
        "`{}` is laid out so that the change would not be read back; make it by hand",
        record.path
    ))
}
