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

    pub fn spec_folder(&self, name: &str) -> String {
        path::join(&self.specs, name)
    }

    pub fn spec_path(&self, name: &str) -> String {
        format!("{}/{name}/spec.md", self.specs)
    }
}
