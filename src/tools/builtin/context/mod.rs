//! The `context` tools, which search the project and pack what they find into a token budget.

mod embedding;
mod pack;
mod recent;
mod search;
mod sources;

use super::selecting::{ALL, no_match, not_searched, too_large};
use crate::context::index::{self, Lookup, Selection};
use crate::context::rank::{Query, Ranked};
use crate::event::Event;
use crate::finding::{Finding, Level};
use crate::text::format::count;
use crate::tools::{Failure, ToolContext};

pub use pack::Pack;
pub use search::Search;

/// A query, looked up in the selected files.
struct Found {
    query: Query,
    lookup: Lookup,
}

impl Found {
    fn new(
        text: &str,
        selection: &Selection,
        call: ToolContext,
        findings: &mut Vec<Finding>,
    ) -> Result<Self, Failure> {
        if text.trim().is_empty() {
            return Err(Failure::refused("`query` is empty; say what to look for"));
        }
        let query = Query::new(text);
        let lookup = index::look_up(call.disk(), call.view, selection, &query)?;
        if lookup.documents.is_empty() && selection.include.patterns() != [ALL] {
            findings.push(no_match(call, selection.include.patterns()));
        }
        if !lookup.indexed.is_empty() {
            let (done, files) = (lookup.indexed.len(), &lookup.indexed[..]);
            let what = if let [only] = files { only.clone() } else { count(done, "file") };
            let message = Some(&*format!("indexed {what}"));
            call.emit(&Event::Progress { done: done as f64, total: Some(done as f64), message });
        }
        findings.extend(lookup.too_large.iter().map(|path| too_large(path)));
        for (path, why) in &lookup.unreadable {
            findings.push(not_searched(Level::Warning, path, why));
        }
        Ok(Self { query, lookup })
    }

    /// Each passage's path, line, score and text. The text is read through the view.
    fn passages<'a>(
        &'a self,
        ranked: Vec<Ranked>,
        call: ToolContext<'a>,
    ) -> impl Iterator<Item = search::Hit> + 'a {
        let mut texts = std::collections::HashMap::new();
        ranked.into_iter().filter_map(move |Ranked { document: at, span, score }| {
            let document = &self.lookup.documents[at];
            let (span, text) = (
                &document.spans[span],
                texts.entry(at).or_insert_with(|| document.text(call.view)),
            );
            let text = text.as_ref()?.get(span.bytes.clone())?.to_owned();
            Some(search::Hit { path: document.path.clone(), line: span.line, score, text })
        })
    }
}
