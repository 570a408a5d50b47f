//! The client's side of a call. Before revision 2026-07-28 a question is a request to the client.
//! From then on it ends the call, and the run waits for the client to call again with the answer.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, InputRequiredResult, JsonObject,
    ProgressNotificationParam, ProtocolVersion,
};
use rmcp::service::{PeerRequestOptions, RequestContext};
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::watch;
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::calling::CallResult;
use super::channel::{CallEvent, ClientChannel, Question, SAMPLING};
use super::typed;
use crate::storage::lock;

/// Questions that arise this close together go to the client in one round.
const GATHERING: Duration = Duration::from_millis(20);
/// How long a run waits for a client that may never call again.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Default)]
pub struct Exchanges {
    waiting: Arc<Mutex<HashMap<String, Exchange>>>,
    /// Each run holds a receiver for as long as it lasts.
    running: watch::Sender<()>,
    closing: CancellationToken,
}

struct Exchange {
    tool: String,
    arguments: Option<JsonObject>,
    events: UnboundedReceiver<CallEvent>,
    open: BTreeMap<String, Question>,
    asked: usize,
    _stops_the_run: DropGuard,
}

impl Exchanges {
    /// `start` makes the run, unless the request goes on with an earlier one.
    pub async fn serve<F: Future<Output = CallResult> + Send + 'static>(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
        interrupt: &CancellationToken,
        start: impl FnOnce(Arc<ClientChannel>) -> F,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut exchange = match &request.request_state {
            Some(state) => self.resume(state, &request)?,
            None => self.begin(&request, context, interrupt.child_token(), start),
        };
        let cancelled = || ErrorData::internal_error("the call was cancelled", None);
        match context
            .ct
            .run_until_cancelled(exchange.follow(context))
            .await
            .ok_or_else(cancelled)?
        {
            Some(outcome) => result(outcome, &exchange.tool).map(Into::into),
            None => self.put_aside(exchange).map(Into::into),
        }
    }

    pub async fn end_all(&self) {
        self.closing.cancel();
        self.running.closed().await;
    }

    fn begin<F: Future<Output = CallResult> + Send + 'static>(
        &self,
        request: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
        interrupt: CancellationToken,
        start: impl FnOnce(Arc<ClientChannel>) -> F,
    ) -> Exchange {
        // A client that refuses to lend its model says nothing, and calls afresh.
        lock(&self.waiting).retain(|_, earlier| {
            let wants_a_model = earlier.open.values().any(|one| one.request["method"] == SAMPLING);
            !(wants_a_model
                && earlier.tool == request.name
                && earlier.arguments == request.arguments)
        });
        let (sender, events) = unbounded_channel();
        let offered = context.client_capabilities().unwrap_or_default();
        let work = start(Arc::new(ClientChannel {
            events: sender.clone(),
            // A client that names no elicitation mode supports forms.
            can_elicit: offered
                .elicitation
                .is_some_and(|modes| modes.form.is_some() || modes.url.is_none()),
            can_sample: offered.sampling.is_some(),
            interrupt: interrupt.clone(),
            state: Mutex::default(),
        }));
        let (running, closing, stop) =
            (self.running.subscribe(), self.closing.clone(), interrupt.clone());
        tokio::spawn(async move {
            let mut work = std::pin::pin!(work);
            let outcome = match closing.run_until_cancelled(&mut work).await {
                Some(outcome) => outcome,
                None => {
                    stop.cancel();
                    work.await
                }
            };
            let _ = sender.send(CallEvent::Done(outcome));
            drop(running);
        });
        let (tool, arguments, open) =
            (request.name.to_string(), request.arguments.clone(), BTreeMap::new());
        Exchange { tool, arguments, events, open, asked: 0, _stops_the_run: interrupt.drop_guard() }
    }

    fn resume(&self, state: &str, request: &CallToolRequestParams) -> Result<Exchange, ErrorData> {
        let exchange =
            lock(&self.waiting).remove(state).filter(|exchange| exchange.tool == request.name);
        let unknown = "no call waits under that `requestState`; it may have expired, so call again without it";
        let mut exchange = exchange.ok_or_else(|| ErrorData::invalid_params(unknown, None))?;
        for (key, answer) in request.input_responses.iter().flatten() {
            if let Some(question) = exchange.open.remove(key) {
                let _ = question.answer.send(Ok(answer.clone()));
            }
        }
        Ok(exchange)
    }

    fn put_aside(&self, exchange: Exchange) -> Result<InputRequiredResult, ErrorData> {
        let requests: Value =
            exchange.open.iter().map(|(key, question)| (key, question.request.clone())).collect();
        // The id must be unguessable, as whoever knows it can answer for the client.
        let mut random = [0; 32];
        getrandom::fill(&mut random)
            .map_err(|cause| ErrorData::internal_error(cause.to_string(), None))?;
        let state = blake3::Hash::from(random).to_string();
        let result = InputRequiredResult::new(Some(typed(requests)?), Some(state.clone()));
        lock(&self.waiting).insert(state.clone(), exchange);
        let waiting = self.waiting.clone();
        tokio::spawn(async move {
            sleep(CLIENT_TIMEOUT).await;
            lock(&waiting).remove(&state);
        });
        Ok(result)
    }
}

