//! What the tools that take `glob` and `exclude` share: choosing files, and saying what was missed.

use super::Literal;
use crate::context::LARGEST_FILE;
use crate::context::index::Selection;
use crate::finding::{Finding, Level, rules};
use crate::text::glob::Globs;
use crate::text::schema::OneOrMany;
use crate::tools::{Failure, ReadContext};

pub const ALL: &str = "**";

pub fn or_all(glob: Option<&OneOrMany>) -> OneOrMany {
    glob.cloned().unwrap_or_else(|| OneOrMany::One(ALL.into()))
}

pub fn select(glob: &OneOrMany, exclude: Option<&OneOrMany>) -> Result<Selection, Failure> {
    let exclude = exclude.map_or(&[][..], OneOrMany::as_slice);
    Ok(Selection {
        include: Globs::new(glob.as_slice()).map_err(Failure::refused)?,
        exclude: Globs::trees(exclude).map_err(Failure::refused)?,
    })
}

/// The selected files. `glob` is what they were selected by, as it was written.
pub fn find(
    call: ReadContext,
    glob: &OneOrMany,
    selection: &Selection,
    findings: &mut Vec<Finding>,
) -> Result<Vec<String>, Failure> {
    let paths = call.view.find(&selection.include, &selection.exclude)?;
    if paths.is_empty() {
        findings.push(no_match(call, glob.as_slice()));
    }
    Ok(paths)
}

/// A glob that matches nothing is often no mistake, so this is only a note. Notes are hidden by
/// default, so it is emitted as a warning too, unless the project has turned the rule off.
pub fn no_match(call: ReadContext, glob: &[String]) -> Finding {
    let message = format!("no file matches `{}`", glob.join("` or `"));
    let note = rules::steps::FS_NO_MATCH.finding(message).about(&glob.join(" "));
    if call.config.rules.level_of(&note).is_some() {
        call.warn(&note.message);
    }
    note
}

pub fn check_glob(Literal { argument, text, .. }: Literal) -> Result<(), String> {
    let is_glob = matches!(argument, "glob" | "exclude" | "all_if");
    if is_glob { Globs::new([text]).map(drop) } else { Ok(()) }
}

pub fn too_large(path: &str) -> Finding {
    let why = format!("it is larger than {} MiB", LARGEST_FILE >> 20);
    not_searched(Level::Note, path, &why)
}

pub fn not_searched(level: Level, path: &str, why: &str) -> Finding {
    let finding =
        Finding::new(level, rules::steps::FS_NOT_SEARCHED.name, format!("not searched: {why}"));
    finding.at(path, None).hint("`exclude` leaves it out")
}
