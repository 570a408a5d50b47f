//! The definitions in a source file.

#[cfg(feature = "symbols")]
pub(super) mod grammars;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[cfg(feature = "symbols")]
pub use grammars::of;

/// A glob for the source files that have a grammar.
pub const SOURCES: &str = "**/*.{rs,py,pyi,ts,mts,cts,tsx,js,mjs,cjs,jsx,go}";

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Function,
    Method,
    Class,
    Struct,
    Enum,
    Trait,
    Interface,
    Type,
    Constant,
    Variable,
    Module,
    Macro,
}

#[derive(Serialize, JsonSchema)]
pub struct Symbol {
    pub line: usize,
    pub end_line: usize,
    pub name: String,
    pub kind: Kind,
    /// The type, module or function that it belongs to.
    pub parent: Option<String>,
    /// Whether it is inside a function.
    #[serde(skip)]
    pub is_local: bool,
}

/// Without the grammars, code is searched as plain text.
#[cfg(not(feature = "symbols"))]
pub fn of(_path: &str, _text: &str) -> Vec<Symbol> {
    Vec::new()
}
