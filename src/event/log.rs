//! A run's events as lines of the log. Prompts, replies, arguments and results are never logged.

use tracing::{debug, info, warn};

use super::{Event, Origin};

/// The event's messages must have been redacted.
pub fn log(origin: &Origin, event: &Event) {
    let step = &origin.path;
    match *event {
        Event::StepStarted { .. } => debug!(%step, "step started"),
        Event::StepFinished { status, detail, elapsed, .. } => {
            info!(%step, status = status.name(), ?elapsed, detail, "step ended");
        }
        Event::ToolCalled { tool, error, details } => {
            info!(%step, tool, elapsed = ?details.elapsed, error, "tool called");
        }
        Event::ModelAsked(request) => {
            info!(%step, model = request.model, hash = request.key, miss = ?request.miss, "model asked");
        }
        Event::ModelReplied { tokens, elapsed, .. } => {
            info!(%step, tokens.input, tokens.output, ?elapsed, "model replied");
        }
        Event::NotRun { why } => info!(%step, why, "step not run"),
        Event::Retrying { error, wait } => warn!(%step, ?wait, error, "retrying"),
        _ => {}
    }
}
