//! A fix as a workflow writes it for `core.report`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::finding::{FileMove, Fix, Safety, TextEdit};
use crate::text::encoding::with_lf;
use crate::text::format::shorten;
use crate::text::{FileRange, Source, Span};
use crate::workspace::{View, path};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DraftFix {
    /// What the edits do.
    message: String,
    /// `--fix` applies a safe fix, and `--unsafe-fixes` any.
    safety: Safety,
    #[serde(default)]
    edits: Vec<DraftEdit>,
    #[serde(default)]
    moves: Vec<FileMove>,
}

/// Replaces `old` or `range`. With neither, it adds to the end of the file, and creates one that is absent.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DraftEdit {
    /// The file, from the project's root. The default is the finding's.
    path: Option<String>,
    /// The text to replace. It must be in the file once, or on the finding's line.
    old: Option<String>,
    /// The part to replace.
    range: Option<FileRange>,
    /// What takes its place.
    text: String,
}

impl DraftFix {
    /// `file` and `line` are the finding's.
    pub fn complete(
        self,
        view: &View,
        file: Option<&str>,
        line: Option<usize>,
    ) -> Result<Fix, String> {
        let Self { message, safety, edits, moves } = self;
        if edits.is_empty() && moves.is_empty() {
            return Err("a `fix` needs at least one edit; leave it out if there is none".into());
        }
        let edits = edits.into_iter().map(|edit| edit.complete(view, file, line));
        Ok(Fix { message, safety, edits: edits.collect::<Result<Vec<_>, _>>()?.concat(), moves })
    }
}

impl DraftEdit {
    fn complete(
        self,
        view: &View,
        file: Option<&str>,
        line: Option<usize>,
    ) -> Result<Vec<TextEdit>, String> {
        let written = self.path.as_deref().or(file).ok_or("an edit of a `fix` needs a `path`")?;
        let (path, line) = (path::normalize(written)?, line.filter(|_| Some(written) == file));
        let source = view.source_or_empty(&path);
        if let Some(range) = self.range {
            if self.old.is_some() {
                return Err("an edit of a `fix` has `old` or `range`, and not both".into());
            }
            // A range is checked when it is applied, as it may come from another program's report.
            let made_for = source.ok().map(|source| source.hash());
            return Ok(vec![TextEdit { path, range, text: self.text, made_for }]);
        }
        let source = source?;
        let (text, end) = (with_lf(&self.text), source.text.len());
        let Some(old) = &self.old else { return Ok(vec![TextEdit::new(&source, end..end, &text)]) };
        let spans = places(&source, &with_lf(old), line)?.into_iter();
        Ok(spans.map(|span| TextEdit::new(&source, span, &text)).collect())
    }
}

/// Where `old` is: its only place in the file, or else its places on `line`.
fn places(source: &Source, old: &str, line: Option<usize>) -> Result<Vec<Span>, String> {
    if old.is_empty() {
        return Err("the `old` of a fix is empty; leave it out to add to the file's end".into());
    }
    let (path, shown) = (&source.path, shorten(old, 60));
    let mut starts: Vec<usize> = source.text.match_indices(old).map(|(start, _)| start).collect();
    if starts.is_empty() {
        return Err(format!("the `old` of a fix, `{shown}`, is not in `{path}`"));
    }
    if starts.len() > 1 {
        starts.retain(|start| Some(source.line_of(*start)) == line);
    }
    if starts.is_empty() {
        return Err(format!(
            "the `old` of a fix, `{shown}`, is in `{path}` more than once; make it longer, or give \
             the finding a `line` that has it"
        ));
    }
    Ok(starts.into_iter().map(|start| start..start + old.len()).collect())
}
