//! Decides which recorded answers no workflow would use any more. An answer is removed only if the
//! run that asked for it was replayed to its end without it, or its workflow is gone. In any doubt
//! it is kept.

use std::collections::{BTreeSet, HashSet};

use crate::answers::{Invocation, Key, Stored};

/// One run, replayed from the recorded answers.
pub struct Replayed {
    pub invocation: Invocation,
    /// The workflows with model steps that it is made of.
    pub asking: BTreeSet<String>,
    pub is_bundled: bool,
    /// The answers that it looked up.
    pub used: HashSet<Key>,
    /// Whether a real run might ask questions that this one never reached.
    pub is_partial: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Used,
    /// Its run had other inputs or variables, which are not stored.
    HadInputs,
    /// This workflow, which might use it, could not be replayed to its end.
    Unreached(String),
    /// It is committed, and the work tree is not as the commit has it.
    Committed,
    Unknown,
    Unused,
}

pub struct Pruner<'a> {
    replays: &'a [Replayed],
    used: HashSet<Key>,
    committed: HashSet<String>,
}

impl<'a> Pruner<'a> {
    /// `committed` names the files that the last commit may need, although the work tree does not.
    pub fn new(replays: &'a [Replayed], committed: HashSet<String>) -> Self {
        let used = replays.iter().flat_map(|replay| &replay.used).copied().collect();
        Self { replays, used, committed }
    }

    /// An answer that several runs paid for is kept if any of them gives a reason to.
    pub fn fate(&self, answer: &Stored) -> Fate {
        let fates = answer.runs.iter().map(|run| self.fate_in(answer, run.as_ref()));
        fates.min().unwrap_or(Fate::Unknown)
    }

    fn fate_in(&self, answer: &Stored, run: Option<&Invocation>) -> Fate {
        if self.used.contains(&answer.key) {
            return Fate::Used;
        }
        let Some(run) = run else { return Fate::Unknown };
        let own = self.replays.iter().find(|replay| replay.invocation == *run);
        let exists = self.replays.iter().any(|replay| replay.invocation.workflow == run.workflow);
        let had_inputs = run.inputs.is_some() || run.env.is_some();
        if own.is_none() && (exists || (had_inputs && self.has_own_workflows())) {
            return Fate::HadInputs;
        }
        let might_use = |other: &&Replayed| match own {
            Some(own) if own.invocation == other.invocation => true,
            // Another workflow that calls the same one. Runs of one workflow do not vouch for each other.
            Some(own) => {
                other.invocation.workflow != run.workflow && !own.asking.is_disjoint(&other.asking)
            }
            // It may have been renamed.
            None => !other.is_bundled,
        };
        let mut partial = self.replays.iter().filter(|replay| replay.is_partial);
        match partial.find(might_use) {
            Some(partial) => Fate::Unreached(partial.invocation.workflow.clone()),
            None if self.committed.contains(&format!("{}.json", answer.key)) => Fate::Committed,
            None => Fate::Unused,
        }
    }

    fn has_own_workflows(&self) -> bool {
        self.replays.iter().any(|replay| !replay.is_bundled)
    }
}
