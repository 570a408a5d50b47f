//! Three branches propose, archive, merge and rebase at random. No text may be lost without a finding,
//! and no archive may be reported whose text is all there.
//!
//! Each change brings one word that nothing else has, so that its text can be followed.

use std::cell::Cell;
use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::fix::{SPEC, added};
use crate::support::slow_cases;

const BRANCHES: [&str; 3] = ["main", "one", "two"];

#[derive(Debug, Clone, Copy)]
enum Edit {
    AddRequirement,
    AddScenario,
    AddSentence,
    /// Replaces an earlier change's word, on purpose.
    Replace,
}

#[derive(Debug, Clone, Copy)]
enum Resolution {
    /// `--fix`, and our side for what it leaves.
    Fix,
    Ours,
    Theirs,
}

#[derive(Debug, Clone)]
enum Action {
    /// The number chooses a requirement.
    Propose(Edit, usize),
    Archive,
    /// The number chooses the other branch.
    Merge(usize, Resolution),
    Rebase(usize, Resolution),
}

struct Team {
    project: Project,
    /// Each change's word is its name. The value is the word that it replaces.
    changes: BTreeMap<String, Option<String>>,
    lost: usize,
    merges: usize,
}

impl Team {
    fn propose(&mut self, edit: Edit, choice: usize) {
        let word = format!("w{}x", self.changes.len());
        let spec = self.project.read(SPEC);
        let blocks: Vec<&str> = spec.split("### Requirement: ").skip(1).collect();
        let block = format!("### Requirement: {}\n", blocks[choice % blocks.len()].trim_end());
        let statement = block.lines().nth(1).unwrap();
        let is_word = |word: &&str| self.changes.contains_key(*word);
        let replaced =
            statement.split([' ', '.']).find(is_word).filter(|_| matches!(edit, Edit::Replace));
        let delta = match (edit, replaced) {
            (_, Some(old)) => modified(&block.replacen(old, &word, 1)),
            (Edit::AddRequirement, _) => added(&requirement(&word.to_uppercase()).replacen(
                ".\n",
                &format!(" as {word}.\n"),
                1,
            )),
            (Edit::AddScenario, _) => {
                modified(&format!("{block}\n#### Scenario: {word}\n- **THEN** so\n"))
            }
            _ => modified(&block.replacen(
                statement,
                &format!("{statement} {} {word}.", word.to_uppercase()),
                1,
            )),
        };
        self.project.write(&delta_of(&word), delta);
        self.project.write(&format!("openspec/changes/{word}/tasks.md"), "- [x] 1.1 Done\n");
        self.changes.insert(word, replaced.map(str::to_owned));
    }

    /// Returns whether git could be brought to finish.
    fn combine(&mut self, command: &str, other: &str, resolution: Resolution) -> bool {
        let project = &self.project;
        let option = match resolution {
            Resolution::Fix => "",
            Resolution::Ours => " -X ours",
            Resolution::Theirs => " -X theirs",
        };
        let mut output = project.try_git(&format!("{command}{option} {other}"));
        for _ in 0..50 {
            if output.code == Some(0) {
                return true;
            }
            project.run("check --fix");
            let marked = project.try_git("grep -l -e <<<<<<<").stdout;
            marked
                .lines()
                .for_each(|file| drop(project.try_git(&format!("checkout --ours -- {file}"))));
            project.git("add -A");
            output = project.try_git(&format!("{command} --continue"));
        }
        project.try_git(&format!("{command} --abort"));
        false
    }

    /// The archived changes here whose word the spec lacks, though no archived change has replaced it.
    fn lost_words(&self) -> Vec<&String> {
        let (files, spec) = (self.project.snapshot(), self.project.read(SPEC));
        let is_archived = |word: &str| {
            let ending = format!("-{word}/specs/kettle/spec.md");
            files.iter().any(|(path, text)| {
                path.ends_with(&ending) && String::from_utf8_lossy(text).contains(word)
            })
        };
        let is_replaced = |word: &String| {
            self.changes.iter().any(|(new, old)| old.as_ref() == Some(word) && is_archived(new))
        };
        self.changes
            .keys()
            .filter(|word| is_archived(word) && !spec.contains(*word) && !is_replaced(word))
            .collect()
    }

