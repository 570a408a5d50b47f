//! The marks, beside the answers, of calls that have been sent and whose result is not stored.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::answers::{Answers, Key, Lookup};
use crate::storage::lock;
use crate::tools::{Failure, FailureKind};

#[derive(Serialize, Deserialize)]
struct SentRecord {
    /// The tool.
    sent: String,
}

/// Where one call's mark goes.
pub struct Mark {
    key: Key,
    /// Where else a mark for the same call may have been left.
    aliases: Vec<Key>,
    /// Such a mark must outlast a power cut, which costs a wait for the disk.
    is_under_once: bool,
}

pub struct Marks {
    /// `--yes`: send a call again although it may have been done.
    pub(super) resend: bool,
    /// The calls that a person has allowed to be sent again.
    allowed: Mutex<HashSet<Key>>,
    /// The marks that this run has set.
    own: Mutex<HashMap<Key, Sent>>,
}

/// The same call may be under way more than once, for several items.
#[derive(Default)]
struct Sent {
    in_flight: usize,
    is_lost: bool,
}

/// Counts its call as lost when it is dropped, as it is on a time-out, unless it was settled.
pub struct InFlight<'a> {
    marks: &'a Marks,
    mark: &'a Mark,
    is_settled: bool,
}

impl Mark {
    pub(super) fn new(call: Key, aliases: &[Key]) -> Self {
        let aliases = aliases.iter().filter(|alias| **alias != call).map(|key| key.then("sent"));
        Self { key: call.then("sent"), aliases: aliases.collect(), is_under_once: false }
    }

    pub(super) fn under_once(call: Key, aliases: &[Key]) -> Self {
        Self { is_under_once: true, ..Self::new(call, aliases) }
    }

    fn keys(&self) -> impl Iterator<Item = &Key> {
        [&self.key].into_iter().chain(&self.aliases)
    }
}

impl Marks {
    pub(super) fn new(resend: bool) -> Self {
        Self { resend, allowed: Mutex::default(), own: Mutex::default() }
    }

    pub(super) fn is_left_by_another_run(
        &self,
        mark: &Mark,
        answers: &Answers,
    ) -> Result<bool, Failure> {
        for key in mark.keys() {
            if !lock(&self.own).contains_key(key) && is_marked(*key, answers)? {
                return Ok(!self.may_resend(mark));
            }
        }
        Ok(false)
    }

    pub(super) fn allow_again(&self, mark: &Mark) {
        lock(&self.allowed).insert(mark.key);
    }

    fn may_resend(&self, mark: &Mark) -> bool {
        self.resend || lock(&self.allowed).contains(&mark.key)
    }

    /// Refuses a call that may have been done already.
    pub(super) fn check(&self, tool: &str, mark: &Mark, answers: &Answers) -> Result<(), Failure> {
        for key in mark.keys() {
            let is_unsettled = match lock(&self.own).get(key) {
                Some(sent) => sent.is_lost,
                None => is_marked(*key, answers)?,
            };
            if is_unsettled && !self.may_resend(mark) {
                return Err(unsettled(tool));
            }
        }
        Ok(())
    }

    pub(super) fn set<'a>(
        &'a self,
        tool: &str,
        mark: &'a Mark,
        answers: &Answers,
    ) -> Result<InFlight<'a>, Failure> {
        let mut own = lock(&self.own);
        // `--yes` answers for what earlier runs left in doubt, and not for a retry within this one.
        if mark.is_under_once && own.get(&mark.key).is_some_and(|sent| sent.is_lost) {
            return Err(unsettled(tool));
        }
        let is_unsettled = match own.get(&mark.key) {
            Some(sent) => sent.is_lost,
            // Creating it fails if another run has sent the call since it was checked.
            None => {
                answers.prepare()?;
                !answers.create(
                    mark.key,
                    SentRecord { sent: tool.to_owned() },
                    mark.is_under_once,
                )?
            }
        };
        if is_unsettled && !self.may_resend(mark) {
            return Err(unsettled(tool));
        }
        own.entry(mark.key).or_default().in_flight += 1;
        Ok(InFlight { marks: self, mark, is_settled: false })
    }

    /// Removes the mark of a `once` step's own call, now that the step's record is stored.
    pub fn settle_once(&self, once: Key, answers: &Answers) -> Result<(), String> {
        let key = Mark::under_once(once, &[]).key;
        if lock(&self.own).remove(&key).is_some() { answers.remove(key) } else { Ok(()) }
    }
}

impl InFlight<'_> {
    /// Removes the mark, unless the same call is in doubt for another item.
    pub fn settle(mut self, answers: &Answers) -> Result<(), String> {
        let (marks, mark) = (self.marks, self.mark);
        self.is_settled = true;
        drop(self);
        let mut own = lock(&marks.own);
        let is_last =
            |sent: &Sent| sent.in_flight == 0 && (marks.may_resend(mark) || !sent.is_lost);
        if !own.get(&mark.key).is_some_and(is_last) {
            return Ok(());
        }
        own.remove(&mark.key);
        answers.remove(mark.key)?;
        // Only `--yes` gets past an alias's mark, and it has now been answered for.
        let mut stale =
            mark.aliases.iter().filter(|key| marks.may_resend(mark) && !own.contains_key(key));
        stale.try_for_each(|key| answers.remove(*key))
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let mut own = lock(&self.marks.own);
        let sent = own.entry(self.mark.key).or_default();
        sent.in_flight = sent.in_flight.saturating_sub(1);
        sent.is_lost |= !self.is_settled;
        // A person allowed one more sending, and not a retry of that.
        if sent.is_lost {
            lock(&self.marks.allowed).remove(&self.mark.key);
        }
    }
}

/// Whether the store has a mark under `key`. A damaged one counts.
fn is_marked(key: Key, answers: &Answers) -> Result<bool, Failure> {
    Ok(!matches!(answers.recall::<SentRecord>(key)?, Lookup::Missing))
}

fn unsettled(tool: &str) -> Failure {
    Failure::new(
        FailureKind::NeedsConfirmation,
        format!(
            "`{tool}` was sent and has given no answer, so it may have been done, or be under way \
             in another run; it is sent again only with `--yes`"
        ),
    )
}
