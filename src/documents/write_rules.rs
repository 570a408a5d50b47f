//! Where steps may write because specs or decision records are there, and where they must not.

use std::sync::{Arc, OnceLock};

use crate::adr;
use crate::config::Config;
use crate::layout::Packages;
use crate::openspec::{Root, store};
use crate::workspace::{PathPolicy, ProjectFs, View, Workspace, WriteRules, WriteTarget};

pub struct DocumentRules {
    disk: Arc<ProjectFs>,
    fence: Arc<PathPolicy>,
    config: Arc<Config>,
    /// For vetoes, which are asked for each file and so cannot each open the project anew.
    view: OnceLock<Arc<View>>,
}

impl DocumentRules {
    pub fn new(disk: Arc<ProjectFs>, fence: PathPolicy, config: Arc<Config>) -> Self {
        Self { disk, fence: Arc::new(fence), config, view: OnceLock::new() }
    }

    fn fresh_view(&self) -> Arc<View> {
        let (disk, fence) = (self.disk.clone(), self.fence.clone());
        View::new(&Workspace::new(disk, fence, WriteTarget::InMemory), None)
    }
}

impl WriteRules for DocumentRules {
    fn folders(&self) -> Vec<String> {
        let view = self.fresh_view();
        let mut folders = adr::writable_folders(&view, &self.config);
        let packages = Packages::find(&view, &self.config);
        folders.extend(packages.found.iter().map(|package| Root::of(package).folder));
        folders
    }

    fn veto(&self, path: &str) -> Option<String> {
        let store = store::shadowed_by(self.view.get_or_init(|| self.fresh_view()), path)?;
        Some(format!(
            "this root's specs are in the store `{store}`, which OpenSpec would ignore from then on; \
             run the command in the store's clone with `-C FOLDER`, or delete `store` from the config"
        ))
    }
}
