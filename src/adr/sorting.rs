//! Sorts the files of a folder into records, templates, indexes and the rest.

use std::collections::HashSet;
use std::sync::Arc;

use super::folders::is_numbered_file;
use super::name::{self, Name};
use super::record::Record;
use super::template;
use crate::config::AdrConfig;
use crate::layout::ROOT;
use crate::workspace::{Kind, View, path};

/// The endings of documents that are not read.
const OTHER_FORMATS: [&str; 13] = [
    "txt", "asc", "org", "html", "htm", "pdf", "doc", "docx", "odt", "tex", "typ", "textile",
    "wiki",
];
/// What the main file in a record's own folder is called, if it is not its index.
const MAIN_STEMS: [&str; 5] = ["adr", "decision", "record", "main", "proposal"];

/// How much of a folder is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Its own files that are named like `adr-7` or `007`.
    NumberedFiles,
    /// Its own files and the folders of single records, but no areas.
    Top,
    Whole,
    /// As `Whole`. The config says that it holds records, so if none is numbered, each document is one.
    Configured,
}

/// A file in a folder of records that is not one.
pub struct PassedOver {
    pub path: String,
    pub why: &'static str,
    /// Whether it could well be meant as a record.
    pub is_doubtful: bool,
}

#[derive(Default)]
pub struct Contents {
    pub records: Vec<Record>,
    pub templates: Vec<Record>,
    pub indexes: Vec<Record>,
    /// Every file that is not among the records.
    pub passed_over: Vec<PassedOver>,
    /// The folders that could not be listed, each with the cause.
    pub unlisted: Vec<(String, String)>,
    pub files: usize,
}

/// What is directly in one folder.
#[derive(Default)]
struct Listing {
    documents: Vec<Record>,
    other_files: Vec<String>,
    folders: Vec<String>,
}

impl Contents {
    pub fn read(view: &View, words: &Arc<AdrConfig>, top: &str, reach: Reach) -> Self {
        let mut contents = Self::default();
        // Each folder is with the id of the record in whose own folder it lies, if it does.
        let mut waiting = vec![(top.to_owned(), None)];
        while let Some((folder, mut owner)) = waiting.pop() {
            let is_top = folder == top;
            let has_areas = matches!(reach, Reach::Whole | Reach::Configured);
            let name = Name::parse(path::split(&folder).1);
            if !is_top && !has_areas && !name.has_id() {
                continue;
            }
            let mut listing = contents.list(view, words, &folder, reach);
            if !is_top && owner.is_none() {
                if let Some(main) = main_file(&name, &listing) {
                    contents.add_main(listing.documents.remove(main).in_own_folder());
                    owner = Some(name.id);
                } else if !has_areas {
                    continue;
                }
            }
            let takes_all = reach == Reach::Configured
                && listing.documents.iter().all(|one| one.name.number.is_none_or(|n| n == 0));
            contents.add_others(&listing);
            for document in listing.documents {
                contents.add(document, owner.as_deref(), takes_all && is_top);
            }
            // At the project's root, every other folder would be an area.
            if !top.is_empty() && reach != Reach::NumberedFiles && (is_top || has_areas) {
                waiting.extend(listing.folders.into_iter().map(|folder| (folder, owner.clone())));
            }
        }
        contents
    }

    fn list(&mut self, view: &View, words: &Arc<AdrConfig>, folder: &str, reach: Reach) -> Listing {
        let entries = match reach {
            Reach::NumberedFiles => {
                view.list_where(folder, |file, _| is_numbered_file(path::split(file).1))
            }
            _ => view.list(folder),
        };
        let entries = entries.unwrap_or_else(|error| {
            self.unlisted.push((folder.to_owned(), error.to_string()));
            Vec::new()
        });
        let mut listing = Listing::default();
        for (entry, kind) in entries {
            let name = path::split(&entry).1;
            match kind {
                Kind::Folder if name != "node_modules" => listing.folders.push(entry),
                Kind::Folder | Kind::LinkedFolder => {}
                Kind::File | Kind::Other if name::split_ending(name).is_some() => {
                    let text = text_of(view, &entry);
                    let record = Record::parse(&entry, text.as_deref().unwrap_or_default(), words);
                    listing.documents.push(Record { unreadable: text.err(), ..record });
                }
                Kind::File | Kind::Other => listing.other_files.push(entry),
            }
        }
        self.files += listing.documents.len() + listing.other_files.len();
        listing
    }

    fn pass_over(&mut self, path: &str, why: &'static str, is_doubtful: bool) {
        self.passed_over.push(PassedOver { path: path.to_owned(), why, is_doubtful });
    }

