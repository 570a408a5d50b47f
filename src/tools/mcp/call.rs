//! One MCP tool call: its rounds of requests for input, its progress, and its cancellation.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, CancelledNotificationParam,
    ClientRequest, ErrorCode, ErrorData, InputRequest, ProgressNotificationParam, RequestId,
    ServerResult,
};
use rmcp::service::{PeerRequestOptions, ServiceError};
use serde_json::json;

use super::handler::PROGRESS_BACKLOG;
use super::remote::Trouble;
use super::session::Session;
use crate::event::Event;
use crate::text::format::shorten;
use crate::tools::{Failure, FailureKind, ToolContext};

const MAX_ROUNDS: u32 = 10;
/// The wait, times the round's number, after a round in which the server asked for no input and so
/// is still busy.
const ROUND_WAIT: Duration = Duration::from_millis(100);
/// Further progress is dropped, as a listener may queue events for a client that is slow to read.
const MAX_PROGRESS_PER_SECOND: usize = 100;
/// The error codes with which a server rejects a call before it runs the tool.
const REJECTIONS: [ErrorCode; 7] = [
    ErrorCode::PARSE_ERROR,
    ErrorCode::INVALID_REQUEST,
    ErrorCode::METHOD_NOT_FOUND,
    ErrorCode::INVALID_PARAMS,
    ErrorCode::HEADER_MISMATCH,
    ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY,
    ErrorCode::UNSUPPORTED_PROTOCOL_VERSION,
];

/// A call that gave no result.
pub struct Unanswered {
    pub failure: Failure,
    /// Whether the call never reached the server, and so is safe to send again even if it has
    /// effects.
    pub is_unsent: bool,
}

impl Unanswered {
    /// A failure after which the server may or may not have acted on the call.
    fn lost(message: impl Into<String>) -> Self {
        Self { failure: Failure::new(FailureKind::OutcomeUnknown, message), is_unsent: false }
    }
}

/// A request in flight. Dropping it, as a timeout or Ctrl-C does, tells the server to cancel.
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
        let peer = self.session.peer.clone();
        // Held until the notice is sent, so that a shutdown waits for it.
        let guard = self.session.cancelling.clone().try_read_owned();
        runtime.spawn(async move {
            let reason = Some("the step timed out or was stopped".to_owned());
            let _ = peer.notify_cancelled(CancelledNotificationParam::new(Some(id), reason)).await;
            drop(guard);
        });
    }
}

impl Session {
    /// Calls a tool. rmcp's `call_tool` is not used: it hides the progress token, and cancels too
    /// late for a shutdown.
    pub async fn call(
        &self,
        mut request: CallToolRequestParams,
        call: ToolContext<'_>,
    ) -> Result<CallToolResult, Unanswered> {
        for round in 0..MAX_ROUNDS {
            let result = match self.round(request.clone(), call).await {
                // The server accepted the earlier rounds, and may have done part of the work in
                // them.
                Err(later) if round > 0 => return Err(Unanswered::lost(later.failure.message)),
                result => result?,
            };
            let asked = match result {
                ServerResult::CallToolResult(result) => return Ok(result),
                ServerResult::EmptyResult(_) => return Ok(CallToolResult::default()),
                ServerResult::InputRequiredResult(asked) => asked,
                other => {
                    let sent = self.link.mask(&json!(other).to_string());
                    let sent = shorten(&sent, 2000);
                    let message = format!("the server's answer is not a tool's result: {sent}");
                    return Err(Unanswered::lost(message));
                }
            };
            let questions = asked.input_requests.unwrap_or_default();
            if questions.is_empty() && asked.request_state.is_none() {
                // The next round would be the same call over again.
                return Err(Unanswered::lost("the server asks for input, but does not say which"));
            } else if questions.is_empty() {
                tokio::time::sleep(ROUND_WAIT * round).await;
            }
            let answers = questions.into_iter().map(|(key, question)| match question {
                InputRequest::Elicitation(_) => Ok((key, json!({"action": "decline"}))),
                _ => Err(Unanswered::lost(
                    "the server asks for a model or for roots, which specloom does not offer",
                )),
            });
            request.input_responses = Some(answers.collect::<Result<_, _>>()?);
            request.input_responses.take_if(|answers| answers.is_empty());
            request.request_state = asked.request_state;
        }
        Err(Unanswered::lost(format!("the server still asked for input after {MAX_ROUNDS} rounds")))
    }

    async fn round(
        &self,
        request: CallToolRequestParams,
        call: ToolContext<'_>,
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
        let (mut second_start, mut reported) = (Instant::now(), 0);
        let mut report = |update: ProgressNotificationParam| {
            if second_start.elapsed() >= Duration::from_secs(1) {
                second_start = Instant::now();
                reported = 0;
            }
            if update.progress_token == token && reported < MAX_PROGRESS_PER_SECOND {
                reported += 1;
                let message = update.message.map(|message| self.link.mask(&message));
                let (done, total) = (update.progress, update.total);
                call.emit(&Event::Progress { done, total, message: message.as_deref() });
            }
        };
        let answer = loop {
            // Poll the answer first, so that endless progress cannot starve it.
            tokio::select! {
                biased;
                answer = &mut answer => break answer,
                update = progress.recv() => if let Ok(update) = update {
                    report(update);
                },
            }
        };
        for _ in 0..progress.len().min(PROGRESS_BACKLOG) {
            if let Ok(update) = progress.try_recv() {
                report(update);
            }
        }
        pending.id = None;
        if matches!(answer, Ok(_) | Err(ServiceError::McpError(_))) {
            self.has_answered.store(true, Ordering::Relaxed);
        }
        match answer {
            Ok(result) => Ok(result),
            Err(ServiceError::McpError(error)) => {
                let kind = if is_rejection(&error) {
                    FailureKind::Error
                } else {
                    FailureKind::OutcomeUnknown
                };
                let failure = Failure::new(kind, self.link.mask(&error.message));
                Err(Unanswered { failure, is_unsent: false })
            }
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
                // If the request's line was not written in full, the server cannot have acted on
                // it.
                let is_unsent = matches!(error, ServiceError::TransportSend(_));
                let kind = if is_unsent { FailureKind::Error } else { FailureKind::OutcomeUnknown };
                (Failure::new(kind, "the server ended before it answered"), is_unsent, true)
            }
            (None, error) => {
                (Failure::new(FailureKind::OutcomeUnknown, error.to_string()), false, false)
            }
        };
        self.is_broken.fetch_or(is_broken, Ordering::Relaxed);
        let message = self.link.explain(&failure.message).await;
        Unanswered { failure: Failure::new(failure.kind, message), is_unsent }
    }
}

fn is_rejection(error: &ErrorData) -> bool {
    REJECTIONS.contains(&error.code) && !is_about_the_result(error)
}

/// The TypeScript SDK also returns "invalid params" when a result fails the tool's output schema.
/// The tool has run by then, and only the error's text says so.
fn is_about_the_result(error: &ErrorData) -> bool {
    let message = error.message.to_lowercase();
    ["output validation", "structured content"].iter().any(|words| message.contains(words))
}
