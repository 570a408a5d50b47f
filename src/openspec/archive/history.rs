//! What git remembers of a spec from the time that a delta was written.

use std::collections::HashMap;

use super::base::{Claim, claims};
use super::taken_in::{has_none_of, same_words};
use crate::openspec::Tree;
use crate::openspec::parse::{Block, Delta, Page, Spec};
use crate::openspec::tree::spec_path;
use crate::workspace::git;

/// For each delta's path, its versions, oldest first, each with the spec as it was in that commit.
/// The last is the delta as it is now, with the spec of the newest commit.
#[derive(Default)]
pub struct History(HashMap<String, Vec<Version>>);

type Version = (Option<Delta>, Option<Spec>);

impl History {
    /// Two git processes, however many deltas there are. Empty outside a repository.
    pub fn load(tree: &Tree, deltas: &[&Delta]) -> Self {
        let root = tree.view.root();
        let paths: Vec<&str> = deltas.iter().map(|delta| delta.page.path.as_str()).collect();
        let Some(commits) = git::commits_touching(root, &paths) else { return Self::default() };
        let mut wanted = Vec::new();
        for delta in deltas {
            let own = commits.get(&delta.page.path).into_iter().flatten().map(String::as_str);
            wanted.extend(own.chain(["HEAD"]).map(|commit| (*delta, commit)));
        }
        let names = wanted.iter().flat_map(|(delta, commit)| {
            [&delta.page.path, &spec_path(&delta.spec)].map(|path| format!("{commit}:./{path}"))
        });
        let blobs = git::blobs(root, &names.collect::<Vec<_>>()).unwrap_or_default();
        let mut history = Self::default();
        for ((delta, commit), pair) in wanted.iter().zip(blobs.chunks_exact(2)) {
            let page =
                |blob: &Option<Vec<u8>>| blob.as_ref().map(|bytes| Page::from_bytes("", bytes));
            let then = page(&pair[0]).map(|page| Delta::parse(&delta.spec, page, tree.words));
            if then.is_some() || *commit == "HEAD" {
                let spec = page(&pair[1]).map(|page| Spec::parse(page, tree.words));
                let versions = history.0.entry(delta.page.path.clone()).or_default();
                versions.push((then.filter(|_| *commit != "HEAD"), spec));
            }
        }
        history
    }

    /// The requirement's text in the commit since which the delta has had an entry for it. Not the
    /// delta's last commit: fixing a typo in it does not mean that the newer text was read.
    pub fn base<'a>(&'a self, delta: &Delta, claim: &Claim, current: &'a str) -> Option<&'a str> {
        let name = claim.name;
        let adds = |then: &Delta| then.added.iter().any(|block| block.name == name);
        let versions = self.0.get(&delta.page.path)?.iter().rev();
        let with_entry = versions.take_while(|(then, _)| {
            then.as_ref()
                .is_none_or(|then| adds(then) || claims(then).any(|claim| claim.name == name))
        });
        let with_entry: Vec<&Version> = with_entry.collect();
        // The spec's text came from this very entry, merged by hand or by an agent.
        let mut own_blocks =
            with_entry.iter().filter_map(|(then, _)| then.as_ref()).flat_map(Delta::blocks);
        if own_blocks.any(|(_, block)| block.name == name && same_words(block.content(), current)) {
            return None;
        }
        let (then, spec) = with_entry.last()?;
        let text = spec.as_ref().and_then(|spec| spec.block(name)).map(Block::content);
        // An entry that is in no commit may have been written before an uncommitted edit, or after it.
        let is_older = |base: &&str| {
            then.is_some()
                || claim.block.is_none_or(|block| has_none_of(base, current, block.content()))
        };
        text.filter(is_older).or(then.as_ref().filter(|then| adds(then)).map(|_| ""))
    }
}
