//! The record of what runs did: one SQLite database, which several processes write and read.
//!
//! No run's behaviour depends on history, so it may be lost at any time, and its errors are
//! warnings.

mod captures;
mod database;
mod explain_miss;
mod mask;
mod pending_events;
mod prune;
mod reading;
mod recorder;
mod records;
mod sealed;
mod stats;
mod tally;
mod writer;

pub use captures::{search_captures, search_captures_loosely};
pub use database::{Error, History};
pub use pending_events::{RunEnd, RunStart};
pub use reading::Filter;
pub use recorder::Recorder;
pub use records::{CallStatus, Entry, EntryKind, Item, Kind, State, Step, Summary};
pub use stats::Stats;

use crate::config;

const VARIABLE: &str = "SPECLOOM_HISTORY";
const DEFAULT_MEGABYTES: u32 = 100;

/// The database's size limit in bytes, or `None` if history is turned off.
fn bound() -> Result<Option<usize>, Error> {
    let megabytes = match config::variable(VARIABLE).as_deref() {
        None => DEFAULT_MEGABYTES,
        Some("off") => 0,
        Some(text) => text.parse().map_err(|_| Error::Setting(text.to_owned()))?,
    };
    Ok((megabytes > 0).then(|| (megabytes as usize).saturating_mul(1_000_000)))
}

pub fn is_off() -> bool {
    matches!(bound(), Ok(None))
}

/// Milliseconds since 1970.
fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// RFC 3339, in UTC.
fn timestamp() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}
