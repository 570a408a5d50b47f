use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;

use super::fs_write::{Written, check_target, written};
use super::{Builtin, Literal};
use crate::event::Access;
use crate::openspec::ticked;
use crate::text::encoding::with_lf;
use crate::tools::{Failure, ToolContext};

/// Tick a task's checkbox. The file keeps its encoding and line ends.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tick {
    /// The task's file, as `openspec.tasks` gives it.
    path: String,
    /// The task's line, counted from 1.
    line: NonZeroUsize,
    /// A text that replaces the whole file before the task is ticked. Leave it out to keep the file's text.
    content: Option<String>,
}

impl Builtin for Tick {
    const NAME: &'static str = "openspec.tick";
    const ACCESS: Access = Access::Writes;
    type Output = Written;

    async fn run(self, call: ToolContext<'_>) -> Result<Written, Failure> {
        let Self { path, line, content } = &self;
        let tick = |text: &str| {
            ticked(text, line.get()).ok_or_else(|| {
                Failure::from(format!("there is no task on line {line} of `{path}`"))
            })
        };
        let changed = match content {
            Some(content) => call.transaction.write_text(path, &tick(&with_lf(content))?)?,
            None => call.transaction.edit_text(path, tick)?,
        };
        written(path, changed, call)
    }

    fn check_literal(literal: Literal) -> Result<(), String> {
        check_target(literal)
    }
}
