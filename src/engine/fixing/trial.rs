//! One trial of `--fix`: passes of applying fixes and checking again, all in memory.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::{Fixed, Fixer, missing_from};
use crate::engine::schedule::WorkflowResult;
use crate::engine::step_state::StepState;
use crate::finding::{Finding, Fix, Level, Safety};
use crate::tools::Failure;
use crate::workspace::{FixBatch, Transaction, Unapplied};

/// A file gets the fixes of one rule in a pass, and few files break more rules than this.
const MAX_PASSES: usize = 12;

/// The fixes for one rule in one file, which are kept or withheld together.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group {
    pub path: Option<String>,
    rule: String,
}

impl Group {
    pub fn of(finding: &Finding) -> Self {
        Self { path: finding.path.clone(), rule: finding.rule.clone() }
    }
}

impl fmt::Display for Group {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.rule)?;
        self.path.iter().try_for_each(|path| write!(formatter, " in `{path}`"))
    }
}

pub struct Trial {
    /// Holds the fixed files.
    pub transaction: Arc<Transaction>,
    /// Of the last check, if anything was applied.
    pub result: Option<WorkflowResult>,
    /// What is left.
    pub findings: Vec<Finding>,
    pub fixed: Vec<Fixed>,
    /// In the order in which they were first applied.
    pub applied: Vec<Group>,
    /// The fixes that could not be applied or did not work, each with the reason.
    pub failed: Vec<(Group, String)>,
    pub added_errors: Vec<Finding>,
    /// The old paths of the files that were moved.
    moved: HashSet<String>,
}

impl Trial {
    pub fn adds(&self, error: &Finding) -> bool {
        self.added_errors.iter().any(|one| Group::of(one) == Group::of(error))
    }
}

