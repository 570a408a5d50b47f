//! Which folders of a repository are its own, and which of them are packages: folders with an
//! `openspec/` root.

use std::convert::Infallible;
use std::sync::Arc;

use crate::config::Config;
use crate::text::glob::Globs;
use crate::workspace::{Error, Kind, View, path};

/// The name of a root's folder.
pub const ROOT: &str = "openspec";

#[rustfmt::skip]
const FOREIGN_NAMES: [&str; 18] = [
    "node-modules", "vendor", "third-party", "site-packages", "venv", "target", "dist", "worktrees",
    "example", "examples", "sample", "samples", "template", "templates",
    "testdata", "e2e", "mocks", "snapshots",
];

/// A folder's name in lower case, with `-` between its words.
pub fn plain_name(folder: &str) -> String {
    path::split(folder).1.trim_matches(['.', '_']).to_lowercase().replace(['_', ' '], "-")
}

/// Dependencies, build output, tests and samples hold documents that are someone else's.
pub fn is_foreign(plain_name: &str) -> bool {
    let last_word = plain_name.rsplit('-').next().unwrap_or_default();
    FOREIGN_NAMES.contains(&plain_name)
        || matches!(last_word, "test" | "tests" | "fixture" | "fixtures")
}

/// The result of the search for roots.
#[derive(Default)]
pub struct Packages {
    /// The folders that hold a root, sorted. The project's own folder is the empty path.
    pub found: Vec<String>,
    /// The folders that could not be searched, each with the cause.
    pub unlisted: Vec<(String, String)>,
}

impl Packages {
    pub fn find(view: &View, config: &Config) -> Arc<Self> {
        let chosen = config.openspec.chosen_roots.as_ref();
        let search = |view: &View| Ok::<_, Infallible>(Self::search(view, chosen));
        let Ok(packages) = view.traced((), chosen.map(Globs::patterns), search);
        packages
    }

    fn search(view: &View, chosen: Option<&Globs>) -> Self {
        let mut packages = Self::default();
        let mut roots = Vec::new();
        let mut waiting = vec![String::new()];
        while let Some(folder) = waiting.pop() {
            for (entry, kind) in packages.list(view, &folder, |_, kind| kind != Kind::File) {
                if path::split(&entry).1 == ROOT {
                    if kind != Kind::Other && chosen.is_none_or(|globs| globs.matches(&entry)) {
                        roots.push((kind == Kind::LinkedFolder, entry));
                    }
                    continue;
                }
                let is_searched = match chosen {
                    Some(globs) => globs.may_match_below(&entry),
                    None => !is_foreign(&plain_name(&entry)),
                };
                if kind == Kind::Folder && is_searched {
                    waiting.push(entry);
                }
            }
        }
        // Links to one root count once: at the top if it is there, and else under its real name.
        roots.sort_by_key(|(is_link, root)| (root != ROOT, *is_link, root.clone()));
        let mut seen = std::collections::HashSet::new();
        for (_, root) in roots {
            if (root == ROOT || packages.is_root(view, &root)) && seen.insert(view.real_path(&root))
            {
                packages.found.push(path::split(&root).0.to_owned());
            }
        }
        packages.found.sort();
        packages.unlisted.sort();
        packages
    }

    /// The OpenSpec CLI's test. It leaves out folders of source code or of an agent's commands that
    /// are called `openspec` too.
    fn is_root(&mut self, view: &View, folder: &str) -> bool {
        let is_mark = |entry: &str, kind: Kind| match path::split(entry).1 {
            "specs" | "changes" => kind != Kind::File,
            name => matches!(name, "config.yaml" | "config.yml"),
        };
        !self.list(view, folder, is_mark).is_empty()
    }

    fn list(
        &mut self,
        view: &View,
        folder: &str,
        wanted: fn(&str, Kind) -> bool,
    ) -> Vec<(String, Kind)> {
        view.list_where(folder, wanted).unwrap_or_else(|error| {
            // The other errors are for folders that are left out on purpose, or have just gone.
            if matches!(error, Error::Io { .. }) {
                self.unlisted.push((folder.to_owned(), error.to_string()));
            }
            Vec::new()
        })
    }
}
