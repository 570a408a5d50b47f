//! The links between requirements and code, as places in the editor. An outdated graph answers while the
//! next is made, so both ends of a link are found again by name.

use std::sync::Arc;

use serde_json::{Value, json};

use super::navigation::Cursor;
use super::snapshot::Refusal;
use crate::project_model::{Kind, Node, ProjectModel};
use crate::serve::link_cache::Links;
use crate::trace::{self, Candidate, Sources, Unit, units_of};
use crate::workspace::View;

impl Cursor {
    fn links(&self) -> Result<Arc<Links>, Refusal> {
        let (cache, project) = (&self.snapshot.served.links, self.snapshot.project()?);
        Ok(cache.latest(&project).map_or_else(|| cache.current(&project), Ok)?)
    }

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
        let graph = &self.links()?.graph;
        let is_it = |index: &usize| {
            (&graph.units[*index].path, &graph.units[*index].name) == (&unit.path, &unit.name)
        };
        let rows =
            trace::requirements_behind(graph, &(0..graph.units.len()).filter(is_it).collect());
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
        let graph = &self.links()?.graph;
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
