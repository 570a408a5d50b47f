//! OpenSpec's Markdown, which is read by lines and is not CommonMark: a comment or front matter
//! hides nothing. Lines are counted from 0 here, and from 1 in findings.

mod block;
mod delta;
mod page;
mod spec;
mod tasks;
mod words;

pub use block::{Block, Requirement};
pub use delta::{Delta, Operation, Rename};
pub use page::{Page, fold, length, trim, trim_end};
pub use spec::Spec;
pub use tasks::{Task, TaskFile};
pub use words::Words;
