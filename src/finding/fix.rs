//! A fix: the edits that would mend a finding.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Finding;
use crate::text::{ContentHash, FileRange, Source, Span, diff};

/// The most bytes that the copies of one shared fix may take up in a report.
const MAX_REPEATED_BYTES: usize = 1 << 20;
/// About what an edit's path and range take up there.
const BYTES_PER_EDIT: usize = 300;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Fix {
    /// What the edits do.
    pub message: String,
    pub safety: Safety,
    pub edits: Vec<TextEdit>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<FileMove>,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Safety {
    /// It keeps what the author meant.
    Safe,
    /// It guesses what the author meant.
    Unsafe,
}

/// Replaces a part of a file. A file that does not exist counts as empty.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TextEdit {
    pub path: String,
    pub range: FileRange,
    /// What takes the range's place, with the file's line ends.
    pub text: String,
    /// The hash of the decoded text that `range` is in. The edit is applied to no other.
    #[serde(skip)]
    pub made_for: Option<ContentHash>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileMove {
    /// The file, from the project's root.
    pub from: String,
    /// Its new path, at which there must be no file.
    pub to: String,
}

impl Fix {
    /// None if there is no edit.
    pub fn new(safety: Safety, message: impl Into<String>, edits: Vec<TextEdit>) -> Option<Self> {
        let fix = Self { message: message.into(), safety, edits, moves: Vec::new() };
        (!fix.edits.is_empty()).then_some(fix)
    }

    pub fn moving(safety: Safety, from: &str, to: &str) -> Self {
        let moves = vec![FileMove { from: from.to_owned(), to: to.to_owned() }];
        Self { message: format!("move it to `{to}`"), safety, edits: Vec::new(), moves }
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        let moved = self.moves.iter().flat_map(|one| [&one.from, &one.to]);
        self.edits.iter().map(|edit| &edit.path).chain(moved)
    }

    pub fn paths_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let moved = self.moves.iter_mut().flat_map(|one| [&mut one.from, &mut one.to]);
        self.edits.iter_mut().map(|edit| &mut edit.path).chain(moved)
    }
}

impl TextEdit {
    pub fn new(source: &Source, span: Span, text: &str) -> Self {
        Self {
            path: source.path.clone(),
            range: source.range(span),
            text: if source.uses_crlf { text.replace('\n', "\r\n") } else { text.to_owned() },
            made_for: Some(source.hash()),
        }
    }

    /// The smallest edits that turn a file's text into `new`.
    pub fn between(source: &Source, new: &str) -> Vec<Self> {
        let replacements = diff::replacements(&source.text, new).into_iter();
        replacements.map(|(span, text)| Self::new(source, span, text)).collect()
    }
}

/// Gives one fix to all the findings that it mends, or to the first of them if it is very large.
pub fn share<'a>(fix: Option<Fix>, findings: impl IntoIterator<Item = &'a mut Finding>) {
    let Some(fix) = fix.map(Arc::new) else { return };
    let size: usize = fix.edits.iter().map(|edit| edit.text.len() + BYTES_PER_EDIT).sum();
    for finding in findings.into_iter().take(1 + MAX_REPEATED_BYTES / size.max(1)) {
        finding.details.fix = Some(fix.clone());
    }
}
