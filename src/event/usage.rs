//! Counts of model calls, tokens and cost.

use serde::{Deserialize, Serialize};

use super::Event;

/// What one model request cost, as its provider counted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
}

/// What a run spent. Tokens are those paid for in this run.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Usage {
    pub model_calls: u64,
    pub reused: u64,
    /// Requests that had no recorded answer and were not allowed to be sent.
    pub unanswered: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The tokens that the reused answers cost when they were first requested.
    pub saved_tokens: u64,
    /// The cost of the models that have a price, or `None` if no model that was used has one.
    pub cost: Option<f64>,
    pub saved_cost: Option<f64>,
}

/// What requests that have not been sent would cost.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Estimate {
    pub model_calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// `None` if a model among them has no price.
    pub cost: Option<f64>,
}

impl Estimate {
    pub fn of_request(tokens: Tokens, cost: Option<f64>) -> Self {
        Self { model_calls: 1, input_tokens: tokens.input, output_tokens: tokens.output, cost }
    }

    pub fn add(&mut self, other: Self) {
        if other.model_calls == 0 {
            return;
        }
        let cost = if self.model_calls == 0 { Some(0.0) } else { self.cost };
        self.cost = cost.zip(other.cost).map(|(own, other)| own + other);
        self.model_calls += other.model_calls;
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
    }

    pub fn tokens(&self) -> u64 {
        self.input_tokens + self.output_tokens
    }
}

impl Usage {
    pub fn count(&mut self, event: &Event) {
        match event {
            Event::ModelAnswered { reused: true, tokens, .. } => {
                self.reused += 1;
                self.saved_tokens =
                    self.saved_tokens.saturating_add(tokens.input).saturating_add(tokens.output);
            }
            Event::ModelAnswered { tokens, .. } => {
                self.model_calls += 1;
                self.input_tokens = self.input_tokens.saturating_add(tokens.input);
                self.output_tokens = self.output_tokens.saturating_add(tokens.output);
            }
            Event::ModelUnanswered { .. } => self.unanswered += 1,
            _ => {}
        }
    }

    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}
