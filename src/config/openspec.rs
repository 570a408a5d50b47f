//! The `openspec` settings: headings and keywords for specs that are not written in English.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::text::schema::OneOrMany;

#[derive(Debug, Default, Hash, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OpenSpecWords {
    /// Other words for the headings. The English ones still count.
    #[serde(default)]
    pub headings: Headings,
    /// Words that make a requirement binding, beside SHALL and MUST.
    #[serde(default)]
    pub keywords: Vec<String>,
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
