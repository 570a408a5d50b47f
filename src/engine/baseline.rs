//! The baseline: findings that a project has accepted for now, so that only new ones fail a run.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{BaselineUse, Project, Run};
use crate::config::BASELINE_FILE;
use crate::finding::{Finding, Known, Level, Matching, match_up};
use crate::storage::versioned::{self, Unreadable};
use crate::text::markdown::conflict::{self, Sides};
use crate::text::merge::Versions;
use crate::workflow::Plan;
use crate::workspace::{Error, ProjectFs, path};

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
    /// The baselines of the packages that have their own, each with its path and `/`.
    packages: Vec<(String, File)>,
    section: String,
    /// The sections that apply while the run has none of its own: its workflow's, and those it calls.
    related: Vec<String>,
    /// Whether a package's baseline may have a merge conflict, as in a preview of `--fix`.
    mends: bool,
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

fn refusal(file: &str, message: String, hint: &str) -> Box<Finding> {
    Box::new(Finding::error("run/baseline", message).at(file, None).hint(hint))
}

impl File {
    fn empty() -> Self {
        Self { version: VERSION, workflows: BTreeMap::new() }
    }

    /// `package` is the folder whose baseline it is. If the caller `mends` it, a conflicted file
    /// gives the entries of both sides.
    fn read(disk: &ProjectFs, package: &str, mends: bool) -> Result<Self, Box<Finding>> {
        let file = path::join(package, BASELINE_FILE);
        let refusal = |message, hint| refusal(&file, message, hint);
        let mend = "restore it from git, or delete it and run with `--update-baseline`";
        let source = disk.source(&file).map_err(|error| refusal(error.to_string(), mend))?;
        let Some(source) = source else { return Ok(Self::empty()) };
        if let Some(Sides { ours, theirs, .. }) = conflict::sides(&source.text)
            && let Some(both) = Self::merged(Versions { base: "", ours: &ours, theirs: &theirs })
        {
            let message = "the baseline has a merge conflict".to_owned();
            let hint = "`--update-baseline` mends it, and during the merge so does `--fix`";
            return if mends { Ok(both) } else { Err(refusal(message, hint)) };
        }
        versioned::parse(source.text.as_bytes(), VERSION).map_err(|why| match why {
            Unreadable::Newer => {
                refusal("the baseline is from a newer specloom".into(), "upgrade specloom")
            }
            Unreadable::Damaged(cause) => {
                refusal(format!("the baseline is damaged: {cause}"), mend)
            }
        })
    }

    /// An entry is kept if a side has added it, or neither has dropped it. An empty text is no file.
    fn merged(texts: Versions<&str>) -> Option<Self> {
        let files = texts.map(|text| match text {
            "" => Some(Self::empty()),
            text => versioned::parse::<Self>(text.as_bytes(), VERSION).ok(),
        });
        let files = files.transpose()?;
        let mut merged = Self::empty();
        for section in files.ours.workflows.keys().chain(files.theirs.workflows.keys()) {
            let times = files.each_ref().map(|file| {
                let mut times: BTreeMap<&Known, usize> = BTreeMap::new();
                for entry in file.workflows.get(section).into_iter().flatten() {
                    *times.entry(entry).or_default() += 1;
                }
                times
            });
            let mut entries = Vec::new();
            for &entry in BTreeSet::from_iter(times.ours.keys().chain(times.theirs.keys())) {
                let times = times.each_ref().map(|all| all.get(entry).copied().unwrap_or(0));
                let kept = times.settled().unwrap_or(times.ours.max(times.theirs));
                entries.extend(std::iter::repeat_n(entry.clone(), kept));
            }
            merged.workflows.insert(section.clone(), entries);
        }
        Some(merged)
    }

    fn to_text(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }
}

