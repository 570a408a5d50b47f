//! Hides secrets in a run's events on their way to a terminal, a client or the log.

use std::sync::Arc;

use super::Redactor;
use crate::event::{self, Event, Listener, Origin};

pub struct RedactingListener {
    pub redactor: Arc<Redactor>,
    pub next: Arc<dyn Listener>,
}

impl Listener for RedactingListener {
    fn on_event(&self, origin: &Origin, event: &Event) {
        // The path holds the labels of items, which may be any text.
        let mut origin = origin.clone();
        self.redactor.redact(&mut origin.path);
        let mut event = *event;
        let message = match &mut event {
            Event::Warning { message }
            | Event::Remark { message }
            | Event::Retrying { error: message, .. } => Some(message),
            Event::ItemFinished { error: message, .. }
            | Event::StepFinished { detail: message, .. }
            | Event::ToolCalled { error: message, .. }
            | Event::Progress { message, .. } => message.as_mut(),
            _ => None,
        };
        let redacted;
        if let Some(message) = message {
            redacted = self.redactor.redacted(message);
            *message = &redacted;
        }
        event::log(&origin, &event);
        self.next.on_event(&origin, &event);
    }
}
