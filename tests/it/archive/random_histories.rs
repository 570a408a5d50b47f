//! Random edits, branches, merges, rebases and archives, against one rule: no archive removes or restores
//! words that the entry's author never saw changed.
//!
//! A requirement is one line of numbered sentences. Each wording of an entry ends in a new sentence,
//! whose number tells the test what that wording's author saw, wherever git has carried it since.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};
use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use super::bases::{SPEC, requirement, spec};
use crate::support::{Project, slow_cases};

const NAMES: [&str; 2] = ["Boil", "Pour"];
const BRANCHES: [&str; 3] = ["main", "one", "two"];

/// The choices that one step of a history makes, in order. They are drawn in advance, although what
/// they choose among depends on the steps before, so that a failing history can shrink.
#[derive(Debug, Default)]
struct Choices(Vec<Index>);

impl Choices {
    /// As many as any step takes.
    const COUNT: usize = 9;

    fn below(&mut self, end: usize) -> usize {
        self.0.pop().unwrap().index(end)
    }

    fn bool(&mut self) -> bool {
        self.below(2) == 1
    }

    fn among<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }
}

/// What the author of one wording knew.
#[derive(Clone)]
struct Knowledge {
    /// The requirement as they last read it.
    seen: Vec<u32>,
    /// The sentences that they wrote themselves.
    own: Vec<u32>,
}

struct World {
    project: Project,
    choices: Choices,
    last_number: u32,
    authors: HashMap<u32, Knowledge>,
    log: Vec<String>,
    passed: usize,
    refused: usize,
}

fn block(name: &str, sentences: &[u32]) -> String {
    let text = sentences.iter().map(|n| format!("Part{n} SHALL do{n} task{n} by{n} rule{n}."));
    requirement(name, &text.collect::<Vec<_>>().join(" "))
}

/// The line of sentences under a requirement's header.
fn line_of<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().skip_while(|line| *line != format!("### Requirement: {name}")).nth(1)
}

fn sentences(text: &str, name: &str) -> Option<Vec<u32>> {
    let words = line_of(text, name)?.split(' ');
    Some(words.filter_map(|word| word.strip_prefix("Part")?.parse().ok()).collect())
}

fn delta_path(change: &str) -> String {
    format!("openspec/changes/{change}/specs/kettle/spec.md")
}

impl World {
    fn new() -> Self {
        let requirements = block(NAMES[0], &[1, 2]) + &block(NAMES[1], &[3, 4]);
        let start = "@1600000000 +0000";
        let project = Project::new().env("GIT_AUTHOR_DATE", start).env("GIT_COMMITTER_DATE", start);
        let project = project.file(SPEC, &spec(&requirements)).committed();
        for branch in &BRANCHES[1..] {
            project.git(&format!("branch {branch}"));
        }
        Self {
            project,
            choices: Choices::default(),
            last_number: 4,
            authors: HashMap::new(),
            log: Vec::new(),
            passed: 0,
            refused: 0,
        }
    }

    fn number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    fn current(&self, name: &str) -> Vec<u32> {
        sentences(&self.project.read(SPEC), name).unwrap()
    }

    fn changes(&self) -> Vec<String> {
        let folders = fs::read_dir(self.project.path("openspec/changes")).into_iter().flatten();
        let ids = folders.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let ids: BTreeSet<String> = ids.filter(|id| self.project.has(&delta_path(id))).collect();
        ids.into_iter().collect()
    }

    fn set_line(&self, path: &str, name: &str, new: &[u32]) {
        let text = self.project.read(path);
        let old = line_of(&text, name).unwrap();
        self.project.edit(path, old, line_of(&block(name, new), name).unwrap());
    }

    /// Adds a sentence of the author's own to `kept`, and notes what they knew.
    fn author(&mut self, mut kept: Vec<u32>, mut knowledge: Knowledge) -> Vec<u32> {
        let number = self.number();
        kept.push(number);
        knowledge.own.push(number);
        self.authors.insert(number, knowledge);
        kept
    }

    fn edit_spec(&mut self, name: &str) {
        let mut text = self.current(name);
        if text.len() > 1 && self.choices.bool() {
            // Recent sentences are struck most often, which brings earlier texts back.
            let newest = (0..text.len()).max_by_key(|&at| text[at]).unwrap();
            text.remove(if self.choices.bool() { newest } else { self.choices.below(text.len()) });
        } else {
            let (place, number) = (self.choices.below(text.len() + 1), self.number());
            text.insert(place, number);
        }
        self.log.push(format!("spec: {name} is {text:?}"));
        self.set_line(SPEC, name, &text);
    }

    fn write_change(&mut self, name: &str) {
        let seen = self.current(name);
        let mut kept = seen.clone();
        if self.choices.bool() {
            kept.remove(self.choices.below(kept.len()));
        }
        let text = self.author(kept, Knowledge { seen, own: Vec::new() });
        let id = format!("c{}", self.last_number);
        self.log.push(format!("{id}: new, {name} is {text:?}"));
        let delta = format!("## MODIFIED Requirements\n\n{}", block(name, &text));
        self.project.write(&delta_path(&id), delta);
    }

    /// A change's entry: the requirement's name, the wording and what its author knew.
    fn entry(&self, change: &str) -> (&'static str, Vec<u32>, Knowledge) {
        let delta = self.project.read(&delta_path(change));
        let found = NAMES.iter().find_map(|name| Some((*name, sentences(&delta, name)?)));
        let (name, text) = found.unwrap();
        let knowledge = self.authors[text.last().unwrap()].clone();
        (name, text, knowledge)
    }

