//! Git's ignore rules, read as they are needed. They also apply outside a repository.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Disk, git, lock, path};

pub struct Ignores {
    disk: Arc<Disk>,
    folders: Mutex<HashMap<String, Arc<Folder>>>,
    tracked: OnceLock<BTreeSet<String>>,
}

#[derive(Default)]
struct Folder {
    ignored: bool,
    /// The rules that apply inside it, weakest first.
    rules: Vec<Arc<Rules>>,
}

/// One ignore file. It sees a project path with `base` taken off and `prefix` put on.
struct Rules {
    patterns: Gitignore,
    base: String,
    prefix: String,
}

impl Ignores {
    pub fn new(disk: Arc<Disk>) -> Self {
        Self { disk, folders: Mutex::default(), tracked: OnceLock::new() }
    }

    /// A tracked file is never ignored, and neither is a folder that holds one.
    pub fn is_ignored(&self, path: &str, is_folder: bool) -> bool {
        // A client chooses for itself what it sends.
        if path.is_empty()
            || self.disk.is_a_clients()
            || !self.folder(path::split(path).0).ignores(path, is_folder)
        {
            return false;
        }
        let tracked =
            self.tracked.get_or_init(|| git::tracked_files(self.disk.root()).unwrap_or_default());
        let inside = format!("{path}/");
        let next = tracked.range(inside.clone()..).next();
        !tracked.contains(path) && !next.is_some_and(|file| file.starts_with(&inside))
    }

    fn folder(&self, path: &str) -> Arc<Folder> {
        if let Some(known) = lock(&self.folders).get(path) {
            return known.clone();
        }
        let mut folder = if path.is_empty() {
            Folder { ignored: false, rules: outer_rules(self.disk.root()) }
        } else {
            let parent = self.folder(path::split(path).0);
            Folder { ignored: parent.ignores(path, true), rules: parent.rules.clone() }
        };
        if let Ok(Some(bytes)) = self.disk.read(&path::join(path, ".gitignore")) {
            let rules = Rules { patterns: parse(&bytes), base: path.into(), prefix: String::new() };
            folder.rules.push(Arc::new(rules));
        }
        lock(&self.folders).entry(path.to_owned()).or_insert(Arc::new(folder)).clone()
    }
}

impl Folder {
    fn ignores(&self, path: &str, is_folder: bool) -> bool {
        let verdict = |rules: &Arc<Rules>| {
            let seen = path::join(&rules.prefix, path::below(&rules.base, path)?);
            match rules.patterns.matched(seen, is_folder) {
                Match::None => None,
                matched => Some(matched.is_ignore()),
            }
        };
        self.ignored || self.rules.iter().rev().find_map(verdict).unwrap_or(false)
    }
}

fn parse(bytes: &[u8]) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for line in String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').lines() {
        // Git passes over a pattern that it cannot read, too.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// The user's own rules, the repository's, and those of the folders above the project.
fn outer_rules(root: &Path) -> Vec<Arc<Rules>> {
    let Some(top) = git::top(root) else {
        return Vec::new();
    };
    let rules_for = |folder: &Path, patterns: Gitignore| {
        let prefix = path::from_system(root.strip_prefix(folder).unwrap_or(root));
        Arc::new(Rules { patterns, base: String::new(), prefix })
    };
    let file = |folder: &Path, name: &str| {
        std::fs::read(folder.join(name)).ok().map(|bytes| rules_for(folder, parse(&bytes)))
    };
    let mut rules = vec![rules_for(top, GitignoreBuilder::new(".").build_global().0)];
    rules.extend(file(top, ".git/info/exclude"));
    let above: Vec<&Path> = root.ancestors().skip(1).filter(|up| up.starts_with(top)).collect();
    rules.extend(above.into_iter().rev().filter_map(|folder| file(folder, ".gitignore")));
    // A project that an outer repository ignores whole is no part of that repository.
    let disowned = |rules: &Arc<Rules>| {
        !rules.prefix.is_empty()
            && rules.patterns.matched_path_or_any_parents(&rules.prefix, true).is_ignore()
    };
    if rules.iter().any(disowned) { Vec::new() } else { rules }
}
