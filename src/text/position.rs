//! Places in a file as it is saved, which is not the decoded text that the parsers see.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Position {
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// In bytes from the start of the file as it is saved.
    pub offset: usize,
}

/// A part of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Ends")]
pub struct FileRange {
    pub start: Position,
    /// The first place after the part.
    pub end: Position,
}

/// A part of a file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Ends {
    start: Position,
    /// The first place after the part.
    end: Position,
}

impl TryFrom<Ends> for FileRange {
    type Error = &'static str;

    fn try_from(Ends { start, end }: Ends) -> Result<Self, Self::Error> {
        if [start.line, start.column, end.line, end.column].contains(&0) {
            return Err("the lines and columns of a range are counted from 1");
        }
        if (end.line, end.column) < (start.line, start.column) || end.offset < start.offset {
            return Err("a range cannot end before it starts");
        }
        Ok(Self { start, end })
    }
}
