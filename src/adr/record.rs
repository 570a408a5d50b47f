//! One record: what its name and its text say.

use serde_json::{Map, Value};

use super::document::Document;
use super::fields::{self, Field, Place};
use super::name::{self, Name};
use super::status::{self, Status};
use super::supersession::{self, Reference};
use super::title::Title;
use super::vocabulary::{self, Role, SECTIONS};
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
    /// This field and the next two depend on other records, so `Log` fills them in.
    pub date: Option<String>,
    pub supersedes: Vec<String>,
    pub superseded_by: Vec<String>,
}

/// The status of a record that is not in force. None for a record in force, and for a file that is
/// no record. Other records are not consulted.
pub fn status_unless_in_force(path: &str, text: impl FnOnce() -> Option<String>) -> Option<Status> {
    let by_name = Record::parse(path, "");
    let is_named_like_one =
        name::split_ending(path::split(path).1).is_some() && by_name.name.has_id();
    if !is_named_like_one {
        return None;
    }
    let record = Record::parse(path, &text()?);
    if record.is_in_force() { None } else { record.status() }
}

impl Record {
    pub fn parse(path: &str, text: &str) -> Self {
        let (mut folder, file) = path::split(path);
        let mut name = Name::parse(name::split_ending(file).map_or(file, |(stem, _)| stem));
        // A record may be a folder, as in `0007-queues/README.md`.
        let (above, own) = path::split(folder);
        if let Some(own) = name.is_index().then(|| Name::parse(own))
            && own.has_id()
            && !own.slug.is_empty()
        {
            folder = above;
            name = own;
        }
        let document = Document::parse(text);
        let fields = fields::read(&document);
        Self {
            path: path.to_owned(),
            folder: folder.to_owned(),
            heading: document.title().map(|title| Title::parse(document.label(title), &name)),
            references: supersession::read(&document, &fields),
            name,
            document,
            fields,
            unreadable: None,
            date: None,
            supersedes: Vec::new(),
            superseded_by: Vec::new(),
        }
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
        let field = field.map(|field| Title::parse(&field.value, &self.name).text);
        let slug = self.name.slug.replace(['-', '_'], " ");
        let mut known = [heading, field, Some(slug)].into_iter().flatten();
        known.find(|title| !title.trim().is_empty()).unwrap_or_else(|| self.name.stem.clone())
    }

    /// A record that names its successor is superseded, even if its status still says accepted.
    pub fn status(&self) -> Option<Status> {
        let stated = self.field(Role::Status).map(|field| Status::of(&field.value));
        match stated {
            Some(Status::Rejected | Status::Deprecated) => stated,
            _ if self.named(Role::SupersededBy).next().is_some() => Some(Status::Superseded),
            _ => stated,
        }
    }

    pub fn status_text(&self) -> Option<String> {
        self.field(Role::Status).map(|field| status::plain(&field.value))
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
        let keys: Vec<String> = headings.map(|h| vocabulary::key(self.document.label(h))).collect();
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
            None => stem.replace(['[', ']', '|'], ""),
        }
    }
}
