//! A run that this server started: how to stop it, and the questions that it waits on.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tokio::sync::{broadcast, oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::feed::ServerEvent;
use crate::engine::Approver;
use crate::storage::lock;

pub struct Live {
    pub interrupt: CancellationToken,
    /// Closed without a value if the run is not in history.
    id: watch::Receiver<Option<i64>>,
    events: broadcast::Sender<ServerEvent>,
    asked: AtomicU64,
    questions: Mutex<BTreeMap<u64, (String, oneshot::Sender<bool>)>>,
}

impl Live {
    pub fn new(
        interrupt: CancellationToken,
        id: watch::Receiver<Option<i64>>,
        events: broadcast::Sender<ServerEvent>,
    ) -> Self {
        Self { interrupt, id, events, asked: AtomicU64::new(0), questions: Mutex::default() }
    }

    pub async fn id(&self) -> Option<i64> {
        *self.id.clone().wait_for(Option::is_some).await.ok()?
    }

    pub fn approvals(&self) -> Vec<Value> {
        let mut questions = lock(&self.questions);
        // A step that was stopped no longer waits.
        questions.retain(|_, (_, answer)| !answer.is_closed());
        questions
            .iter()
            .map(|(id, (question, _))| json!({"id": id, "question": question}))
            .collect()
    }

    /// Returns whether that question was waiting.
    pub fn answer(&self, approval: u64, is_approved: bool) -> bool {
        let question = lock(&self.questions).remove(&approval);
        question.is_some_and(|(_, answer)| answer.send(is_approved).is_ok())
    }
}

impl Approver for Live {
    fn approves<'a>(&'a self, question: &'a str) -> BoxFuture<'a, bool> {
        Box::pin(async move {
            // Without an id, nobody could answer.
            let Some(run) = self.id().await else { return false };
            let id = self.asked.fetch_add(1, Ordering::Relaxed) + 1;
            let (answer, answered) = oneshot::channel();
            lock(&self.questions).insert(id, (question.to_owned(), answer));
            let events =
                ServerEvent::new("approval", &json!({"run": run, "id": id, "question": question}));
            let _ = self.events.send(events);
            answered.await.unwrap_or(false)
        })
    }
}