impl Fixer<'_> {
    pub(super) async fn try_without(&self, left_out: &[Group]) -> Result<Trial, Failure> {
        let mut trial = Trial {
            transaction: Transaction::outermost(&self.recheck.run.workspace),
            result: None,
            findings: self.first.to_vec(),
            fixed: Vec::new(),
            applied: Vec::new(),
            failed: Vec::new(),
            added_errors: Vec::new(),
            moved: HashSet::new(),
        };
        let mut unrepeatable = self.unrepeatable.clone();
        for _ in 0..MAX_PASSES {
            let mended = self.apply(&mut trial, left_out)?;
            if mended.is_empty() || self.recheck.interrupt.is_cancelled() {
                break;
            }
            unrepeatable = missing_from(&mended, &unrepeatable).cloned().collect();
            // A fix from a step that is not run again fits only a file that has not changed.
            let changed = trial.transaction.pending_paths();
            for finding in &mut unrepeatable {
                finding.details.fix.take_if(|fix| fix.paths().any(|path| changed.contains(path)));
            }
            let result = self.recheck.after(&trial.transaction).await;
            let findings = [&result.findings[..], &unrepeatable].concat();
            trial.failed.extend(in_vain(&mended, &trial.findings, &findings));
            (trial.findings, trial.result) = (findings, Some(result));
        }
        if let Some(result) = &trial.result {
            trial.added_errors = self.added_errors(result);
        }
        Ok(trial)
    }

    /// The findings whose fix was on offer, but which another fix took away first.
    pub(super) fn fixed_by_others(&self, trial: &Trial) -> Vec<Fixed> {
        let mut offered = self.first.to_vec();
        (self.hide)(&mut offered);
        offered.retain(|one| {
            // A moved file's findings are not gone, but have another path.
            one.details.fix.as_ref().is_some_and(|fix| fix.safety <= self.least_safe)
                && !one.path.as_ref().is_some_and(|path| trial.moved.contains(path))
        });
        let mut gone: Vec<&Finding> = missing_from(&trial.findings, &offered).collect();
        // An earlier pass may have reworded a finding before its own fix was applied, so each applied
        // fix accounts for one finding of its group: that with its words, or else any.
        let mut applied: Vec<&Fixed> = trial.fixed.iter().collect();
        for by_wording in [true, false] {
            gone.retain(|finding| {
                let at = applied.iter().position(|one| {
                    (&one.path, &one.rule) == (&finding.path, &finding.rule)
                        && (!by_wording || one.message == finding.message)
                });
                if let Some(at) = at {
                    applied.remove(at);
                }
                at.is_none()
            });
        }
        let fixed = gone.into_iter().map(|finding| Fixed {
            rule: finding.rule.clone(),
            path: finding.path.clone(),
            message: finding.message.clone(),
            fix: format!("{}, along with another fix", finding.rule),
            safety: Safety::Safe,
        });
        fixed.collect()
    }

    /// The groups in which `fixed` did only the safe part, and left a finding whose fix is unsafe.
    pub(super) fn partly_fixed(&self, fixed: &[Fixed], left: &[Finding]) -> Vec<Group> {
        let too_unsafe = |finding: &Finding| {
            (finding.details.fix.as_ref()?.safety > self.least_safe).then(|| Group::of(finding))
        };
        let [before, after] = [self.first, left].map(|all| count_by(all, too_unsafe));
        let grown = after.into_iter().filter(|(group, count)| Some(count) > before.get(group));
        let was_fixed = |group: &Group| {
            fixed.iter().any(|one| (&one.path, &one.rule) == (&group.path, &group.rule))
        };
        grown.map(|(group, _)| group).filter(was_fixed).collect()
    }

    /// Stages the fixes that fit together, and returns their findings.
    fn apply(&self, trial: &mut Trial, left_out: &[Group]) -> Result<Vec<Finding>, Failure> {
        let mut shown = trial.findings.clone();
        (self.hide)(&mut shown);
        let barred = self.withheld.iter().chain(&trial.failed).map(|(group, _)| group);
        let barred: Vec<Group> = barred.chain(left_out).cloned().collect();
        let mut candidates: Vec<(&Finding, &Arc<Fix>)> = shown
            .iter()
            .filter_map(|finding| Some((finding, finding.details.fix.as_ref()?)))
            .filter(|(one, fix)| fix.safety <= self.least_safe && !barred.contains(&Group::of(one)))
            .collect();
        candidates.sort_by_key(|(finding, fix)| (fix.safety, &finding.rule));

        let mut batch = FixBatch::new(&trial.transaction);
        // Fixes of different kinds may each rest on text that the other changes.
        let mut kinds = HashMap::new();
        let mut taken: HashMap<&String, Vec<&Arc<Fix>>> = HashMap::new();
        let mut mended = Vec::new();
        for (finding, fix) in candidates {
            let (group, kind) = (Group::of(finding), (&finding.rule, fix.safety));
            let Some(first_path) = fix.paths().next() else { continue };
            let is_same = |one: &&Arc<Fix>| Arc::ptr_eq(one, fix) || *one == fix;
            if !taken.get(first_path).is_some_and(|fixes| fixes.iter().any(is_same)) {
                if fix.paths().any(|path| kinds.get(path).is_some_and(|other| *other != kind)) {
                    continue;
                }
                match batch.add(&self.with_secrets(fix)?) {
                    Ok(()) => {}
                    Err(Unapplied::Overlaps) if kinds.contains_key(first_path) => continue,
                    Err(reason) => {
                        trial.failed.push((group, reason.to_string()));
                        continue;
                    }
                }
                kinds.extend(fix.paths().map(|path| (path, kind)));
                taken.entry(first_path).or_default().push(fix);
                trial.moved.extend(fix.moves.iter().map(|one| one.from.clone()));
            }
            if !trial.applied.contains(&group) {
                trial.applied.push(group);
            }
            trial.fixed.push(Fixed {
                rule: finding.rule.clone(),
                path: finding.path.clone(),
                message: finding.message.clone(),
                fix: fix.message.clone(),
                safety: fix.safety,
            });
            mended.push(finding.clone());
        }
        batch.stage()?;
        Ok(mended)
    }

    /// A house rule's fix may quote another program's output, in which secrets are placeholders.
    fn with_secrets(&self, fix: &Fix) -> Result<Fix, Failure> {
        let mut fix = fix.clone();
        for edit in &mut fix.edits {
            let mut text = Value::from(edit.text.as_str());
            self.recheck.run.toolbox.placeholders.restore(&mut text)?;
            edit.text = text.as_str().unwrap_or_default().to_owned();
        }
        Ok(fix)
    }

    /// The errors that the fixes have brought. One that only says less than before, as when two of
    /// three missing scenarios are back, is no new one.
    fn added_errors(&self, result: &WorkflowResult) -> Vec<Finding> {
        let [before, after] = [&self.unfixed, result].map(|one| {
            count_by(&one.findings, |finding| {
                (finding.level == Level::Error).then(|| Group::of(finding))
            })
        });
        let unknown = missing_from(&self.unfixed.findings, &result.findings);
        let has_grown = |group: Group| after.get(&group) > before.get(&group);
        let mut added: Vec<Finding> = unknown
            .filter(|finding| finding.level == Level::Error && has_grown(Group::of(finding)))
            .cloned()
            .collect();
        let steps = self.recheck.plan.graph.node_weights();
        for (step, (before, after)) in steps.zip(self.unfixed.states.iter().zip(&result.states)) {
            if matches!(before, StepState::Done) && !after.is_complete() {
                let message = format!("step `{}`: {}", step.id, after.detail().unwrap_or_default());
                added.push(Finding::error("run/failed-step", message));
            }
        }
        added
    }
}

/// The fixes that are offered again as often as before they were applied. Applying such a fix on
/// every run would change its file without end.
fn in_vain(mended: &[Finding], before: &[Finding], after: &[Finding]) -> Vec<(Group, String)> {
    let offer = |finding: &Finding| {
        Some((Group::of(finding), finding.details.fix.as_ref()?.message.clone()))
    };
    let [mended, before, after] = [mended, before, after].map(|all| count_by(all, offer));
    let repeated = mended.into_keys().filter(|offer| after.get(offer) >= before.get(offer));
    repeated.map(|(group, _)| (group, "it does not make the finding go away".to_owned())).collect()
}

fn count_by<K: Ord>(
    findings: &[Finding],
    key: impl Fn(&Finding) -> Option<K>,
) -> BTreeMap<K, usize> {
    let mut counts = BTreeMap::new();
    for key in findings.iter().filter_map(key) {
        *counts.entry(key).or_default() += 1;
    }
    counts
}
