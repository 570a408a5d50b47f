//! Opens a project anew for each run of a process that makes many, so that each sees the config as it
//! is then, while running servers and answers on their way outlast it.

use std::sync::{Arc, Mutex};

use tokio::task::JoinSet;

use super::{Overrides, Project};
use crate::finding::Finding;
use crate::workspace::{ProjectFs, lock};

#[derive(Default)]
pub struct Opener {
    latest: Mutex<Option<Arc<Project>>>,
    /// Servers whose settings have changed, on their way out.
    ending: Mutex<JoinSet<()>>,
}

impl Opener {
    pub fn open(
        &self,
        disk: Arc<ProjectFs>,
        overrides: Overrides,
    ) -> Result<Arc<Project>, Vec<Finding>> {
        let mut project = Project::open(disk, overrides)?;
        let mut latest = lock(&self.latest);
        if let Some(outdated) = latest.take().and_then(|earlier| project.reuse_from(&earlier)) {
            lock(&self.ending).spawn(async move { outdated.shut_down().await });
        }
        Ok(latest.insert(Arc::new(project)).clone())
    }

    /// Ends every server.
    pub async fn shut_down(&self) {
        let (latest, ending) =
            (lock(&self.latest).take(), std::mem::take(&mut *lock(&self.ending)));
        if let Some(project) = latest {
            project.servers.shut_down().await;
        }
        ending.join_all().await;
    }
}
