//! The ways in which a model step may get its answer, in the order that they are tried.

use std::time::SystemTime;

use crate::agent::ModelBackend;
use crate::config::ModelName;
use crate::template::Context;
use crate::tools::Failure;
use crate::workflow::{Action, ModelStep, Plan, Step};

use super::{Options, Run, preflight};

#[derive(Clone, Copy, Default)]
pub struct Candidate {
    /// The index in the step's `fallback`, or none for its own model.
    pub fallback: Option<usize>,
    /// Ask as release 0.1.0 did, when no bundled step had `rules` and no search was `by_kind`.
    pub is_earlier_edition: bool,
    /// Take recorded answers only.
    pub is_replay: bool,
    /// A coding agent's conversation from before this time has been replayed in vain.
    pub stale_before: Option<SystemTime>,
}

impl Candidate {
    pub fn model<'a>(
        self,
        run: &'a Run,
        llm: &ModelStep,
        context: &Context,
    ) -> Result<(ModelName, ModelBackend<'a>), Failure> {
        let named = match self.fallback {
            _ if forces_model(&run.options) => None,
            Some(index) => llm.fallback.get(index),
            None => llm.model.as_ref(),
        };
        let written = named.map(|model| model.text(context)).transpose()?;
        preflight::choose_model(run, written.as_deref()).map_err(Failure::refused)
    }
}

/// The `let` that bundled prompts have gained since release 0.1.0. When it is empty, a prompt is
/// worded as in that release.
pub const ADDED_VALUE: &str = "linked";
/// The `let` by which the bundled `ask` knows that it is to use the ranking of release 0.1.0.
pub const EARLIER_FLAG: &str = "is_earlier_edition";

/// Every recorded answer is looked for before any model is paid. A tool step has one candidate.
pub fn all(plan: &Plan, step: &Step, options: &Options) -> Vec<Candidate> {
    let own = Candidate::default();
    let Action::Model(llm) = &step.action else { return vec![own] };
    let fallbacks = if forces_model(options) { 0 } else { llm.fallback.len() };
    let fallbacks = (0..fallbacks).map(|index| Candidate { fallback: Some(index), ..own });
    let models: Vec<Candidate> = [own].into_iter().chain(fallbacks).collect();
    let has_changed =
        llm.rules.output.levels().is_some() || (&*plan.name, &*step.id) == ("ask", "answer");
    let has_earlier_edition = options.frozen.is_some() && plan.is_bundled() && has_changed;
    if models.len() == 1 && !has_earlier_edition {
        return models;
    }
    let earlier = has_earlier_edition.then_some(Candidate { is_earlier_edition: true, ..own });
    let replays = models.iter().copied().chain(earlier);
    replays.map(|one| Candidate { is_replay: true, ..one }).chain(models.iter().copied()).collect()
}

/// Whether a test makes every step use the run's model.
fn forces_model(options: &Options) -> bool {
    options.harness.as_ref().is_some_and(|harness| harness.forces_model)
}
