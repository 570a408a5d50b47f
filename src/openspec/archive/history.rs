//! What git remembers of a spec from the time that a delta was written.

use std::collections::HashMap;

use crate::openspec::Tree;
use crate::openspec::parse::{Delta, Page, Spec};
use crate::openspec::tree::spec_path;
use crate::workspace::git;

/// For each delta's path, its versions, oldest first, each with the spec as it was in that commit.
/// The last is the delta as it is now, with the spec of the newest commit.
#[derive(Default)]
pub struct History(HashMap<String, Vec<(Option<Delta>, Option<Spec>)>>);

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

    pub fn knows(&self, delta: &Delta) -> bool {
        self.0.contains_key(&delta.page.path)
    }

    /// The requirement's text in the commit since which the delta has replaced or removed it. Not
    /// the delta's last commit: fixing a typo in it does not mean that the newer text was read.
    pub fn base(&self, delta: &Delta, name: &str) -> Option<&str> {
        let versions = self.0.get(&delta.page.path)?.iter().rev();
        let claiming = versions.take_while(|(then, _)| {
            then.as_ref()
                .is_none_or(|then| super::base::claims(then).any(|claim| claim.name == name))
        });
        Some(claiming.last()?.1.as_ref()?.block(name)?.content())
    }
}
