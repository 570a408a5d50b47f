//! Which paths steps may read and write. It judges names alone; the caller resolves links first.

use std::sync::Mutex;

use super::{Error, lock, path};
use crate::config::{BASELINE_FILE, Config, FILE_NAME, STATE_FOLDER};
use crate::text::ContentHash;
use crate::text::glob::Globs;

/// Where `specloom site` puts all but its `index.html`. No run sees a site, wherever it is.
pub const SITE_FOLDER: &str = "specloom-site-files";
const WRITABLE_FOLDERS: [&str; 5] = ["openspec", "specs", ".adr", "doc", "docs"];
const SECRET_NAMES: [&str; 8] = [
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".git-credentials",
];
const SECRET_ENDINGS: [&str; 6] = [".pem", ".key", ".p12", ".pfx", ".jks", ".keystore"];

pub struct PathPolicy {
    read: Globs,
    write: Globs,
    /// Trees that no tool may see, in lower case, each with what it is.
    hidden: Vec<(String, &'static str)>,
    /// Trees that decide what a run does, so that no run may change them.
    trusted: Vec<(String, &'static str)>,
    documents: Option<Box<dyn WriteRules>>,
    /// The latest result of [`WriteRules::folders`].
    found: Mutex<Vec<String>>,
}

/// What the project's documents add to the policy.
pub trait WriteRules: Send + Sync {
    /// Searches for more folders that may be written. It runs only before a write is refused.
    fn folders(&self) -> Vec<String>;

    /// Why a file must not be written although its folder may be.
    fn veto(&self, path: &str) -> Option<String>;
}

impl PathPolicy {
    /// `answers` are the folders of recorded answers that lie inside the project.
    pub fn new(config: &Config, answers: &[String]) -> Result<Self, String> {
        let mut hidden = vec![(STATE_FOLDER.to_owned(), "specloom's own state")];
        hidden.extend(answers.iter().map(|folder| (folder.to_lowercase(), "a recorded answer")));
        Ok(Self {
            read: Globs::trees(&config.permissions.read)?,
            write: Globs::trees(&config.permissions.write)?,
            hidden,
            trusted: vec![
                (FILE_NAME.to_owned(), "the project's configuration"),
                (BASELINE_FILE.to_owned(), "the baseline"),
                (config.paths.workflows.to_lowercase(), "a workflow"),
                (config.paths.templates.to_lowercase(), "a template"),
            ],
            documents: None,
            found: Mutex::default(),
        })
    }

    pub fn add_write_rules(&mut self, rules: Box<dyn WriteRules>) {
        self.documents = Some(rules);
    }

    /// The folders that may be written because of the documents in them.
    pub fn document_folders(&self) -> Vec<String> {
        self.documents.as_ref().map_or_else(Vec::new, |rules| rules.folders())
    }

    /// A copy for a watch set to keep. The write rules hold the `ProjectFs`, which holds the watch
    /// set, so keeping them would make a reference cycle.
    pub(super) fn without_write_rules(&self) -> Self {
        Self {
            read: self.read.clone(),
            write: self.write.clone(),
            hidden: self.hidden.clone(),
            trusted: self.trusted.clone(),
            documents: None,
            found: Mutex::default(),
        }
    }

    /// The same for two policies that let the same paths be read.
    pub(super) fn hash_of_read_rules(&self) -> ContentHash {
        ContentHash::of_value((self.read.patterns(), &self.hidden))
    }

    /// Keeps one more file that decides what a run does from being rewritten.
    pub fn protect(&mut self, path: &str, what: &'static str) {
        self.trusted.push((path.to_lowercase(), what));
    }

    /// `is_ignored` is asked last, since it may have to start git.
    pub fn check_read(&self, path: &str, is_ignored: impl FnOnce() -> bool) -> Result<(), Error> {
        // Lower case, because on some file systems `.ENV` opens `.env`.
        let lower = path.to_lowercase();
        if let Some(what) = self.hidden_as(&lower) {
            return Err(Error::Protected { path: path.to_owned(), what, action: "touch" });
        }
        let what = if self.read.matches(path) {
            return Ok(());
        } else if is_secret(&lower) {
            "named like a secret"
        } else if is_ignored() {
            "ignored by git"
        } else {
            return Ok(());
        };
        Err(Error::Fenced { path: path.to_owned(), what, list: "read" })
    }

    /// Whether a walk may look into a folder, for its own sake or for a granted file below it.
    pub fn may_enter(&self, folder: &str, is_ignored: impl FnOnce() -> bool) -> bool {
        match self.check_read(folder, is_ignored) {
            Err(Error::Fenced { .. }) => self.read.may_match_below(folder),
            verdict => verdict.is_ok(),
        }
    }

    pub fn check_write(&self, path: &str) -> Result<(), Error> {
        self.check_read(path, || false)?;
        if let Some(what) = tree_of(&self.trusted, &path.to_lowercase()) {
            return Err(Error::Protected { path: path.to_owned(), what, action: "write" });
        }
        let in_default = WRITABLE_FOLDERS.iter().any(|folder| path::below(folder, path).is_some());
        let refused = |what| Err(Error::Fenced { path: path.to_owned(), what, list: "write" });
        if !self.write.matches(path) {
            if !in_default && !self.is_in_found(path) {
                return refused("outside the folders that steps may write");
            }
            // A package such as `docs` lies in a writable folder, and these decide what its check says.
            if [FILE_NAME, BASELINE_FILE].contains(&&*path::split(path).1.to_lowercase()) {
                return refused("a package's configuration or baseline");
            }
        }
        match self.documents.as_ref().and_then(|rules| rules.veto(path)) {
            Some(why) => Err(Error::Vetoed { path: path.to_owned(), why }),
            None => Ok(()),
        }
    }

    /// A miss searches again, since the fence outlasts a run and a folder may be new.
    fn is_in_found(&self, path: &str) -> bool {
        let holds = |found: &[String]| found.iter().any(|tree| path::below(tree, path).is_some());
        let mut found = lock(&self.found);
        if !holds(&found) {
            *found = self.document_folders();
        }
        holds(&found)
    }

    fn hidden_as(&self, lower: &str) -> Option<&'static str> {
        if is_git_data(lower) {
            Some("git's own data")
        } else if lower.contains(SITE_FOLDER) && lower.split('/').any(|name| name == SITE_FOLDER) {
            Some("a file of a published site")
        } else {
            tree_of(&self.hidden, lower)
        }
    }
}

fn tree_of(trees: &[(String, &'static str)], lower: &str) -> Option<&'static str> {
    trees.iter().find(|(tree, _)| path::within(tree, lower)).map(|(_, what)| *what)
}

pub(super) fn is_git_data(path: &str) -> bool {
    path.split('/').any(|segment| segment.eq_ignore_ascii_case(".git"))
}

fn is_secret(lower: &str) -> bool {
    let (_, name) = path::split(lower);
    lower.split('/').any(|segment| segment.starts_with(".env"))
        || SECRET_NAMES.contains(&name)
        || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
}
