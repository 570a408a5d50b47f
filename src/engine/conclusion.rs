//! From the steps' results to the run's report: fixes, the baseline, `--new` and the status.

use super::baseline::Baseline;
use super::old_findings::{Comparing, OldFindings};
use super::recheck::Recheck;
use super::report::{Report, RunStatus, StepReport};
use super::schedule::WorkflowResult;
use super::{BaselineUse, fixing, price};
use crate::finding::{self, Finding, Level};

impl Recheck<'_> {
    pub async fn conclude(
        self,
        mut outcome: WorkflowResult,
        mut baseline: Option<Baseline>,
        comparing: Option<Comparing>,
    ) -> Report {
        let Self { run, plan, interrupt, .. } = self;
        let (project, options) = (&*run.project, &run.options);
        finding::sort(&mut outcome.findings);
        let failures = outcome.output_errors.iter();
        let mut errors: Vec<Finding> =
            failures.map(|failure| Finding::error("run/output", &failure.message)).collect();
        let has_failed_step = outcome.states.iter().any(|state| state.fails_the_run());
        let has_failed =
            |errors: &[Finding]| has_failed_step || !errors.is_empty() || interrupt.is_cancelled();
        let is_whole = !has_failed(&errors) && !run.usage.totals().has_gaps;
        if let Some(baseline) = &mut baseline {
            errors.extend(baseline.add_packages(project, &outcome.findings).err().map(|one| *one));
        }
        let mut old = None;
        if options.only_new {
            let comparing = comparing.unwrap_or_else(|| OldFindings::compare(project));
            match OldFindings::read(self, comparing, &outcome.findings).await {
                Ok(read) => old = Some(read),
                Err(cause) => errors
                    .push(Finding::error("run/base", format!("cannot tell what is new: {cause}"))),
            }
        }
        let mut fixed = options.fix.map(|_| Vec::new());
        if let Some(least_safe) = options.fix.filter(|_| !has_failed(&errors)) {
            let hide = |findings: &mut Vec<Finding>| {
                if let Some(baseline) = &baseline {
                    baseline.apply(findings, false);
                }
                if let Some(old) = &old {
                    old.hide(project, findings);
                }
                findings.retain(|one| options.fix_only.is_none() || one.path == options.fix_only);
            };
            match Box::pin(fixing::fix(self, least_safe, &hide, &mut outcome)).await {
                Ok(applied) => fixed = Some(applied),
                Err(failure) => errors.push(Finding::error(
                    "run/fix",
                    format!("nothing was fixed: {}", failure.message),
                )),
            }
        }
        let mut findings = outcome.findings;
        let baseline = baseline.and_then(|mut baseline| {
            if options.baseline == BaselineUse::Update && !has_failed(&errors) {
                let least = options.fail_on.min(Level::Warning);
                let updated = baseline.update(&project.disk, &findings, least, is_whole);
                errors.extend(updated.err().map(|finding| *finding));
            }
            baseline.apply(&mut findings, is_whole)
        });
        let old_findings = old.map(|old| old.hide(project, &mut findings));
        let writes = run.writes();
        let status = if has_failed(&errors) {
            RunStatus::Failed
        } else if findings.iter().any(|finding| finding.level >= options.fail_on)
            || (options.mode.is_check() && !writes.is_empty())
        {
            RunStatus::Findings
        } else {
            RunStatus::Ok
        };
        findings.splice(..0, errors);
        let steps = plan.graph.node_weights().zip(&outcome.states);
        Report {
            workflow: plan.name.clone(),
            status,
            outputs: outcome.outputs,
            summary: outcome.summary,
            findings,
            writes,
            steps: steps.map(|(step, state)| (step.id.clone(), StepReport::of(state))).collect(),
            usage: run.usage.totals().usage,
            answered_by: run.usage.answered_by(),
            estimates: match options.mode.is_dry_run() {
                true => price::by_step(run, plan, &outcome.states),
                false => Vec::new(),
            },
            shard: options.mode.shard(),
            baseline,
            old_findings,
            fixed,
            printed: outcome.printed,
        }
    }
}
