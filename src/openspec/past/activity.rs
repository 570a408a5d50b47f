//! What has happened to the changes during a period, and whose they are.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::listing::is_archived_in;
use crate::openspec::archive::BASE_FILE;
use crate::openspec::{Error, Tree};
use crate::text::date;
use crate::workspace::git::history::{HistoryError, Touch, touches};
use crate::workspace::git::{Changed, is_shallow};
use crate::workspace::{Period, path};

#[derive(Default, Serialize, JsonSchema)]
pub struct Activity {
    /// The period, as it was given.
    pub since: String,
    /// Its first day, if it was given as a day or a duration.
    pub first_day: Option<String>,
    /// How many changes are active now.
    active: usize,
    /// The changes that were started, whether or not they are archived by now.
    opened: Vec<Row>,
    /// The active changes whose last task was ticked.
    finished: Vec<Row>,
    archived: Vec<Row>,
    /// The active changes that nobody has touched.
    stalled: Vec<Row>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Row {
    change: String,
    path: String,
    /// Who made its first commit; null if it has none.
    author: Option<String>,
    /// The day of its last commit.
    last_commit: Option<String>,
    tasks_done: usize,
    tasks_total: usize,
}

/// The name of the change's folder that holds `file`. Archiving one change writes the base files of
/// others, which is no work on them.
fn folder_of<'a>(tree: &Tree, file: &'a str) -> Option<&'a str> {
    let below = tree.root.in_any_change(file)?;
    below.split_once('/').filter(|(_, rest)| *rest != BASE_FILE).map(|(name, _)| name)
}

/// `changed` are the files that differ from the period's start.
pub fn add_activity(
    activity: &mut Activity,
    tree: &Tree,
    period: &Period,
    changed: &[Changed],
) -> Result<(), Error> {
    let history = touches(tree.view.repository(), &[&tree.root.changes])?;
    // A shallow clone's oldest commit seems to have added every file.
    if history.iter().any(|touch| touch.parents.is_empty()) && is_shallow(tree.view.repository())? {
        let cause = HistoryError::Shallow;
        return Err(
            format!("cannot tell whose the changes are, as {cause}; {}", cause.fix()).into()
        );
    }
    let mut first_and_last: HashMap<&str, [&Touch; 2]> = HashMap::new();
    for touch in &history {
        for name in touch.paths.iter().filter_map(|file| folder_of(tree, file)) {
            first_and_last.entry(date::without_date(name)).or_insert([touch; 2])[1] = touch;
        }
    }
    let touched: HashSet<&str> =
        changed.iter().filter_map(|one| folder_of(tree, &one.path)).collect();
    let then = period.then.as_ref().map(|view| tree.seen_in(view));
    let former_names = then.as_ref().map(Tree::change_names).transpose()?.unwrap_or_default();
    let archived = tree.archived(|name| is_archived_in(period, tree, name))?;
    let active = tree.changes()?;
    activity.active += active.len();
    for change in archived.iter().chain(&active) {
        change.refuse_gaps()?;
        let is_archived = path::within(&tree.root.archive, &change.folder);
        let commits = first_and_last.get(change.undated_name());
        let [first_day, last_day] =
            [0, 1].map(|end| commits.map(|both| date::day_of(both[end].time)));
        let (tasks_done, tasks_total) = change.progress();
        let row = Row {
            change: if is_archived {
                tree.root.id(change.undated_name())
            } else {
                change.id.clone()
            },
            path: change.folder.clone(),
            author: commits.map(|[first, _]| first.author.clone()),
            last_commit: last_day,
            tasks_done,
            tasks_total,
        };
        let former =
            former_names.iter().find(|name| date::without_date(name) == change.undated_name());
        let started = [change.created(), first_day.as_deref()].into_iter().flatten().min();
        if period.brought(started, |_| former.is_some()) {
            activity.opened.push(row.clone());
        }
        if is_archived {
            activity.archived.push(row);
        } else if !period.brought(row.last_commit.as_deref(), |_| !touched.contains(&*change.name))
        {
            activity.stalled.push(row);
        } else if change.is_finished() {
            let before =
                then.as_ref().zip(former).map(|(then, name)| then.change(name)).transpose()?;
            if before.is_none_or(|before| !before.is_finished()) {
                activity.finished.push(row);
            }
        }
    }
    Ok(())
}
