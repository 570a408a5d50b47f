//! Records that are kept inside OpenSpec changes may go on with the numbers of the main folder.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Status;
use super::folders::Found;
use crate::layout::holds_changes;
use crate::workspace::path;

/// Which folders number their records together.
#[derive(Default)]
pub struct Sequences(HashMap<String, String>);

/// The `openspec` folder, if `folder` is in one of its changes, active or archived.
pub fn root_of_change(folder: &str) -> Option<&str> {
    let changes = path::upwards(folder).skip(1).find(|above| holds_changes(above))?;
    Some(path::split(changes).0)
}

/// The folder whose numbers go on in `folder`. That is the one above, if `folder` only sorts records
/// by their year or their fate and so is no area.
pub fn numbering_folder(folder: &str) -> &str {
    let (above, name) = path::split(folder);
    let sorts = regex!("^(?:(?:19|20)[0-9]{2}|_?archived?|old|drafts?)$").is_match(name);
    if sorts || Status::named(name).is_some() { above } else { folder }
}

impl Sequences {
    /// `planned` is a folder that is about to get its first record.
    pub fn of(found: &Found, planned: Option<&str>) -> Self {
        let planned = planned.filter(|folder| found.folder_of(folder).is_none());
        let folders = found.folders.iter().chain(&found.mixed).map(String::as_str).chain(planned);
        let mut by_root: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        let mut outside = Vec::new();
        for folder in folders {
            match root_of_change(folder) {
                Some(root) => by_root.entry(root).or_default().push(folder),
                None => outside.push(folder),
            }
        }
        let mut joined = HashMap::new();
        for (root, mut members) in by_root {
            members.sort_unstable();
            let main = main_folder(found, root, &outside);
            let is_member =
                |folder: &str| main == Some(folder) || members.binary_search(&folder).is_ok();
            // A copy of a record in its change has the same name, and is no second start.
            let firsts = found
                .records
                .iter()
                .filter(|one| one.name.number == Some(1) && is_member(&one.folder));
            let firsts: BTreeSet<_> = firsts.map(|one| &one.name.stem).collect();
            if firsts.len() <= 1 {
                let name = main.unwrap_or(root);
                joined.extend(members.iter().map(|folder| ((*folder).to_owned(), name.to_owned())));
            }
        }
        Self(joined)
    }

    /// A name that is the same for the folders of one sequence.
    pub fn name<'a>(&'a self, folder: &'a str) -> &'a str {
        self.0.get(folder).map_or(folder, String::as_str)
    }
}

/// The folder that a pointer names, else the only one in the root, in its package's docs, or in its
/// package.
fn main_folder<'a>(found: &'a Found, root: &str, outside: &[&'a str]) -> Option<&'a str> {
    let package = path::split(root).0;
    let only_in = |tree: &str| {
        let mut inside = outside.iter().filter(|folder| path::within(tree, folder));
        inside.next().filter(|_| inside.next().is_none()).copied()
    };
    let pointed = found.mains.get(package).map(String::as_str);
    let trees = [root, &path::join(package, "docs"), &path::join(package, "doc"), package];
    pointed.or_else(|| trees.into_iter().find_map(only_in))
}
