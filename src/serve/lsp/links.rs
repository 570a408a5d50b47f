//! The link graph, kept between requests. Ranking a large project takes seconds, so an outdated graph
//! answers while the next is made. Both ends of a link are found again by name, so places are current.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::navigation::Cursor;
use super::snapshot::{Refusal, Snapshot};
use super::transport;
use crate::openspec::Roots;
use crate::project_model::{Kind, Node, ProjectModel};
use crate::storage::lock;
use crate::trace::{self, Candidate, Graph, Sources, Unit, units_of};
use crate::workspace::View;

/// Source files that are not open are not watched, so a graph is outdated by its age too.
const MAX_AGE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct LinkCache {
    latest: Mutex<Option<(Instant, Arc<Graph>)>>,
    is_outdated: AtomicBool,
    building: Mutex<()>,
}

impl LinkCache {
    pub fn outdate(&self) {
        self.is_outdated.store(true, Relaxed);
    }

    /// Makes the first graph once a source file is open, before anyone waits for it.
    pub fn warm_up(&self, snapshot: &Arc<Snapshot>) {
        if lock(&self.latest).is_none()
            && snapshot.documents.keys().any(|path| Sources::is_source(path))
        {
            self.build_in_background(snapshot);
        }
    }

    fn graph(&self, snapshot: &Arc<Snapshot>) -> Result<Arc<Graph>, Refusal> {
        let Some((made, graph)) = lock(&self.latest).clone() else { return self.build(snapshot) };
        if made.elapsed() > MAX_AGE {
            self.outdate();
        }
        if self.is_outdated.load(Relaxed) {
            self.build_in_background(snapshot);
        }
        Ok(graph)
    }

    fn build_in_background(&self, snapshot: &Arc<Snapshot>) {
        if self.building.try_lock().is_ok() {
            let snapshot = snapshot.clone();
            std::thread::spawn(move || snapshot.served.links.build(&snapshot).is_ok());
        }
    }

    fn build(&self, snapshot: &Snapshot) -> Result<Arc<Graph>, Refusal> {
        let _building = lock(&self.building);
        if !self.is_outdated.swap(false, Relaxed)
            && let Some((_, graph)) = &*lock(&self.latest)
        {
            return Ok(graph.clone());
        }
        // In the shared pool of threads, this work would stand in the way of a keystroke's check.
        let pool = rayon::ThreadPoolBuilder::new().build()?;
        let graph = pool.install(|| {
            snapshot.read(|project, view| {
                let warn = |message| {
                    transport::notify("window/logMessage", json!({"type": 2, "message": message}))
                };
                let roots = Roots::find(view, &project.config)?;
                let trees = roots.every()?;
                let sources = if trees.iter().any(|tree| roots.exists(tree.root)) {
                    Sources::read(view, &warn)?
                } else {
                    Sources(Vec::new())
                };
                Ok(Graph::whole(view, &trees, sources, &warn)?)
            })
        });
        // A failure is not kept, and neither is the graph that it was to replace.
        let graph = graph.map(Arc::new);
        *lock(&self.latest) = graph.as_ref().ok().map(|graph| (Instant::now(), graph.clone()));
        graph
    }
}

impl Cursor {
    /// The innermost test or definition at the cursor.
    pub fn unit(&self, view: &View) -> Result<Option<Arc<Unit>>, Refusal> {
        if !Sources::is_source(&self.path) {
            return Ok(None);
        }
        let units = units_of(view, &self.path).map_err(Refusal)?;
        Ok(units.into_iter().rfind(|unit| unit.spans(self.position.line.saturating_add(1))))
    }

    /// The requirements that are linked to `unit`, the surest first, each with its link.
    pub fn requirements_of<'m>(
        &self,
        unit: &Unit,
        model: &'m ProjectModel,
    ) -> Result<Vec<(&'m Node, Candidate)>, Refusal> {
        let graph = self.snapshot.served.links.graph(&self.snapshot)?;
        let is_it = |index: &usize| {
            (&graph.units[*index].path, &graph.units[*index].name) == (&unit.path, &unit.name)
        };
        let rows =
            trace::requirements_behind(&graph, &(0..graph.units.len()).filter(is_it).collect());
        let found = rows.into_iter().filter_map(|row| {
            let is_it = |node: &&Node| {
                matches!(node.kind, Kind::Requirement | Kind::Entry)
                    && node.path == row.path
                    && node.name == row.requirement
            };
            Some((model.nodes().find(is_it)?, row.link))
        });
        Ok(found.collect())
    }

    /// The places of the tests and the code that are linked to a requirement or an entry.
    pub fn units_of(&self, view: &View, requirement: &Node) -> Result<Vec<Value>, Refusal> {
        let graph = self.snapshot.served.links.graph(&self.snapshot)?;
        let index = graph
            .subjects
            .iter()
            .position(|one| one.path == requirement.path && one.requirement == requirement.name);
        let mut locations = Vec::new();
        for (_, edge) in index.into_iter().flat_map(|index| graph.links_of(index)) {
            let known = &graph.units[edge.unit];
            let units = units_of(view, &known.path).map_err(Refusal)?;
            let namesakes = units.iter().filter(|unit| unit.name == known.name);
            if let Some(unit) = namesakes.min_by_key(|unit| unit.line.abs_diff(known.line)) {
                let range = self.snapshot.text(&unit.path).whole_line(unit.line - 1);
                locations.push(json!({"uri": self.snapshot.uri(&unit.path), "range": range}));
            }
        }
        Ok(locations)
    }
}
