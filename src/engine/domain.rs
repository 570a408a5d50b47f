//! The seam between the engine and the kind of documents that a project holds.

use std::sync::Arc;

use serde_json::{Map, Value as Json};

use super::Project;
use crate::config::Config;
use crate::finding::Finding;
use crate::template::Value;
use crate::text::Source;
use crate::text::markdown::conflict::Markers;
use crate::text::merge::{Merged, Versions};
use crate::workspace::{PathPolicy, ProjectFs, WriteRules};

/// All that the engine asks about a project's documents. It knows nothing else of their formats.
pub trait Domain: Sync {
    /// What the documents add to the path policy. `fence` limits what is read to find that out.
    fn write_rules(
        &self,
        disk: Arc<ProjectFs>,
        fence: PathPolicy,
        config: Arc<Config>,
    ) -> Box<dyn WriteRules>;

    /// Whether this folder could be a project of its own, and so have a baseline.
    fn may_be_package(&self, folder: &str) -> bool;

    /// The names of the bundled workflows that have no file, and are made by [`Self::generate`].
    fn generated_workflows(&self) -> &'static [&'static str];

    /// Makes one of those workflows. `inputs` are the run's, as far as they are known before its
    /// workflow is compiled.
    fn generate(
        &self,
        name: &str,
        project: &Project,
        inputs: &Map<String, Json>,
    ) -> Result<Source, String>;

    /// Under `--new`, lowers the findings that should not stop this commit or branch. `changed` are the
    /// paths that it touches.
    fn excuse(
        &self,
        project: &Project,
        findings: &mut [Finding],
        changed: &[&str],
        excuses_untouched: bool,
    );

    /// The three-way merge of a document. None for a file that is left to git.
    fn merge(&self, path: &str, texts: Versions<&str>, markers: &Markers) -> Option<Merged>;

    /// The field by which messages name an item of a `for_each` list, if not one of the usual ones.
    fn label_field(&self, item: &Value) -> Option<&'static str>;
}
