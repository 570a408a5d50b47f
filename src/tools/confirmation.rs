//! `budget.confirm`: asks a person before a run pays for more than a set amount.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::sync::Mutex;

use super::{Failure, FailureKind};
use crate::config::Amount;
use crate::event::Estimate;
use crate::text::format::{count, grouped};

/// Puts a question to a person.
pub trait Approver: Send + Sync {
    fn approves<'a>(&'a self, question: &'a str) -> BoxFuture<'a, bool>;
}

pub struct Confirmation {
    amount: Amount,
    approver: Arc<dyn Approver>,
    /// Held while the question is open, so that other requests wait for the same answer.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    admitted: Estimate,
    /// A person is asked once in a run.
    answer: Option<bool>,
}

impl Confirmation {
    pub fn new(amount: Amount, approver: Arc<dyn Approver>) -> Self {
        Self { amount, approver, state: Mutex::default() }
    }

    /// Before the run: asks if what can be foreseen is past the amount.
    pub async fn admit_run(&self, foreseen: Estimate) -> Result<(), Failure> {
        let opening = "this run is about to pay for at least";
        self.decide(&mut self.state.lock().await.answer, foreseen, opening).await
    }

    /// Before a request: asks if it takes the run past the amount, as one that depends on earlier
    /// answers cannot be foreseen.
    pub async fn admit_request(&self, request: Estimate) -> Result<(), Failure> {
        let State { admitted, answer } = &mut *self.state.lock().await;
        admitted.add(request);
        self.decide(answer, *admitted, "the next request takes this run to").await
    }

    async fn decide(
        &self,
        answer: &mut Option<bool>,
        total: Estimate,
        opening: &str,
    ) -> Result<(), Failure> {
        let is_past = match self.amount {
            Amount::Tokens(most) => total.tokens() > most,
            // A cost that is not known may be anything.
            Amount::Cost(most) => {
                total.model_calls > 0 && total.cost.is_none_or(|cost| cost > most)
            }
        };
        if answer.is_none() && is_past {
            let cost = match (total.cost, self.amount) {
                (Some(cost), _) => format!(", cost {cost:.4}"),
                (None, Amount::Cost(_)) => ", on a model that `prices` lacks".to_owned(),
                (None, Amount::Tokens(_)) => String::new(),
            };
            let (calls, tokens) = (count(total.model_calls, "model call"), grouped(total.tokens()));
            let question = format!("{opening} {calls} (about {tokens} tokens{cost}). Go on?");
            *answer = Some(self.approver.approves(&question).await);
        }
        if *answer == Some(false) {
            let message = "paying for more than `budget.confirm` was not approved";
            return Err(Failure::new(FailureKind::Fatal, message));
        }
        Ok(())
    }
}
