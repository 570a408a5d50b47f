//! What git remembers of a spec from the time that a delta was written.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::base::{Claim, claims};
use super::taken_in::{has_none_of, same_words};
use crate::openspec::parse::{Delta, Page, Spec, Words};
use crate::openspec::tree::spec_path;
use crate::workspace::git;

/// What is asked about one delta. It owns its text, so that it can go to another thread.
pub struct Question {
    path: String,
    spec: String,
    /// Those that it claims.
    names: Vec<String>,
}

impl Question {
    pub fn about(delta: &Delta) -> Self {
        let names = claims(delta).map(|claim| claim.name.to_owned()).collect();
        Self { path: delta.page.path.clone(), spec: delta.spec.clone(), names }
    }
}

/// By a delta's path and the name of a requirement that it claims.
#[derive(Default)]
pub struct History(HashMap<(String, String), Past>);

/// An entry, back to the commit since which the delta has had it. Not to the delta's last commit:
/// fixing a typo in it does not mean that the newer text was read.
#[derive(Default)]
struct Past {
    /// None for an entry that is in no commit.
    since: Option<String>,
    began_as_added: bool,
    /// What the entry has said in those commits.
    wordings: Vec<String>,
    /// The requirement's text in that commit, or else in the newest.
    base: Option<String>,
}

impl History {
    /// At most three git processes, however many deltas there are. None outside a repository.
    pub fn load(root: &Path, questions: &[Question], words: Words) -> Option<Self> {
        let paths: Vec<&str> = questions.iter().map(|question| question.path.as_str()).collect();
        let commits = git::commits_touching(root, &paths)?;
        let commits_of = |path: &str| commits.get(path).into_iter().flatten();
        let names = paths.iter().flat_map(|path| commits_of(path).map(|commit| blob(commit, path)));
        let mut deltas = pages(root, &names.collect::<Vec<_>>())?;
        // Specs are large and shared, so each is read once, and only from commits that prove to matter.
        let mut by_spec: BTreeMap<String, Vec<_>> = BTreeMap::new();
        for Question { path, spec, names } in questions {
            let versions = commits_of(path).zip(&mut deltas);
            let versions = versions
                .filter_map(|(commit, page)| Some((commit, Delta::parse(spec, page?, words))));
            let versions: Vec<_> = versions.collect();
            for name in names {
                let past = Past::of(name, &versions);
                let wanted = blob(past.since.as_deref().unwrap_or("HEAD"), &spec_path(spec));
                by_spec.entry(wanted).or_default().push((path, name, past));
            }
        }
        let specs = pages(root, &by_spec.keys().cloned().collect::<Vec<_>>())?;
        let mut history = Self::default();
        for (entries, page) in by_spec.into_values().zip(specs) {
            let spec = page.map(|page| Spec::parse(page, words));
            for (path, name, past) in entries {
                let block = spec.as_ref().and_then(|spec| spec.block(name));
                let base = block.map(|block| block.content().to_owned());
                history.0.insert((path.clone(), name.clone()), Past { base, ..past });
            }
        }
        Some(history)
    }

    /// The requirement's text when the entry was written.
    pub fn base(&self, delta: &Delta, claim: &Claim, current: &str) -> Option<&str> {
        let past = self.0.get(&(delta.page.path.clone(), claim.name.to_owned()))?;
        // The spec's text came from this very entry, merged by hand or by an agent.
        if past.wordings.iter().any(|wording| same_words(wording, current)) {
            return None;
        }
        // An entry that is in no commit may have been written before an uncommitted edit, or after it.
        let is_older = |base: &&str| {
            past.since.is_some()
                || claim.block.is_none_or(|block| has_none_of(base, current, block.content()))
        };
        past.base.as_deref().filter(is_older).or(past.began_as_added.then_some(""))
    }
}

impl Past {
    /// `versions` are those of the delta, oldest first, each with its commit.
    fn of(name: &str, versions: &[(&String, Delta)]) -> Self {
        let mut past = Self::default();
        for (commit, then) in versions.iter().rev() {
            let adds = then.added.iter().any(|block| block.name == name);
            if !adds && !claims(then).any(|claim| claim.name == name) {
                break;
            }
            (past.since, past.began_as_added) = (Some(commit.to_string()), adds);
            let own = then.blocks().filter(|(_, block)| block.name == name);
            past.wordings.extend(own.map(|(_, block)| block.content().to_owned()));
        }
        past
    }
}

fn blob(commit: &str, path: &str) -> String {
    format!("{commit}:./{path}")
}

fn pages(root: &Path, blobs: &[String]) -> Option<impl Iterator<Item = Option<Page>> + use<>> {
    let blobs = if blobs.is_empty() { Vec::new() } else { git::blobs(root, blobs)? };
    Some(blobs.into_iter().map(|bytes| Some(Page::from_bytes("", &bytes?))))
}
