//! Stores the conversation threads and notes of `specloom ask`. They are the user's data, so
//! nothing removes them unasked, and an unreadable file is never replaced.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, ErrorKind};

use serde::{Deserialize, Serialize};

use super::words;
use crate::config::STATE_FOLDER;
use crate::storage::versioned::{self, Unreadable};
use crate::storage::{Draft, FileLock};
use crate::text::tokens;
use crate::workspace::ProjectFs;

const VERSION: u64 = 1;
const FILE: &str = "threads.json";
/// How similar two questions must be for the rating of one's answer to affect the other's search.
const MIN_SIMILARITY: f64 = 0.5;

/// The content of `threads.json`.
#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    version: u64,
    /// The most recently used thread comes last.
    pub threads: Vec<Thread>,
    pub notes: Vec<Note>,
}

/// One conversation.
#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Thread {
    pub name: String,
    pub turns: Vec<Turn>,
    pub summary: String,
    /// How many of the first turns the summary covers.
    pub summarized: usize,
}

/// One question and its answer.
#[derive(Clone, Serialize, Deserialize)]
pub struct Turn {
    pub date: String,
    pub question: String,
    /// The text that was piped in with the question, as far as the model saw it.
    pub input: String,
    pub answer: String,
    /// The files that the answer is based on.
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
        versioned::parse_leniently(&bytes, VERSION).map_err(|why| match why {
            Unreadable::Newer => format!("{shown} is from a newer specloom; upgrade"),
            Unreadable::Damaged(cause) => {
                format!("{shown} is damaged ({cause}); mend it, or move it away")
            }
        })
    }

    /// Reads, edits and writes under a file lock, so that concurrent processes lose no changes.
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

    /// Makes the named thread the latest, creating it if needed. Without a name, starts a new
    /// thread named by the next number.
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
            // A follow-up's query includes the earlier questions, one per line, so compare each
            // line too.
            let parts = question.lines().chain([question]);
            let likeness =
                parts.map(|part| words::likeness(part, &turn.question)).fold(0.0, f64::max);
            if likeness < MIN_SIMILARITY {
                continue;
            }
            for source in &turn.sources {
                *votes.entry(source).or_default() +=
                    if rating == Rating::Good { likeness } else { -likeness };
            }
        }
        votes.into_iter().map(|(path, vote)| (path, vote.clamp(-2.0, 2.0).exp2())).collect()
    }
}

impl Thread {
    /// The latest questions, going back until they hold enough words for a search. A follow-up such
    /// as "why?" has none of its own.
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

    /// Splits the unsummarised turns into those to summarise now and those that stay whole within
    /// `budget`. Once over budget, only half of it is kept, so that not every turn needs a new
    /// summary.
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
