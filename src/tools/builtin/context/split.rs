use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::text::tokens;
use crate::tools::builtin::Builtin;
use crate::tools::{Failure, ReadContext, ToolContext};

/// Split files into pieces that each fit a prompt, with nothing cut, and group the pieces in batches that fit one together.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Split {
    /// Anything with a `path`, as `fs.discover`, `git.changed` and `adr.list` give it.
    files: Vec<Map<String, Value>>,
    /// The field that holds each one's text, such as `diff`. Without it the files are read.
    field: Option<String>,
    /// The most in one piece, and in one batch.
    #[schemars(range(min = 1))]
    tokens: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Piece {
    path: String,
    text: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Pieces {
    pieces: Vec<Piece>,
    /// The same pieces, in the same order.
    batches: Vec<Vec<Piece>>,
}

impl Builtin for Split {
    const NAME: &'static str = "context.split";
    type Output = Pieces;

    async fn run(self, call: ToolContext<'_>) -> Result<Pieces, Failure> {
        call.read(move |call| self.split(call)).await
    }
}

impl Split {
    fn split(&self, call: ReadContext) -> Result<Pieces, Failure> {
        let mut pieces = Vec::new();
        for (index, file) in self.files.iter().enumerate() {
            let text_of = |field: &str| {
                let absent = || format!("entry {index} of `files` has no text under `{field}`");
                file.get(field).and_then(Value::as_str).ok_or_else(|| Failure::refused(absent()))
            };
            let path = text_of("path")?;
            let text = match &self.field {
                Some(field) => text_of(field)?.to_owned(),
                None => call.view.read_text(path)?,
            };
            let chunks = tokens::chunks(&text, self.tokens).into_iter();
            pieces
                .extend(chunks.map(|text| Piece { path: path.to_owned(), text: text.to_owned() }));
        }
        // Measured as this JSON, because recorded answers are found by the batches that it gives.
        let size = |piece: &Piece| tokens::estimate(&json!([piece.path, piece.text]).to_string());
        let batches = tokens::pack(pieces.iter().map(|one| (one.clone(), size(one))), self.tokens);
        Ok(Pieces { pieces, batches })
    }
}
