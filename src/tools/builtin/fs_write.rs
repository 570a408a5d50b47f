use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Builtin, Literal};
use crate::event::Access;
use crate::text::encoding::with_lf;
use crate::tools::{CallSource, Failure, ToolContext};
use crate::workspace::{Author, Error, path};

#[derive(Serialize, JsonSchema)]
pub struct Written {
    path: String,
    /// False if the file held this already. A model is not told, or its replay would differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    changed: Option<bool>,
}

pub(super) fn written(path: &str, changed: bool, call: ToolContext) -> Result<Written, Failure> {
    let changed = Some(changed).filter(|_| call.view.author == Author::Workflow);
    Ok(Written { path: path::normalize(path)?, changed })
}

/// Whether a recorded turn is asking, whose writes may have been committed in an earlier run.
fn is_replayed(call: ToolContext) -> bool {
    call.idempotency.is_some_and(|idempotency| idempotency.source == CallSource::RecordedTurn)
}

pub(super) fn check_target(Literal { argument, text, fence, .. }: Literal) -> Result<(), String> {
    if argument != "path" {
        return Ok(());
    }
    path::normalize(text)
        .and_then(|path| fence.check_write(&path))
        .map_err(|error| error.to_string())
}

/// Create a text file, or replace all of one. Folders are made as needed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteFile {
    /// The file, from the project's root.
    path: String,
    /// The file's whole text.
    content: String,
}

impl Builtin for WriteFile {
    const NAME: &'static str = "fs.write_file";
    const ACCESS: Access = Access::Writes;
    type Output = Written;

    async fn run(self, call: ToolContext<'_>) -> Result<Written, Failure> {
        written(&self.path, call.transaction.write_text(&self.path, &self.content)?, call)
    }

    fn check_literal(literal: Literal) -> Result<(), String> {
        check_target(literal)
    }
}

/// Replace an exact piece of a text file, and leave the rest as it is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EditFile {
    /// The file, from the project's root.
    path: String,
    /// The text to replace. It must occur exactly once, unless `replace_all` is true.
    old_text: String,
    /// What to put in its place.
    new_text: String,
    /// Replace every occurrence.
    #[serde(default)]
    replace_all: bool,
}

impl EditFile {
    /// What a call with these arguments makes of a file's `text`. None if the call would fail.
    pub fn preview(arguments: &Value, text: &str) -> Option<String> {
        let edit = Self::deserialize(arguments).ok().filter(|edit| !edit.old_text.is_empty())?;
        edit.apply_to(text).ok()
    }

    fn apply_to(&self, text: &str) -> Result<String, String> {
        let (path, old) = (&self.path, with_lf(&self.old_text));
        match text.matches(&*old).count() {
            0 => Err(format!("`old_text` is not in `{path}`; it must match exactly")),
            times if times > 1 && !self.replace_all => Err(format!(
                "`old_text` is in `{path}` {times} times; give more of it, or set `replace_all`"
            )),
            _ => Ok(text.replace(&*old, &self.new_text)),
        }
    }
}

impl Builtin for EditFile {
    const NAME: &'static str = "fs.edit_file";
    const ACCESS: Access = Access::Writes;
    type Output = Written;

    async fn run(self, call: ToolContext<'_>) -> Result<Written, Failure> {
        let (path, old) = (&self.path, with_lf(&self.old_text));
        if old.is_empty() {
            return Err(Failure::refused(
                "`old_text` is empty; `fs.write_file` writes a whole file",
            ));
        }
        let new = with_lf(&self.new_text);
        let is_done =
            |text: &str| text.contains(&*new) && (new.contains(&*old) || !text.contains(&*old));
        let changed = call.transaction.edit_text(path, |text| {
            if is_replayed(call) && is_done(text) {
                return Ok(text.to_owned());
            }
            self.apply_to(text).map_err(Failure::from)
        })?;
        written(path, changed, call)
    }

    fn check_literal(literal: Literal) -> Result<(), String> {
        check_target(literal)
    }
}

/// Delete a file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeleteFile {
    /// The file, from the project's root.
    path: String,
}

impl Builtin for DeleteFile {
    const NAME: &'static str = "fs.delete_file";
    const ACCESS: Access = Access::Writes;
    type Output = Written;

    async fn run(self, call: ToolContext<'_>) -> Result<Written, Failure> {
        match call.transaction.delete(&self.path) {
            Err(Error::NotFound(_)) if is_replayed(call) => written(&self.path, false, call),
            deleted => written(&self.path, deleted.map(|()| true)?, call),
        }
    }

    fn check_literal(literal: Literal) -> Result<(), String> {
        check_target(literal)
    }
}
