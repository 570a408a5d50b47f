//! The `adr` settings: folders of decision records, and the project's own words in them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::Problem;
use crate::text::glob::Globs;
use crate::text::schema::OneOrMany;
use crate::text::yaml::Node;

#[derive(Debug, Default, Hash, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AdrConfig {
    /// What each of the project's own words for a status means. They win over the known ones.
    pub statuses: BTreeMap<String, AdrStatus>,
    /// Other words for the headings and labels. The known ones still count.
    pub headings: AdrHeadings,
    /// Folders of records, or globs for them, beside those that are found. New records go to the first.
    pub dirs: Vec<String>,
    /// The scope of each record that states none itself, by its path, its file's name or its number.
    pub scopes: BTreeMap<String, AdrScope>,
}

/// Which files a decision governs, and what it forbids in them.
#[derive(Debug, Clone, Default, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AdrScope {
    /// Globs or folders, from the project's root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub applies_to: Option<OneOrMany>,
    /// What `check` reports in those files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forbid: Vec<Forbidden>,
}

/// It has either `regex` or `pattern`.
#[derive(Debug, Clone, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Forbidden {
    /// A regular expression, in which `^` and `$` match at each line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub regex: Option<String>,
    /// A syntax pattern, as for `code.search`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    /// The pattern's language. Leave it out for each in which it is code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    /// Globs or folders to look in, in the place of `applies_to`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub glob: Option<OneOrMany>,
    /// Globs or folders to leave out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exclude: Option<OneOrMany>,
    /// What is wrong, and what to do.
    pub message: String,
    /// What `--fix` puts in the place of a match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

#[derive(Debug, Default, Hash, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AdrHeadings {
    /// For `Status`.
    pub status: Option<OneOrMany>,
    /// For `Date`.
    pub date: Option<OneOrMany>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Status")]
pub enum AdrStatus {
    Proposed,
    Accepted,
    Rejected,
    Deprecated,
    Superseded,
    Other,
}

impl AdrConfig {
    pub(super) fn check(&self, root: &Node, problems: &mut Vec<Problem>) {
        if let Err(message) = Globs::new(&self.dirs) {
            problems.push(Problem::new("glob", root.span_at(&["adr", "dirs"]), message));
        }
        if self.statuses.keys().any(|word| word.trim().is_empty()) {
            let span = root.span_at(&["adr", "statuses"]);
            problems.push(Problem::new("wrong-value", span, "a status needs a word"));
        }
    }
}
