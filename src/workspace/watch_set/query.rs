//! A question about the project whose answer no one file holds, kept so that it can be asked again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::git_state::GitState;
use crate::text::ContentHash;
use crate::text::glob::Globs;
use crate::workspace::git::{Comparison, Scope};
use crate::workspace::{Error, Kind, View, path, read_outer_file};

/// For each path in an answer, what was said of it.
pub type QueryResult = BTreeMap<String, String>;

#[derive(Clone)]
pub enum Query {
    List(String, fn(&str, Kind) -> bool),
    /// A folder's entries, with those that the fence hides.
    ListUnfenced(String),
    /// What to include, and what to exclude.
    Find(Globs, Globs),
    /// Which of the files that match have changed.
    Changes(Scope, Globs),
    /// Where the branches are, and all else that history hangs on.
    History,
    OuterFile(PathBuf),
}

impl Query {
    pub fn identity(&self) -> String {
        match self {
            Self::List(folder, wanted) => format!("list {folder} {wanted:p}"),
            Self::ListUnfenced(folder) => format!("list unfenced {folder}"),
            Self::Find(include, exclude) => {
                format!("find {:?} {:?}", include.patterns(), exclude.patterns())
            }
            Self::Changes(scope, globs) => format!("changes {scope:?} {:?}", globs.patterns()),
            Self::History => "history".into(),
            Self::OuterFile(file) => format!("file {}", file.display()),
        }
    }

    /// Whether a path that leaves or joins the answer is a file that was deleted or added.
    pub fn is_listing(&self) -> bool {
        matches!(self, Self::List(..) | Self::ListUnfenced(_) | Self::Find(..))
    }

    /// Whether something that happened at `touched`, a path in the project, could alter the answer.
    pub fn is_about(&self, touched: &str, is_folder: bool) -> bool {
        match self {
            Self::List(folder, _) | Self::ListUnfenced(folder) => {
                path::below(folder, touched).is_some_and(|name| !name.contains('/'))
                    || touched.is_empty()
                    || path::within(touched, folder)
            }
            Self::Find(include, _) => {
                include.matches(touched)
                    || is_folder && (touched.is_empty() || include.may_match_below(touched))
            }
            Self::Changes(..) => true,
            Self::History | Self::OuterFile(_) => false,
        }
    }

    pub fn asks_git(&self) -> bool {
        matches!(self, Self::Changes(..) | Self::History)
    }

    /// There is no view only where the run never got as far as asking through one.
    pub fn ask(&self, root: &Path, view: Option<&View>) -> QueryResult {
        match (self, view) {
            (Self::List(folder, wanted), Some(view)) => {
                Self::of_listing(&view.list_unrecorded(folder.clone(), *wanted))
            }
            (Self::ListUnfenced(folder), Some(view)) => {
                Self::of_listing(&view.list_unfenced_unrecorded(folder))
            }
            (Self::Find(include, exclude), Some(view)) => {
                Self::of_files(&view.find_unrecorded(include, exclude))
            }
            (Self::List(..) | Self::ListUnfenced(_) | Self::Find(..) | Self::Changes(..), None) => {
                QueryResult::new()
            }
            (Self::Changes(scope, globs), Some(view)) => {
                Self::of_changes(&scope.compare(root), globs, view)
            }
            (Self::History, _) => [("git".into(), GitState::of(root).fingerprint(root))].into(),
            (Self::OuterFile(file), _) => Self::of_outer_file(file, &read_outer_file(file)),
        }
    }

    pub fn of_listing(listed: &Result<Vec<(String, Kind)>, Error>) -> QueryResult {
        let entries = listed.iter().flatten();
        entries.map(|(path, kind)| (path.clone(), format!("{kind:?}"))).collect()
    }

    pub fn of_files(found: &Result<Vec<String>, Error>) -> QueryResult {
        match found {
            Ok(files) => files.iter().map(|path| (path.clone(), String::new())).collect(),
            Err(error) => [(".".into(), error.to_string())].into(),
        }
    }

    pub fn of_changes(
        compared: &Result<Comparison, String>,
        globs: &Globs,
        view: &View,
    ) -> QueryResult {
        let Comparison { base, files } = match compared {
            Ok(comparison) => comparison,
            Err(message) => return [("git".into(), message.clone())].into(),
        };
        let files = view.visible(files, |path| globs.matches(path)).into_iter();
        let files = files.filter(|file| !is_editor_litter(&file.path));
        let files = files.map(|file| (file.path.clone(), format!("{:?}", file.status)));
        files.chain([("git".into(), base.clone())]).collect()
    }

    pub fn of_outer_file(file: &Path, read: &std::io::Result<Vec<u8>>) -> QueryResult {
        let hash =
            read.as_ref().map(|bytes| ContentHash::of(bytes).to_string()).unwrap_or_default();
        [(file.display().to_string(), hash)].into()
    }
}

/// What editors put beside a file while it is open or being saved.
pub(super) fn is_editor_litter(path: &str) -> bool {
    let name = path::split(path).1;
    let endings =
        ["~", ".swp", ".swo", ".swx", ".kate-swp", ".crswap", "___jb_tmp___", "___jb_old___"];
    endings.iter().any(|ending| name.ends_with(ending))
        || [".#", ".goutputstream-"].iter().any(|start| name.starts_with(start))
        || (name.starts_with('#') && name.ends_with('#'))
        || matches!(name, "4913" | ".DS_Store")
}
