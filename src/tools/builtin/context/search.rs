use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Asked, Found, embedding};
use crate::context::rank;
use crate::finding::Finding;
use crate::text::schema::OneOrMany;
use crate::tools::builtin::selecting::{check_glob, or_all, select};
use crate::tools::builtin::{Builtin, Literal, WithFindings};
use crate::tools::{Failure, ToolContext};

const DEFAULT_LIMIT: usize = 10;

/// Find the passages of specs, decision records, documents and code that best match some words, best first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// A question, or the words to look for. It has no operators.
    query: String,
    /// The most passages to give. The default is 10.
    limit: Option<NonZeroUsize>,
    /// One glob or a list of the files to search. Leave it out to search all.
    glob: Option<OneOrMany>,
    /// Globs or folders to leave out.
    exclude: Option<OneOrMany>,
    /// False goes by words alone, even if the project has an embedding model.
    embeddings: Option<bool>,
    /// Rank for a short question: a word such as "requirements" or "tests" chooses that kind of file, and specs and decisions in force come before archived changes.
    #[serde(default)]
    by_kind: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Hit {
    pub path: String,
    /// Where the passage starts.
    pub line: usize,
    /// From 0 to 1. It compares the passages of one search only.
    pub score: f64,
    pub text: String,
}

impl Builtin for Search {
    const NAME: &'static str = "context.search";
    type Output = WithFindings<Vec<Hit>>;

    fn check_literal(literal: Literal) -> Result<(), String> {
        check_glob(literal)
    }

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        let mut findings = Vec::new();
        let result = self.search(call, &mut findings).await;
        WithFindings::attach(result, findings)
    }

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }
}

impl Search {
    async fn search(
        self,
        call: ToolContext<'_>,
        findings: &mut Vec<Finding>,
    ) -> Result<Vec<Hit>, Failure> {
        let selection = select(&or_all(self.glob.as_ref()), self.exclude.as_ref())?;
        let asked = Asked { text: &self.query, by_kind: self.by_kind };
        let found = Found::new(asked, &selection, call, findings).await?;
        let hits = self.hits(&found, call).await?;
        if found.is_outdated() {
            findings.clear();
            return self.hits(&Found::new(asked, &selection, call, findings).await?, call).await;
        }
        Ok(hits)
    }

    async fn hits(&self, found: &Found, call: ToolContext<'_>) -> Result<Vec<Hit>, Failure> {
        let mut ranked = found.weighed(rank::by_words(&found.query, &found.lookup));
        if self.embeddings != Some(false)
            && let Some(by_meaning) =
                embedding::rank(&self.query, &found.lookup.catalog, call).await?
        {
            ranked = rank::fused([ranked, found.weighed(by_meaning)]);
        }
        let hits = found.passages(rank::varied(ranked), call);
        // A model that calls this is paid for again whenever a digit moves.
        let hits =
            hits.map(|hit| Hit { score: (hit.score.min(1.0) * 100.0).ceil() / 100.0, ..hit });
        Ok(hits.take(self.limit.map_or(DEFAULT_LIMIT, NonZeroUsize::get)).collect())
    }
}
