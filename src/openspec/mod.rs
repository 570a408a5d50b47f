//! OpenSpec projects: reading them as the OpenSpec CLI 1.13.2 does, finding what it misses, and
//! archiving changes without losing text.

pub mod archive;
pub mod artifacts;
pub mod audit;
mod change;
pub mod collisions;
pub mod comparison;
pub mod drop_scenario;
pub mod fix;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod mend;
pub mod merge_by_section;
mod metadata;
pub mod modify;
mod parse;
mod parts;
pub mod past;
pub mod rename;
mod root;
mod roots;
mod schema;
mod settings;
pub mod store;
mod tick;
mod tree;
mod unread;
pub mod validate;
pub mod word_diff;

use std::path::PathBuf;
use std::sync::Arc;

use crate::config;
use crate::workspace;

pub use change::Change;
pub use parse::{Delta, Keywords, MarkdownFile, Operation, Requirement, Spec};
pub use root::Root;
pub use roots::Roots;
pub use schema::Schema;
pub use tick::ticked;
pub use tree::Tree;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// Shared, because a change keeps the errors of the files that it could not read.
    #[error(transparent)]
    Workspace(Arc<workspace::Error>),
    /// The project or the call is at fault. The text names the cause and the fix.
    #[error("{0}")]
    Refused(String),
}

impl From<workspace::Error> for Error {
    fn from(error: workspace::Error) -> Self {
        Self::Workspace(Arc::new(error))
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self::Refused(message)
    }
}

/// Where the OpenSpec CLI keeps the user's schemas and the list of stores.
fn user_folder() -> Option<PathBuf> {
    let mut data = config::variable("XDG_DATA_HOME").map(PathBuf::from);
    if data.is_none() && cfg!(windows) {
        data = config::variable("LOCALAPPDATA").map(PathBuf::from);
    }
    Some(data.or_else(|| Some(std::env::home_dir()?.join(".local/share")))?.join("openspec"))
}

#[cfg(test)]
mod tests;