    fn edit_entry(&mut self, change: &str, reads_spec: bool) {
        let (name, mut text, mut knowledge) = self.entry(change);
        if reads_spec {
            knowledge.seen = self.current(name);
            let own = knowledge.own.iter().filter(|one| !knowledge.seen.contains(one));
            text = knowledge.seen.iter().chain(own).copied().collect();
        }
        let text = self.author(text, knowledge);
        self.log.push(format!("{change}: {name} is {text:?}, having read the spec: {reads_spec}"));
        self.set_line(&delta_path(change), name, &text);
    }

    fn rearrange(&mut self, change: &str) {
        let (folder, path) = (format!("openspec/changes/{change}"), delta_path(change));
        let text = self.project.read(&path);
        let other = format!("c{}", self.number());
        let choice = self.choices.below(4);
        self.log.push(format!("{change}: rearranged in way {choice}, perhaps to {other}"));
        match choice {
            0 => self.project.rename(&folder, &format!("openspec/changes/{other}")),
            1 => self.project.write(&path, format!("{text}\n")),
            _ => {
                self.project.remove(&folder);
                self.project.commit();
                let name = self.choices.among(&NAMES);
                self.edit_spec(name);
                self.project.commit();
                self.project.write(&delta_path(if choice == 2 { change } else { &other }), text);
            }
        }
    }

    fn merge(&mut self) {
        let branch = self.choices.among(&BRANCHES);
        let side = self.choices.among(&["ours", "theirs"]);
        let way = match self.choices.below(6) {
            0 => "merge --squash",
            1 => "rebase",
            _ => "merge --no-commit --no-ff",
        };
        if self.project.try_git(&format!("{way} -X {side} {branch}")).code == Some(0) {
            self.log.push(format!("{way} {branch}, preferring {side}"));
        } else {
            self.project.try_git("rebase --abort");
            self.project.git("reset -q --hard");
        }
    }

    fn step(&mut self) {
        let name = self.choices.among(&NAMES);
        let changes = self.changes();
        let change = if changes.is_empty() { None } else { Some(self.choices.among(&changes)) };
        match (self.choices.below(16), change) {
            (0..=2, _) => self.edit_spec(name),
            (3..=5, _) => {
                let branch = self.choices.among(&BRANCHES);
                self.log.push(format!("on {branch}"));
                self.project.git(&format!("checkout -q {branch}"));
                self.merge();
            }
            (6, _) => self.merge(),
            (7..=8, _) | (_, None) => self.write_change(name),
            (9, Some(change)) => self.edit_entry(&change, false),
            (10..=11, Some(change)) => self.edit_entry(&change, true),
            (12..=13, Some(change)) => self.rearrange(&change),
            (_, Some(change)) => {
                let is_safe = self.is_safe(&change);
                if self.project.run(&format!("run archive change={change}")).code == Some(0) {
                    self.log.push(format!("{change}: archived"));
                    assert!(is_safe, "{}", self.log.join("\n"));
                }
            }
        }
        // Judging before the commit covers unfinished merges and uncommitted files.
        let judges_first = self.choices.bool();
        if judges_first {
            self.judge();
        }
        self.project.commit();
        if !judges_first {
            self.judge();
        }
    }

    fn is_safe(&self, change: &str) -> bool {
        let (name, text, Knowledge { seen, own }) = self.entry(change);
        let current = self.current(name);
        let removes_unseen = current.iter().any(|one| !text.contains(one) && !seen.contains(one));
        let restores = text.iter().any(|one| !current.contains(one) && !own.contains(one));
        !removes_unseen && !restores
    }

    fn judge(&mut self) {
        let audit = self.project.run("tools call openspec.audit").exits(0).json();
        for standing in audit["changes"].as_array().unwrap() {
            let change = standing["id"].as_str().unwrap();
            let refusals = standing["refused_by"].as_array().unwrap();
            if !self.project.has(&delta_path(change)) {
                continue;
            }
            if refusals.contains(&"audit/stale-base".into()) {
                self.refused += 1;
                // The opposite fault: the author has read this very text, and keeps all of it.
                let (name, text, Knowledge { seen, own }) = self.entry(change);
                let is_fresh = seen == self.current(name)
                    && text.starts_with(&seen)
                    && own.iter().all(|one| !self.was_in_spec(*one));
                assert!(!is_fresh, "{change} is refused\n{}", self.log.join("\n"));
            } else {
                self.passed += 1;
                assert!(self.is_safe(change), "{change} passes\n{}", self.log.join("\n"));
            }
        }
    }

    fn was_in_spec(&self, sentence: u32) -> bool {
        let log = format!("log --all --full-history --format=%h -Srule{sentence}. -- {SPEC}");
        !self.project.git(&log).stdout.is_empty()
    }
}

#[test]
fn no_archive_undoes_an_edit_that_the_author_never_saw() {
    let (passed, refused) = (Cell::new(0), Cell::new(0));
    let choices = vec(any::<Index>(), Choices::COUNT).prop_map(Choices);
    proptest!(slow_cases(7), |(history in vec(choices, 1..60))| {
        let mut world = World::new();
        for (step, choices) in history.into_iter().enumerate() {
            world.choices = choices;
            // Some commits share a second and some do not, and the real clock has no say in which.
            let time = format!("@{} +0000", 1_600_000_000 + step / 3);
            world.project =
                world.project.env("GIT_AUTHOR_DATE", &time).env("GIT_COMMITTER_DATE", &time);
            world.step();
        }
        passed.update(|count| count + world.passed);
        refused.update(|count| count + world.refused);
    });
    let (passed, refused) = (passed.get(), refused.get());
    assert!(passed > 20 && refused > 20, "only {passed} passed and {refused} were refused");
}
