//! The paths and ids of one `openspec/` folder.

use crate::layout::ROOT;
use crate::workspace::path;

/// Where one root's parts are, from the project's root.
#[derive(Clone)]
pub struct Root {
    /// The folder that holds it; empty for the top root.
    pub package: String,
    pub folder: String,
    pub specs: String,
    pub changes: String,
    pub archive: String,
    pub schemas: String,
}

impl Root {
    pub fn of(package: &str) -> Self {
        let folder = path::join(package, ROOT);
        let part = |name| path::join(&folder, name);
        Self {
            package: package.to_owned(),
            specs: part("specs"),
            changes: part("changes"),
            archive: part("changes/archive"),
            schemas: part("schemas"),
            folder,
        }
    }

    pub fn is_top(&self) -> bool {
        self.package.is_empty()
    }

    /// The id in the whole project of a spec or a change that has this name in the root.
    pub fn id(&self, name: &str) -> String {
        path::join(&self.package, name)
    }

    /// The reverse of [`Root::id`]. `written` may also be the path of a folder in `parent`.
    pub fn name_in<'t>(&self, parent: &str, written: &'t str) -> Option<&'t str> {
        let written = written.strip_prefix("./").unwrap_or(written);
        path::below(parent, written).or_else(|| path::below(&self.package, written))
    }

    /// The name of the spec that this file is.
    pub fn spec_at<'t>(&self, file: &'t str) -> Option<&'t str> {
        path::below(&self.specs, file)?.strip_suffix("/spec.md")
    }

    /// The name of the active change that holds this file, and that of the spec if the file is a delta.
    pub fn change_at<'t>(&self, file: &'t str) -> Option<(&'t str, Option<&'t str>)> {
        let (name, inner) = path::below(&self.changes, file)?.split_once('/')?;
        let spec = inner.strip_prefix("specs/").and_then(|rest| rest.strip_suffix("/spec.md"));
        (name != "archive").then_some((name, spec))
    }

    /// The path of a file of an active or an archived change, starting at that change's folder.
    pub(super) fn in_any_change<'t>(&self, file: &'t str) -> Option<&'t str> {
        path::below(&self.archive, file).or_else(|| path::below(&self.changes, file))
    }

    pub fn spec_folder(&self, name: &str) -> String {
        path::join(&self.specs, name)
    }

    pub fn spec_path(&self, name: &str) -> String {
        format!("{}/{name}/spec.md", self.specs)
    }
}
