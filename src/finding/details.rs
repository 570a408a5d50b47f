//! What a finding says beyond its line: the exact range, related places, and a fix.
//!
//! Reports show these. A tool's value does not, because workflows put such values into prompts, and
//! a new field there would orphan the recorded answers.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::{Finding, Fix};
use crate::text::FileRange;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Details {
    /// The part of the finding's file that is at fault.
    pub range: Option<FileRange>,
    pub related: Vec<Related>,
    /// Shared, as one rewrite of a file may mend many findings.
    pub fix: Option<Arc<Fix>>,
    /// More for the hint. It joins the hint only in a run's report, which no model is shown.
    #[serde(skip)]
    pub postscript: Option<String>,
    /// The text of the finding's line, which saves reading the file again for an excerpt.
    #[serde(skip)]
    pub line: Option<String>,
}

/// Another place that explains a finding.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Related {
    /// What is there.
    pub message: String,
    /// The file, from the project's root.
    pub path: String,
    pub range: FileRange,
}

impl Details {
    /// The paths of the related places and of the edits.
    pub fn paths_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let related = self.related.iter_mut().map(|related| &mut related.path);
        related.chain(self.fix.iter_mut().flat_map(|fix| Arc::make_mut(fix).paths_mut()))
    }
}

impl Finding {
    pub fn within(mut self, range: Option<FileRange>) -> Self {
        self.details.range = range;
        self
    }

    pub fn add_postscript_to_hint(&mut self) {
        if let Some(postscript) = self.details.postscript.take() {
            let hint = self.hint.take().into_iter().chain([postscript]);
            self.hint = Some(hint.collect::<Vec<_>>().join("\n"));
        }
    }

    pub fn related(mut self, places: impl IntoIterator<Item = Related>) -> Self {
        self.details.related.extend(places);
        self
    }
}

/// Serializes findings with their details, for `#[serde(serialize_with)]`.
pub fn with_details<S: Serializer>(findings: &[Finding], serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Detailed<'a> {
        #[serde(flatten)]
        finding: &'a Finding,
        #[serde(flatten)]
        details: &'a Details,
    }
    serializer
        .collect_seq(findings.iter().map(|finding| Detailed { finding, details: &finding.details }))
}