    fn add_others(&mut self, listing: &Listing) {
        let stems: HashSet<&str> = listing.documents.iter().map(|one| &*one.name.stem).collect();
        for file in &listing.other_files {
            let (stem, ending) = path::split(file).1.rsplit_once('.').unwrap_or_default();
            // One with the name of a record is an export of it.
            let is_doubtful = OTHER_FORMATS.contains(&&*ending.to_lowercase())
                && Name::parse(stem).has_id()
                && !stems.contains(stem);
            self.pass_over(file, "it is not Markdown, AsciiDoc or reStructuredText", is_doubtful);
        }
    }

    fn add_main(&mut self, record: Record) {
        if template::is_template(&record) {
            self.pass_over(&record.path, "it is a template", false);
            self.templates.push(record);
        } else {
            self.records.push(record);
        }
    }

    fn add(&mut self, record: Record, owner: Option<&str>, takes_all: bool) {
        let Record { path: file, name, document, .. } = &record;
        let is_spec = file.ends_with("/spec.md") && file.split('/').any(|name| name == ROOT);
        let is_numbered_record = name.has_id() && !name.is_index() && record.reads_like_one();
        // `._0001-x.md` is what macOS leaves beside a file.
        if name.stem.starts_with("._") || is_spec {
            self.pass_over(file, "it is another program's", false);
        } else if owner.is_some_and(|id| {
            // Options and parts are numbered too, but not as the records are.
            !is_numbered_record || id == name.id || id.len() > name.id.len()
        }) {
            self.pass_over(file, "it is attached to the record in its folder", false);
        } else if template::is_template(&record) {
            self.pass_over(file, "it is a template", false);
            self.templates.push(record);
        } else if name.is_index() && !(name.has_id() && record.status().is_some()) {
            self.pass_over(file, "it is an index", false);
            self.indexes.push(record);
        } else if name.stem.starts_with('.') {
            self.pass_over(file, "it is hidden", false);
        } else if document.dialect.markup.only_includes(&document.text[document.body..]) {
            self.pass_over(file, "it only includes another file", false);
        } else if name.has_id()
            || takes_all
            || record.unreadable.is_some()
            || record.reads_like_one()
        {
            self.records.push(record);
        } else {
            let why = "it has no number or date in its name, no known status, and not two of the \
                       sections Context, Decision and Consequences";
            self.pass_over(file, why, true);
        }
    }
}

/// Which document is the record, if the folder called `name` is one record's and not an area.
fn main_file(name: &Name, Listing { documents, folders, .. }: &Listing) -> Option<usize> {
    if !name.has_id() && !template::is_named_like_one(name) {
        // Without a number, only a whole record in the index's place tells the folder from an area.
        let is_whole = |one: &Record| one.status().is_some() && one.missing_sections().len() <= 1;
        let is_rival = |one: &Record| !one.name.is_index() && (one.name.has_id() || is_whole(one));
        let main = documents.iter().rposition(|one| one.name.is_index() && is_whole(one));
        return main.filter(|_| !documents.iter().any(is_rival));
    }
    let has_same_id = |one: &Record| name.has_id() && one.name.id == name.id;
    let rank = |one: &Record| match &*one.name.stem.to_lowercase() {
        _ if has_same_id(one) => Some(0),
        stem if MAIN_STEMS.contains(&stem) => Some(1),
        _ if one.name.is_index() => Some(2),
        _ if documents.len() == 1 && !one.name.has_id() && !name.slug.is_empty() => Some(3),
        _ => None,
    };
    let ranked = documents.iter().enumerate().filter_map(|(index, one)| {
        Some((!one.reads_like_one() && !has_same_id(one), rank(one)?, one.name.stem.len(), index))
    });
    let (.., index) = ranked.min()?;
    let main = &documents[index];
    let others = || documents.iter().filter(|one| one.path != main.path && !one.name.is_index());
    if !name.has_id() {
        return others().next().is_none().then_some(index);
    }
    if has_same_id(main) {
        let is_rival = |one: &Record| one.name.has_id() && !has_same_id(one);
        let is_area = others().any(|one| is_rival(one) && one.name.id.len() == name.id.len());
        return (!is_area).then_some(index);
    }
    let is_year = name.slug.is_empty() && name.date.is_none() && !name.id.starts_with('0');
    let is_area = is_year
        || others().any(|one| one.name.has_id() || one.reads_like_one()) && name.date.is_none()
        || others().any(|one| one.name.has_id() && one.reads_like_one())
        || folders.iter().any(|folder| Name::parse(path::split(folder).1).has_id());
    (main.reads_like_one() || !is_area).then_some(index)
}

fn text_of(view: &View, file: &str) -> Result<String, String> {
    let text = view.peek_text(file).map_err(|error| error.to_string())?;
    if text.contains('\r') && !text.trim_end().contains('\n') {
        return Err(format!("`{file}` ends its lines with CR alone; save it with LF or CRLF"));
    }
    Ok(text)
}
