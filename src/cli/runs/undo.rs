//! `runs undo`.

use serde_json::json;

use super::list;
use crate::cli::args::Format;
use crate::cli::console::{self, plain};
use crate::cli::session::{Session, warn_of};
use crate::cli::{Exit, Invalid};
use crate::finding::Finding;
use crate::history::{self, History, Summary};
use crate::tools::builtin;
use crate::workspace::{Original, WriteTarget, has_unrecorded_writes};

/// The run that `undo last` means: the last that wrote files, as runs that only read often follow it.
pub fn last(session: &Session, history: &History) -> Result<Summary, Invalid> {
    let unrecorded = |why: &str| {
        let finding =
            Finding::error("usage/run", format!("{why}, so the last run may not be recorded"));
        Err(finding
            .hint("give the run's number; `specloom runs` lists those that are recorded")
            .into())
    };
    if history::is_off() {
        return unrecorded("SPECLOOM_HISTORY turns history off");
    }
    let project = session.open(None, &[])?;
    let recovery = project.recover()?;
    warn_of(&recovery);
    if !recovery.notes().is_empty() {
        return unrecorded("a run was killed while it wrote");
    }
    let missing = Finding::error("usage/run", "no run in history wrote a file");
    let readers: Vec<&str> = builtin::names().filter(|name| builtin::only_reads(name)).collect();
    let last = history.last_to_write(&readers)?;
    // A run that has not ended is refused by name.
    let is_unfinished = last.as_ref().is_some_and(|run| run.elapsed_ms.is_none());
    let is_marked = has_unrecorded_writes(&project.disk)
        .map_err(|error| Finding::error("run/history", error.to_string()))?;
    if is_marked && !is_unfinished {
        return unrecorded("a run has written files and is not in history");
    }
    Ok(last.ok_or(missing.hint("`specloom runs` lists them"))?)
}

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
        let hint = format!(
            "`specloom runs show {id} STEP` shows what is recorded; an older run is undone by its number"
        );
        return Err(Finding::error("usage/run", message).hint(hint).into());
    }
    let (originals, project) = (history.originals(id)?, session.open(None, &[])?);
    warn_of(&project.recover()?);
    let target = if is_dry { WriteTarget::InMemory } else { WriteTarget::OnDisk };
    let (files, obstacles) = match project.restore(&originals, target) {
        Ok(files) => (files, Vec::new()),
        Err(obstacles) => (Vec::new(), obstacles),
    };
    let (restored, deleted): (Vec<&Original>, Vec<_>) =
        files.iter().partition(|file| file.before_hash.is_some());
    let [restored, deleted] =
        [restored, deleted].map(|files| files.iter().map(|file| &file.path).collect::<Vec<_>>());
    if format == Format::Json {
        console::json(
            &json!({"run": run, "restored": restored, "deleted": deleted, "obstacles": obstacles}),
        );
    } else {
        let (name, started, via) = (&run.name, list::started(run), &run.via);
        console::out(&(plain(format!("run {id}: {name} ({started}, via {via})")) + "\n"));
        let verbs =
            if is_dry { ["would restore", "would delete"] } else { ["restored", "deleted"] };
        for (verb, paths) in verbs.into_iter().zip([restored, deleted]) {
            paths.iter().for_each(|path| console::out(&format!("{verb} {}\n", plain(path))));
        }
    }
    if !obstacles.is_empty() {
        return Ok(Exit::failed_with(&format!(
            "nothing was restored, as:\n  {}\n`specloom runs show {id} --verbose` shows the run's \
             diffs, to undo by hand",
            obstacles.join("\n  ")
        )));
    }
    if !is_dry
        && !originals.is_empty()
        && let Err(cause) = History::mark_undone(&session.root, id)
    {
        console::warn(&format!("history does not say that the run is undone: {cause}"));
    }
    if originals.is_empty() {
        console::say(&format!("run {id} wrote no file"));
    } else if files.is_empty() {
        console::say(&format!("the files of run {id} are as they were before it"));
    }
    Ok(Exit::Clean)
}
