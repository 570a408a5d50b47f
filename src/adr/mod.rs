//! Architecture decision records, in whatever style a project writes them.
//!
//! A record is never rendered from what was parsed. Each value keeps its place in the text, and an
//! edit replaces that place alone.

mod branches;
mod change;
mod citations;
mod date;
mod document;
mod draft;
mod edit;
mod fields;
mod folders;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod links;
mod lint;
mod log;
mod lookup;
mod markup;
mod name;
mod naming;
mod new;
mod notice;
mod outline;
mod pointers;
mod record;
mod scope;
mod sequence;
mod sorting;
mod statements;
mod status;
mod status_words;
mod supersession;
mod template;
#[cfg(test)]
mod tests;
mod title;
mod vocabulary;

pub use branches::{Collision, collisions};
pub use change::{Rewritten, set_status};
pub use citations::Citation;
pub use folders::{searched, writable_folders};
pub use lint::{add_fixes, lint, unread_folders};
pub use log::Log;
pub use new::{Request, create};
pub use record::{Record, status_unless_in_force};
pub use scope::{Scope, Scopes, with_scope};

pub use crate::config::AdrStatus as Status;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Workspace(#[from] crate::workspace::Error),
    /// The call cannot work as it was written. The text names the cause and the fix.
    #[error("{0}")]
    Refused(String),
}

/// The value that occurs most often. In a tie, the first one wins.
fn commonest<T: PartialEq + Clone>(values: &[T]) -> Option<T> {
    let times = |value: &&T| values.iter().filter(|other| other == value).count();
    values.iter().rev().max_by_key(times).cloned()
}
