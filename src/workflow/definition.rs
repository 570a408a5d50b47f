//! The serde types of a workflow file. Their doc comments become descriptions in its JSON Schema.
//!
//! A field that holds a template only shows that the value is well formed. The compiler reads the
//! template itself from the YAML tree, which has source positions.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::config::{Settings, ToolMode};
use crate::finding::Level;
use crate::text::schema::OneOrMany;

/// A specloom workflow.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkflowFile {
    /// The version of the workflow language.
    #[expect(dead_code, reason = "checked on the tree, before a newer file's keys are judged")]
    #[schemars(range(min = 1, max = 1))]
    pub version: Option<u64>,
    /// What the workflow is for. It describes the workflow's tool too.
    pub description: Option<String>,
    /// A JSON Schema for each input. One with no `default` is required.
    #[serde(default)]
    pub inputs: IndexMap<String, Map<String, Value>>,
    /// Named values for the steps and outputs. Each may use the ones before it.
    #[expect(dead_code, reason = "compiled from the tree, which has its position")]
    pub r#let: Option<IndexMap<String, Value>>,
    /// The steps by id. An id is letters, digits and `_`.
    pub steps: IndexMap<String, StepFile>,
    /// The workflow's result: a template or other value for each name.
    #[serde(default)]
    pub outputs: IndexMap<String, Value>,
    /// A template for a few words on what the run covered, for the run's last line.
    #[expect(dead_code, reason = "compiled from the tree, which has its position")]
    pub summary: Option<String>,
    /// What `specloom run` prints in the place of the outputs.
    #[expect(dead_code, reason = "compiled from the tree, which has its position")]
    pub print: Option<PrintFile>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "compiled from the tree, which has its position")]
pub struct PrintFile {
    /// A template for the terminal.
    text: Option<String>,
    /// A template for `--format markdown`.
    markdown: Option<String>,
}

/// A step has either `tool` or `llm`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StepFile {
    /// Shown in progress and graphs.
    pub description: Option<String>,
    /// The tool to call, as SERVER.TOOL.
    pub tool: Option<String>,
    /// The tool's arguments. Any string in them may be a template.
    #[schemars(extend("type" = ["object", "string"]))]
    pub with: Option<Value>,
    /// Run a model.
    pub llm: Option<ModelFile>,
    /// Steps to wait for although their output is not used.
    #[expect(dead_code, reason = "taken from the tree, to point at an unknown id")]
    pub needs: Option<OneOrMany>,
    /// An expression; the step is skipped unless it is true.
    #[schemars(extend("type" = ["string", "boolean"]))]
    pub r#if: Option<Value>,
    /// Named values for this step. Each may use the ones before it, and the item.
    #[expect(dead_code, reason = "compiled from the tree, which has its position")]
    pub r#let: Option<IndexMap<String, Value>>,
    /// A list, or an expression that gives one. The step runs once per item. A mapping of names to lists is nested loops.
    #[schemars(extend("type" = ["string", "array", "object"]))]
    pub for_each: Option<Value>,
    /// Another name for `item`.
    pub r#as: Option<String>,
    /// How many items may run at once.
    #[schemars(range(min = 1))]
    pub concurrency: Option<usize>,
    /// Run items in order, each seeing the last one's writes, and stop at the first failure.
    pub sequential: Option<bool>,
    /// Run the step again until its output is good enough.
    pub repeat: Option<RepeatFile>,
    /// Run when the steps that it needs have ended, even if they failed, and under `--fail-fast`.
    pub always: Option<bool>,
    /// How many more attempts follow a failure, with growing waits between them.
    #[schemars(range(max = 100))]
    pub retry: Option<u32>,
    /// The time allowed for each attempt and item, such as `30s`. The default is `10m`.
    pub timeout: Option<String>,
    /// With `continue`, a failure neither blocks dependants nor fails the run.
    pub on_error: Option<OnError>,
    /// Ask at the terminal first: `true`, or the question. Without a terminal it needs `--yes`.
    #[schemars(extend("type" = ["boolean", "string"]))]
    pub approve: Option<Value>,
    /// A key, such as "{{ item.key }}". The step runs at most once for each, and later runs get its output.
    pub once: Option<String>,
    /// Globs of the files that the step owns. It runs only when they are missing or stale.
    pub generates: Option<OneOrMany>,
    /// `false` keeps this step's findings as data only.
    pub report: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RepeatFile {
    /// An expression about `output`, which ends the rounds when it is true. `previous` is the round before.
    #[expect(dead_code, reason = "compiled from the tree, which has its position")]
    #[schemars(extend("type" = ["string", "boolean"]))]
    until: Value,
    /// The most rounds. The step fails if `until` is false after the last.
    #[schemars(range(min = 1, max = 1000))]
    pub max: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnError {
    #[default]
    Fail,
    Continue,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelFile {
    /// A template of what to ask.
    #[expect(
        dead_code,
        reason = "taken from the tree, where it is checked even if a sibling is wrong"
    )]
    pub prompt: String,
    /// A template of the system prompt.
    pub system: Option<String>,
    /// PROVIDER/MODEL, or a name of the config's `models`, in the place of the project's model.
    pub model: Option<String>,
    /// Models to try in order when a provider is down, out of quota or too small for the prompt.
    pub fallback: Option<OneOrMany>,
    /// An agent of specloom.yaml to act as.
    pub agent: Option<String>,
    /// The tools that the model may call, with `*` as a wildcard. The default is none, or all of an agent's.
    pub tools: Option<OneOrMany>,
    /// `findings`, a JSON Schema, or the path of a file that holds one. Without it the output is text.
    #[schemars(extend("type" = ["string", "object"]))]
    pub output: Option<Value>,
    /// For `output: findings`: the rules that the model chooses among, each with its level.
    pub rules: Option<IndexMap<String, Level>>,
    /// For `output: findings` under `for_each`: ask about several items in one request, and keep an answer for each.
    pub batch: Option<BatchFile>,
    /// A tool to run on the answer, which is `output`, and on the step's writes. Its errors go back to the model.
    pub check: Option<CheckFile>,
    /// `react` has the model write its tool calls as text, for one that has none of its own.
    pub tool_mode: Option<ToolMode>,
    /// How many tries the model gets at an acceptable answer. The default is 3.
    #[schemars(range(min = 1, max = 100))]
    pub attempts: Option<u32>,
    /// After this many tool calls the model must answer. The default is 20.
    #[schemars(range(min = 1, max = 10_000))]
    pub max_tool_calls: Option<u32>,
    #[serde(flatten)]
    pub settings: Settings,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "compiled from the tree, which has its position")]
pub struct BatchFile {
    /// A template of the item's file. Each finding goes to the item with its path.
    path: String,
    /// The most of the items' prompts in one request. It may be a template.
    #[schemars(extend("type" = ["integer", "string"]))]
    tokens: Value,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckFile {
    /// The tool to call, as SERVER.TOOL.
    pub tool: String,
    /// The tool's arguments.
    #[schemars(extend("type" = ["object", "string"]))]
    pub with: Option<Value>,
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_published_schema_is_current() {
        crate::text::schema::assert_published::<super::WorkflowFile>("workflow.json");
    }
}
