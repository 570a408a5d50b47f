//! What the unit tests of the engine and of the watcher share.

use std::sync::Arc;

use serde_json::{Map, Value as Json};

use super::{Domain, FolderFinder, Project};
use crate::template::Value;
use crate::text::Source;
use crate::workspace::{PathPolicy, ProjectFs};

/// The domain of a project that holds no documents.
pub struct NoDocuments;

impl Domain for NoDocuments {
    fn writable_folders(&self, _: Arc<ProjectFs>, _: PathPolicy) -> FolderFinder {
        Box::new(Vec::new)
    }

    fn generated_workflows(&self) -> &'static [&'static str] {
        &[]
    }

    fn generate(&self, name: &str, _: &Project, _: &Map<String, Json>) -> Result<Source, String> {
        Err(format!("`{name}` is not a generated workflow"))
    }

    fn label_field(&self, _: &Value) -> Option<&'static str> {
        None
    }
}
