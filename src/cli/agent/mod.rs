//! `agent`: sets up the coding agents that edit a project, and answers their hooks.

mod editing;
mod hook;
mod known;

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::Path;

use clap::ValueEnum;

use super::args::agent::{Agent, AgentArgs, AgentCommand};
use super::console::{self, plain};
use super::session::Session;
use super::{Exit, Invalid, results};
use crate::engine::real_path;
use crate::finding::Finding;
use crate::storage::Draft;
use crate::text::{diff, encoding};
use crate::workspace::{Write, WriteKind, read_outer_file};
use known::Addition;

/// One of an agent's files. An empty text stands for no file.
struct File {
    bytes: Option<Vec<u8>>,
    before: String,
    after: String,
}

pub async fn agent(
    session: &Session,
    command: &AgentCommand,
    is_root_given: bool,
) -> Result<Exit, Invalid> {
    match command {
        AgentCommand::Install(arguments) => set_up(&session.root, arguments, true),
        AgentCommand::Uninstall(arguments) => set_up(&session.root, arguments, false),
        AgentCommand::Hook => Ok(hook::answer(session, is_root_given).await),
    }
}

fn refusal(message: String) -> Finding {
    Finding::error("usage/agent", message)
}

fn set_up(root: &Path, arguments: &AgentArgs, adds: bool) -> Result<Exit, Invalid> {
    let mut agents = arguments.agents.clone();
    if agents.is_empty() {
        agents
            .extend(Agent::value_variants().iter().filter(|agent| !adds || agent.is_used_in(root)));
    }
    if agents.is_empty() {
        let names =
            Vec::from_iter(Agent::value_variants().iter().map(|agent| agent.name())).join(", ");
        return Err(refusal("no coding agent has files in this project".into())
            .hint(format!("name the ones that you use: {names}"))
            .into());
    }
    // Every file is edited in memory first, so that one that cannot be read stops all writing.
    let mut files = edited(root, &agents, adds)?;
    files.retain(|_, file| file.before != file.after);
    for (name, file) in &files {
        if arguments.dry_run {
            let diff = diff::unified(
                &file.before,
                &file.after,
                Some((&format!("a/{name}"), &format!("b/{name}"))),
            );
            let write = Write { path: (*name).to_owned(), diff, kind: WriteKind::Written };
            console::out(&results::diffs(&[write]));
        } else if let Err(cause) = file.save(root, name) {
            return Ok(Exit::failed_with(&format!(
                "cannot write `{name}`: {cause}; run this again once it can be written"
            )));
        } else {
            console::out(&plain(format!(
                "{} {name}\n",
                if file.after.is_empty() { "removed" } else { "wrote" }
            )));
        }
    }
    if files.is_empty() {
        console::say(if adds {
            "nothing to do: all is set up"
        } else {
            "nothing to do: none is set up"
        });
    } else if adds && !arguments.dry_run {
        for step in agents.iter().filter_map(|agent| agent.next_step()) {
            console::say(&format!("next: {step}"));
        }
    }
    if adds && !is_on_path() {
        console::warn(
            "the agent will run `specloom`, which is not on its PATH; install specloom globally, \
             or add its folder to PATH",
        );
    }
    Ok(Exit::Clean)
}

/// Whether an agent will find this program. `npx` and npm scripts put `node_modules/.bin` on PATH
/// only for the command that they run.
fn is_on_path() -> bool {
    let listed = std::env::var_os("PATH").unwrap_or_default();
    let names = ["specloom", "specloom.exe", "specloom.cmd"];
    std::env::split_paths(&listed)
        .filter(|folder| !folder.ends_with("node_modules/.bin"))
        .any(|folder| names.iter().any(|name| folder.join(name).is_file()))
}

fn edited(
    root: &Path,
    agents: &[Agent],
    adds: bool,
) -> Result<BTreeMap<&'static str, File>, Finding> {
    let mut additions = Vec::from_iter(agents.iter().flat_map(|agent| agent.additions(root)));
    if !adds {
        additions.reverse();
        // Several agents share one skill, which stays for those that stay.
        let staying = Agent::value_variants().iter().filter(|agent| !agents.contains(agent));
        for kept in
            staying.map(|agent| agent.additions(root)).filter(|kept| is_added(root, &kept[0]))
        {
            additions.retain(|addition| !kept.contains(addition));
        }
    }
    let (mut files, mut left) = (BTreeMap::<_, File>::new(), std::collections::BTreeSet::new());
    for (name, addition) in additions {
        let refuse = |why: String| {
            refusal(format!("cannot edit `{name}`: {why}"))
                .hint("nothing was written; mend the file, and run this again")
        };
        let mut file =
            files.remove(name).map_or_else(|| File::read(&root.join(name)), Ok).map_err(refuse)?;
        let edited =
            if adds { addition.add_to(&file.after) } else { addition.take_from(&file.after) }
                .map_err(refuse)?;
        if edited.has_kept_own && left.insert(name) {
            console::warn(&format!(
                "`{name}` has its own version of what specloom would write, which is left as it is"
            ));
        }
        file.after = edited.text;
        files.insert(name, file);
    }
    Ok(files)
}

fn is_added(root: &Path, (name, addition): &(&str, Addition)) -> bool {
    File::read(&root.join(name)).is_ok_and(|file| {
        addition.add_to(&file.before).is_ok_and(|edited| edited.text == file.before)
    })
}

impl File {
    fn read(path: &Path) -> Result<Self, String> {
        let bytes = match read_outer_file(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            read => Some(read.map_err(|cause| cause.to_string())?),
        };
        let before = encoding::decode(bytes.as_deref().unwrap_or_default())
            .map_err(|cause| cause.to_string())?;
        Ok(Self { bytes, after: before.clone(), before })
    }

    /// Writes through a link, and keeps the file's mode, encoding and line ends.
    fn save(&self, root: &Path, name: &str) -> io::Result<()> {
        let (named, real) = (root.join(name), real_path(&root.join(name)));
        if self.after.is_empty() && named.is_symlink() {
            return Draft::new(&real, if name.ends_with("json") { b"{}\n" } else { b"" })?
                .replace()
                .map(drop);
        }
        if self.after.is_empty() {
            std::fs::remove_file(&named)?;
            // Remove the folders that this leaves empty. `remove_dir` fails at the first that is not.
            for folder in named.ancestors().skip(1).take_while(|folder| *folder != root) {
                if std::fs::remove_dir(folder).is_err() {
                    break;
                }
            }
            return Ok(());
        }
        std::fs::create_dir_all(real.parent().unwrap_or(root))?;
        let draft = Draft::new(&real, &encoding::encode_like(&self.after, self.bytes.as_deref()))?;
        if let Ok(old) = real.metadata() {
            if old.permissions().readonly() {
                return Err(io::Error::other("it is read-only"));
            }
            draft.file().set_permissions(old.permissions())?;
        }
        draft.replace().map(drop)
    }
}
