//! Two writers of one path with no order between them would make the result a matter of timing.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use petgraph::algo::has_path_connecting;
use petgraph::graph::NodeIndex;

use crate::workflow::Plan;
use crate::workspace::{Claim, lock};

/// The last writer of each path, in one run of one plan. Order is transitive, so that is enough.
pub struct Claims {
    plan: Arc<Plan>,
    last: Mutex<HashMap<String, Writer>>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Writer {
    pub step: NodeIndex,
    pub item: Option<usize>,
}

struct Claimant(Arc<Claims>, Writer);

impl Claims {
    pub fn new(plan: &Arc<Plan>) -> Arc<Self> {
        Arc::new(Self { plan: plan.clone(), last: Mutex::default() })
    }

    pub fn claimant(self: &Arc<Self>, writer: Writer) -> Box<dyn Claim> {
        Box::new(Claimant(self.clone(), writer))
    }
}

impl Claim for Claimant {
    fn claim(&self, path: &str) -> Result<(), String> {
        let (Self(claims, writer), graph) = (self, &self.0.plan.graph);
        let mut last = lock(&claims.last);
        if let Some(rival) = last.get(path).filter(|rival| *rival != writer) {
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
        last.insert(path.to_owned(), *writer);
        Ok(())
    }
}
