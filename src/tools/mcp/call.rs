//! One call over a connection: its rounds, its progress, and cancelling it.

use std::sync::atomic::Ordering;
use std::time::Duration;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, CancelledNotificationParam,
    ClientRequest, InputRequest, RequestId, ServerResult,
};
use rmcp::service::{PeerRequestOptions, ServiceError};
use serde_json::json;

use super::remote::Trouble;
use super::session::Session;
use crate::event::Event;
use crate::tools::{Call, Failure, FailureKind};

const MOST_ROUNDS: u32 = 10;
/// Between rounds in which the server asked for nothing, and so is waiting for something itself.
const ROUND_WAIT: Duration = Duration::from_millis(100);

pub struct Unanswered {
    pub failure: Failure,
    /// Whether it never reached the server, and so may be sent again whatever it does.
    pub is_unsent: bool,
}

impl From<String> for Unanswered {
    fn from(message: String) -> Self {
        Self { failure: message.into(), is_unsent: false }
    }
}

/// Tells the server when it is dropped, as it is by a time-out or Ctrl-C.
struct Pending<'a> {
    session: &'a Session,
    id: Option<RequestId>,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        let (Some(id), Ok(runtime)) = (self.id.take(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        let (peer, turn) =
            (self.session.peer.clone(), self.session.cancelling.clone().try_read_owned());
        runtime.spawn(async move {
            let reason = Some("the step timed out or was stopped".to_owned());
            let _ = peer.notify_cancelled(CancelledNotificationParam::new(Some(id), reason)).await;
            drop(turn);
        });
    }
}

impl Session {
    /// rmcp's own `call_tool` would hide the progress token, and cancel too late for a shutdown.
    pub async fn call(
        &self,
        mut request: CallToolRequestParams,
        call: Call<'_>,
    ) -> Result<CallToolResult, Unanswered> {
        for round in 0..MOST_ROUNDS {
            let asked = match self.round(request.clone(), call).await? {
                ServerResult::CallToolResult(result) => return Ok(result),
                ServerResult::EmptyResult(_) => return Ok(CallToolResult::default()),
                ServerResult::InputRequiredResult(asked) => asked,
                _ => {
                    let failure = Failure::new(
                        FailureKind::Lost,
                        "the server's answer is not a tool's result",
                    );
                    return Err(Unanswered { failure, is_unsent: false });
                }
            };
            let questions = asked.input_requests.unwrap_or_default();
            if questions.is_empty() {
                tokio::time::sleep(ROUND_WAIT * round).await;
            }
            let answers = questions.into_iter().map(|(key, question)| match question {
                InputRequest::Elicitation(_) => Ok((key, json!({"action": "decline"}))),
                _ => Err("the server asks for a model or for roots, which specloom does not offer"
                    .to_owned()),
            });
            request.input_responses = Some(answers.collect::<Result<_, _>>()?);
            request.input_responses.take_if(|answers| answers.is_empty());
            request.request_state = asked.request_state;
        }
        Err(format!("the server still asked for input after {MOST_ROUNDS} rounds").into())
    }

    async fn round(
        &self,
        request: CallToolRequestParams,
        call: Call<'_>,
    ) -> Result<ServerResult, Unanswered> {
        let mut progress = self.handler.progress.subscribe();
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(request));
        let Ok(handle) =
            self.peer.send_request_with_option(request, PeerRequestOptions::no_options()).await
        else {
            let failure = self.link.explain("the server has ended").await.into();
            return Err(Unanswered { failure, is_unsent: true });
        };
        let mut pending = Pending { session: self, id: Some(handle.id.clone()) };
        let token = handle.progress_token.clone();
        let mut answer = std::pin::pin!(handle.await_response());
        let answer = loop {
            tokio::select! {
                biased;
                heard = progress.recv() => if let Ok(heard) = heard && heard.progress_token == token {
                    let message = heard.message.map(|message| self.link.mask(&message));
                    call.emit(&Event::Progress { done: heard.progress, total: heard.total, message: message.as_deref() });
                },
                answer = &mut answer => break answer,
            }
        };
        pending.id = None;
        if matches!(answer, Ok(_) | Err(ServiceError::McpError(_))) {
            self.has_answered.store(true, Ordering::Relaxed);
        }
        match answer {
            Ok(result) => Ok(result),
            Err(ServiceError::McpError(error)) => Err(self.link.mask(&error.message).into()),
            Err(error) => Err(self.unanswered(&error).await),
        }
    }

    async fn unanswered(&self, error: &ServiceError) -> Unanswered {
        let (failure, is_unsent, is_broken) = match (&self.link.remote, error) {
            (Some(remote), _) => {
                let trouble = Trouble::of_call(error);
                let is_unsent = matches!(trouble, Trouble::Unreachable(_));
                let is_broken = !matches!(trouble, Trouble::Rejected(_));
                (remote.failure(trouble), is_unsent, is_broken)
            }
            (None, ServiceError::TransportClosed | ServiceError::TransportSend(_)) => {
                // A line that could not be written to its end was not acted on.
                let is_unsent = matches!(error, ServiceError::TransportSend(_));
                let kind = if is_unsent { FailureKind::Error } else { FailureKind::Lost };
                (Failure::new(kind, "the server ended before it answered"), is_unsent, true)
            }
            (None, ServiceError::ResponseTooLarge { max_line_length }) => {
                let message = format!(
                    "the server's answer is over the limit of {} MiB",
                    max_line_length >> 20
                );
                (Failure::new(FailureKind::Lost, message), false, false)
            }
            (None, error) => (Failure::new(FailureKind::Lost, error.to_string()), false, false),
        };
        self.is_broken.fetch_or(is_broken, Ordering::Relaxed);
        let message = self.link.explain(&failure.message).await;
        Unanswered { failure: Failure::new(failure.kind, message), is_unsent }
    }
}
