//! `specloom hook`: installs and removes git's commit hooks and the merge driver.

mod file;
mod jobs;
mod merge_driver;
mod script;

use std::fs;
use std::path::Path;

use super::args::{HookArgs, HookCommand};
use super::console::{self, plain};
use super::session::Session;
use super::{Exit, Invalid};
use crate::finding::Finding;
use crate::workspace::git;
use file::Hook;
use merge_driver::Attributes;

fn refusal(message: impl Into<String>) -> Finding {
    Finding::error("usage/hook", message)
}

/// Both are installed, as git runs only `pre-merge-commit` for a merge that has no conflict.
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
        let shown =
            crate::workspace::path::from_system(file.strip_prefix(&session.root).unwrap_or(&file));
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
