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

use super::selecting::{ALL, no_match, not_searched, too_large};
use crate::context::alongside;
use crate::context::index::{self, Lookup, Selection};
use crate::context::rank::{Query, Ranked};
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
}

impl Found {
    async fn new(
        text: &str,
        selection: &Selection,
        call: ToolContext<'_>,
        findings: &mut Vec<Finding>,
    ) -> Result<Self, Failure> {
        Ok(Self::alongside(text, selection, call, findings, |_, _| ()).await?.0)
    }

    /// Like [`Found::new`], while a second thread works out `aside`.
    async fn alongside<A: Send + 'static>(
        text: &str,
        selection: &Selection,
        call: ToolContext<'_>,
        findings: &mut Vec<Finding>,
        aside: impl FnOnce(&View, &Selection) -> A + Send + 'static,
    ) -> Result<(Self, A), Failure> {
        if text.trim().is_empty() {
            return Err(Failure::refused("`query` is empty; say what to look for"));
        }
        let query = Query::new(text);
        let (disk, selection) = (call.disk().clone(), selection.clone());
        let look_up = move |call: ReadContext| {
            let (view, selection) = (call.view, &selection);
            let look_up = || index::look_up(&disk, view, selection, &query);
            let (aside, lookup) = alongside(|| aside(view, selection), look_up);
            let lookup = lookup?;
            let patterns = selection.include.patterns();
            let matches_nothing = lookup.catalog.documents.is_empty() && patterns != [ALL];
            Ok((query, lookup, aside, matches_nothing.then(|| no_match(call, patterns))))
        };
        let (query, lookup, aside, unmatched) = call.read(look_up).await?;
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
        Ok((Self { query, lookup }, aside))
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
        let (catalog, mut texts) = (&self.lookup.catalog, std::collections::HashMap::new());
        ranked.into_iter().filter_map(move |Ranked { document: at, span, score }| {
            let document = &catalog.documents[at];
            let span = &document.spans[span];
            let text = texts.entry(at).or_insert_with(|| catalog.text(document, call.view));
            let text = text.as_ref()?.get(span.bytes.clone())?.to_owned();
            Some(search::Hit { path: document.path.clone(), line: span.line, score, text })
        })
    }
}
