//! One tool of an MCP server.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use futures_util::future::BoxFuture;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use serde_json::{Value, json};

use super::Server;
use super::call::Unanswered;
use super::session::Session;
use crate::event::{Access, Event, ToolSpec};
use crate::redact::{mask, mask_value};
use crate::text::glob::name_matches;
use crate::text::schema::Validator;
use crate::tools::{Failure, FailureKind, Tool, ToolContext, ToolOutput};

/// How often a call is sent again after its server was lost, where that is safe.
const RESENDS: usize = 2;

/// What comes between an error's text and its structured content.
pub const ERROR_DATA: &str = "\nThe error's data: ";

struct McpTool {
    spec: Arc<ToolSpec>,
    /// The server's own name for it.
    name: String,
    server: Weak<Server>,
    /// None if the schema does not compile. The server is then the only judge.
    validator: OnceLock<Option<Validator>>,
}

pub fn adapt(listed: rmcp::model::Tool, server: &Server, handle: Weak<Server>) -> Arc<dyn Tool> {
    let name = listed.name.into_owned();
    let read_only = listed.annotations.and_then(|hints| hints.read_only_hint) == Some(true)
        || server.settings().read_only.iter().any(|pattern| name_matches(pattern, &name));
    let spec = ToolSpec {
        name: format!("{}.{name}", server.name()),
        description: listed.description.unwrap_or_default().into_owned(),
        input_schema: Value::Object(Arc::unwrap_or_clone(listed.input_schema)),
        output_schema: listed.output_schema.map(Arc::unwrap_or_clone).map(Value::Object),
        access: if read_only { Access::ExternalReads } else { Access::Effects },
    };
    Arc::new(McpTool { spec: Arc::new(spec), name, server: handle, validator: OnceLock::new() })
}

impl McpTool {
    /// The connection is looked up only now, as the last may have died while the call queued.
    async fn send(
        &self,
        arguments: Value,
        call: ToolContext<'_>,
    ) -> Result<(CallToolResult, Arc<Session>), Failure> {
        let server = self.server.upgrade().ok_or("the project has been closed".to_owned())?;
        let arguments = serde_json::from_value(arguments).unwrap_or_default();
        let request = CallToolRequestParams::new(self.name.clone()).with_arguments(arguments);
        let mut resends = 0;
        loop {
            let session = server.connection().await?.session;
            let Unanswered { failure, is_unsent } = match session.call(request.clone(), call).await
            {
                Ok(result) => return Ok((result, session)),
                Err(unanswered) => unanswered,
            };
            let only_reads = self.spec.access == Access::ExternalReads;
            let is_safe = is_unsent || (only_reads && failure.kind == FailureKind::OutcomeUnknown);
            if !is_safe || !session.is_closed() || resends == RESENDS {
                return Err(failure);
            }
            call.emit(&Event::Retrying { error: &failure.message, wait: Duration::ZERO });
            resends += 1;
        }
    }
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

    fn call<'a>(
        &'a self,
        arguments: Value,
        call: ToolContext<'a>,
    ) -> BoxFuture<'a, Result<ToolOutput, Failure>> {
        Box::pin(async move {
            let (result, session) = self.send(arguments, call).await?;
            // The run's redactor knows every other secret of the server.
            let tokens = session.link.login_tokens();
            let joined = |describe: fn(&Value) -> String| {
                let parts: Vec<_> =
                    result.content.iter().map(|one| describe(&json!(one))).collect();
                mask(&parts.join("\n"), &tokens)
            };
            let mut value =
                result.structured_content.clone().unwrap_or_else(|| joined(text_of).into());
            mask_value(&mut value, &tokens);
            let text = joined(text_with_link_details);
            let output = ToolOutput { text: (value != *text).then_some(text), ..value.into() };
            if result.is_error != Some(true) {
                return Ok(output);
            }
            Err(Failure::from(match (joined(text_of), &output.value) {
                (text, Value::String(_)) if text.is_empty() => {
                    format!("`{}` failed and did not say why", self.spec.name)
                }
                (text, data) if text.is_empty() => data.to_string(),
                (text, data) if !data.is_string() && output.extra_text().is_some() => {
                    format!("{text}{ERROR_DATA}{data}")
                }
                (text, _) => text,
            }))
        })
    }
}

fn text_with_link_details(block: &Value) -> String {
    let mut text = text_of(block);
    if block["type"] == "resource_link" {
        for detail in ["name", "title", "description"].iter().filter_map(|key| block[key].as_str())
        {
            text = format!("{text} {detail}");
        }
    }
    text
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
