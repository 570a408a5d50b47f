//! What a finding says beyond its line: the exact range, related places, and a fix.
//!
//! Reports show these. A tool's value does not, because workflows put such values into prompts, and
//! a new field there would orphan the recorded answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::Finding;
use crate::text::FileRange;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Details {
    /// The part of the finding's file that is at fault.
    pub range: Option<FileRange>,
    pub related: Vec<Related>,
    pub fix: Option<Fix>,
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

/// Edits that would mend what was found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fix {
    /// What the edits do.
    pub message: String,
    pub safety: Safety,
    pub edits: Vec<TextEdit>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Safety {
    /// It keeps what the author meant.
    Safe,
    /// It guesses what the author meant.
    Unsafe,
}

/// Replaces a part of a file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TextEdit {
    /// The file, from the project's root.
    pub path: String,
    pub range: FileRange,
    /// What takes the range's place.
    pub text: String,
}

impl Details {
    /// The paths of the related places and of the edits.
    pub fn paths_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let edits = self.fix.iter_mut().flat_map(|fix| &mut fix.edits);
        let related = self.related.iter_mut().map(|related| &mut related.path);
        related.chain(edits.map(|edit| &mut edit.path))
    }
}

impl Finding {
    pub fn within(mut self, range: Option<FileRange>) -> Self {
        self.details.range = range;
        self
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
