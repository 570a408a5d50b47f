//! OpenSpec's Markdown, which is read by lines and is not CommonMark: a comment or front matter
//! hides nothing. Lines are counted from 0 here, and from 1 in findings.

mod block;
mod delta;
mod keywords;
mod markdown_file;
mod spec;
mod tasks;

pub use block::{Block, Requirement};
pub use delta::{DROPPED_TITLE, Delta, Operation, Rename};
pub use keywords::Keywords;
pub use markdown_file::{Heading, MarkdownFile, fold, is_space, length, trim, trim_end};
pub use spec::Spec;
pub use tasks::{Task, TaskFile};
