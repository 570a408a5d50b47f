//! Each provider's request for embeddings, and its reply.

use serde_json::{Value, json};

use super::{Error, items};
use crate::config::ProviderKind;

/// The vectors in the order of their texts, and the tokens if the provider counted any.
pub type Embedded = (Vec<Vec<f32>>, Option<u64>);

/// The path and the body; none for a provider that has no embeddings.
pub fn request(kind: ProviderKind, model: &str, texts: &[&str]) -> Option<(String, Value)> {
    Some(match kind {
        ProviderKind::Anthropic => return None,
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

pub fn read(kind: ProviderKind, reply: &Value, wanted: usize) -> Result<Embedded, Error> {
    Error::in_event(reply).map_or(Ok(()), Err)?;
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