    /// `other` is the branch that was taken in, with the spec that it has.
    fn check(&mut self, other: Option<(&str, String)>) -> Result<(), TestCaseError> {
        let lost = self.lost_words();
        let reported = messages(&self.project, "--since start", "audit/unmerged-archive");
        let names = |message: &String, word: &String| message.contains(&format!("`{word}`"));
        for word in &lost {
            prop_assert!(
                reported.iter().any(|message| names(message, word)),
                "{word} is lost: {reported:?}"
            );
        }
        prop_assert!(
            !lost.is_empty() || reported.is_empty(),
            "nothing is lost: {reported:?}\n{}",
            self.project.read(SPEC)
        );
        if let Some((branch, spec)) = other
            && lost.iter().any(|word| spec.contains(*word))
        {
            let report = self.project.run(&format!("check --since {branch} --format json")).json();
            let rules = column(&report["findings"], "rule");
            let is_reported = ["audit/unmerged-archive", "audit/direct-edit"]
                .iter()
                .any(|rule| rules.contains(rule));
            prop_assert!(is_reported, "{lost:?} would be lost to {branch}");
        }
        self.lost += lost.len();
        Ok(())
    }

    fn act(&mut self, branch: usize, action: &Action) -> Result<(), TestCaseError> {
        self.project.git(&format!("checkout -q {}", BRANCHES[branch]));
        let mut taken_in = None;
        match *action {
            Action::Propose(edit, choice) => {
                self.propose(edit, choice);
                if choice % 3 > 0 {
                    self.project.run("archive-all").exits(0);
                }
            }
            Action::Archive => drop(self.project.run("archive-all").exits(0)),
            Action::Merge(offset, resolution) | Action::Rebase(offset, resolution) => {
                let other = BRANCHES[(branch + offset) % BRANCHES.len()];
                let command = if matches!(action, Action::Merge(..)) { "merge" } else { "rebase" };
                if self.combine(command, other, resolution) {
                    self.merges += 1;
                    taken_in =
                        Some((other, self.project.git(&format!("show {other}:{SPEC}")).stdout));
                }
            }
        }
        self.project.commit();
        if matches!(action, Action::Propose(..)) { Ok(()) } else { self.check(taken_in) }
    }
}

fn actions() -> impl Strategy<Value = Vec<(usize, Action)>> {
    let edit = prop_oneof![
        Just(Edit::AddRequirement),
        Just(Edit::AddScenario),
        Just(Edit::AddSentence),
        Just(Edit::Replace)
    ];
    let resolution = || prop_oneof![1 => Just(Resolution::Fix), 1 => Just(Resolution::Ours), 1 => Just(Resolution::Theirs)];
    let action = prop_oneof![
        6 => (edit, 0..30_usize).prop_map(|(edit, choice)| Action::Propose(edit, choice)),
        1 => Just(Action::Archive),
        3 => (1..3_usize, resolution()).prop_map(|(other, how)| Action::Merge(other, how)),
        2 => (1..3_usize, resolution()).prop_map(|(other, how)| Action::Rebase(other, how)),
    ];
    vec((0..BRANCHES.len(), action), 6..24)
}

#[test]
fn no_text_is_lost_without_a_finding() {
    let (merges, lost) = (Cell::new(0), Cell::new(0));
    proptest!(slow_cases(10), |(has_driver in proptest::bool::weighted(0.3), actions in actions())| {
        let project = repository().env("GIT_EDITOR", "true");
        for branch in &BRANCHES[1..] {
            project.git(&format!("branch {branch}"));
        }
        if has_driver {
            project.run("hook install --merge-driver").exits(0);
        }
        let mut team = Team { project, changes: BTreeMap::new(), lost: 0, merges: 0 };
        for (branch, action) in &actions {
            team.act(*branch, action)?;
        }
        merges.set(merges.get() + team.merges);
        lost.set(lost.get() + team.lost);
    });
    assert!(merges.get() > 0 && lost.get() > 0, "the histories put nothing at stake");
}
