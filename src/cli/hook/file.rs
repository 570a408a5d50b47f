//! One of git's hook files: finding it, and adding this project's block to it or taking that out.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::refusal;
use super::script::{self, Block, EARLIER};
use crate::engine::real_path;
use crate::finding::Finding;
use crate::storage::Draft;
use crate::workspace::git;

pub struct Hook {
    file: PathBuf,
    pub block: Block,
    /// The file's text; none if there is no file.
    pub script: Option<String>,
}

impl Hook {
    pub fn find(root: &Path, name: &str) -> Result<Self, String> {
        let common = git::common_folder(root)?;
        let mut folder = real_path(&git::own_path(root, "hooks")?);
        // Husky writes that folder anew, and runs the scripts of the one above.
        if folder.ends_with(".husky/_") {
            folder.pop();
        }
        if folder.exists() && !folder.is_dir() {
            return Err(format!(
                "`core.hooksPath` is `{}`, which turns hooks off",
                folder.display()
            ));
        }
        let is_private = folder.starts_with(&common);
        let is_tracked = !is_private && git::top(root).is_some_and(|top| folder.starts_with(top));
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let repository = (!is_private && !is_tracked).then(|| text(&common));
        let prefix = git::prefix(root);
        let block = Block {
            label: format!(
                "{}./{prefix}",
                repository.as_ref().map_or_else(String::new, |one| format!("{one} "))
            ),
            folder: prefix,
            repository,
            fallback: std::env::current_exe().ok().filter(|_| !is_tracked).as_deref().map(text),
        };
        let file = folder.join(name);
        let script = match fs::read(&file) {
            // What is not UTF-8 is treated as a program, which is never edited.
            Ok(bytes) => Some(String::from_utf8(bytes).unwrap_or_else(|_| "\0".into())),
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                file.is_symlink().then(String::new)
            }
            Err(cause) => return Err(format!("cannot read `{}`: {cause}", file.display())),
        };
        Ok(Self { file, block, script })
    }

    pub fn outcome(
        &self,
        done: io::Result<&'static str>,
    ) -> (PathBuf, Result<&'static str, String>) {
        (self.file.clone(), done.map_err(|cause| cause.to_string()))
    }

    pub fn check_unmanaged(&self) -> Result<(), Finding> {
        let Some(manager) = self.script.as_deref().and_then(script::manager) else { return Ok(()) };
        let hint = match manager {
            "lefthook" => "add a command that runs `specloom run --staged --new` to lefthook.yml",
            _ => {
                "add this under `repos` in .pre-commit-config.yaml:\n- repo: local\n  hooks:\n    \
                  - { id: specloom, name: specloom, entry: specloom run --staged --new, language: system, \
                  pass_filenames: false, always_run: true }"
            }
        };
        Err(refusal(format!("{manager} manages this repository's hooks")).hint(hint))
    }

    /// Husky has a shell run its scripts, whatever their mode.
    pub fn is_run(&self) -> bool {
        is_executable(&self.file)
            || self.file.parent().is_some_and(|folder| folder.ends_with(".husky"))
    }

    fn earlier(&self) -> PathBuf {
        self.file.with_extension(EARLIER)
    }

    pub fn install(&self, jobs: &[Vec<String>]) -> io::Result<&'static str> {
        let block = self.block.text(jobs);
        let Some(script) = &self.script else {
            return self.write(&script::new(&block)).map(|()| "installed");
        };
        if let Some(updated) = self.block.replaced(script, &block) {
            let enabled = if self.is_run() { Ok(()) } else { make_executable(&self.file) };
            return enabled.and_then(|()| self.write(&updated)).map(|()| "updated");
        }
        // A link leads to someone's tracked script, and a hook that may not be run is turned off.
        let may_edit = self.is_run() && !self.file.is_symlink();
        if let Some(joined) = script::with_block(script, &block).filter(|_| may_edit) {
            return self.write(&joined).map(|()| "added before what was there");
        }
        let earlier = self.earlier();
        if earlier.symlink_metadata().is_ok() {
            return Err(io::Error::other(format!(
                "`{}` is in the way; move it",
                earlier.display()
            )));
        }
        fs::rename(&self.file, &earlier)?;
        let written = self.write(&script::chained(&block));
        written.inspect_err(|_| drop(fs::rename(&earlier, &self.file)))?;
        Ok("installed; it goes on to the earlier hook, whose name now ends in .before-specloom")
    }

    pub fn uninstall(&self) -> io::Result<&'static str> {
        match self.script.as_ref().and_then(|script| self.block.replaced(script, "")) {
            None => Ok("specloom is not installed there"),
            Some(rest) if rest == script::new("") => {
                fs::remove_file(&self.file).map(|()| "removed")
            }
            Some(rest)
                if rest == script::chained("") && self.earlier().symlink_metadata().is_ok() =>
            {
                fs::rename(self.earlier(), &self.file).map(|()| "the earlier hook is back")
            }
            Some(rest) => self.write(&rest).map(|()| "specloom was taken out"),
        }
    }

    /// By a rename, so that a full disk cannot cut someone's script short.
    fn write(&self, text: &str) -> io::Result<()> {
        let file = real_path(&self.file);
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        let draft = Draft::with_mode(&file, text.as_bytes(), 0o755)?;
        if let Ok(old) = file.metadata() {
            draft.file().set_permissions(old.permissions())?;
        }
        draft.replace().map(drop)
    }
}

#[cfg(unix)]
fn is_executable(file: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    file.metadata().is_ok_and(|found| found.permissions().mode() & 0o111 != 0)
}

#[cfg(unix)]
fn make_executable(file: &Path) -> io::Result<()> {
    fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o755))
}

#[cfg(not(unix))]
fn is_executable(_: &Path) -> bool {
    true
}

#[cfg(not(unix))]
fn make_executable(_: &Path) -> io::Result<()> {
    Ok(())
}
