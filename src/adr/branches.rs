//! Finds the numbers that a record here and another on some other branch have both taken.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::log::Log;
use super::name::{self, Name};
use super::record::Record;
use crate::workspace::git::history::{BranchWork, objects_named};
use crate::workspace::{View, path};

#[derive(Serialize, JsonSchema)]
pub struct Collision {
    number: u64,
    /// The path of our record.
    ours: String,
    /// The path of theirs, or of its own folder.
    theirs: String,
    /// The branches that have theirs.
    branches: Vec<String>,
}

pub fn collisions(
    view: &View,
    log: &Log,
    branches: &[BranchWork],
) -> Result<Vec<Collision>, String> {
    let mut found = Vec::new();
    for branch in branches {
        let documents = branch.paths.iter().filter(|file| name::split_ending(file).is_some());
        for file in documents.filter(|file| log.at(file).is_none() && view.check_read(file).is_ok())
        {
            // A record is a file, or a folder of its own.
            for place in [&**file, path::split(file).0] {
                // A branch that has touched our record too has only renamed it.
                let rival =
                    rival(log, place).filter(|(_, ours)| !branch.paths.contains(&ours.path));
                found.extend(rival.map(|(number, ours)| (branch, place, number, ours)));
            }
        }
    }
    let names = Vec::from_iter(found.iter().map(|(branch, place, ..)| (&*branch.commit, *place)));
    let mut rows = BTreeMap::new();
    for (&(branch, place, number, ours), there) in
        found.iter().zip(objects_named(view.repository(), &names)?)
    {
        if there.is_some() {
            let new = || Collision {
                number,
                ours: ours.path.clone(),
                theirs: place.to_owned(),
                branches: Vec::new(),
            };
            let row = rows.entry((&ours.path, place)).or_insert_with(new);
            if !row.branches.contains(&branch.names[0]) {
                row.branches.extend_from_slice(&branch.names);
            }
        }
    }
    Ok(rows.into_values().collect())
}

/// Our record with the number that `place` is named for. One with its words is the same record,
/// perhaps renumbered or translated, and then there is no rival.
fn rival<'a>(log: &'a Log, place: &str) -> Option<(u64, &'a Record)> {
    let (folder, file) = path::split(place);
    let theirs = Name::parse(name::stem(file));
    let number = theirs.number?;
    let sequence = log.sequences.name(folder);
    let siblings = || {
        log.records().filter(|one| {
            log.sequences.name(&one.folder) == sequence && one.name.series() == theirs.series()
        })
    };
    let words = |name: &Name| name.slug.split('.').next().unwrap_or_default().to_owned();
    if !theirs.slug.is_empty() && siblings().any(|one| words(&one.name) == words(&theirs)) {
        return None;
    }
    let is_rival = |one: &&Record| {
        (one.name.number, one.name.variant()) == (Some(number), theirs.variant())
            && one.name.stem != theirs.stem
    };
    siblings().find(is_rival).map(|ours| (number, ours))
}
