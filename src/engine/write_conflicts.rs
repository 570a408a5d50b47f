//! Refuses two steps that write one path with no order between them, as the result would depend on
//! timing.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use petgraph::algo::has_path_connecting;
use petgraph::graph::NodeIndex;

use crate::storage::lock;
use crate::system::IGNORES_CASE;
use crate::workflow::Plan;
use crate::workspace::ConflictCheck;

/// The last writer of each path, in one run of one plan. Earlier writers need no check, as order is
/// transitive.
pub struct WriteOwners {
    plan: Arc<Plan>,
    last: Mutex<HashMap<String, PathOwner>>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct PathOwner {
    pub step: NodeIndex,
    pub item: Option<usize>,
}

struct OwnerCheck(Arc<WriteOwners>, PathOwner);

impl WriteOwners {
    pub fn new(plan: &Arc<Plan>) -> Arc<Self> {
        Arc::new(Self { plan: plan.clone(), last: Mutex::default() })
    }

    pub fn check_for(self: &Arc<Self>, writer: PathOwner) -> Box<dyn ConflictCheck> {
        Box::new(OwnerCheck(self.clone(), writer))
    }
}

impl ConflictCheck for OwnerCheck {
    fn conflict_check(&self, path: &str) -> Result<(), String> {
        let (Self(write_owners, writer), graph) = (self, &self.0.plan.graph);
        let path = if IGNORES_CASE { path.to_lowercase() } else { path.to_owned() };
        let mut last = lock(&write_owners.last);
        if let Some(rival) = last.get(&path).filter(|rival| *rival != writer) {
            let step = &graph[rival.step];
            if rival.step == writer.step && !step.each.as_ref().is_some_and(|each| each.sequential)
            {
                return Err(
                    "another item of this step; give each its own path, or set `sequential: true`"
                        .into(),
                );
            }
            if !has_path_connecting(graph, rival.step, writer.step, None) {
                return Err(format!(
                    "step `{}`, and nothing says which comes first; order them with `needs`",
                    step.id
                ));
            }
        }
        last.insert(path, *writer);
        Ok(())
    }
}
