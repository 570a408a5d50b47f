//! A run's side of a call: its progress, and its questions to the client.

use std::sync::Mutex;

use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::calling::CallResult;
use crate::engine::Approver;
use crate::event::{Event, Listener, Origin};
use crate::llm::Sampler;
use crate::storage::lock;

pub const SAMPLING: &str = "sampling/createMessage";
const MAX_WARNINGS: usize = 20;

pub enum CallEvent {
    Progress { done: f64, total: Option<f64>, message: String },
    Question(Question),
    Done(CallResult),
}

pub struct Question {
    /// The request for the client, as `{method, params}`.
    pub request: Value,
    pub answer: oneshot::Sender<Result<Value, String>>,
}

pub struct ClientChannel {
    pub events: UnboundedSender<CallEvent>,
    pub can_elicit: bool,
    pub can_sample: bool,
    pub interrupt: CancellationToken,
    pub state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    steps: Option<usize>,
    ended: usize,
    /// What has happened since the last step ended.
    since: usize,
    /// Progress must only grow, also when a run starts over with more files.
    told: f64,
    warnings: Vec<String>,
}

impl ClientChannel {
    pub fn expect_steps(&self, steps: usize) {
        let mut state = lock(&self.state);
        (state.steps, state.ended) = (Some(steps), 0);
    }

    pub fn warn(&self, message: &str) {
        let warnings = &mut lock(&self.state).warnings;
        if warnings.len() < MAX_WARNINGS {
            warnings.push(message.to_owned());
        }
    }

    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.state).warnings)
    }

    async fn ask(&self, method: &str, params: Value) -> Result<Value, String> {
        let (answer, answered) = oneshot::channel();
        let question = Question { request: json!({"method": method, "params": params}), answer };
        let _ = self.events.send(CallEvent::Question(question));
        answered.await.unwrap_or_else(|_| Err("the client has gone".into()))
    }

    /// What was filled in, or none unless the form was accepted.
    pub async fn elicit(&self, params: Value) -> Option<Value> {
        let result = self.ask("elicitation/create", params).await.ok()?;
        (result["action"] == "accept").then(|| result["content"].clone())
    }
}

impl Listener for ClientChannel {
    fn on_event(&self, origin: &Origin, event: &Event) {
        let message = match *event {
            Event::StepFinished { status, .. } | Event::ItemFinished { status, .. } => {
                status.name()
            }
            Event::StepStarted { .. } => "started",
            Event::ModelAnswered { .. } => "the model answered",
            Event::Progress { message, .. } => message.unwrap_or("working"),
            Event::Warning { message } => return self.warn(&format!("{}: {message}", origin.path)),
            _ => return,
        };
        let mut state = lock(&self.state);
        match event {
            Event::StepFinished { .. } if origin.depth == 0 => {
                (state.ended, state.since) = (state.ended + 1, 0)
            }
            _ => state.since += 1,
        }
        // Progress only approaches the next whole step, as how much of a step is left is not known.
        let done = state.ended as f64 + state.since as f64 / (state.since as f64 + 20.0);
        if done > state.told {
            state.told = done;
            let (total, message) =
                (state.steps.map(|steps| steps as f64), format!("{}: {message}", origin.path));
            let _ = self.events.send(CallEvent::Progress { done, total, message });
        }
    }
}

impl Approver for ClientChannel {
    /// The form has a checkbox because some clients accept an empty form without asking the user.
    fn approves<'a>(&'a self, question: &'a str) -> BoxFuture<'a, bool> {
        let field = json!({"type": "boolean", "title": "Approve"});
        let schema =
            json!({"type": "object", "properties": {"approve": field}, "required": ["approve"]});
        let form = json!({"mode": "form", "message": question, "requestedSchema": schema});
        Box::pin(
            async move { self.elicit(form).await.is_some_and(|filled| filled["approve"] == true) },
        )
    }
}

impl Sampler for ClientChannel {
    fn sample(&self, parameters: Value) -> BoxFuture<'_, Result<Value, String>> {
        Box::pin(async move {
            let result = self.ask(SAMPLING, parameters).await;
            result.map_err(|why| format!("the client did not lend its model: {why}"))
        })
    }
}
