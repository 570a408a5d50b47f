mod jobs;
mod merge_driver;
mod script;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::args::{HookArgs, HookCommand};
use super::console::{self, plain};
use super::session::Session;
use super::{Exit, Invalid};
use crate::engine::real_path;
use crate::finding::Finding;
use crate::storage::Draft;
use crate::workspace::git;
use merge_driver::Attributes;
use script::{Block, EARLIER};

struct Hook {
    file: PathBuf,
    block: Block,
    /// The file's text; none if there is no file.
    script: Option<String>,
}

fn refusal(message: impl Into<String>) -> Finding {
    Finding::error("usage/hook", message)
}

/// Git runs only the second for a merge that has no conflict.
const HOOKS: [&str; 2] = ["pre-commit", "pre-merge-commit"];

pub fn hook(session: &Session, command: &HookCommand) -> Result<Exit, Invalid> {
    let mut done = Vec::new();
    match command {
        HookCommand::Merge(arguments) => return Ok(merge_driver::merge(arguments)),
        HookCommand::Install(HookArgs { all, merge_driver, words }) => {
            let mut words = words.clone();
            let is_driver = |word: &mut String| word == "--merge-driver";
            let with_driver = words.extract_if(.., is_driver).count() > 0 || *merge_driver;
            if !with_driver || *all || !words.is_empty() {
                let (hooks, jobs) = (hooks(session)?, jobs::of(session, &words, *all)?);
                hooks.iter().try_for_each(Hook::check_unmanaged)?;
                done.extend(hooks.iter().map(|hook| hook.outcome(hook.install(&jobs))));
            }
            if with_driver {
                let attributes = Attributes::find(&session.root).map_err(refusal)?;
                let installed = attributes.install(&session.open(None, &[])?.answers);
                done.push((attributes.file, installed));
            }
        }
        HookCommand::Uninstall => {
            let attributes = Attributes::find(&session.root).map_err(refusal)?;
            let has_driver = attributes.has_driver();
            if has_driver {
                done.push((attributes.file.clone(), attributes.uninstall()));
            }
            match hooks(session) {
                Ok(hooks) => done.extend(hooks.iter().map(|hook| hook.outcome(hook.uninstall()))),
                // The driver works where hooks are turned off.
                Err(_) if has_driver => {}
                Err(refusal) => return Err(refusal.into()),
            }
        }
    }
    let mut exit = Exit::Clean;
    for (file, outcome) in done {
        let shown = file.strip_prefix(&session.root).unwrap_or(&file).display();
        match outcome {
            Ok(what) => console::out(&plain(format!("{shown}: {what}\n"))),
            Err(cause) => {
                console::error(&format!("cannot write `{shown}`: {cause}"));
                exit = Exit::Failed;
            }
        }
    }
    Ok(exit)
}

fn hooks(session: &Session) -> Result<Vec<Hook>, Finding> {
    // A package may have a block of its own, from when it was a project by itself.
    let package = session.root.join(&session.engine.package);
    let has_block = Hook::find(&package, HOOKS[0]).is_ok_and(|hook| {
        hook.script.is_some_and(|script| hook.block.replaced(&script, "").is_some())
    });
    let root = if has_block { &package } else { &session.root };
    HOOKS.iter().map(|name| Hook::find(root, name).map_err(refusal)).collect()
}

/// Whether commits check this project, through its own block, a line of the user's, or a manager.
pub fn is_installed(root: &Path) -> bool {
    let Ok(hook) = Hook::find(root, HOOKS[0]) else { return false };
    let Some(script) = hook.script.as_ref().filter(|_| hook.is_run()) else { return false };
    let configs = [".pre-commit-config.yaml", "prek.toml", "lefthook.yml"].into_iter();
    let configs = configs.filter_map(|name| fs::read_to_string(git::top(root)?.join(name)).ok());
    let text = if script::manager(script).is_some() { configs.collect() } else { script.clone() };
    hook.block.replaced(script, "").is_some() || script::runs_specloom(&text, &hook.block.folder)
}

impl Hook {
    fn find(root: &Path, name: &str) -> Result<Self, String> {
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

    fn outcome(&self, done: io::Result<&'static str>) -> (PathBuf, Result<&'static str, String>) {
        (self.file.clone(), done.map_err(|cause| cause.to_string()))
    }

    fn check_unmanaged(&self) -> Result<(), Finding> {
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
    fn is_run(&self) -> bool {
        is_executable(&self.file)
            || self.file.parent().is_some_and(|folder| folder.ends_with(".husky"))
    }

    fn earlier(&self) -> PathBuf {
        self.file.with_extension(EARLIER)
    }

    fn install(&self, jobs: &[Vec<String>]) -> io::Result<&'static str> {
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

    fn uninstall(&self) -> io::Result<&'static str> {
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
