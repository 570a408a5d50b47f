//! Text utilities and data formats, such as YAML, JSON Schema and globs. Nothing here touches a
//! file.

#[cfg(test)]
pub mod arbitrary;
pub mod color;
pub mod date;
pub mod diff;
pub mod encoding;
pub mod format;
#[cfg(test)]
pub mod generated;
pub mod glob;
mod hash;
pub mod inert;
mod line_index;
pub mod markdown;
pub mod merge;
pub mod pattern;
mod position;
pub mod schema;
pub mod similarity;
mod source;
pub mod tokens;
pub mod word_edits;
pub mod yaml;

pub use hash::ContentHash;
pub use line_index::LineIndex;
pub use position::FileRange;
pub use source::{Problem, Source, Span, line_of};
