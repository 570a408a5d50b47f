//! A repository's folders and configuration, read from its files as git-config(1) describes them.
//!
//! Every run needs a few settings. Reading them here starts no process, and works where git is not
//! installed or distrusts the repository.

use std::path::{Path, PathBuf};

use super::Wildmatch;
use super::config_file::{self, Entry};
use crate::config::variable;
use crate::workspace::{path, read_outer_file};

/// Git's own limit.
const MAX_INCLUDE_DEPTH: usize = 10;
/// Where git is built to look on Linux, and by Homebrew.
#[cfg(unix)]
const SYSTEM_FILES: [&str; 3] =
    ["/etc/gitconfig", "/usr/local/etc/gitconfig", "/opt/homebrew/etc/gitconfig"];
#[cfg(windows)]
const SYSTEM_FILES: [&str; 1] = [r"C:\Program Files\Git\etc\gitconfig"];

pub struct Settings {
    top: PathBuf,
    /// Holds what belongs to this work tree, such as `HEAD` and the index.
    pub own_folder: PathBuf,
    /// Holds what all work trees share.
    pub common_folder: PathBuf,
    /// A later entry overrides an earlier one.
    entries: Vec<Entry>,
    /// Every file that was looked for, whether or not it exists.
    pub files: Vec<PathBuf>,
}

impl Settings {
    /// `top` is the top of a work tree.
    pub fn read(top: &Path) -> Self {
        let declared = super::absolute("GIT_DIR").filter(|_| super::declared_top(top) == Some(top));
        let own_folder =
            declared.unwrap_or_else(|| follow(top, ".git", "gitdir: ").unwrap_or(top.join(".git")));
        let common_folder = follow(&own_folder, "commondir", "").unwrap_or(own_folder.clone());
        let mut settings = Self {
            top: top.to_owned(),
            own_folder,
            common_folder,
            entries: Vec::new(),
            files: Vec::new(),
        };
        for file in shared_files().into_iter().chain([settings.common_folder.join("config")]) {
            settings.load(&file, 0);
        }
        if settings.is_on("extensions.worktreeconfig") {
            settings.load(&settings.own_folder.join("config.worktree"), 0);
        }
        settings.entries.extend(config_file::from_environment());
        settings
    }

    pub fn ignores_case(&self) -> bool {
        self.is_on("core.ignorecase")
    }

    pub fn is_sparse(&self) -> bool {
        self.is_on("core.sparsecheckout")
    }

    /// Whether any filter is set up to change files as they are checked out.
    pub fn has_smudge_filters(&self) -> bool {
        let mut filters = self.entries.iter().filter(|entry| entry.key.starts_with("filter."));
        filters.any(|entry| entry.key.ends_with(".smudge") || entry.key.ends_with(".process"))
    }

    /// The user's ignore file and then the repository's, which overrides it.
    pub fn exclude_files(&self) -> Vec<PathBuf> {
        let users = match self.value("core.excludesfile") {
            Some("") => None,
            Some(written) => Some(self.top.join(with_home(written))),
            None => user_folder().map(|folder| folder.join("ignore")),
        };
        users.into_iter().chain([self.common_folder.join("info/exclude")]).collect()
    }

    pub fn index_file(&self) -> PathBuf {
        match std::env::var_os("GIT_INDEX_FILE") {
            Some(file) if !super::index_is_foreign(&self.top) => self.top.join(file),
            _ => self.own_folder.join("index"),
        }
    }

    fn value(&self, key: &str) -> Option<&str> {
        self.entries.iter().rfind(|entry| entry.key == key).map(|entry| entry.value.as_str())
    }

    fn is_on(&self, key: &str) -> bool {
        let value = self.value(key).unwrap_or_default().to_lowercase();
        matches!(&*value, "true" | "yes" | "on")
            || value.parse::<i64>().is_ok_and(|number| number != 0)
    }

