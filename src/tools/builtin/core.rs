use std::num::NonZeroUsize;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::Builtin;
use super::house_fix::DraftFix;
use crate::finding::{Details, Finding, Findings, Level, Related};
use crate::text::FileRange;
use crate::tools::{Failure, ToolContext};
use crate::workspace::{View, path};

/// Return `value`, so that a template's result has a name and is worked out once.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Echo {
    /// Any value.
    value: Value,
}

impl Builtin for Echo {
    const NAME: &'static str = "core.value";
    type Output = Value;

    async fn run(self, _: ToolContext<'_>) -> Result<Value, Failure> {
        Ok(self.value)
    }
}

/// Fail the step with a message.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fail {
    /// What went wrong.
    message: String,
}

impl Builtin for Fail {
    const NAME: &'static str = "core.fail";
    type Output = Value;

    async fn run(self, _: ToolContext<'_>) -> Result<Value, Failure> {
        Err(self.message.into())
    }
}

/// Report findings. The step succeeds, and their levels decide the run's exit status.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Report {
    /// What was found; an empty list if nothing was.
    findings: Vec<Draft>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Draft {
    /// What is wrong.
    message: String,
    /// The name of the rule that it breaks, such as `house/owner`. The default is `core/report`.
    rule: Option<String>,
    /// The default is `error`.
    level: Option<Level>,
    /// The file, from the project's root.
    path: Option<String>,
    /// The line, counted from 1.
    line: Option<NonZeroUsize>,
    /// Identifies the finding whatever its line and wording. The default is `RULE:PATH`.
    key: Option<String>,
    /// How to fix it.
    hint: Option<String>,
    /// Lets a finding from another step be reported as it is.
    #[serde(default)]
    unverified: bool,
    /// The part of the file that is at fault. The default is the text of `line`.
    range: Option<FileRange>,
    /// Other places that explain it.
    related: Option<Vec<Related>>,
    /// Edits that would mend it.
    fix: Option<DraftFix>,
}

impl Builtin for Report {
    const NAME: &'static str = "core.report";
    type Output = Findings;

    async fn run(self, call: ToolContext<'_>) -> Result<Findings, Failure> {
        let findings = self.findings.into_iter().map(|draft| draft.complete(call.view));
        Ok(Findings { findings: findings.collect::<Result<_, _>>().map_err(Failure::refused)? })
    }

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }
}

impl Draft {
    fn complete(self, view: &View) -> Result<Finding, String> {
        let line = self.line.map(NonZeroUsize::get);
        if let Some(FileRange { start, .. }) = self.range {
            if self.path.is_none() {
                return Err("a finding with a `range` needs a `path`".into());
            }
            if line.is_some_and(|line| line != start.line) {
                return Err("a finding's `range` must start on its `line`; leave `line` out".into());
            }
        }
        let fix = self.fix.map(|fix| fix.complete(view, self.path.as_deref(), line)).transpose()?;
        let related = self.related.unwrap_or_default();
        let mut details =
            Details { range: self.range, related, fix: fix.map(Arc::new), ..Details::default() };
        for written in details.paths_mut() {
            *written = path::normalize(written)?;
        }
        let rule = self.rule.unwrap_or_else(|| "core/report".into());
        let mut finding = Finding::new(self.level.unwrap_or(Level::Error), rule, self.message);
        if let Some(written) = self.path {
            finding = finding.at(&path::normalize(&written).unwrap_or(written), None);
        }
        let key = self.key.unwrap_or(finding.key);
        Ok(Finding {
            key,
            line: line.or(self.range.map(|range| range.start.line)),
            details: Box::new(details),
            hint: self.hint,
            unverified: self.unverified,
            ..finding
        })
    }
}
