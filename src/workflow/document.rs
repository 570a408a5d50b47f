//! Parses a workflow file and checks it against the workflow schema.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use super::Inputs;
use super::definition::WorkflowFile;
use crate::event::{Access, ToolSpec};
use crate::finding::Finding;
use crate::text::schema::{self, Schema};
use crate::text::yaml::{self, Conform, Entry, Kind, Node};
use crate::text::{Problem, Source};

const LANGUAGE_VERSION: u64 = 1;
const MAX_STEPS: usize = 100_000;

pub static SCHEMA: LazyLock<Value> =
    LazyLock::new(|| schema::published(include_str!("../../schemas/workflow.json")));

/// A parsed workflow whose steps are not compiled yet. It is enough to check calls to the workflow.
pub struct Document {
    pub name: String,
    pub source: Arc<Source>,
    pub root: Node,
    /// The typed form of `root`, without the values that were reported as wrong.
    pub file: WorkflowFile,
    pub inputs: Arc<Inputs>,
    pub spec: Arc<ToolSpec>,
    /// Whether the file parsed and matched the schema without errors.
    pub is_sound: bool,
}

impl Document {
    pub fn parse(name: &str, source: Source, findings: &mut Vec<Finding>) -> Self {
        let (mut root, mut problems) = yaml::parse(&source.text);
        if let Some(problem) = fatal_problem(&root) {
            // Other errors in a file of an unsupported version or size would only be noise.
            root.kind = Kind::Invalid;
            problems = vec![problem];
        }
        let value =
            Conform::file(&mut problems).check(&root, Schema::new(&SCHEMA), "a workflow", &(0..0));
        let file = value.map_or_else(|| Ok(WorkflowFile::default()), serde_json::from_value);
        let file: WorkflowFile = file.unwrap_or_else(|error| {
            problems.push(Problem::new("wrong-value", 0..0, error.to_string()));
            WorkflowFile::default()
        });
        if let Some(steps) = root.entry("steps").filter(|steps| is_empty(&steps.value)) {
            let problem = Problem::new("missing-key", steps.key_span.clone(), "there are no steps");
            problems.push(problem.hint("a workflow with nothing to do would pass unseen"));
        }
        let inputs =
            Inputs::read(root.get("inputs"), |name| file.inputs.contains_key(name), &mut problems);
        let is_sound = problems.is_empty();
        findings.extend(
            problems.into_iter().map(|one| Finding::from_problem("workflow", &source, one)),
        );
        let known = !matches!(root.kind, Kind::Invalid);
        let outputs = file.outputs.keys().map(|name| (name, json!({}))).collect::<Value>();
        let spec = ToolSpec {
            name: format!("workflow.{name}"),
            description: file.description.clone().unwrap_or_default(),
            input_schema: if known { inputs.schema() } else { json!({}) },
            output_schema: known.then(|| json!({"type": "object", "properties": outputs})),
            access: Access::Workflow,
        };
        let (source, inputs, spec) = (Arc::new(source), Arc::new(inputs), Arc::new(spec));
        Self { name: name.to_owned(), source, root, file, inputs, spec, is_sound }
    }

    pub fn entries(&self, key: &str) -> &[Entry] {
        self.root.get(key).map_or(&[], Node::entries)
    }
}

fn is_empty(node: &Node) -> bool {
    node.is_null() || matches!(&node.kind, Kind::Map(entries) if entries.is_empty())
}

/// An unsupported language version or too many steps, either of which stops all further checks.
fn fatal_problem(root: &Node) -> Option<Problem> {
    if let Some(node) = root.get("version")
        && let Some(version) =
            node.to_json(Schema::ANY).as_u64().filter(|version| *version != LANGUAGE_VERSION)
    {
        let message =
            format!("this specloom reads workflows of version {LANGUAGE_VERSION}, not {version}");
        return Some(Problem::new("version", node.span.clone(), message).hint("upgrade specloom"));
    }
    let steps = root.entry("steps").filter(|steps| steps.value.entries().len() > MAX_STEPS)?;
    Some(Problem::new(
        "limit",
        steps.key_span.clone(),
        format!("this is past the limit of {MAX_STEPS} steps"),
    ))
}

pub fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Reports a name that templates could not refer to. For example, `steps.a-b` is a subtraction.
pub fn check_name(entry: &Entry, what: &str, problems: &mut Vec<Problem>) {
    if !is_name(&entry.key) {
        let message = format!("{what} is letters, digits and `_`");
        let mut problem = Problem::new("name", entry.key_span.clone(), message);
        let mended = entry.key.replace(['-', '.', ' '], "_");
        if is_name(&mended) {
            problem = problem.hint(format!("write `{mended}`"));
        }
        problems.push(problem);
    }
}
