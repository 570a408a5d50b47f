//! The generated files that follow from a step, and so cannot be what it was made from.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use petgraph::algo::has_path_connecting;

use super::Generated;
use crate::storage::lock;
use crate::text::glob::Globs;
use crate::tools::Failure;
use crate::workspace::View;

/// The `generates` steps that a run knows of. A step's globs are rendered only when its turn comes,
/// so those of later steps are learnt from their receipts.
#[derive(Default)]
pub struct Owners {
    /// The names of receipts, as `WORKFLOW/STEP/GLOBS`.
    names: BTreeSet<String>,
    has_read_store: bool,
    /// By workflow, step, and whether a model is looking.
    downstream: HashMap<(String, String, bool), Arc<Globs>>,
}

impl Owners {
    pub(super) fn add(&mut self, name: String) {
        if self.names.insert(name) {
            self.downstream.clear();
        }
    }
}

impl Generated<'_> {
    /// The step's own files, and those of the steps that wait for it. A model looks where it likes,
    /// so for one they include those of steps and items with no order to this one, which would
    /// otherwise make each other stale for ever.
    pub(super) fn downstream_files(
        &self,
        for_model: bool,
        view: &View,
    ) -> Result<Vec<String>, Failure> {
        let others = self.downstream_globs(for_model)?;
        let mut files = self.files(view)?;
        files.extend(view.find(&others, &Globs::default())?);
        Ok(files)
    }

    fn downstream_globs(&self, for_model: bool) -> Result<Arc<Globs>, String> {
        let mut owners = lock(&self.run.owners);
        if !owners.has_read_store {
            let stored = self.run.toolbox.answers.receipt_names()?;
            stored.into_iter().for_each(|name| owners.add(name));
            owners.has_read_store = true;
        }
        let graph = &self.plan.graph;
        let key = (self.plan.name.clone(), graph[self.step].id.clone(), for_model);
        if let Some(globs) = owners.downstream.get(&key) {
            return Ok(globs.clone());
        }
        let mut patterns = Vec::new();
        for other in graph.node_indices().filter(|other| graph[*other].generates.is_some()) {
            let is_before =
                other != self.step && has_path_connecting(graph, other, self.step, None);
            let is_after = other != self.step && has_path_connecting(graph, self.step, other, None);
            if is_after || (for_model && !is_before) {
                let prefix = format!("{}/{}/", self.plan.name, graph[other].id);
                let names = owners.names.range(prefix.clone()..);
                for globs in names.map_while(|name| name.strip_prefix(&prefix)) {
                    patterns.push(globs.to_owned());
                    // A name joins its globs with spaces, which a glob may also hold.
                    if globs.contains(' ') {
                        patterns.extend(globs.split(' ').map(str::to_owned));
                    }
                }
            }
        }
        let globs = Globs::new(&patterns).or_else(|_| {
            patterns.retain(|pattern| Globs::new(std::slice::from_ref(pattern)).is_ok());
            Globs::new(&patterns)
        })?;
        Ok(owners.downstream.entry(key).or_insert(Arc::new(globs)).clone())
    }
}
