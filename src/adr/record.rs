//! One record: what its name and its text say.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::document::Document;
use super::fields::{self, Field, Place};
use super::name::{self, Name};
use super::supersession::{self, Reference};
use super::title::Title;
use super::vocabulary::{self, Dialect, Role, SECTIONS};
use super::{Status, notice};
use crate::config::AdrConfig;
use crate::workspace::path;

/// One decision record, parsed from its file name and its text.
#[derive(Debug)]
pub struct Record {
    pub path: String,
    /// The folder in which the record's number must be unique.
    pub folder: String,
    pub name: Name,
    /// Why the record's text could not be read. Everything else then comes from its file name.
    pub unreadable: Option<String>,
    pub document: Document,
    pub fields: Vec<Field>,
    pub heading: Option<Title>,
    pub references: Vec<Reference>,
    /// A status that a notice gives it, with the notice's line.
    pub notice: Option<(Status, usize)>,
    /// This field and the next two depend on other records, so `Log` fills them in.
    pub date: Option<String>,
    pub supersedes: Vec<String>,
    pub superseded_by: Vec<String>,
}

/// The status of a record that is not in force. None for a record in force, and for a file that is
/// no record. Other records are not consulted.
pub fn status_unless_in_force(
    path: &str,
    words: &Arc<AdrConfig>,
    text: impl FnOnce() -> Option<String>,
) -> Option<Status> {
    let (folder, file) = path::split(path);
    let name = Name::parse(name::split_ending(file)?.0);
    let own_folder = Name::parse(path::split(folder).1);
    let is_named_like_one = name.has_id() || name.is_index() && own_folder.has_id();
    if !is_named_like_one {
        return None;
    }
    let record = Record::parse(path, &text()?, words);
    if record.is_in_force() { None } else { record.status() }
}

impl Record {
    pub fn parse(path: &str, text: &str, words: &Arc<AdrConfig>) -> Self {
        let (folder, file) = path::split(path);
        Self::from_parts(
            path,
            folder,
            Name::parse(name::stem(file)),
            text,
            Dialect::of(path, words),
        )
    }

    fn from_parts(path: &str, folder: &str, name: Name, text: &str, dialect: Dialect) -> Self {
        let document = Document::parse(text, dialect);
        let fields = fields::read(&document);
        let markup = document.dialect.markup;
        Self {
            path: path.to_owned(),
            folder: folder.to_owned(),
            heading: document.title().map(|one| Title::parse(document.label(one), &name, markup)),
            references: supersession::read(&document, &fields),
            notice: notice::read(&document, folder, &fields),
            name,
            document,
            fields,
            unreadable: None,
            date: None,
            supersedes: Vec::new(),
            superseded_by: Vec::new(),
        }
    }

    /// The same record with another text.
    pub fn with_text(&self, text: &str) -> Self {
        Self::from_parts(&self.path, &self.folder, self.name.clone(), text, self.dialect().clone())
    }

    /// A copy to edit, parsed from the same text. It lacks what `Log` fills in.
    pub(super) fn reparsed(&self) -> Self {
        self.with_text(&self.document.text)
    }

    /// The record as the main file of its folder, as in `0007-queues/README.md`. It then goes by the
    /// folder's name, unless its own has a number too.
    pub fn in_own_folder(mut self) -> Self {
        let (above, own) = path::split(path::split(&self.path).0);
        if !self.name.has_id() {
            self.name = Name::parse(own);
        }
        self.folder = above.to_owned();
        let (document, markup) = (&self.document, self.dialect().markup);
        self.heading =
            document.title().map(|one| Title::parse(document.label(one), &self.name, markup));
        self
    }

    /// The name of the folder that holds just this record, if it has one.
    pub fn own_folder(&self) -> Option<&str> {
        let parent = path::split(&self.path).0;
        (parent != self.folder).then(|| path::split(parent).1)
    }

