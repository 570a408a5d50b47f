//! Which folders of a repository are its own, and which of them are packages: folders with an
//! `openspec/` root.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::Arc;

use crate::config::{Config, FILE_NAME};
use crate::text::glob::{self, Globs};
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

/// Whether `folder` is the `changes` folder of a root.
pub fn holds_changes(folder: &str) -> bool {
    let (root, name) = path::split(folder);
    name == "changes" && path::split(root).1 == ROOT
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
        let search = |view: &View| {
            let mut packages = Self::search(view, chosen);
            packages.add_chosen_by_packages(view);
            Ok::<_, Infallible>(packages)
        };
        let Ok(packages) = view.traced((), chosen.map(Globs::patterns), search);
        packages
    }

    /// Adds the roots that a package's own config names. A fault in that is reported where it is used.
    fn add_chosen_by_packages(&mut self, view: &View) {
        for package in self.found.clone().iter().filter(|package| !package.is_empty()) {
            if let Ok(source) = view.source(&path::join(package, FILE_NAME))
                && let Ok(config) = Config::parse(&source)
                && let Some(globs) = &config.openspec.chosen_roots
                && let patterns = globs.patterns().iter()
                && let Ok(globs) =
                    Globs::new(patterns.map(|one| path::join(&glob::literal(package), one)))
            {
                self.found.extend(Self::search(view, Some(&globs)).found);
            }
        }
        self.found.sort();
        self.found.dedup();
    }

    fn search(view: &View, chosen: Option<&Globs>) -> Self {
        let mut packages = Self::default();
        let mut roots = Vec::new();
        let mut waiting = vec![String::new()];
        while let Some(folder) = waiting.pop() {
            for (entry, kind) in packages.list(view, &folder, |_, kind| kind != Kind::File) {
                if path::split(&entry).1 == ROOT {
                    if chosen.is_some_and(|globs| !globs.matches(&entry)) {
                        continue;
                    } else if kind != Kind::Other {
                        roots.push((kind == Kind::LinkedFolder, entry));
                    } else if entry != ROOT {
                        packages.unlisted.push((entry.clone(), Error::BadLink(entry).to_string()));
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
        let mut seen = HashSet::new();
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
        let marks = self.list(view, folder, is_mark);
        for part in ["specs", "changes"].map(|name| path::join(folder, name)) {
            let is_there = || {
                view.list_unfenced(folder).is_ok_and(|all| all.iter().any(|(one, _)| *one == part))
            };
            let is_closed =
                || matches!(view.list_where(&part, |_, _| false), Err(Error::Fenced { .. }));
            if marks.iter().all(|(mark, _)| *mark != part) && is_there() && is_closed() {
                self.unlisted.push((folder.to_owned(), format!("git ignores `{part}`")));
                return false;
            }
        }
        !marks.is_empty()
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
