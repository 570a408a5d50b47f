//! The link graph, kept between a server's requests, as ranking a large project takes seconds.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::engine::Project;
use crate::openspec::{Error, Roots};
use crate::storage::lock;
use crate::trace::{Graph, Sources, Warn, readable_subjects};
use crate::workspace::{ReadTask, View};

/// Source files are not watched, so a graph is outdated by its age too.
const MAX_AGE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct LinkCache {
    latest: Mutex<Option<(Instant, Arc<Links>)>>,
    is_outdated: AtomicBool,
    building: Mutex<()>,
}

pub struct Links {
    pub graph: Graph,
    /// What could not be read.
    pub warnings: Vec<String>,
}

impl Links {
    /// With `infers`, it has the links that words and history suggest too.
    pub fn read(project: &Project, view: &View, infers: bool) -> Result<Self, Error> {
        let warnings = Mutex::new(Vec::new());
        let warn: Warn = &|message| lock(&warnings).push(message);
        let roots = Roots::find(view, &project.config)?;
        let trees = roots.every()?;
        let subjects = readable_subjects(&trees, warn)?;
        let graph = if !trees.iter().any(|tree| roots.exists(tree.root)) {
            Graph::stated_for(view, &trees, subjects, Sources(Vec::new()))?
        } else if infers {
            Graph::stated_for(view, &trees, subjects, Sources::read(view, warn)?)?
                .with_suggestions(view, &trees, warn)?
        } else {
            let sources = Sources::that_may_be_linked(view, &trees, &subjects, warn)?;
            Graph::stated_for(view, &trees, subjects, sources)?
        };
        Ok(Self { graph, warnings: warnings.into_inner().unwrap_or_default() })
    }
}

impl LinkCache {
    pub fn outdate(&self) {
        self.is_outdated.store(true, Relaxed);
    }

    /// The last graph, outdated or not. If it is outdated or there is none, the next is begun.
    pub fn latest(self: &Arc<Self>, project: &Arc<Project>) -> Option<Arc<Links>> {
        if self.unless_outdated().is_none() && self.building.try_lock().is_ok() {
            let (cache, project) = (self.clone(), project.clone());
            std::thread::spawn(move || cache.current(&project).is_ok());
        }
        lock(&self.latest).as_ref().map(|(_, links)| links.clone())
    }

    /// Waits for a graph that is not outdated.
    pub fn current(&self, project: &Project) -> Result<Arc<Links>, Error> {
        let _building = lock(&self.building);
        if let Some(links) = self.unless_outdated() {
            return Ok(links);
        }
        self.is_outdated.store(false, Relaxed);
        // In the shared pool of threads, this work would stand in the way of every other request.
        let pool = rayon::ThreadPoolBuilder::new().build().map_err(|error| error.to_string())?;
        let task = ReadTask::new(&project.view(), false);
        let links = pool.install(task.job(|view| Links::read(project, view, true))).map(Arc::new);
        // A failure is not kept, and neither is the graph that it was to replace.
        *lock(&self.latest) = links.as_ref().ok().map(|links| (Instant::now(), links.clone()));
        links
    }

    pub fn is_empty(&self) -> bool {
        lock(&self.latest).is_none()
    }

    fn unless_outdated(&self) -> Option<Arc<Links>> {
        let (made, links) = lock(&self.latest).clone()?;
        (made.elapsed() < MAX_AGE && !self.is_outdated.load(Relaxed)).then_some(links)
    }
}
