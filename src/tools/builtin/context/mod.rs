//! The `context` tools, which search the project, pack what they find into a token budget, and read
//! the citations in an answer.

mod citations;
mod embedding;
mod linked;
mod outline;
mod pack;
mod recent;
mod search;
mod sources;
mod split;

use std::collections::HashMap;

use super::selecting::{ALL, no_match, not_searched, too_large};
use crate::adr::Log;
use crate::context::alongside;
use crate::context::index::{self, Catalog, Lookup, Selection};
use crate::context::kinds::Question;
use crate::context::rank::{self, Query, Ranked};
use crate::event::Event;
use crate::finding::{Finding, Level};
use crate::text::format::count;
use crate::tools::{Failure, ReadContext, ToolContext};
use crate::workspace::View;

pub use citations::Citations;
pub use outline::Outline;
pub use pack::Pack;
pub use search::Search;
pub use split::Split;

/// A query, looked up in the selected files.
struct Found {
    query: Query,
    lookup: Lookup,
    /// Under `by_kind`, the question, and whether each decision record is in force.
    kinds: Option<(Question, HashMap<String, bool>)>,
    /// The decision records that the question names by number, as indices of documents.
    cited: Vec<usize>,
}

/// What is looked for.
#[derive(Clone, Copy)]
struct Asked<'a> {
    text: &'a str,
    by_kind: bool,
}

impl Found {
    async fn new(
        asked: Asked<'_>,
        selection: &Selection,
        call: ToolContext<'_>,
        findings: &mut Vec<Finding>,
    ) -> Result<Self, Failure> {
        Ok(Self::alongside(asked, selection, call, findings, |_, _| ()).await?.0)
    }

    /// Like [`Found::new`], while a second thread works out `aside`.
    async fn alongside<A: Send + 'static>(
        Asked { text, by_kind }: Asked<'_>,
        selection: &Selection,
        call: ToolContext<'_>,
        findings: &mut Vec<Finding>,
        aside: impl FnOnce(&View, &Selection) -> A + Send + 'static,
    ) -> Result<(Self, A), Failure> {
        if text.trim().is_empty() {
            return Err(Failure::refused("`query` is empty; say what to look for"));
        }
        let question = by_kind.then(|| Question::new(text));
        let query = Query::new(question.as_ref().map_or(text, |question| &question.subject));
        let (disk, selection) = (call.disk().clone(), selection.clone());
        let look_up = move |call: ReadContext| {
            let (view, selection) = (call.view, &selection);
            let look_up = || index::look_up(&disk, view, selection, &query);
            let (aside, lookup) = alongside(|| aside(view, selection), look_up);
            let lookup = lookup?;
            let patterns = selection.include.patterns();
            let matches_nothing = lookup.catalog.documents.is_empty() && patterns != [ALL];
            let (mut kinds, mut cited) = (None, Vec::new());
            if let Some(question) = question {
                let log = Log::whole(view, call.config);
                cited = cited_records(&question, &log, &lookup.catalog);
                let in_force: HashMap<String, bool> =
                    log.records().map(|one| (one.path.clone(), one.is_in_force())).collect();
                kinds = Some((question, in_force));
            }
            let unmatched = matches_nothing.then(|| no_match(call, patterns));
            Ok((Self { query, lookup, kinds, cited }, aside, unmatched))
        };
        let (found, aside, unmatched) = call.read(look_up).await?;
        let lookup = &found.lookup;
        findings.extend(unmatched);
        if !lookup.indexed.is_empty() {
            let (done, files) = (lookup.indexed.len(), &lookup.indexed[..]);
            let what = if let [only] = files { only.clone() } else { count(done, "file") };
            let message = Some(&*format!("indexed {what}"));
            call.emit(&Event::Progress { done: done as f64, total: Some(done as f64), message });
        }
        findings.extend(lookup.catalog.too_large.iter().map(|path| too_large(path)));
        for (path, why) in &lookup.catalog.unreadable {
            findings.push(not_searched(Level::Warning, path, why));
        }
        Ok((found, aside))
    }

    /// Under `by_kind`, weighs each passage by the kind of its file, and puts a cited decision first.
    fn weighed(&self, mut ranked: Vec<Ranked>) -> Vec<Ranked> {
        let Some((question, records)) = &self.kinds else { return ranked };
        let mut weights = HashMap::new();
        for hit in &mut ranked {
            let path = &self.lookup.catalog.documents[hit.document].path;
            hit.score *= *weights
                .entry(hit.document)
                .or_insert_with(|| question.weight(path, records.get(path).copied()));
        }
        let score = ranked.iter().map(|hit| hit.score).fold(f64::EPSILON, f64::max).next_up();
        ranked.retain(|hit| hit.span > 0 || !self.cited.contains(&hit.document));
        ranked.extend(self.cited.iter().map(|&document| Ranked { document, span: 0, score }));
        rank::sorted(ranked)
    }

    /// Whether a passage was left out because a person has edited its file since the run listed the
    /// files. A new lookup then sees the edit.
    fn is_outdated(&self) -> bool {
        self.lookup.catalog.is_outdated()
    }

    /// Each passage's path, line, score and text. The text is read through the view.
    fn passages<'a>(
        &'a self,
        ranked: Vec<Ranked>,
        call: ToolContext<'a>,
    ) -> impl Iterator<Item = search::Hit> + 'a {
        let (catalog, mut texts) = (&self.lookup.catalog, HashMap::new());
        ranked.into_iter().filter_map(move |Ranked { document: at, span, score }| {
            let document = &catalog.documents[at];
            let span = &document.spans[span];
            let text = texts.entry(at).or_insert_with(|| catalog.text(document, call.view));
            let text = text.as_ref()?.get(span.bytes.clone())?.to_owned();
            Some(search::Hit { path: document.path.clone(), line: span.line, score, text })
        })
    }
}

/// The decision records that a question names by number, as indices of documents.
fn cited_records(question: &Question, log: &Log, catalog: &Catalog) -> Vec<usize> {
    let Some(number) = question.decision else { return Vec::new() };
    let index_of = |path: &str| {
        catalog.documents.iter().position(|one| one.path == path && !one.spans.is_empty())
    };
    let named = log.records().filter(|record| record.name.number == Some(number));
    named.filter_map(|record| index_of(&record.path)).collect()
}
