//! `--fix`: applies fixes in memory and checks again until nothing more changes, takes back those that
//! did harm, and commits the rest at once.

mod trial;

use std::collections::BTreeSet;
use std::pin::pin;

use serde::Serialize;

use super::attempt::Attempt;
use super::recheck::Recheck;
use super::schedule::WorkflowResult;
use crate::event::{Event, Origin};
use crate::finding::{self, Finding, Known, Safety, match_up};
use crate::text::format::single_spaced;
use crate::tools::Failure;
use crate::workspace::Transaction;
use trial::{Group, Trial};

/// A finding whose fix was applied, or was made needless by another.
#[derive(Clone, Serialize)]
pub struct Fixed {
    pub rule: String,
    pub path: Option<String>,
    pub message: String,
    /// What the fix did.
    pub fix: String,
    pub safety: Safety,
}

/// Takes out of a list the findings that the run would not report, and so must not fix.
pub(super) type Hide<'a> = &'a (dyn Fn(&mut Vec<Finding>) + Sync);

struct Fixer<'a> {
    recheck: Recheck<'a>,
    least_safe: Safety,
    hide: Hide<'a>,
    /// What the run itself found.
    first: &'a [Finding],
    /// What a recheck gives with no fix applied.
    unfixed: WorkflowResult,
    /// The findings of the steps that a recheck leaves out. They stand unless they are fixed.
    unrepeatable: Vec<Finding>,
    /// The fixes that are not applied, each with the reason.
    withheld: Vec<(Group, String)>,
}

/// Fixes what `outcome` found, and brings it up to date with the fixed files.
pub(super) async fn fix(
    recheck: Recheck<'_>,
    least_safe: Safety,
    hide: Hide<'_>,
    outcome: &mut WorkflowResult,
) -> Result<Vec<Fixed>, Failure> {
    let Recheck { run, interrupt, .. } = recheck;
    let first = &outcome.findings;
    if !first.iter().any(|one| one.details.fix.as_ref().is_some_and(|fix| fix.safety <= least_safe))
    {
        return Ok(Vec::new());
    }
    let unfixed = recheck.after(&Transaction::outermost(&run.workspace)).await;
    let unrepeatable = missing_from(&unfixed.findings, first).cloned().collect();
    let mut fixer =
        Fixer { recheck, least_safe, hide, first, unfixed, unrepeatable, withheld: Vec::new() };
    let trial = fixer.harmless_trial().await?;
    if interrupt.is_cancelled() {
        return Err("the run was stopped".to_owned().into());
    }
    let origin = Origin::outermost("fix");
    let attempt = Attempt::new(run, &origin, trial.transaction.clone());
    run.toolbox.set_may_write(true);
    attempt.settle(None, pin!(attempt.call(None, None).take_turn_to_write())).await?;

    let by_others = fixer.fixed_by_others(&trial);
    let Trial { result, mut findings, mut fixed, .. } = trial;
    fixed.extend(by_others);
    for (group, reason) in &fixer.withheld {
        let left = findings.iter_mut().filter(|finding| Group::of(finding) == *group);
        let offered = left.filter_map(|finding| finding.details.fix.take()).count();
        if offered > 0 {
            let message = format!("not applied to {group}: {reason}");
            run.emit(&origin, &Event::Warning { message: &message });
        }
    }
    for group in fixer.partly_fixed(&fixed, &findings) {
        let message = format!("{group} is fixed only in part: the fix for the rest is unsafe");
        run.emit(&origin, &Event::Warning { message: &message });
    }
    finding::sort(&mut findings);
    outcome.findings = findings;
    if let Some(result) = result.filter(|result| result.is_whole()) {
        outcome.outputs = result.outputs;
        outcome.summary = result.summary;
        outcome.printed = result.printed;
    }
    Ok(fixed)
}

/// Those of `findings` that `others` lack.
fn missing_from<'a>(
    others: &[Finding],
    findings: &'a [Finding],
) -> impl Iterator<Item = &'a Finding> + use<'a> {
    let known: Vec<Known> = others.iter().map(Known::from).collect();
    let is_known = match_up(&known, findings).is_known;
    findings.iter().zip(is_known).filter(|(_, is_known)| !is_known).map(|(finding, _)| finding)
}

impl Fixer<'_> {
    /// Withholds fixes until the rest add no error. Each round withholds more, so this ends.
    async fn harmless_trial(&mut self) -> Result<Trial, Failure> {
        loop {
            let mut trial = self.try_without(&[]).await?;
            if !trial.failed.is_empty() {
                self.withheld.append(&mut trial.failed);
                continue;
            }
            let Some(error) = trial.added_errors.first() else { return Ok(trial) };
            if self.recheck.interrupt.is_cancelled() {
                return Ok(trial);
            }
            let mut culprits = self.nearby_culprits(&trial).await?;
            if culprits.is_empty() {
                culprits.extend(self.bisect(&trial, error).await?.map(|group| (group, error)));
            }
            if culprits.is_empty() {
                return Err(
                    format!("checking again gave another error: {}", error.as_text()).into()
                );
            }
            for (group, error) in culprits {
                let (place, message) = (error.place_prefix(), single_spaced(&error.message));
                let reason = format!("it would bring the error {}: {place}{message}", error.rule);
                self.withheld.push((group, reason));
            }
        }
    }

    /// An error is usually the work of the last fix of its own file. One more trial tests that for
    /// all the errors together.
    async fn nearby_culprits<'t>(
        &self,
        trial: &'t Trial,
    ) -> Result<Vec<(Group, &'t Finding)>, Failure> {
        let suspect = |error: &'t Finding| {
            let last = trial.applied.iter().rfind(|group| group.path == error.path)?;
            Some((last.clone(), error))
        };
        let mut suspects: Vec<_> = trial.added_errors.iter().filter_map(suspect).collect();
        if !suspects.is_empty() {
            let groups: Vec<Group> = suspects.iter().map(|(group, _)| group.clone()).collect();
            let without = self.try_without(&groups).await?;
            suspects.retain(|(_, error)| !without.adds(error));
        }
        let mut seen = BTreeSet::new();
        suspects.retain(|(group, _)| seen.insert(group.clone()));
        Ok(suspects)
    }

    /// The first of the applied fixes with which `error` appears.
    async fn bisect(&self, trial: &Trial, error: &Finding) -> Result<Option<Group>, Failure> {
        let (mut harmless, mut harmful) = (0, trial.applied.len());
        while harmful - harmless > 1 {
            let middle = harmless.midpoint(harmful);
            match self.try_without(&trial.applied[middle..]).await?.adds(error) {
                true => harmful = middle,
                false => harmless = middle,
            }
        }
        Ok(trial.applied.get(harmless).cloned())
    }
}
