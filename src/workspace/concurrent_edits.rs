//! Telling a person's edit during a run from what was there before it, or from the run's own doing.

use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime};

use super::{Content, Error, Hashed, Ledger, Seen, View, Workspace, hashed, lock};

/// File times come from a coarser clock than ours, which can lag it by this much.
const CLOCK_LAG: Duration = Duration::from_millis(20);

impl Workspace {
    /// The ledger is not locked during the read, so that several threads can read at once.
    pub(super) fn read_and_note(&self, real: &str) -> Result<Hashed, Error> {
        loop {
            let ledger = lock(&self.ledger);
            let (commits, in_memory) = (ledger.commits, self.committed_in_memory(&ledger, real));
            drop(ledger);
            let content = hashed(in_memory.map_or_else(|| self.on_disk(real), Ok)?);
            let seen = content.as_ref().map_or(Seen::Absent, |(_, hash)| Seen::Present(*hash));
            let mut ledger = lock(&self.ledger);
            // The run's own commit has come between, and must not be taken for a person's edit.
            if ledger.commits != commits {
                continue;
            }
            if self.was_changed_by_an_effect(&ledger, real) {
                ledger.seen.set_content(real, seen);
            } else {
                ledger.seen.note_content(real, seen);
            }
            return Ok(content);
        }
    }

    /// Reads a file only to replace it. One that the run never read may be replaced as it was when
    /// the run began, and not as someone has saved it since.
    pub(super) fn content_to_replace(&self, real: &str) -> Result<Content, Error> {
        let mut ledger = lock(&self.ledger);
        let content = self.current(&ledger, real)?;
        // A time in the future comes from another machine's clock, not from an edit.
        let during_the_run = self.began..=SystemTime::now() + CLOCK_LAG;
        if !ledger.seen.contents.contains_key(real) && !self.was_modified(real, &during_the_run) {
            ledger.seen.set_content(real, Seen::of_content(&content));
        }
        Ok(content)
    }

    pub(super) fn was_changed_by_an_effect(&self, ledger: &Ledger, real: &str) -> bool {
        if ledger.effects.is_empty() {
            return false;
        }
        let modified = self.disk.modified(real);
        modified.is_some_and(|time| ledger.effects.iter().any(|span| span.contains(&time)))
    }

    fn was_modified(&self, real: &str, span: &RangeInclusive<SystemTime>) -> bool {
        self.disk.modified(real).is_some_and(|time| span.contains(&time))
    }
}

impl View {
    /// Another program has been at work since `start`, so a watcher can tell its changes from a person's.
    pub fn note_call(&self, start: SystemTime) {
        self.workspace.forget_reads();
        if let Some(watch_set) = &self.workspace.disk.watch_set {
            watch_set.note_call(start - CLOCK_LAG..=SystemTime::now());
        }
    }

    /// Another program has been at work since `start`, at the run's request. A file that changed in
    /// that time may be replaced once the run has read it again.
    pub fn note_effect(&self, start: SystemTime) {
        lock(&self.workspace.ledger).effects.push(start - CLOCK_LAG..=SystemTime::now());
    }
}
