//! `runs undo`.

use serde_json::json;

use crate::cli::args::Format;
use crate::cli::console::{self, plain};
use crate::cli::session::Session;
use crate::cli::{Exit, Invalid};
use crate::finding::Finding;
use crate::history::{History, Summary};
use crate::workspace::{Landing, Original};

pub fn undo(
    session: &Session,
    history: &History,
    run: &Summary,
    is_dry: bool,
    format: Format,
) -> Result<Exit, Invalid> {
    let id = run.id;
    if run.elapsed_ms.is_none() {
        let message = format!("run {id} has not ended, or was killed, so its writes are not known");
        let hint = format!("`specloom runs show {id} STEP` shows what each step wrote");
        return Err(Finding::error("usage/run", message).hint(hint).into());
    }
    let (originals, project) = (history.originals(id)?, session.open(None, &[])?);
    project.recover()?.iter().for_each(|note| console::warn(note));
    let landing = if is_dry { Landing::InMemory } else { Landing::OnDisk };
    let (files, obstacles) = match project.restore(&originals, landing) {
        Ok(files) => (files, Vec::new()),
        Err(obstacles) => (Vec::new(), obstacles),
    };
    let (restored, deleted): (Vec<&Original>, Vec<_>) =
        files.iter().partition(|file| file.before_hash.is_some());
    let [restored, deleted] =
        [restored, deleted].map(|files| files.iter().map(|file| &file.path).collect::<Vec<_>>());
    if format == Format::Json {
        console::json(&json!({"restored": restored, "deleted": deleted, "obstacles": obstacles}));
    } else {
        let verbs =
            if is_dry { ["would restore", "would delete"] } else { ["restored", "deleted"] };
        for (verb, paths) in verbs.into_iter().zip([restored, deleted]) {
            paths.iter().for_each(|path| console::out(&format!("{verb} {}\n", plain(path))));
        }
    }
    if !obstacles.is_empty() {
        console::error(&format!(
            "nothing was restored, as:\n  {}\n`specloom runs show {id} --verbose` shows the run's \
             diffs, to undo by hand",
            obstacles.join("\n  ")
        ));
        return Ok(Exit::Failed);
    }
    if originals.is_empty() {
        console::say(&format!("run {id} wrote no file"));
    } else if files.is_empty() {
        console::say(&format!("the files of run {id} are as they were before it"));
    }
    Ok(Exit::Clean)
}
