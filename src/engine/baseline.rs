//! The baseline: findings that a project has accepted for now, so that only new ones fail a run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{BaselineUse, Run};
use crate::config::BASELINE_FILE;
use crate::finding::{Finding, Known, Level, Matching, match_up};
use crate::storage::versioned::{self, Unreadable};
use crate::workflow::Plan;
use crate::workspace::ProjectFs;

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct File {
    version: u64,
    /// The accepted findings. A section's key is a workflow's name, followed by the inputs that
    /// differ from their defaults.
    workflows: BTreeMap<String, Vec<Known>>,
}

pub struct Baseline {
    file: File,
    section: String,
    /// The sections that apply while the run has none of its own: its workflow's, and those it calls.
    related: Vec<String>,
    was_updated: bool,
}

/// What the baseline did to a run's findings.
#[derive(Serialize)]
pub struct Baselined {
    pub hidden: usize,
    /// The entries that the run looked for and did not find.
    pub fixed: Vec<Known>,
    pub updated: bool,
}

fn refusal(message: String, hint: &str) -> Box<Finding> {
    Box::new(Finding::error("run/baseline", message).at(BASELINE_FILE, None).hint(hint))
}

impl File {
    fn read(disk: &ProjectFs) -> Result<Self, Box<Finding>> {
        let mend = "restore it from git, or delete it and run with `--update-baseline`";
        let source =
            disk.source(BASELINE_FILE).map_err(|error| refusal(error.to_string(), mend))?;
        let Some(source) = source else {
            return Ok(Self { version: VERSION, workflows: BTreeMap::new() });
        };
        versioned::parse(source.text.as_bytes(), VERSION).map_err(|why| match why {
            Unreadable::Newer => {
                refusal("the baseline is from a newer specloom".into(), "upgrade specloom")
            }
            Unreadable::Damaged(cause) => {
                refusal(format!("the baseline is damaged: {cause}"), mend)
            }
        })
    }
}

impl Baseline {
    pub fn open(
        run: &Run,
        plan: &Plan,
        chosen: &Map<String, Value>,
    ) -> Result<Option<Self>, Box<Finding>> {
        if run.options.baseline == BaselineUse::Ignore {
            return Ok(None);
        }
        let inputs = chosen.iter().map(|(name, value)| format!(" {name}={value}"));
        let called = run.program.plans.keys().filter(|name| **name != plan.name);
        Ok(Some(Self {
            file: File::read(&run.project.disk)?,
            section: [plan.name.clone()].into_iter().chain(inputs).collect(),
            related: called.chain([&plan.name]).cloned().collect(),
            was_updated: false,
        }))
    }

    /// A run that is not whole only adds, since what it did not look at may still be there.
    pub fn update(
        &mut self,
        disk: &ProjectFs,
        findings: &[Finding],
        least: Level,
        is_whole: bool,
    ) -> Result<(), Box<Finding>> {
        let findings: Vec<Finding> =
            findings.iter().filter(|one| one.level >= least).cloned().collect();
        let updated = disk.update_source(BASELINE_FILE, || {
            // Read again under the lock, as another run may have updated its section meanwhile.
            self.file = File::read(disk)?;
            let mut entries: Vec<Known> = findings.iter().map(Known::from).collect();
            if let Some(earlier) = self.file.workflows.get(&self.section).filter(|_| !is_whole) {
                let gone = match_up(earlier, &findings).gone;
                entries.extend(gone.into_iter().map(|index| earlier[index].clone()));
            }
            entries.retain(Known::can_be_baselined);
            entries.sort();
            self.file.workflows.insert(self.section.clone(), entries);
            Ok::<_, Box<Finding>>(
                serde_json::to_string_pretty(&self.file).unwrap_or_default() + "\n",
            )
        });
        self.was_updated =
            updated.map_err(|error| refusal(error.to_string(), "the baseline is as it was"))??;
        Ok(())
    }

    /// Takes the listed findings out. None if no section applies.
    pub fn apply(&self, findings: &mut Vec<Finding>, is_whole: bool) -> Option<Baselined> {
        let sections = &self.file.workflows;
        let own = sections.get(&self.section);
        let mut entries = own.cloned().or_else(|| {
            let related = self.related.iter().filter_map(|name| sections.get(name).cloned());
            related.reduce(|all, more| [all, more].concat())
        })?;
        entries.retain(Known::can_be_baselined);
        let Matching { is_known, gone } = match_up(&entries, findings);
        let before = findings.len();
        let mut is_known = is_known.into_iter();
        findings.retain(|_| is_known.next() != Some(true));
        let fixed = gone.into_iter().filter(|_| is_whole && own.is_some());
        Some(Baselined {
            hidden: before - findings.len(),
            fixed: fixed.map(|index| entries[index].clone()).collect(),
            updated: self.was_updated,
        })
    }
}