    fn load(&mut self, file: &Path, depth: usize) {
        self.files.push(file.to_owned());
        // Most of these files do not exist, which to git is the same as being empty.
        let Ok(bytes) = read_outer_file(file) else { return };
        let folder = file.parent().unwrap_or(file);
        for entry in config_file::parse(&String::from_utf8_lossy(&bytes)) {
            let condition =
                entry.key.strip_prefix("includeif.").and_then(|key| key.strip_suffix(".path"));
            let is_included =
                entry.key == "include.path" || condition.is_some_and(|one| self.holds(one, folder));
            if is_included && depth < MAX_INCLUDE_DEPTH {
                self.load(&folder.join(with_home(&entry.value)), depth + 1);
            } else {
                self.entries.push(entry);
            }
        }
    }

    /// Judges the condition of an `includeIf` in a file in `folder`.
    fn holds(&mut self, condition: &str, folder: &Path) -> bool {
        let Some((kind, pattern)) = condition.split_once(':') else { return false };
        let matches = |pattern: &str, text: &str| {
            let below = if pattern.ends_with('/') { "**" } else { "" };
            Wildmatch::new(format!("{pattern}{below}").as_bytes(), kind == "gitdir/i")
                .is_some_and(|pattern| pattern.matches(text))
        };
        match kind {
            "gitdir" | "gitdir/i" => {
                let expanded = match pattern.strip_prefix("./") {
                    Some(relative) => folder.join(relative),
                    None => with_home(pattern),
                };
                let above = if expanded.is_absolute() { "" } else { "**/" };
                let pattern = format!("{above}{}", path::from_system(&expanded));
                matches(&pattern, &path::from_system(&self.own_folder))
            }
            "onbranch" => {
                self.files.push(self.own_folder.join("HEAD"));
                let head =
                    std::fs::read_to_string(self.own_folder.join("HEAD")).unwrap_or_default();
                head.trim()
                    .strip_prefix("ref: refs/heads/")
                    .is_some_and(|name| matches(pattern, name))
            }
            "hasconfig" => pattern.strip_prefix("remote.*.url:").is_some_and(|pattern| {
                let own =
                    std::fs::read_to_string(self.common_folder.join("config")).unwrap_or_default();
                let is_url = |key: &str| key.starts_with("remote.") && key.ends_with(".url");
                config_file::parse(&own)
                    .iter()
                    .any(|one| is_url(&one.key) && matches(pattern, &one.value))
            }),
            _ => false,
        }
    }
}

/// The folder that the file `name` in `folder` points to, if that is such a file.
fn follow(folder: &Path, name: &str, label: &str) -> Option<PathBuf> {
    let text = std::fs::read_to_string(folder.join(name)).ok()?;
    dunce::canonicalize(folder.join(text.trim_end().strip_prefix(label)?)).ok()
}

/// The system's files and the user's, weakest first.
fn shared_files() -> Vec<PathBuf> {
    let skips_system =
        variable("GIT_CONFIG_NOSYSTEM").is_some_and(|value| value != "0" && value != "false");
    let mut files: Vec<PathBuf> = match std::env::var_os("GIT_CONFIG_SYSTEM") {
        _ if skips_system => Vec::new(),
        Some(file) => vec![file.into()],
        None => SYSTEM_FILES.map(PathBuf::from).into(),
    };
    if let Some(file) = std::env::var_os("GIT_CONFIG_GLOBAL") {
        files.push(file.into());
    } else {
        files.extend(user_folder().map(|folder| folder.join("config")));
        files.extend(std::env::home_dir().map(|home| home.join(".gitconfig")));
    }
    files.iter().filter_map(|file| std::path::absolute(file).ok()).collect()
}

fn user_folder() -> Option<PathBuf> {
    let base = variable("XDG_CONFIG_HOME").map(PathBuf::from);
    Some(base.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("git"))
}

fn with_home(written: &str) -> PathBuf {
    match (written.strip_prefix("~/"), std::env::home_dir()) {
        (Some(below), Some(home)) => home.join(below),
        _ => written.into(),
    }
}
