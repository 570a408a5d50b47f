//! A temporary folder or repository, for the tests of the sources of files.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::ProjectFs;

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        for (path, text) in files {
            scratch.write(path, text);
        }
        scratch
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    pub fn link(&self, path: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.path(path)).unwrap();
    }

    /// Runs git with none of the developer's settings. `line` is split at spaces.
    #[track_caller]
    pub fn git(&self, line: &str) {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(self.path(""));
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
        let output = git.args(line.split(' ')).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// Commits all that is there, in a new repository if there is none yet.
    pub fn commit(&self) {
        for line in ["init -q", "add -A", "commit -q -m work"] {
            self.git(line);
        }
    }

    /// Opens the project whose root is `folder`.
    pub fn open(&self, folder: &str) -> ProjectFs {
        ProjectFs::open(&dunce::canonicalize(self.path(folder)).unwrap()).unwrap()
    }
}

/// A folder's entries, as sorted `NAME:KIND` words.
pub fn listing(project: &ProjectFs, folder: &str) -> String {
    let entries = project.entries(folder).unwrap();
    let mut words: Vec<_> = entries.iter().map(|(name, kind)| format!("{name}:{kind:?}")).collect();
    words.sort();
    words.join(" ")
}

pub fn text(project: &ProjectFs, path: &str) -> Option<String> {
    project.source(path).unwrap().map(|source| source.text.to_string())
}
