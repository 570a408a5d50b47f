//! The `openspec` settings: where the roots are, and the words of specs that are not in English.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::text::Problem;
use crate::text::glob::Globs;
use crate::text::schema::OneOrMany;
use crate::text::yaml::Node;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OpenSpecConfig {
    /// Globs for the `openspec` folders to read, or for the folders that hold them. `.` is the top
    /// one. Left out, they are searched for.
    pub roots: Option<Vec<String>>,
    /// `roots` as globs for the `openspec` folders, in the same order.
    #[serde(skip)]
    pub chosen_roots: Option<Globs>,
    /// Other words for the headings. The English ones still count.
    #[serde(default)]
    pub headings: Headings,
    /// Words that make a requirement binding, beside SHALL and MUST.
    #[serde(default)]
    pub keywords: Vec<String>,
}

impl OpenSpecConfig {
    pub(super) fn prepare(&mut self, root: &Node, problems: &mut Vec<Problem>) {
        let Some(written) = &self.roots else { return };
        let patterns = written.iter().map(|glob| match glob.trim_end_matches('/') {
            _ if glob.starts_with('/') => glob.clone(),
            "" | "." => "openspec".to_owned(),
            root if root.rsplit('/').next() == Some("openspec") => root.to_owned(),
            package => format!("{package}/openspec"),
        });
        match Globs::new(patterns) {
            Ok(globs) => self.chosen_roots = Some(globs),
            Err(message) => {
                problems.push(Problem::new("glob", root.span_at(&["openspec", "roots"]), message));
            }
        }
    }
}

#[derive(Debug, Default, Hash, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Headings {
    /// For `## Purpose`.
    pub purpose: Option<OneOrMany>,
    /// For `## Requirements`.
    pub requirements: Option<OneOrMany>,
    /// For the word in `### Requirement: NAME`.
    pub requirement: Option<OneOrMany>,
    /// For the word in `#### Scenario: NAME`.
    pub scenario: Option<OneOrMany>,
    /// For all of `## ADDED Requirements`.
    pub added: Option<OneOrMany>,
    /// For all of `## MODIFIED Requirements`.
    pub modified: Option<OneOrMany>,
    /// For all of `## REMOVED Requirements`.
    pub removed: Option<OneOrMany>,
    /// For all of `## RENAMED Requirements`.
    pub renamed: Option<OneOrMany>,
}
