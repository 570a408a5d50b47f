//! The changes that have been archived: listing them, checking that their text is in the specs, and
//! taking one back.

mod activity;
mod direct_edits;
mod listing;
mod replaced;
mod unarchive;
mod unmerged;

pub use activity::{Activity, add_activity};
pub use listing::{ArchivedChange, list};
pub use unarchive::{Unarchived, find, unarchive};
pub use unmerged::{Work, audit};
