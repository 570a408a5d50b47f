//! Threads and notes. They are the user's own, so nothing removes them unasked, and a file that cannot
//! be read is never replaced.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, ErrorKind};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::words;
use crate::config::STATE_FOLDER;
use crate::storage::{Draft, FileLock};
use crate::text::tokens;
use crate::workspace::ProjectFs;

const VERSION: u64 = 1;
const FILE: &str = "threads.json";
/// How alike two questions must be for a rating of one to bear on the other.
const SIMILAR: f64 = 0.5;

#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    version: u64,
    /// The one that was last added to comes last.
    pub threads: Vec<Thread>,
    pub notes: Vec<Note>,
}

#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Thread {
    pub name: String,
    pub turns: Vec<Turn>,
    pub summary: String,
    /// How many of the first turns the summary stands for.
    pub summarized: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Turn {
    pub date: String,
    pub question: String,
    /// What was piped in beside the question, as far as the model saw it.
    pub input: String,
    pub answer: String,
    /// The files that the answer rests on.
    pub sources: Vec<String>,
    pub rating: Option<Rating>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rating {
    Good,
    Bad,
}

#[derive(Serialize, Deserialize)]
pub struct Note {
    pub id: u64,
    pub date: String,
    pub text: String,
}

impl Memory {
    pub fn read(disk: &ProjectFs) -> Result<Self, String> {
        let shown = format!("`{STATE_FOLDER}/{FILE}`");
        let file = disk.root().join(STATE_FOLDER).join(FILE);
        disk.note_outer_file(&file);
        let bytes = match fs::read(file) {
            Ok(bytes) => bytes,
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(Self::default());
            }
            Err(cause) => return Err(format!("cannot read {shown}: {cause}")),
        };
        let damaged = |cause| format!("{shown} is damaged ({cause}); mend it, or move it away");
        let value: Value = serde_json::from_slice(&bytes).map_err(damaged)?;
        if value["version"].as_u64().is_some_and(|version| version > VERSION) {
            return Err(format!("{shown} is from a newer specloom; upgrade"));
        }
        serde_json::from_value(value).map_err(damaged)
    }

    /// Reads, edits and writes under a lock, so that two processes lose nothing of each other's.
    pub fn change<T>(
        disk: &ProjectFs,
        edit: impl FnOnce(&mut Self) -> Result<T, String>,
    ) -> Result<T, String> {
        let unwritable =
            |cause: io::Error| format!("cannot write `{STATE_FOLDER}/{FILE}`: {cause}");
        disk.make_state_folder()?;
        let folder = disk.root().join(STATE_FOLDER);
        let _lock = FileLock::acquire(&folder.join("threads.lock")).map_err(unwritable)?;
        let mut memory = Self { version: VERSION, ..Self::read(disk)? };
        let result = edit(&mut memory)?;
        let write = || {
            let bytes = serde_json::to_vec_pretty(&memory)?;
            Draft::with_mode(&folder.join(FILE), &bytes, 0o600)?.synced()?.replace()
        };
        write().map(|_| result).map_err(unwritable)
    }

    pub fn thread(&self, name: &str) -> Option<&Thread> {
        self.threads.iter().find(|thread| thread.name == name)
    }

    /// Makes it the latest. Without a name it is a new one, with the next number.
    pub fn resume(&mut self, name: Option<&str>) -> &mut Thread {
        let numbers = self.threads.iter().filter_map(|thread| thread.name.parse::<u32>().ok());
        let next = numbers.max().map_or(1, |last| u64::from(last) + 1);
        let name = name.map_or_else(|| next.to_string(), str::to_owned);
        let thread = match self.threads.iter().position(|thread| thread.name == name) {
            Some(at) => self.threads.remove(at),
            None => Thread { name, ..Thread::default() },
        };
        self.threads.push_mut(thread)
    }

    /// What to multiply each file's score by, from the ratings of answers to similar questions.
    pub fn favour(&self, question: &str) -> BTreeMap<&str, f64> {
        let mut votes: BTreeMap<&str, f64> = BTreeMap::new();
        for turn in self.threads.iter().flat_map(|thread| &thread.turns) {
            let Some(rating) = turn.rating else { continue };
            // A follow-up is searched for with the question before it, each on its own line.
            let parts = question.lines().chain([question]);
            let likeness =
                parts.map(|part| words::likeness(part, &turn.question)).fold(0.0, f64::max);
            for source in turn.sources.iter().filter(|_| likeness >= SIMILAR) {
                *votes.entry(source).or_default() +=
                    if rating == Rating::Good { likeness } else { -likeness };
            }
        }
        votes.into_iter().map(|(path, vote)| (path, vote.clamp(-2.0, 2.0).exp2())).collect()
    }
}

impl Thread {
    /// The last questions, back to where they hold enough words to search by: "why?" has none.
    pub fn subject(&self) -> String {
        const ENOUGH_WORDS: usize = 6;
        let mut subject = String::new();
        for turn in self.turns.iter().rev() {
            if words::of_query(&subject).into_iter().collect::<BTreeSet<_>>().len() >= ENOUGH_WORDS
            {
                break;
            }
            subject = format!("{subject}{}\n", turn.question);
        }
        subject
    }

    /// The turns that must now join the summary, and those that stay whole within `budget`. Once it
    /// is passed only half is kept, so that not every turn pays for a summary.
    pub fn split(&self, budget: usize) -> (&[Turn], &[Turn]) {
        let open = self.turns.get(self.summarized..).unwrap_or_default();
        let fitting = |budget: usize| {
            let sizes = open.iter().rev().scan(0, |sum, turn| {
                *sum += tokens::estimate(&turn.transcript());
                Some(*sum)
            });
            sizes.take_while(|sum| *sum <= budget).count()
        };
        let kept = match fitting(budget) {
            all if all == open.len() => all,
            some => fitting(budget / 2).max(some.min(1)),
        };
        open.split_at(open.len() - kept)
    }
}

impl Turn {
    pub fn transcript(&self) -> String {
        let asked = format!("{}\n{}", self.question, self.input);
        format!("Question: {}\nAnswer: {}", asked.trim(), self.answer.trim())
    }
}