    pub fn dialect(&self) -> &Dialect {
        &self.document.dialect
    }

    /// The first field with this role that has a value.
    pub fn field(&self, role: Role) -> Option<&Field> {
        self.fields
            .iter()
            .find(|field| field.role == role && !matches!(&*field.value, "" | "null" | "~"))
    }

    pub fn title(&self) -> String {
        let heading = self.heading.as_ref().map(|heading| heading.text.clone());
        let field = self.fields.iter().find(|field| field.key == "title");
        let field =
            field.map(|field| Title::parse(&field.value, &self.name, self.dialect().markup).text);
        let slug = self.name.slug.replace(['-', '_'], " ");
        let mut known = [heading, field, Some(slug)].into_iter().flatten();
        known.find(|title| !title.trim().is_empty()).unwrap_or_else(|| self.name.stem.clone())
    }

    /// A record that names its successor or has a notice is out of force, even if its status still
    /// says accepted.
    pub fn status(&self) -> Option<Status> {
        let stated = self.stated_status();
        match stated {
            Some(Status::Rejected | Status::Deprecated) => stated,
            _ if self.named(Role::SupersededBy).next().is_some() => Some(Status::Superseded),
            Some(Status::Superseded) => stated,
            _ => self.notice.map(|(status, _)| status).or(stated),
        }
    }

    /// What the status field alone says.
    pub fn stated_status(&self) -> Option<Status> {
        self.field(Role::Status).map(|field| self.dialect().status(&field.value))
    }

    pub fn status_text(&self) -> Option<String> {
        self.field(Role::Status).map(|field| self.dialect().plain(&field.value))
    }

    pub fn is_in_force(&self) -> bool {
        matches!(self.status(), None | Some(Status::Accepted | Status::Other))
    }

    pub fn named(&self, role: Role) -> impl Iterator<Item = &Reference> {
        self.references.iter().filter(move |reference| reference.role == role)
    }

    /// The front matter, and then the fields of the body that it does not have.
    pub fn metadata(&self) -> Map<String, Value> {
        let front = fields::front_matter(&self.document);
        let is_yaml = front.is_ok();
        let mut mapping = front.unwrap_or_default();
        for field in self.fields.iter().filter(|field| !field.key.is_empty()) {
            let key = match field.place {
                Place::FrontMatter if is_yaml => continue,
                Place::FrontMatter => &self.document.text[field.label.clone()],
                _ => &field.key,
            };
            let value = Some(field.value.as_str()).filter(|value| !value.is_empty());
            mapping.entry(key).or_insert(value.into());
        }
        mapping
    }

    /// Which of Context, Decision and Consequences the record has no heading for.
    pub fn missing_sections(&self) -> Vec<&'static str> {
        let headings = self.document.sections().iter();
        let mut keys: Vec<String> =
            headings.map(|h| vocabulary::key(self.document.label(h))).collect();
        // A record that is included in a longer document may have labels in their place.
        if keys.is_empty() {
            keys.extend(self.fields.iter().map(|field| field.key.clone()));
        }
        let has =
            |words: &[&str]| keys.iter().any(|key| words.iter().any(|word| key.contains(word)));
        SECTIONS.iter().filter(|(_, words)| !has(words)).map(|(section, _)| *section).collect()
    }

    /// Whether the text alone shows this to be a record, and not a guide that lies among them.
    pub fn reads_like_one(&self) -> bool {
        self.status().is_some_and(|status| status != Status::Other)
            || self.missing_sections().len() <= 1
    }

    /// The text with which another record links to this one.
    pub fn label(&self) -> String {
        let Name { prefix, id, number, stem, .. } = &self.name;
        match number {
            Some(_) if prefix.is_empty() || self.name.series() == "adr" => format!("ADR-{id}"),
            Some(_) => format!("{prefix}{id}"),
            None => stem.replace(['[', ']', '|', '`', '<', '>'], ""),
        }
    }
}
