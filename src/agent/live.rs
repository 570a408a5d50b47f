//! A conversation that a coding agent is holding now.
//!
//! Each of its calls is recorded as a model's turn, so that it replays as any conversation does. An
//! agent cannot take one up in the middle, so its turns are recorded only once it has answered.

use std::time::Instant;

use super::ask::{self, Answer, Claim};
use super::recorded::Question;
use super::transcript;
use crate::acp::{Progress, Session};
use crate::answers::{Existing, Key};
use crate::event::{Event, Tokens};
use crate::llm::{Reply, Request};
use crate::text::tokens;
use crate::tools::{Failure, ToolContext};

pub struct Live<'a> {
    pub session: Session<'a>,
    /// The turns that are not recorded yet, each with its request's hash.
    pub turns: Vec<(Key, Reply)>,
    /// The estimate for those turns, which counts if the agent reports none.
    pub estimate: Tokens,
    /// Others who have the same question wait until the conversation has ended.
    pub _claim: Claim<'a>,
}

impl Live<'_> {
    /// `size` is an estimate of the request's tokens.
    pub async fn take_turn(
        &mut self,
        request: &Request,
        question: &Question<'_>,
        size: u64,
        call: ToolContext<'_>,
    ) -> Result<Answer, Failure> {
        let (budget, started) = (call.models().budget, Instant::now());
        let _held = call
            .timer
            .stopped_during(budget.hold(|| size, ask::ASSUMED_REPLY_TOKENS.into()))
            .await?;
        let progress = self.session.go_on(request).await?;
        // The budget is charged turn by turn, so that it can stop an agent that goes on and on.
        budget.spend(size);
        self.estimate.input += size;
        let (reply, tokens) = match progress {
            Progress::Called(wanted) => {
                self.estimate.output += tokens::estimate(&wanted.arguments.to_string()) as u64;
                let reply = Reply { text: String::new(), tool_calls: vec![wanted], raw: None };
                self.turns.push((question.hash, reply.clone()));
                (reply, Tokens::default())
            }
            Progress::Answered(reply, reported) => {
                call.emit(&Event::ModelText { text: &reply.text });
                let mut estimate = std::mem::take(&mut self.estimate);
                estimate.output += tokens::estimate(&reply.text) as u64;
                let tokens = reported.filter(|tokens| tokens.input > 0).unwrap_or(estimate);
                budget.spend(
                    tokens.input.saturating_add(tokens.output).saturating_sub(estimate.input),
                );
                // The first turn is stored last, so that whoever finds it finds the rest.
                record(question, question.hash, reply.clone(), tokens)?;
                for (hash, earlier) in self.turns.drain(..).rev() {
                    record(question, hash, earlier, Tokens::default())?;
                }
                (reply, tokens)
            }
        };
        let model = &question.model.to_string();
        call.emit(&Event::ModelAnswered { model, tokens, reused: false });
        transcript::replied(&reply, tokens, started, call);
        Ok(Answer { reply, key: question.look_up()?.0, recorded: false, tokens })
    }
}

/// It replaces any earlier answer, which belongs to a conversation that no longer replays.
fn record(like: &Question, hash: Key, reply: Reply, tokens: Tokens) -> Result<(), String> {
    let question = Question { hash, ..*like };
    let (key, _) = question.look_up()?;
    question.answers.note_use(key);
    question.record(key, reply, tokens, Existing::Replace).map(drop)
}
