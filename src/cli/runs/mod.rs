mod list;
mod show;
mod transcript;
mod undo;

use super::args::runs::{RunsArgs, RunsCommand};
use super::session::Session;
use super::{Exit, Invalid};
use crate::finding::Finding;
use crate::history::{self, Filter, History, Summary};

pub fn runs(session: &Session, arguments: &RunsArgs) -> Result<Exit, Invalid> {
    let (history, format) = (History::read(&session.root)?.frozen()?, arguments.format);
    match &arguments.command {
        None => list::list(&history, arguments)?,
        Some(RunsCommand::Stats { workflow }) => {
            list::stats(&history, workflow.as_deref(), format)?
        }
        Some(RunsCommand::Show { id, step: None }) => {
            show::run(&history, &find(&history, id)?, format, session.detail)?
        }
        Some(RunsCommand::Show { id, step: Some(step) }) => {
            show::step(&history, &find(&history, id)?, step, format, session.detail)?
        }
        Some(RunsCommand::Undo { id, dry_run }) => {
            let run =
                if id == "last" { undo::last(session, &history)? } else { find(&history, id)? };
            return undo::undo(session, &history, &run, *dry_run, format);
        }
    }
    Ok(Exit::Clean)
}

fn find(history: &History, id: &str) -> Result<Summary, Invalid> {
    let run = match id.parse() {
        Ok(number) => history.run(number)?,
        Err(_) if id == "last" => history.runs(&Filter { limit: 1, ..Filter::default() })?.pop(),
        Err(_) => None,
    };
    let missing = Finding::error("usage/run", format!("there is no run `{id}` in history"));
    Ok(run.ok_or(missing.hint("`specloom runs` lists them; give a number, or `last`"))?)
}

impl From<history::Error> for Invalid {
    fn from(error: history::Error) -> Self {
        Finding::error("run/history", error.to_string()).into()
    }
}
