//! The lists of specs, changes and decisions.

use serde_json::{Value, json};

use super::Library;
use crate::adr::Record;
use crate::finding::Level;
use crate::openspec::Change;
use crate::text::format::{shorten, single_spaced};
use crate::text::markdown;
use crate::workspace::path;

const MAX_GIST_CHARACTERS: usize = 260;

/// The first paragraph that is neither a heading nor a comment, without its marks of emphasis.
fn gist(text: &str) -> String {
    let body = regex!(r"(?s)<!--.*?-->").replace_all(markdown::front_matter(text).1, "");
    let is_prose =
        |line: &&str| !line.trim().is_empty() && !line.starts_with('#') && *line != "---";
    let lines = body.lines().skip_while(|line| !is_prose(line)).take_while(is_prose);
    let words = single_spaced(&Vec::from_iter(lines).join(" "));
    shorten(&regex!(r"\*\*|\[([^\]]*)\]\([^)]*\)").replace_all(&words, "$1"), MAX_GIST_CHARACTERS)
        .into_owned()
}

impl Library<'_> {
    pub fn index(&self) -> Value {
        let specs = self.specs.iter().map(|(id, file)| {
            let requirements = Vec::from_iter(self.requirements_in(file));
            let is_edited = self.changes.iter().filter(|(_, change)| self.is_active(change) && change.deltas.iter().any(|delta| delta.spec_path() == *file));
            let text = self.view.source(file).map(|source| gist(&source.text));
            json!({"id": id, "gist": text.unwrap_or_else(|error| error.to_string()), "requirements": requirements.len(), "changes": is_edited.count(), "errors": self.errors_in(file), "path": file})
        });
        json!({
            "specs": specs.collect::<Value>(),
            "changes": self.changes.iter().map(|(_, change)| self.change_row(change)).collect::<Value>(),
            "decisions": self.log.records().map(|record| self.decision_row(record)).collect::<Value>(),
            "problems": self.problems,
        })
    }

    fn errors_in(&self, place: &str) -> usize {
        self.findings_in(place).iter().filter(|finding| finding.level == Level::Error).count()
    }

    pub(super) fn change_row(&self, change: &Change) -> Value {
        let (done, all) = change.progress();
        let proposal = self.view.source_or_empty(&path::join(&change.folder, "proposal.md"));
        json!({
            "id": if self.is_active(change) { &change.id } else { change.undated_name() },
            "path": change.folder,
            "gist": proposal.map_or_else(|error| error.to_string(), |source| gist(&source.text)),
            "date": change.archived_on().or(change.created()),
            "tasks_done": done,
            "tasks_total": all,
            "specs": Vec::from_iter(change.deltas.iter().map(|delta| &delta.spec)),
            "standing": self.standings.get(&change.folder),
        })
    }

    pub(super) fn decision_row(&self, record: &Record) -> Value {
        let scope = self.scopes.of(record);
        let globs = scope
            .and_then(|scope| scope.applies_to.as_ref())
            .map_or(&[][..], |globs| globs.patterns());
        json!({
            "path": record.path,
            "number": record.name.number,
            "title": record.title(),
            "status": record.status(),
            "status_text": record.status_text(),
            "in_force": record.is_in_force() && record.unreadable.is_none(),
            "date": record.date,
            "area": self.area_of(record, globs),
            "scope": globs,
            "rules": scope.map_or(0, |scope| scope.forbid.len()),
            "supersedes": record.supersedes,
            "superseded_by": record.superseded_by,
            "unreadable": record.unreadable,
        })
    }

    /// What the record says of itself, or else its folder if there are several, or the folder that it governs.
    fn area_of(&self, record: &Record, globs: &[String]) -> Option<String> {
        let fields = record.metadata();
        let stated = ["area", "category", "domain", "tags"].iter().find_map(|key| {
            let value = fields.get(*key)?;
            Some(value.as_str().or(value[0].as_str())?.split(',').next()?.trim().to_owned())
        });
        let has_other_folders = self.log.records().any(|other| other.folder != record.folder);
        let governed = globs.first().map(|glob| {
            path::split(glob.split(['*', '{', '[', '?']).next().unwrap_or_default()).0.to_owned()
        });
        let own_folder = has_other_folders.then(|| {
            if self.change_holding(&record.path).is_some() {
                "In changes".to_owned()
            } else {
                record.folder.clone()
            }
        });
        [stated, own_folder, governed].into_iter().flatten().find(|area| !area.is_empty())
    }
}
