//! Where a request's answer is recorded.
//!
//! A request's hash holds the provider's kind and not its name, so that renaming one costs nothing.
//! The record names its provider, and a second provider of that kind has a key of its own.

use serde::{Deserialize, Serialize};

use crate::answers::{Answers, Existing, Invocation, Key, Lookup, OnMiss, Payment};
use crate::config::{Config, ModelName};
use crate::event::Tokens;
use crate::llm::Reply;

/// A recorded answer's file. It never holds the prompt.
#[derive(Clone, Serialize, Deserialize)]
pub struct AnswerRecord {
    pub model: String,
    /// None for an MCP client's model, and in what release 0.1.0 recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    pub reply: Reply,
    /// This and `run` are left empty in a store that may be committed, where a [`Payment`] has them.
    pub tokens: Tokens,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Invocation>,
}

/// One request to one provider.
pub struct Question<'a> {
    pub answers: &'a Answers,
    pub config: &'a Config,
    pub model: &'a ModelName,
    /// The request's hash.
    pub hash: Key,
}

impl Question<'_> {
    /// The key that no other provider's question has.
    pub fn own_key(&self) -> Key {
        self.hash.then(&format!("provider {}", self.model.provider))
    }

    /// The answer, and the key under which it is or should be.
    pub fn look_up(&self) -> Result<(Key, Lookup<AnswerRecord>), String> {
        let shared = self.answers.get::<AnswerRecord>(self.hash)?;
        if let Lookup::Found(record) = &shared
            && record.provider.as_ref() == Some(&self.model.provider)
        {
            return Ok((self.hash, shared));
        }
        let own = self.answers.get(self.own_key())?;
        match shared {
            _ if !matches!(own, Lookup::Missing) => Ok((self.own_key(), own)),
            Lookup::Found(record) if self.is_from_other_provider(&record) => {
                Ok((self.own_key(), own))
            }
            Lookup::Found(record) => Ok((self.hash, Lookup::Found(self.claimed(record)))),
            missing => Ok((self.hash, missing)),
        }
    }

    /// Stores a new answer at `key`, and returns what the conversation goes on from.
    pub fn record(
        &self,
        key: Key,
        reply: Reply,
        tokens: Tokens,
        existing: Existing,
    ) -> Result<(Key, Reply), String> {
        let mut record = AnswerRecord {
            model: self.model.model.clone(),
            provider: (!self.model.is_sampled()).then(|| self.model.provider.clone()),
            reply,
            tokens,
            run: self.answers.invocation.get().cloned(),
        };
        let payment = (!self.answers.is_private()).then(|| Payment {
            tokens: std::mem::take(&mut record.tokens),
            run: record.run.take(),
        });
        let (mut key, mut standing) = (key, self.answers.put(key, record.clone(), existing)?);
        // Another provider may have been asked the same at the same time.
        if self.is_from_other_provider(&standing) {
            key = self.own_key();
            standing = self.answers.put(key, record, existing)?;
        }
        if let Some(payment) = payment {
            self.answers.add_payment(key, &payment)?;
        }
        Ok((key, standing.reply))
    }

    /// What the answer at `key` cost when it was first asked for.
    pub fn cost(&self, key: Key, record: &AnswerRecord) -> Tokens {
        if record.tokens != Tokens::default() {
            return record.tokens;
        }
        self.answers.payments(key).flatten().next().map_or(record.tokens, |paid| paid.tokens)
    }

    fn is_from_other_provider(&self, record: &AnswerRecord) -> bool {
        self.owner(record).is_some_and(|owner| self.rivals().any(|rival| rival == owner))
    }

    /// The provider that gave the answer. One that names none belongs to its run's model, unless
    /// the step has chosen another.
    fn owner<'r>(&self, record: &'r AnswerRecord) -> Option<&'r str> {
        if record.provider.is_some() {
            return record.provider.as_deref();
        }
        let default_now = self.answers.invocation.get()?.model.as_ref()?;
        let (provider, model) = record.run.as_ref()?.model.as_ref()?.split_once('/')?;
        (*default_now == self.model.to_string() && model == record.model).then_some(provider)
    }

    /// Writes this provider's name into an unnamed answer that another provider could also take for
    /// its own.
    fn claimed(&self, mut record: AnswerRecord) -> AnswerRecord {
        let is_open = self.owner(&record) != Some(&self.model.provider);
        let has_rival = || self.rivals().any(|rival| self.config.providers.contains_key(rival));
        if is_open && self.answers.on_miss == OnMiss::Ask && has_rival() {
            record.provider = Some(self.model.provider.clone());
            // A store that cannot be written still replays.
            let _ = self.answers.put_durably(self.hash, &record);
        }
        record
    }

    /// The project's other providers of the same kind.
    fn rivals(&self) -> impl Iterator<Item = &str> {
        let own = self.config.all_providers().find(|(name, _)| *name == self.model.provider);
        let kind = own.map(|(_, provider)| provider.kind);
        let rivals = self.config.all_providers().filter(move |(name, provider)| {
            Some(provider.kind) == kind && *name != self.model.provider
        });
        rivals.map(|(name, _)| name)
    }
}
