//! `--new`: the findings that the base commit has too, which then neither show nor fail the run.

use tokio::task::JoinHandle;

use super::Project;
use super::recheck::Recheck;
use crate::event::{Event, Origin};
use crate::finding::{Finding, Known, match_up};
use crate::workspace::git::{self, Changed, Comparison};

pub(super) struct OldFindings {
    known: Vec<Known>,
    changed: Vec<Changed>,
    excuses_untouched: bool,
}

/// Git's answer to what has changed, which is on its way.
pub(super) type Comparing = JoinHandle<Result<Comparison, String>>;

impl OldFindings {
    pub fn compare(project: &Project) -> Comparing {
        let disk = project.disk.clone();
        tokio::task::spawn_blocking(move || disk.scope().compare(disk.repository()))
    }

    /// The base is checked with today's config and workflow. A step that cannot be run there finds
    /// nothing, so all that it finds now counts as new. `current` are this run's findings.
    pub async fn read(
        recheck: Recheck<'_>,
        comparing: Comparing,
        current: &[Finding],
    ) -> Result<Self, String> {
        let (disk, excuses_untouched) =
            (&recheck.run.project.disk, recheck.run.options.excuses_untouched);
        let Comparison { base, files: changed } =
            comparing.await.map_err(|cause| cause.to_string())??;
        if changed.is_empty() && !disk.scope().is_narrow() {
            let message = "nothing differs from the last commit, so nothing is new; `--since REF` compares a branch";
            recheck.run.emit(&Origin::outermost("new"), &Event::Warning { message });
        }
        // Before the first commit, the base is the empty tree.
        if current.is_empty() || git::commit_of(disk.repository(), &base).is_none() {
            return Ok(Self { known: Vec::new(), changed, excuses_untouched });
        }
        let found = recheck.at_revision(&base).await?.findings;
        let known = found.iter().map(|finding| {
            let mut known = Known::from(finding);
            let moved = changed.iter().find(|one| one.from.is_some() && one.from == finding.path);
            if let Some(Changed { from: Some(from), path, .. }) = moved {
                known.key = known.key.replacen(from, path, 1);
            }
            known
        });
        Ok(Self { known: known.collect(), changed, excuses_untouched })
    }

    /// Takes the old findings out, and returns how many there were.
    pub fn hide(&self, project: &Project, findings: &mut Vec<Finding>) -> usize {
        let before = findings.len();
        let mut is_known = match_up(&self.known, findings).is_known.into_iter();
        findings
            .retain(|one| is_known.next() != Some(true) || !Known::from(one).can_be_baselined());
        let paths = self.changed.iter().flat_map(|one| one.from.iter().chain([&one.path]));
        project.domain.excuse(
            project,
            findings,
            &paths.map(String::as_str).collect::<Vec<_>>(),
            self.excuses_untouched,
        );
        before - findings.len()
    }
}
