//! One tool of an MCP server.

use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::session::Session;
use crate::config::Server;
use crate::event::{Reach, ToolSpec};
use crate::text::glob::name_matches;
use crate::text::schema::Validator;
use crate::tools::{Call, Failure, Tool};

struct McpTool {
    spec: Arc<ToolSpec>,
    /// The server's own name for it.
    name: String,
    session: Arc<Session>,
    /// None if the schema does not compile. The server is then the only judge.
    validator: OnceLock<Option<Validator>>,
}

pub fn adapt(
    listed: rmcp::model::Tool,
    server: &str,
    settings: &Server,
    session: &Arc<Session>,
) -> Arc<dyn Tool> {
    let name = listed.name.into_owned();
    let read_only = listed.annotations.and_then(|hints| hints.read_only_hint) == Some(true)
        || settings.read_only.iter().any(|pattern| name_matches(pattern, &name));
    let spec = ToolSpec {
        name: format!("{server}.{name}"),
        description: listed.description.unwrap_or_default().into_owned(),
        input_schema: Value::Object(Arc::unwrap_or_clone(listed.input_schema)),
        output_schema: listed.output_schema.map(Arc::unwrap_or_clone).map(Value::Object),
        reach: if read_only { Reach::ExternalReads } else { Reach::Effects },
    };
    Arc::new(McpTool {
        spec: Arc::new(spec),
        name,
        session: session.clone(),
        validator: OnceLock::new(),
    })
}

impl Tool for McpTool {
    fn spec(&self) -> &Arc<ToolSpec> {
        &self.spec
    }

    fn check(&self, arguments: &Value) -> Result<(), String> {
        let validator =
            self.validator.get_or_init(|| Validator::new(self.spec.input_schema.clone()).ok());
        validator.iter().try_for_each(|validator| validator.validate(arguments))
    }

    fn call<'a>(&'a self, arguments: Value, _: Call<'a>) -> BoxFuture<'a, Result<Value, Failure>> {
        Box::pin(async move {
            let arguments = serde_json::from_value(arguments).unwrap_or_default();
            let result = self.session.call(&self.name, arguments).await?;
            let text = || {
                result
                    .content
                    .iter()
                    .map(|block| text_of(&json!(block)))
                    .collect::<Vec<_>>()
                    .join("\n")
            };
            if result.is_error == Some(true) {
                let said = match (text(), &result.structured_content) {
                    (text, _) if !text.is_empty() => text,
                    (_, Some(structured)) => structured.to_string(),
                    _ => format!("`{}` failed and did not say why", self.spec.name),
                };
                return Err(self.session.mask(&said).into());
            }
            Ok(result.structured_content.clone().unwrap_or_else(|| text().into()))
        })
    }
}

/// What is not text is named, so that it does not vanish unseen.
fn text_of(block: &Value) -> String {
    let inner = block.get("resource").unwrap_or(block);
    inner["text"].as_str().map(str::to_owned).unwrap_or_else(|| {
        let about =
            inner["uri"].as_str().or_else(|| inner["mimeType"].as_str()).unwrap_or_default();
        format!("[{}: {about}]", block["type"].as_str().unwrap_or("content"))
    })
}