/// The three-way merge of a baseline. None if one of the texts cannot be read.
pub fn merge(texts: Versions<&str>) -> Option<String> {
    File::merged(texts).map(|file| file.to_text())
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
        let previews_fix = run.options.fix.is_some() && run.options.mode.is_preview();
        let mends = run.options.baseline == BaselineUse::Update || previews_fix;
        Ok(Some(Self {
            file: File::read(&run.project.disk, "", mends)?,
            mends: previews_fix,
            packages: Vec::new(),
            section: [plan.name.clone()].into_iter().chain(inputs).collect(),
            related: called.chain([&plan.name]).cloned().collect(),
            was_updated: false,
        }))
    }

    /// Reads the baselines of the packages in which something was found.
    pub fn add_packages(
        &mut self,
        project: &Project,
        findings: &[Finding],
    ) -> Result<(), Box<Finding>> {
        let files = findings.iter().filter_map(|finding| finding.path.as_deref());
        let folders: BTreeSet<&str> = files.flat_map(|file| path::upwards(file).skip(1)).collect();
        for folder in folders {
            // A finding's path may be any text, so one that leads nowhere is no error.
            let has_baseline = || {
                let source = project.disk.source(&path::join(folder, BASELINE_FILE));
                matches!(source, Ok(Some(_)) | Err(Error::NotText { .. }))
            };
            if !folder.is_empty()
                && project.domain.may_be_package(folder)
                && path::normalize(folder).is_ok_and(|normal| normal == folder)
                && has_baseline()
            {
                let file = File::read(&project.disk, folder, self.mends)?;
                self.packages.push((path::join(folder, ""), file));
            }
        }
        Ok(())
    }

    /// Stores the findings of the level `least` or higher in the run's section. A run that is
    /// not whole only adds entries, since what it did not look at may still be there.
    pub fn update(
        &mut self,
        disk: &ProjectFs,
        findings: &[Finding],
        least: Level,
        is_whole: bool,
    ) -> Result<(), Box<Finding>> {
        let mut findings: Vec<Finding> =
            findings.iter().filter(|one| one.level >= least).cloned().collect();
        self.apply_packages(&mut findings);
        let updated = disk.update_source(BASELINE_FILE, || {
            // Read again under the lock, as another run may have updated its section meanwhile.
            self.file = File::read(disk, "", true)?;
            let mut entries: Vec<Known> = findings.iter().map(Known::from).collect();
            if let Some(earlier) = self.file.workflows.get(&self.section).filter(|_| !is_whole) {
                let gone = match_up(earlier, &findings).gone;
                entries.extend(gone.into_iter().map(|index| earlier[index].clone()));
            }
            entries.retain(Known::can_be_baselined);
            entries.sort();
            self.file.workflows.insert(self.section.clone(), entries);
            Ok::<_, Box<Finding>>(self.file.to_text())
        });
        self.was_updated = updated.map_err(|error| {
            refusal(BASELINE_FILE, error.to_string(), "the baseline is as it was")
        })??;
        Ok(())
    }

    /// Takes the listed findings out. None if no section applies.
    pub fn apply(&self, findings: &mut Vec<Finding>, is_whole: bool) -> Option<Baselined> {
        let before = findings.len();
        let entries = self.entries_in(&self.file);
        let mut fixed = Vec::new();
        if let Some(entries) = &entries {
            let Matching { is_known, gone } = match_up(entries, findings);
            let mut is_known = is_known.into_iter();
            findings.retain(|_| is_known.next() != Some(true));
            if is_whole && self.file.workflows.contains_key(&self.section) {
                fixed.extend(gone.into_iter().map(|index| entries[index].clone()));
            }
        }
        self.apply_packages(findings);
        let hidden = before - findings.len();
        (entries.is_some() || hidden > 0).then_some(Baselined {
            hidden,
            fixed,
            updated: self.was_updated,
        })
    }

    /// A package's baseline was written with paths and ids that start at the package, so both sides
    /// are compared without its path.
    fn apply_packages(&self, findings: &mut Vec<Finding>) {
        for (prefix, file) in &self.packages {
            let local = |text: &str| text.replace(prefix.as_str(), "");
            let mut entries = self.entries_in(file).unwrap_or_default();
            for entry in &mut entries {
                (entry.key, entry.message) = (local(&entry.key), local(&entry.message));
            }
            let inside = findings.iter().filter(|finding| is_below(prefix, finding));
            let inside: Vec<Finding> = inside
                .map(|one| Finding {
                    key: local(&one.key),
                    message: local(&one.message),
                    ..one.clone()
                })
                .collect();
            let mut is_known = match_up(&entries, &inside).is_known.into_iter();
            findings.retain(|one| !is_below(prefix, one) || is_known.next() != Some(true));
        }
    }

    /// None if no section of `file` applies.
    fn entries_in(&self, file: &File) -> Option<Vec<Known>> {
        let sections = &file.workflows;
        let mut entries = sections.get(&self.section).cloned().or_else(|| {
            let related = self.related.iter().filter_map(|name| sections.get(name).cloned());
            related.reduce(|all, more| [all, more].concat())
        })?;
        entries.retain(Known::can_be_baselined);
        Some(entries)
    }
}

fn is_below(prefix: &str, finding: &Finding) -> bool {
    finding.path.as_ref().is_some_and(|path| path.starts_with(prefix))
}
