//! Embeddings: each provider's request and reply.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::client::Form;
use super::error::Cause;
use super::{Client, Error, Request, Unanswered, items};
use crate::config::ProviderKind;
use crate::text::tokens;

/// A text of this many tokens is not shortened further. If it is refused, length is not the cause.
const FEWEST_TOKENS: usize = 16;

/// The vectors in the order of their texts, and the tokens if the provider counted any.
type Embedded = (Vec<Vec<f32>>, Option<u64>);

impl Client {
    /// Embeds `texts`. `queue` and `retrying` are as for [`Client::send`]. A text that is too long
    /// for the model is halved until it fits. Ollama is meant to truncate by itself, but sometimes
    /// refuses.
    pub async fn embed<'a, Permit: Future<Output = Option<SemaphorePermit<'a>>>>(
        &'a self,
        model: &str,
        texts: &[&str],
        queue: impl Fn(&'a Semaphore) -> Permit,
        retrying: impl Fn(&str, Duration),
    ) -> Result<Embedded, Unanswered> {
        let mut vectors = Vec::new();
        let mut counted = Some(0u64);
        let mut waiting = vec![texts.to_vec()];
        while let Some(batch) = waiting.pop() {
            let exchange = |_| self.embed_once(model, &batch);
            let embedded =
                self.persist(model, Form::default(), exchange, &queue, &retrying).await?;
            match (embedded, &batch[..]) {
                (Some((more, tokens)), _) => {
                    vectors.extend(more);
                    counted = counted.zip(tokens).map(|(a, b)| a.saturating_add(b));
                }
                (None, [text]) => {
                    waiting.push(vec![tokens::head(text, tokens::estimate(text) / 2)])
                }
                (None, _) => waiting.extend(batch.iter().rev().map(|text| vec![*text])),
            }
        }
        Ok((vectors, counted))
    }

    /// Makes one request. None if the texts are too long for the model, and can be split or
    /// shortened.
    async fn embed_once(&self, model: &str, texts: &[&str]) -> Result<Option<Embedded>, Error> {
        let (path, body) = request(self.kind(), model, texts)
            .ok_or_else(|| Error::Unreachable("this provider has no embeddings".into()))?;
        let headers = self.format.headers(&Request::default());
        let can_shrink = texts.len() > 1 || tokens::estimate(&texts.concat()) > FEWEST_TOKENS;
        match self.endpoint.fetch(&path, headers, Some(&body)).await {
            Err(error) if error.cause() == Cause::Overflow && can_shrink => Ok(None),
            reply => read(self.kind(), &reply?, texts.len()).map(Some),
        }
    }
}

/// The request's path and body. None for a provider that has no embeddings.
fn request(kind: ProviderKind, model: &str, texts: &[&str]) -> Option<(String, Value)> {
    Some(match kind {
        ProviderKind::Anthropic | ProviderKind::Acp => return None,
        ProviderKind::Ollama => ("/api/embed".into(), json!({"model": model, "input": texts})),
        ProviderKind::OpenaiResponses | ProviderKind::OpenaiChat => (
            "/embeddings".into(),
            json!({"model": model, "input": texts, "encoding_format": "float"}),
        ),
        ProviderKind::Gemini => {
            let model = format!("models/{}", model.trim_start_matches("models/"));
            let one = |text| json!({"model": model, "content": {"parts": [{"text": text}]}});
            let requests: Value = texts.iter().map(one).collect();
            (format!("/v1beta/{model}:batchEmbedContents"), json!({"requests": requests}))
        }
    })
}

/// Reads the vectors from a reply, which must hold `wanted` of them, all of one length.
fn read(kind: ProviderKind, reply: &Value, wanted: usize) -> Result<Embedded, Error> {
    Error::check(reply)?;
    let (lists, tokens): (Vec<&Value>, _) = match kind {
        ProviderKind::Ollama => {
            (items(&reply["embeddings"]).collect(), &reply["prompt_eval_count"])
        }
        ProviderKind::Gemini => {
            let lists = items(&reply["embeddings"]).map(|one| &one["values"]);
            (lists.collect(), &reply["usageMetadata"]["promptTokenCount"])
        }
        _ => {
            let mut data: Vec<&Value> = items(&reply["data"]).collect();
            data.sort_by_key(|one| one["index"].as_u64());
            (data.iter().map(|one| &one["embedding"]).collect(), &reply["usage"]["prompt_tokens"])
        }
    };
    let number = |number: &Value| number.as_f64().map(|x| x as f32).filter(|x| x.is_finite());
    let vectors: Option<Vec<Vec<f32>>> =
        lists.into_iter().map(|list| items(list).map(number).collect()).collect();
    let vectors = vectors.filter(|all| {
        all.len() == wanted && all.iter().all(|one| !one.is_empty() && one.len() == all[0].len())
    });
    let malformed = || Error::Malformed("it does not hold one vector for each text".into());
    Ok((vectors.ok_or_else(malformed)?, tokens.as_u64().filter(|tokens| *tokens > 0)))
}
