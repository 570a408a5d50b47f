//! The three ways to ask for embeddings.

use serde_json::{Value, json};

use super::{Asked, items, text_of};

impl Asked {
    /// The texts to embed; none if this is another kind of request.
    pub fn texts(&self) -> Option<Vec<&str>> {
        let path = self.head.split(' ').nth(1)?;
        if path.ends_with(":batchEmbedContents") {
            let model = path.strip_prefix("/v1beta/")?.split(':').next()?;
            let requests = items(&self.body["requests"]);
            let texts = requests.map(|one| {
                (one["model"] == model).then(|| text_of(&one["content"]["parts"][0]["text"]))
            });
            return texts.collect();
        }
        let is_known = matches!(path, "/api/embed" | "/v1/embeddings");
        is_known.then(|| items(&self.body["input"]).map(text_of).collect())
    }
}

/// It counts 10 tokens, where the format has a count.
pub fn reply(asked: &Asked, vectors: Vec<Vec<f32>>) -> Value {
    if asked.head.contains("/api/embed") {
        json!({"embeddings": vectors, "prompt_eval_count": 10})
    } else if asked.head.contains("/v1/embeddings") {
        // Only `index` says which is which.
        let data = vectors
            .iter()
            .enumerate()
            .rev()
            .map(|(at, one)| json!({"index": at, "embedding": one}));
        json!({"data": data.collect::<Value>(), "usage": {"prompt_tokens": 10}})
    } else {
        json!({"embeddings": vectors.iter().map(|one| json!({"values": one})).collect::<Value>()})
    }
}
