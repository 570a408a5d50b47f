//! Text utilities and data formats, such as YAML, JSON Schema and globs. Nothing here touches a
//! file.

#[cfg(test)]
pub mod arbitrary;
pub mod date;
pub mod diff;
pub mod encoding;
pub mod format;
#[cfg(test)]
pub mod generated;
pub mod glob;
pub mod inert;
pub mod markdown;
pub mod pattern;
pub mod schema;
pub mod similarity;
mod source;
pub mod tokens;
pub mod yaml;

pub use source::{Problem, Source, Span, line_of};
