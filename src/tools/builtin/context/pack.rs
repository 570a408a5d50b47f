use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;

use super::recent::Recent;
use super::{Asked, Found, embedding, linked, sources};
use crate::context::bundle::{Bundle, Kind, Piece};
use crate::context::index::Selection;
use crate::context::memory::Memory;
use crate::context::rank::{self, Ranked};
use crate::finding::Finding;
use crate::text::schema::OneOrMany;
use crate::tools::builtin::selecting::{check_glob, or_all, select};
use crate::tools::builtin::{Builtin, Literal, WithFindings};
use crate::tools::{Failure, ToolContext};
use crate::workspace::View;

/// A passage that scores under this share of the best one is no match, and only pads a prompt.
const WEAKEST: f64 = 1.0 / 3.0;
/// A hit is weighed for each so many tokens of the budget, which is several times as many as fit.
const TOKENS_PER_CANDIDATE: usize = 40;
const FEWEST_CANDIDATES: usize = 20;

/// Gather what bears on a question into one text that fits a budget: matching passages, files that
/// the question names, and recent changes in git.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pack {
    /// A question, or the words to look for.
    query: String,
    /// The budget.
    tokens: NonZeroUsize,
    /// One glob or a list of the files to draw on. Leave it out for all.
    glob: Option<OneOrMany>,
    /// Globs or folders to leave out.
    exclude: Option<OneOrMany>,
    /// False goes by words alone, even if the project has an embedding model.
    embeddings: Option<bool>,
    /// False leaves out uncommitted changes and the last commits.
    git: Option<bool>,
    /// Add the user's notes, and heed their ratings of earlier answers.
    #[serde(default)]
    notes: bool,
    /// Add matching turns of earlier threads.
    #[serde(default)]
    threads: bool,
    /// Add matching tool results that earlier runs captured.
    #[serde(default)]
    captures: bool,
    /// Add the code and tests of the best matching requirements, and the requirements of the best matching code.
    #[serde(default)]
    links: bool,
    /// Rank for a short question: a word such as "requirements" or "tests" chooses that kind of file, and specs and decisions in force come before archived changes.
    #[serde(default)]
    by_kind: bool,
}

impl Builtin for Pack {
    const NAME: &'static str = "context.pack";
    type Output = WithFindings<Bundle>;

    fn check_literal(literal: Literal) -> Result<(), String> {
        check_glob(literal)
    }

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        let mut findings = Vec::new();
        let result = self.pack(call, &mut findings).await;
        WithFindings::attach(result, findings)
    }

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }
}

impl Pack {
    async fn pack(
        self,
        call: ToolContext<'_>,
        findings: &mut Vec<Finding>,
    ) -> Result<Bundle, Failure> {
        let Self { query, tokens, .. } = &self;
        let asked = Asked { text: query, by_kind: self.by_kind };
        let remembers = self.notes || self.threads;
        let memory = remembers.then(|| Memory::read(call.disk())).transpose()?;
        let selection = select(&or_all(self.glob.as_ref()), self.exclude.as_ref())?;
        let asks_git = self.git != Some(false);
        let ask_git = move |view: &View, selection: &Selection| {
            if asks_git { Recent::read(view, selection) } else { None }
        };
        let (found, recent) = Found::alongside(asked, &selection, call, findings, ask_git).await?;
        let ratings = memory.as_ref().filter(|_| self.notes);
        let mut pieces = self.pieces_of_files(&found, ratings, call).await?;
        if found.is_outdated() {
            findings.clear();
            let found = Found::new(asked, &selection, call, findings).await?;
            pieces = self.pieces_of_files(&found, ratings, call).await?;
        }
        if self.links {
            pieces.extend(linked::pieces(&pieces, selection.clone(), call).await?);
        }
        sources::mark_decisions(&mut pieces, call);
        if let Some(recent) = recent {
            pieces.extend(recent.pieces(&pieces, call));
        }
        if let Some(memory) = &memory {
            if self.notes {
                pieces.extend(sources::notes(query, memory));
            }
            if self.threads {
                pieces.extend(sources::turns(query, memory, call));
            }
        }
        if self.captures {
            pieces.extend(sources::captures(query, call)?);
        }
        Ok(Bundle::fit(pieces, tokens.get()))
    }

    /// The passages of the files that the query names, and then the other hits.
    async fn pieces_of_files(
        &self,
        found: &Found,
        ratings: Option<&Memory>,
        call: ToolContext<'_>,
    ) -> Result<Vec<Piece>, Failure> {
        let mut ranked = self.rank(found, ratings, call).await?;
        let named = sources::named(&self.query, call.disk().root(), found, &ranked);
        let is_named = |hit: &Ranked| named.iter().any(|one| one.document == hit.document);
        ranked.retain(|hit| !is_named(hit));
        let mut pieces = Vec::new();
        for (kind, ranked) in [(Kind::File, named), (Kind::Search, ranked)] {
            let hits = found.passages(ranked, call);
            pieces.extend(hits.map(|hit| Piece::of_file(kind, &hit.path, hit.line, &hit.text)));
        }
        Ok(pieces)
    }

    async fn rank(
        &self,
        found: &Found,
        ratings: Option<&Memory>,
        call: ToolContext<'_>,
    ) -> Result<Vec<Ranked>, Failure> {
        let most = (self.tokens.get() / TOKENS_PER_CANDIDATE).max(FEWEST_CANDIDATES);
        let favour = ratings.map(|memory| memory.favour(&self.query)).unwrap_or_default();
        let factor = |hit: &Ranked| {
            favour
                .get(found.lookup.catalog.documents[hit.document].path.as_str())
                .copied()
                .unwrap_or(1.0)
        };
        let mut ranked = found.weighed(rank::steadily(&found.query, &found.lookup));
        let least = ranked.iter().map(|hit| hit.score).fold(0.0, f64::max) * WEAKEST;
        ranked.retain(|hit| hit.score * factor(hit).max(1.0) >= least);
        if self.embeddings != Some(false)
            && let Some(by_meaning) =
                embedding::rank(&self.query, &found.lookup.catalog, call).await?
        {
            let mut by_meaning = found.weighed(by_meaning);
            by_meaning.truncate(most);
            ranked = rank::fused([rank::sorted(ranked), by_meaning]);
        }
        ranked.iter_mut().for_each(|hit| hit.score *= factor(hit));
        Ok(rank::best(ranked, most))
    }
}
