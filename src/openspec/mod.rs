//! OpenSpec projects: reading them as the OpenSpec CLI 1.13.2 does, finding what it misses, and
//! archiving changes without losing text.

pub mod archive;
pub mod artifacts;
pub mod audit;
mod change;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod metadata;
mod parse;
mod schema;
mod settings;
mod tick;
mod tree;
mod unread;
pub mod validate;

pub use change::Change;
pub use parse::{Operation, Requirement};
pub use schema::Schema;
pub use tick::ticked;
pub use tree::Tree;

#[cfg(test)]
mod tests;
