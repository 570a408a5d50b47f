//! What the reader shows of a project, as data. The server and the static site both take it from here.

#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod index;
mod markdown;
mod pages;
pub mod search;
pub mod site;

use std::collections::HashMap;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::adr::{Log, Scopes};
use crate::engine::{BaselineUse, Engine, Options, Project, RunStatus};
use crate::finding::Finding;
use crate::openspec::audit::{self, Standing};
use crate::openspec::{Change, Error, Roots, Tree};
use crate::project_model::{Kind, Node, ProjectModel};
use crate::workspace::{ReadTask, View, path};

pub use pages::links_of;

/// One reading of the project.
pub struct Library<'a> {
    view: &'a View,
    trees: Vec<Tree<'a>>,
    /// The id and the file of each spec.
    specs: Vec<(String, String)>,
    model: &'a ProjectModel,
    /// The entries of active changes, by the id of the requirement that each edits.
    entries: HashMap<&'a str, Vec<&'a Node>>,
    /// Each with the index of its tree. The active ones come first, in an order in which to archive them.
    changes: Vec<(usize, Arc<Change>)>,
    /// By the change's folder.
    standings: HashMap<String, Standing>,
    log: Arc<Log>,
    scopes: Scopes,
    findings: Vec<Finding>,
    /// Why something may be missing.
    problems: Vec<String>,
}

/// Reads the project, and gives `work` the result. It blocks.
pub async fn with_library<T>(
    project: &Arc<Project>,
    work: impl FnOnce(&Library) -> T,
) -> Result<T, Error> {
    let (findings, mut problems) = check(project).await;
    let task = ReadTask::new(&project.view(), false);
    task.job(|view| {
        let roots = Roots::find(view, &project.config)?;
        let (trees, model) = (roots.every()?, ProjectModel::read_partly(view, &project.config)?);
        let (mut active, mut archived, mut standings) = (Vec::new(), Vec::new(), Vec::new());
        let mut specs = Vec::new();
        for (index, tree) in trees.iter().enumerate() {
            for name in tree.spec_names()? {
                specs.push((tree.spec_id(&name), tree.root.spec_path(&name)));
            }
            let options = audit::Options {
                only: None,
                after_validate: true,
                findings_only: false,
                with_fixes: false,
            };
            standings.extend(audit::audit(tree, options)?.changes);
            active.extend(tree.changes()?.into_iter().map(|change| (index, change)));
            match tree.archived(|_| true) {
                Ok(changes) => {
                    archived.extend(changes.into_iter().rev().map(|change| (index, change)))
                }
                Err(error) => problems.push(error.to_string()),
            }
        }
        active.sort_by_cached_key(|(_, change)| {
            standings.iter().position(|one| one.folder == change.folder)
        });
        let mut entries: HashMap<&str, Vec<&Node>> = HashMap::new();
        for node in model.nodes() {
            if let Some((_, id)) = &node.target {
                entries.entry(id).or_default().push(node);
            }
        }
        let log = Log::whole(view, &project.config);
        problems.extend(log.obstacles().map(|(path, why)| format!("`{path}`: {why}")));
        Ok(work(&Library {
            view,
            trees,
            specs,
            model: &model,
            entries,
            changes: [active, archived].concat(),
            standings: standings.into_iter().map(|one| (one.folder.clone(), one)).collect(),
            scopes: Scopes::read(view, &log, &project.config.adr)?,
            log,
            findings,
            problems,
        }))
    })()
}

/// The baseline is not applied, as an error that it hides still stops an archive.
async fn check(project: &Arc<Project>) -> (Vec<Finding>, Vec<String>) {
    let options = Options { baseline: BaselineUse::Ignore, ..Options::default() };
    let unchecked = |why: String| format!("Findings may be missing, as the check failed: {why}");
    let obstacles = match Engine::quiet_check(project.clone(), options) {
        Ok(job) => {
            let report = job.execute(&CancellationToken::new()).await;
            let problems = report.step_errors().map(|why| unchecked(why.to_owned())).collect();
            if report.status != RunStatus::Invalid {
                return (report.findings, problems);
            }
            report.findings
        }
        Err(findings) => findings,
    };
    (Vec::new(), obstacles.iter().map(|one| unchecked(one.as_text())).collect())
}

impl Library<'_> {
    fn requirements_in(&self, file: &str) -> impl Iterator<Item = &Node> {
        self.model.nodes().filter(move |node| node.kind == Kind::Requirement && node.path == file)
    }

    fn findings_in(&self, place: &str) -> Vec<&Finding> {
        self.findings
            .iter()
            .filter(|one| one.path.as_ref().is_some_and(|file| path::within(place, file)))
            .collect()
    }

    fn change_holding(&self, file: &str) -> Option<&(usize, Arc<Change>)> {
        self.changes.iter().find(|(_, change)| path::within(&change.folder, file))
    }

    fn is_active(&self, change: &Change) -> bool {
        self.standings.contains_key(&change.folder)
    }
}
