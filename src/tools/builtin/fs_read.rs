use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Builtin;
use super::portable::{Portable, size_with_lf};
use crate::text::format::count;
use crate::text::tokens;
use crate::tools::{Failure, ToolContext};
use crate::workspace::{self, Kind, path};

/// Read a text file of the project.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadFile {
    /// The file, from the project's root.
    path: String,
    /// The first line to return, counted from 1. Leave it out to start at the top.
    start_line: Option<NonZeroUsize>,
    /// The last line to return. Leave it out to read to the end.
    end_line: Option<NonZeroUsize>,
}

impl Builtin for ReadFile {
    const NAME: &'static str = "fs.read_file";
    type Output = String;

    async fn run(self, call: ToolContext<'_>) -> Result<String, Failure> {
        let first = self.start_line.map_or(1, NonZeroUsize::get);
        let last = self.end_line.map_or(usize::MAX, NonZeroUsize::get);
        if last < first {
            return Err(Failure::refused("`end_line` is before `start_line`"));
        }
        let text = call.view.read_text_if(&self.path, |text| {
            first == 1
                && last >= text.lines().count()
                && tokens::estimate(text) <= call.shown_tokens
        })?;
        if (first, last) == (1, usize::MAX) {
            return Ok(text);
        }
        let lines = text.lines().count();
        if first > lines.max(1) {
            return Err(format!("`{}` has only {}", self.path, count(lines, "line")).into());
        }
        Ok(text.split_inclusive('\n').take(last).skip(first - 1).collect())
    }
}

/// Say whether a path exists, and what is there.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetFileInfo {
    /// The file or folder, from the project's root.
    path: String,
}

#[derive(Clone, PartialEq, Serialize, JsonSchema)]
pub struct Info {
    path: String,
    exists: bool,
    r#type: Option<EntryType>,
    /// In bytes; null unless it is a file.
    size: Option<u64>,
    /// Null unless it is a text file.
    lines: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EntryType {
    File,
    Directory,
    Other,
}

impl From<Kind> for EntryType {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::File => Self::File,
            Kind::Folder | Kind::LinkedFolder => Self::Directory,
            Kind::Other => Self::Other,
        }
    }
}

impl Builtin for GetFileInfo {
    const NAME: &'static str = "fs.get_file_info";
    type Output = Portable<Info>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        let found = call.view.info(&self.path)?;
        let size = found.filter(|(kind, _)| *kind == Kind::File).map(|(_, size)| size);
        let lines = match size.map(|_| call.view.peek_text(&self.path)) {
            None
            | Some(Err(workspace::Error::NotText { .. } | workspace::Error::TooLarge { .. })) => {
                None
            }
            Some(text) => Some(text?.lines().count()),
        };
        let path = path::or_dot(&path::normalize(&self.path)?).to_owned();
        let info = Info {
            path,
            exists: found.is_some(),
            r#type: found.map(|(kind, _)| kind.into()),
            size,
            lines,
        };
        Ok(Portable::new(call.view, info, |info| {
            info.size = size.map(|size| size_with_lf(call.view, &self.path, size));
            if info.r#type == Some(EntryType::Directory)
                && info.path != "."
                && call.view.is_leftover(&self.path)
            {
                (info.exists, info.r#type) = (false, None);
            }
        }))
    }

    fn reduce_to_released(output: &mut Self::Output) -> bool {
        output.reduce_to_released()
    }
}
