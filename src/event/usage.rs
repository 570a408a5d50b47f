use serde::{Deserialize, Serialize};

use super::Event;

/// What one model request cost, as its provider counted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
}

/// What a run spent. Tokens are those paid for in this run.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Usage {
    pub model_calls: u64,
    pub reused: u64,
    /// Requests that had no recorded answer and were not allowed to be sent.
    pub unanswered: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Usage {
    pub fn count(&mut self, event: &Event) {
        match event {
            Event::ModelAnswered { reused: true, .. } => self.reused += 1,
            Event::ModelAnswered { tokens, .. } => {
                self.model_calls += 1;
                self.input_tokens = self.input_tokens.saturating_add(tokens.input);
                self.output_tokens = self.output_tokens.saturating_add(tokens.output);
            }
            Event::ModelUnanswered => self.unanswered += 1,
            _ => {}
        }
    }

    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}