impl Exchange {
    /// None if the call must end for its questions to be answered.
    async fn follow(&mut self, context: &RequestContext<RoleServer>) -> Option<CallResult> {
        let may_request = context
            .protocol_version()
            .is_none_or(|version| version < ProtocolVersion::V_2026_07_28);
        let mut requests = FuturesUnordered::new();
        let mut gathered = std::pin::pin!(sleep(GATHERING));
        loop {
            self.open.retain(|_, question| !question.answer.is_closed());
            let event = tokio::select! {
                biased;
                event = self.events.recv() => event,
                Some(()) = requests.next() => continue,
                () = &mut gathered, if !self.open.is_empty() => return None,
            };
            match event {
                Some(CallEvent::Progress { done, total, message }) => {
                    let Some(token) = context.meta.get_progress_token() else { continue };
                    let mut progress = ProgressNotificationParam::new(token, done);
                    (progress.total, progress.message) = (total, Some(message));
                    let _ = context.peer.notify_progress(progress).await;
                }
                Some(CallEvent::Question(question)) if may_request => {
                    requests.push(request(context, question))
                }
                Some(CallEvent::Question(question)) => {
                    if self.open.is_empty() {
                        gathered.set(sleep(GATHERING));
                    }
                    self.asked += 1;
                    self.open.insert(format!("q{}", self.asked), question);
                }
                Some(CallEvent::Done(outcome)) => return Some(outcome),
                None => return Some(CallResult::Failure("the run ended with no result".into())),
            }
        }
    }
}

/// A question that the run has given up on is taken back.
async fn request(context: &RequestContext<RoleServer>, Question { request, mut answer }: Question) {
    let asking = async {
        let request = typed(request).map_err(|error| error.to_string())?;
        let sent =
            context.peer.send_request_with_option(request, PeerRequestOptions::no_options()).await;
        let mut handle = sent.map_err(|error| error.to_string())?;
        tokio::select! {
            result = &mut handle.rx => match result {
                Ok(result) => result.map(|result| json!(result)).map_err(|error| error.to_string()),
                Err(_) => Err("the client has gone".into()),
            },
            () = answer.closed() => handle.cancel(None).await.map(|()| Value::Null).map_err(|error| error.to_string()),
        }
    };
    let result = asking.await;
    let _ = answer.send(result);
}

fn result(outcome: CallResult, tool: &str) -> Result<CallToolResult, ErrorData> {
    let text = |text: String| json!([{"type": "text", "text": text}]);
    typed(match outcome {
        CallResult::Data(data, is_error) => {
            json!({"content": text(data.to_string()), "structuredContent": data, "isError": is_error})
        }
        CallResult::Failure(message) => json!({"content": text(message), "isError": true}),
        CallResult::NoSuchTool => {
            let message = format!(
                "no tool `{tool}` is offered; `--tools`, and `tools` in specloom.yaml, decide which are"
            );
            return Err(ErrorData::invalid_params(message, None));
        }
    })
}
