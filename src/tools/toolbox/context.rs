//! What a tool may reach while it is called.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::Toolbox;
use crate::answers::{Answers, Key};
use crate::config::{Config, ModelName};
use crate::event::{Estimate, Event, Listener, Origin, Tokens};
use crate::llm::Clients;
use crate::redact::Redactor;
use crate::tools::budget::TokenBudget;
use crate::tools::{
    AttemptTimer, Failure, IdempotencyKey, MODEL_RESULT_TOKENS, Observer, OnceScope, RunControl,
};
use crate::workspace::{PathPolicy, ProjectFs, Transaction, View};

/// All that a tool is given beside its arguments. It cannot find or call other tools through this.
#[derive(Clone, Copy)]
pub struct ToolContext<'a> {
    pub(super) toolbox: &'a Toolbox,
    pub view: &'a Arc<View>,
    pub transaction: &'a Arc<Transaction>,
    pub origin: &'a Origin,
    pub timer: &'a AttemptTimer,
    /// The agent on whose behalf it is made, also through any workflow that the agent called.
    pub agent: Option<&'a str>,
    /// Set when a model's turn, a `check`, or a workflow under `once` asked for the call.
    pub idempotency: Option<IdempotencyKey>,
    /// Set anywhere below a step with `once`.
    pub once: Option<&'a OnceScope>,
    /// Set anywhere below a step with `generates`, but for its `check`.
    pub observer: Option<&'a dyn Observer>,
    /// Set anywhere below a round of `repeat` other than the first. It makes that round's questions
    /// differ from those of the others.
    pub round: Option<Key>,
    /// What `--fail-fast` cancels, for a called workflow that must stop itself to run its `always`
    /// steps.
    pub halt: Option<&'a CancellationToken>,
    /// Set anywhere below a call that a running coding agent waits for.
    pub is_for_coding_agent: bool,
    /// How much of a result the calling model is shown.
    pub shown_tokens: usize,
    pub listener: &'a dyn Listener,
}

/// What a request to a model goes through: the recorded answers, and the limits on spending.
#[derive(Clone, Copy)]
pub struct ModelServices<'a> {
    pub clients: &'a Clients,
    pub answers: &'a Answers,
    pub budget: &'a TokenBudget,
    pub control: &'a RunControl,
    /// `--jobs`.
    pub slots: &'a Semaphore,
}

impl Toolbox {
    /// The context of a call that is made for no agent, and within no other call.
    pub fn context<'a>(
        &'a self,
        transaction: &'a Arc<Transaction>,
        origin: &'a Origin,
        timer: &'a AttemptTimer,
    ) -> ToolContext<'a> {
        ToolContext {
            toolbox: self,
            view: &transaction.view,
            transaction,
            origin,
            timer,
            agent: None,
            idempotency: None,
            once: None,
            observer: None,
            round: None,
            halt: None,
            is_for_coding_agent: false,
            shown_tokens: MODEL_RESULT_TOKENS,
            listener: &*self.shared.listener,
        }
    }
}

impl<'a> ToolContext<'a> {
    pub fn emit(&self, event: &Event) {
        self.listener.on_event(self.origin, event);
    }

    pub fn config(&self) -> &'a Config {
        &self.toolbox.shared.config
    }

    /// For the project's root and specloom's own state. The project's files are read through `view`.
    pub fn disk(&self) -> &'a Arc<ProjectFs> {
        &self.toolbox.shared.disk
    }

    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only the sandbox asks"))]
    pub fn fence(&self) -> &'a PathPolicy {
        &self.toolbox.shared.fence
    }

    pub fn redactor(&self) -> &'a Redactor {
        &self.toolbox.placeholders.redactor
    }

    /// Asks a person first, if a request of about `tokens` takes the run past `budget.confirm`.
    pub async fn confirm_payment(
        &self,
        model: &ModelName,
        tokens: impl FnOnce() -> Tokens,
    ) -> Result<(), Failure> {
        let Some(confirmation) = &self.toolbox.shared.confirmation else { return Ok(()) };
        let tokens = tokens();
        let cost = self.config().cost(&model.to_string(), tokens.input, tokens.output);
        let admitting = confirmation.admit_request(Estimate::of_request(tokens, cost));
        self.timer.stopped_during(admitting).await
    }

    pub fn models(&self) -> ModelServices<'a> {
        let Toolbox { shared, answers, budget, slots, .. } = self.toolbox;
        ModelServices { clients: &shared.clients, answers, budget, control: &shared.control, slots }
    }
}
