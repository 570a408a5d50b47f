mod script;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use clap::Parser;

use super::args::{Cli, Command, HookCommand};
use super::console::{self, plain};
use super::session::{Session, sound};
use super::{Exit, Invalid, job};
use crate::engine::real_path;
use crate::finding::Finding;
use crate::workspace::git;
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

pub fn hook(session: &Session, command: &HookCommand) -> Result<Exit, Invalid> {
    let hook = Hook::find(&session.root).map_err(refusal)?;
    let done = match command {
        HookCommand::Install(arguments) => {
            check_words(session, &arguments.words)?;
            hook.install(&arguments.words)?
        }
        HookCommand::Uninstall => hook.uninstall(),
    };
    let shown = hook.file.strip_prefix(&session.root).unwrap_or(&hook.file).display();
    match done {
        Ok(what) => console::out(&plain(format!("{shown}: {what}\n"))),
        Err(cause) => {
            console::error(&format!("cannot write `{shown}`: {cause}"));
            return Ok(Exit::Failed);
        }
    }
    Ok(Exit::Clean)
}

/// Whether commits run specloom, through its own block or some other way.
pub fn is_installed(root: &Path) -> bool {
    let script = Hook::find(root).ok().and_then(|hook| hook.script).unwrap_or_default();
    let config = git::top(root).map(|top| fs::read_to_string(top.join(".pre-commit-config.yaml")));
    let is_configured =
        config.is_some_and(|config| config.is_ok_and(|text| text.contains("specloom")));
    script.contains("specloom") || script::manager(&script).is_some() && is_configured
}

/// A mistake in them would otherwise first show at a commit.
fn check_words(session: &Session, words: &[String]) -> Result<(), Invalid> {
    let line = ["specloom", "--quiet", "run", "--staged"]
        .into_iter()
        .chain(words.iter().map(String::as_str));
    let parsed = Cli::try_parse_from(line).map_err(|error| {
        let message = error.to_string();
        let first = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
        refusal(first).hint("the hook runs `specloom --quiet run --staged` with these words")
    })?;
    let Command::Run(arguments) = parsed.command else { return Ok(()) };
    let workflow = &arguments.job.workflow;
    let targets = [session.target(workflow.written())?];
    let plans = sound(session.open(Some(&arguments.job.flags), &targets)?.compile(&targets))?.plans;
    let resolved = plans[0].inputs.resolve(&job::inputs(session, workflow, &plans[0])?);
    let wrong =
        |(message, hint): (String, String)| Finding::error("usage/input", message).hint(hint);
    resolved.map(drop).map_err(|errors| Invalid(errors.into_iter().map(wrong).collect()))
}

impl Hook {
    fn find(root: &Path) -> Result<Self, String> {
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
        let file = folder.join("pre-commit");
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

    fn install(&self, words: &[String]) -> Result<io::Result<&'static str>, Finding> {
        let block = self.block.text(words);
        let Some(script) = &self.script else {
            return Ok(self.write(&script::new(&block)).map(|()| "installed"));
        };
        if let Some(updated) = self.block.replaced(script, &block) {
            return Ok(self.write(&updated).map(|()| "updated"));
        }
        if let Some(manager) = script::manager(script) {
            let hint = match manager {
                "lefthook" => "add a command that runs `specloom run --staged` to lefthook.yml".to_owned(),
                _ => "add this under `repos` in .pre-commit-config.yaml:\n- repo: local\n  hooks:\n    \
                      - { id: specloom, name: specloom, entry: specloom run --staged, language: system, \
                      pass_filenames: false, always_run: true }".to_owned(),
            };
            return Err(
                refusal(format!("{manager} manages this repository's pre-commit hook")).hint(hint)
            );
        }
        // A link leads to someone's tracked script, and a hook that may not be run is turned off.
        let is_run = is_executable(&self.file) || self.file.ends_with(".husky/pre-commit");
        if let Some(joined) =
            script::with_block(script, &block).filter(|_| is_run && !self.file.is_symlink())
        {
            return Ok(self.write(&joined).map(|()| "added before what was there"));
        }
        let earlier = self.file.with_file_name(EARLIER);
        if earlier.symlink_metadata().is_ok() {
            return Err(refusal(format!("`{}` is in the way; move it", earlier.display())));
        }
        let chained = fs::rename(&self.file, &earlier).and_then(|()| {
            self.write(&script::chained(&block))
                .inspect_err(|_| drop(fs::rename(&earlier, &self.file)))
        });
        Ok(chained
            .map(|()| "installed; it goes on to the earlier hook, now pre-commit.before-specloom"))
    }

    fn uninstall(&self) -> io::Result<&'static str> {
        let earlier = self.file.with_file_name(EARLIER);
        match self.script.as_ref().and_then(|script| self.block.replaced(script, "")) {
            None => Ok("specloom is not installed there"),
            Some(rest) if rest == script::new("") => {
                fs::remove_file(&self.file).map(|()| "removed")
            }
            Some(rest) if rest == script::chained("") && earlier.symlink_metadata().is_ok() => {
                fs::rename(earlier, &self.file).map(|()| "the earlier hook is back")
            }
            Some(rest) => self.write(&rest).map(|()| "specloom was taken out"),
        }
    }

    /// By a rename, so that a full disk cannot cut someone's script short.
    fn write(&self, text: &str) -> io::Result<()> {
        let file = real_path(&self.file);
        let draft = file.with_extension("specloom-new");
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        let written = fs::write(&draft, text).and_then(|()| match file.metadata() {
            Ok(old) => fs::set_permissions(&draft, old.permissions()),
            Err(_) => make_executable(&draft),
        });
        written
            .and_then(|()| fs::rename(&draft, &file))
            .inspect_err(|_| drop(fs::remove_file(&draft)))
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
