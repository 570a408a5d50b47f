//! Finds the places in the project that mention a record.

use std::sync::Arc;

use rayon::prelude::*;
use regex::Regex;
use schemars::JsonSchema;
use serde::Serialize;

use super::log::Log;
use super::record::Record;
use crate::text::encoding;
use crate::text::glob::Globs;
use crate::text::{FileRange, Source, Span};
use crate::workspace::{Error, View};

#[derive(Serialize, JsonSchema)]
pub struct Citation {
    /// The path of the record that is cited.
    record: String,
    path: String,
    line: usize,
}

/// The text files that have a match of `pattern`. Binary and very large files cite nothing.
pub(super) fn files_matching(view: &View, pattern: &Regex) -> Result<Vec<Arc<Source>>, Error> {
    let files = view.find(&Globs::new(["**"]).unwrap_or_default(), &Globs::default())?;
    let matches = |file: &&String| {
        let text = view.scan(file).ok().flatten().and_then(|bytes| encoding::decode(&bytes).ok());
        text.is_some_and(|text| pattern.is_match(&text))
    };
    files.par_iter().filter(matches).map(|file| view.source(file)).collect()
}

/// Matches the record's file's name and its number.
fn pattern_of(record: &Record) -> Option<Regex> {
    let mut forms = Vec::new();
    let own_name = record.own_folder().unwrap_or(&record.name.stem);
    // A bare number, as in `0007.md`, is a name only with its ending.
    let ending = if own_name.contains(char::is_alphabetic) { r"\b" } else { r"[./]" };
    forms.push(format!(r"\b{}{ending}", regex::escape(own_name)));
    if let Some(number) = record.name.number {
        let prefix = record.name.prefix.trim_end_matches(['-', '_', ' ', '.']);
        let prefix = if prefix.is_empty() { "adr".to_owned() } else { regex::escape(prefix) };
        forms.push(format!(
            r"(?i:\b{prefix}[-_ #]*0*{number}{}\b)",
            regex::escape(record.name.variant())
        ));
    }
    Regex::new(&forms.join("|")).ok()
}

impl Record {
    /// Where `text` cites this record.
    pub fn mentions_in(&self, text: &str) -> Vec<Span> {
        let pattern = pattern_of(self);
        pattern
            .iter()
            .flat_map(|pattern| pattern.find_iter(text))
            .map(|found| found.range())
            .collect()
    }

    /// Each place in another file that cites this record.
    pub fn mentions(&self, view: &View) -> Result<Vec<(String, FileRange)>, Error> {
        let Some(pattern) = pattern_of(self) else { return Ok(Vec::new()) };
        let mut places = Vec::new();
        for source in
            files_matching(view, &pattern)?.iter().filter(|source| source.path != self.path)
        {
            let found = pattern.find_iter(&source.text);
            places.extend(found.map(|found| (source.path.clone(), source.range(found.range()))));
        }
        Ok(places)
    }
}

/// The lines that still cite `old` by its file or its number. The files that are meant to cite it are
/// skipped: its successor and predecessors, the indexes and archived changes.
pub(super) fn of(
    view: &View,
    log: &Log,
    old: &Record,
    successor: &str,
) -> Result<Vec<Citation>, Error> {
    let Some(pattern) = pattern_of(old) else { return Ok(Vec::new()) };
    let is_meant = |file: &str| {
        [&*old.path, successor].contains(&file)
            || old.supersedes.iter().any(|older| older == file)
            || log.found.indexes.iter().any(|index| index.path == file)
            || file.contains("openspec/changes/archive/")
    };
    let mut citations = Vec::new();
    for source in files_matching(view, &pattern)?.iter().filter(|source| !is_meant(&source.path)) {
        let lines = (1..).zip(source.text.lines()).filter(|(_, text)| pattern.is_match(text));
        citations.extend(lines.map(|(line, _)| Citation {
            record: old.path.clone(),
            path: source.path.clone(),
            line,
        }));
    }
    Ok(citations)
}
