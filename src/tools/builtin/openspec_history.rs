//! The tools that look at the archive, at a period of time, and at other branches.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Builtin;
use super::openspec_roots::{chosen, roots};
use crate::adr::{self, Log};
use crate::finding::{self, Finding, Findings};
use crate::openspec::Tree;
use crate::openspec::collisions::{self, Collision};
use crate::openspec::past::{self, Activity, ArchivedChange, Work};
use crate::text::glob::{self, Globs};
use crate::tools::{Failure, ToolContext};
use crate::workspace::git::history::work_on_branches;
use crate::workspace::{Period, git};

/// The files of these roots, for a watcher to listen to.
fn files_of(trees: &[Tree]) -> Result<Globs, String> {
    Globs::trees(trees.iter().map(|tree| glob::literal(&tree.root.folder)))
}

/// List the archived changes, oldest first, each with its reason and its requirements. Under `--since`, only those archived since then.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Archived {}

impl Builtin for Archived {
    const NAME: &'static str = "openspec.archived";
    type Output = Vec<ArchivedChange>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        call.read(|call| {
            let (roots, period) = (roots(call)?, Period::of(call.view, None)?);
            let mut all = Vec::new();
            for tree in chosen(&roots, call)? {
                all.extend(past::list(&tree, period.as_ref())?);
            }
            all.sort_by(|a, b| a.date.cmp(&b.date));
            Ok(all)
        })
        .await
    }
}

/// Say which changes were opened, finished, archived and left untouched during a period, and whose each is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListActivity {
    /// A revision, a day or a duration, for a run that has no `--since`.
    since: String,
}

impl Builtin for ListActivity {
    const NAME: &'static str = "openspec.activity";
    type Output = Activity;

    async fn run(self, call: ToolContext<'_>) -> Result<Activity, Failure> {
        call.read(move |call| {
            let (roots, mut activity) = (roots(call)?, Activity::default());
            let trees = chosen(&roots, call)?;
            if let Some(period) = Period::of(call.view, Some(&self.since))? {
                activity.since = period.scope.since.clone().unwrap_or_default();
                activity.first_day.clone_from(&period.first_day);
                let changed = call.view.compare(&period.scope, &files_of(&trees)?)?.files;
                for tree in &trees {
                    past::add_activity(&mut activity, tree, &period, &changed)?;
                }
            }
            Ok(activity)
        })
        .await
    }
}

/// Report what archived changes say and the specs lack, and the specs that were edited with no change. It judges what is new under `--staged` or `--since`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AuditArchive {
    /// Judge every archived change, however old.
    #[serde(default)]
    all: bool,
}

impl Builtin for AuditArchive {
    const NAME: &'static str = "openspec.audit_archive";
    type Output = Findings;

    async fn run(self, call: ToolContext<'_>) -> Result<Findings, Failure> {
        if !self.all && !call.view.scope().is_narrow() {
            return Ok(Findings { findings: Vec::new() });
        }
        call.read(move |call| {
            let (view, roots) = (call.view, roots(call)?);
            let trees = chosen(&roots, call)?;
            let mut compared = None;
            if view.scope().is_narrow() {
                let git::Comparison { base, files } =
                    view.compare(view.scope(), &files_of(&trees)?)?;
                let changed = view.visible(&files, |file| file.ends_with("/spec.md"));
                if !changed.is_empty() {
                    let archives = Vec::from_iter(trees.iter().map(|tree| &*tree.root.archive));
                    let merged =
                        git::history::moved_by_merges(view.repository(), &base, &archives)?;
                    compared = Some((view.at_revision(&base)?, changed, merged));
                }
            }
            let work =
                compared.as_ref().map(|(then, changed, merged)| Work { then, changed, merged });
            let mut findings = Vec::new();
            for tree in &trees {
                let mut found = past::audit(tree, work.as_ref(), self.all)?;
                tree.apply_own_rules(&mut found);
                findings.extend(found);
            }
            finding::sort(&mut findings);
            Ok(Findings { findings })
        })
        .await
    }

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }
}

/// Find the changes on other branches that touch the same requirements as ours, and the decision numbers that are taken twice. Nothing is fetched or checked out.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Collisions {
    /// Only the branches whose name matches this pattern, in which `*` stands for any text.
    branches: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Collided {
    /// How many branches have commits that this one lacks.
    branches: usize,
    requirements: Vec<Collision>,
    decisions: Vec<adr::Collision>,
}

impl Builtin for Collisions {
    const NAME: &'static str = "openspec.collisions";
    type Output = Collided;

    async fn run(self, call: ToolContext<'_>) -> Result<Collided, Failure> {
        call.read(move |call| {
            let roots = roots(call)?;
            let (trees, log) = (chosen(&roots, call)?, Log::whole(call.view, call.config));
            let folders = log.folders();
            let paths = trees.iter().map(|tree| &tree.root.changes).chain(&folders);
            let paths: Vec<&str> = paths.map(String::as_str).collect();
            let branches =
                work_on_branches(call.view.repository(), self.branches.as_deref(), &paths)?;
            let mut requirements = Vec::new();
            for tree in &trees {
                requirements.extend(collisions::find(tree, &branches)?);
            }
            let decisions = adr::collisions(call.view, &log, &branches)?;
            Ok(Collided {
                branches: branches.iter().map(|one| one.names.len()).sum(),
                requirements,
                decisions,
            })
        })
        .await
    }
}
