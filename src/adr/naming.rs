//! Names a new record as the others in its folder are named.

use super::name::{self, Name};
use super::record::Record;
use super::vocabulary::words_of;
use super::{Error, commonest};
use crate::workspace::path;

/// How many of the newest records show a folder's style. A single one may be untypical.
pub const SAMPLE: usize = 5;
/// In bytes, well within the limit of file systems.
const MAX_SLUG_LENGTH: usize = 100;

pub struct Naming<'a> {
    /// The records whose style is copied, newest first.
    pub models: &'a [&'a Record],
    /// The records whose numbers are taken.
    pub siblings: &'a [&'a Record],
    /// The names of other documents in the folder, whose numbers are taken too.
    pub unread: &'a [Name],
    pub template: Option<&'a Record>,
    pub title: &'a str,
    pub date: &'a str,
}

impl Naming<'_> {
    /// The name of the record's own folder, if it is to have one, and that of its file. `written_like`
    /// is a file in the markup that it is to have.
    pub fn place(&self, written_like: Option<&Record>) -> Result<(Option<String>, String), Error> {
        let ending = written_like.and_then(|record| name::split_ending(&record.path));
        let ending = ending.map_or("md", |(_, ending)| ending);
        let stem = self.stem(self.models.iter().map(|record| record.name.clone()).collect())?;
        let mut recent = self.models[..self.models.len().min(SAMPLE)].to_vec();
        if recent.is_empty() {
            recent.extend(self.template.filter(|one| one.own_folder().is_some()));
        }
        let in_folders: Vec<&Record> =
            recent.iter().copied().filter(|record| record.own_folder().is_some()).collect();
        if 2 * in_folders.len() <= recent.len() {
            return Ok((None, format!("{stem}.{ending}")));
        }
        let file_of = |record: &Record| Name::parse(name::stem(path::split(&record.path).1));
        let files: Vec<Name> = in_folders.iter().map(|record| file_of(record)).collect();
        let unnumbered = files.iter().filter(|file| !file.has_id()).map(|file| &file.stem);
        let unnumbered: Vec<&String> = unnumbered.collect();
        if 2 * unnumbered.len() > files.len() {
            let file = commonest(&unnumbered).map_or("README", String::as_str);
            return Ok((Some(stem), format!("{file}.{ending}")));
        }
        let folders = self.models.iter().filter_map(|record| record.own_folder());
        Ok((Some(self.stem(folders.map(Name::parse).collect())?), format!("{stem}.{ending}")))
    }

    /// A name in the style of `names`, which run from the newest to the oldest.
    fn stem(&self, mut names: Vec<Name>) -> Result<String, Error> {
        let shape = |name: &Name| (name.prefix.clone(), name.has_id(), name.number.is_some());
        let usual = commonest(&names.iter().map(shape).collect::<Vec<_>>());
        names.retain(|name| Some(shape(name)) == usual);
        names.truncate(SAMPLE);
        let own = Name::parse("0000-own");
        let numbered_template = self.template.map(|one| &one.name).filter(|name| name.has_id());
        let model = names.first().or(numbered_template).unwrap_or(&own);
        let id = self.id_after(model)?;
        let is_usual = |has: &dyn Fn(&str) -> bool| {
            2 * names.iter().filter(|name| has(&name.slug)).count() > names.len()
        };
        if model.number.is_some() && is_usual(&str::is_empty) {
            return Ok(format!("{}{id}", model.prefix));
        }
        let joins_with = |mark: &&str| is_usual(&|slug| slug.contains(mark) && !slug.contains('-'));
        let joiner = ["_", " "].into_iter().find(joins_with).unwrap_or("-");
        let mut words = words_of(&self.title.replace(['\'', '’'], "")).join(joiner);
        words.truncate(words.floor_char_boundary(MAX_SLUG_LENGTH));
        let separator =
            if model.separator.is_empty() && model.has_id() { "-" } else { &model.separator };
        Ok(format!("{}{id}{separator}{}", model.prefix, words.trim_end_matches(joiner)))
    }

    /// The next number or the date, written as `model` has its own.
    fn id_after(&self, model: &Name) -> Result<String, Error> {
        if model.number.is_none() {
            let separator = model.id.matches(['-', '_', '.']).next().unwrap_or_default();
            return Ok(if model.has_id() {
                self.date.replace('-', separator)
            } else {
                String::new()
            });
        }
        let is_in_series = |record: &&&Record| {
            let folder = record.own_folder().map(|folder| Name::parse(folder).series());
            record.name.series() == model.series() || folder == Some(model.series())
        };
        let numbers = self.siblings.iter().filter(is_in_series).filter_map(|one| one.name.number);
        let unread = self.unread.iter().filter(|name| name.series() == model.series());
        let highest = numbers.chain(unread.filter_map(|name| name.number)).max().unwrap_or(0);
        let next = highest.checked_add(1).ok_or_else(|| {
            Error::Refused(format!("no number follows {highest}; renumber that record"))
        })?;
        Ok(format!("{next:0width$}", width = model.id.len() - model.variant().len()))
    }
}
