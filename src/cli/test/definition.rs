//! The serde types of a test file. Their doc comments become descriptions in its JSON Schema.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::engine::RunStatus;
use crate::finding::Level;

/// The text of each file by its path. `null` stands for a file that is absent.
pub type Files = IndexMap<String, Option<String>>;

#[derive(JsonSchema)]
#[schemars(extend("type" = ["string", "null"], "x-keeps-null" = true))]
#[expect(dead_code, reason = "it only gives the schema of an entry of `Files`")]
struct FileText(String);

type FilesSchema = IndexMap<String, FileText>;

/// Test cases for a specloom workflow.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TestFile {
    /// The workflow's name.
    pub workflow: String,
    /// The `project` of each case that names none.
    pub project: Option<String>,
    /// The `model` of each case that names none.
    pub model: Option<String>,
    /// Files for every case, below its own `committed`.
    #[schemars(with = "Option<FilesSchema>")]
    pub committed: Option<Files>,
    /// Files for every case, below its own `files`.
    #[serde(default)]
    #[schemars(with = "FilesSchema")]
    pub files: Files,
    /// The cases by name.
    pub cases: IndexMap<String, CaseFile>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(
    dead_code,
    reason = "`inputs` and `stubs` are read from the tree, which has their spelling"
)]
pub struct CaseFile {
    /// What the case shows.
    pub description: Option<String>,
    /// The workflow's inputs.
    inputs: Option<Map<String, Value>>,
    /// A folder to run in, in the place of this project.
    pub project: Option<String>,
    /// The model whose recorded answers are used, as PROVIDER/MODEL.
    pub model: Option<String>,
    /// Run in a new git repository, whose one commit has these files.
    #[schemars(with = "Option<FilesSchema>")]
    pub committed: Option<Files>,
    /// Texts to lay over the project, by path. `null` takes a file away.
    #[serde(default)]
    #[schemars(with = "FilesSchema")]
    pub files: Files,
    /// A result for each step, by its id or as OUTER/INNER: `output` or `error`, or a list of those by item.
    stubs: Option<Map<String, Value>>,
    /// What must hold. The run must not fail, unless this says that it does.
    #[serde(default)]
    pub expect: ExpectFile,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StubFile {
    /// The step's output.
    #[serde(default)]
    pub output: Value,
    /// The step fails with this message.
    pub error: Option<String>,
    /// The step's `text`, for a tool of an MCP server.
    pub text: Option<String>,
    /// The files that the step writes.
    #[serde(default)]
    #[schemars(with = "FilesSchema")]
    pub writes: Files,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(
    dead_code,
    reason = "`outputs` and `steps` are read from the tree, which has their spelling"
)]
pub struct ExpectFile {
    /// How the run ends.
    pub status: Option<RunStatus>,
    /// The value of each output that is named.
    outputs: Option<Map<String, Value>>,
    /// All the findings, in any order.
    pub findings: Option<Vec<ExpectedFinding>>,
    /// All the files that are written: a list of paths, or the text of each by its path.
    #[schemars(extend("type" = ["array", "object"]))]
    pub writes: Option<Value>,
    /// For each step that is named: `ok`, `failed` or `skipped`, or a mapping of `status`, `output` and `error`.
    steps: Option<Map<String, Value>>,
}

/// What is left out may be anything.
#[derive(Deserialize, serde::Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectedFinding {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<Level>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// A part of the message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectedStep {
    pub status: Option<crate::event::Status>,
    #[expect(dead_code, reason = "read from the tree, which has its spelling")]
    output: Option<Value>,
    /// A part of the error.
    pub error: Option<String>,
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_published_schema_is_current() {
        crate::text::schema::assert_published::<super::TestFile>("test.json");
    }
}
