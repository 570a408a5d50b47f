//! Time, tokens and reuse, added up over the runs that have ended.

use indexmap::IndexMap;
use serde::Serialize;

use super::database::{Error, History};
use super::reading::Filter;
use super::records::{Kind, Spent, State};

/// The totals of one workflow, or of one of its steps.
#[derive(Default, Serialize)]
pub struct Stats {
    pub name: String,
    pub runs: u64,
    pub failed: u64,
    pub median_ms: u64,
    pub total_ms: u64,
    #[serde(flatten)]
    pub spent: Spent,
    /// A workflow's totals by step. `None` in the totals of a step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<Stats>>,
    #[serde(skip)]
    times: Vec<u64>,
}

impl History {
    /// The totals of each workflow, sorted by name. Skipped steps do not count.
    pub fn stats(&self, name: Option<&str>) -> Result<Vec<Stats>, Error> {
        let mut all = IndexMap::<String, (Stats, IndexMap<String, Stats>)>::new();
        for run in self.runs(&Filter { name, limit: u32::MAX, ..Filter::default() })? {
            if run.kind != Kind::Workflow {
                continue;
            }
            let Some(elapsed) = run.elapsed_ms else { continue };
            let (whole, steps) = all.entry(run.name.clone()).or_default();
            whole.add(run.status, elapsed, run.usage.into());
            for step in self.steps(&run)? {
                let has_run = step.status != State::Skipped || step.spent.model_calls > 0;
                if has_run && let Some(elapsed) = step.elapsed_ms {
                    steps.entry(step.id).or_default().add(step.status, elapsed, step.spent);
                }
            }
        }
        all.sort_keys();
        let stats = all.into_iter().map(|(name, (whole, steps))| {
            let steps = steps.into_iter().map(|(id, step)| step.named(id)).collect();
            Stats { steps: Some(steps), ..whole.named(name) }
        });
        Ok(stats.collect())
    }
}

impl Stats {
    fn add(&mut self, status: State, elapsed_ms: u64, spent: Spent) {
        self.runs += 1;
        self.failed += u64::from(matches!(status, State::Failed | State::Invalid));
        self.total_ms = self.total_ms.saturating_add(elapsed_ms);
        self.times.push(elapsed_ms);
        self.spent.add(spent);
    }

    fn named(mut self, name: String) -> Self {
        self.times.sort_unstable();
        Self { name, median_ms: self.times.get(self.times.len() / 2).copied().unwrap_or(0), ..self }
    }
}
