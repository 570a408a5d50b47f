//! Specs and decision records as resources.

use std::sync::Arc;

use rmcp::ErrorData;
use serde_json::{Value, json};

use super::{Shared, fault};
use crate::engine::{Engine, Options};
use crate::event::NullListener;
use crate::text::format::{percent_encoded, shorten, single_spaced};
use crate::tools::FailureKind;

const MARKDOWN: &str = "text/markdown";

/// Lists what `openspec.list` and `adr.list` give, so denying one of those tools hides its kind.
pub async fn list(shared: &Shared) -> Result<Vec<Value>, ErrorData> {
    if shared.files.is_some() {
        return Ok(Vec::new());
    }
    let project = shared.project().map_err(fault)?;
    let program = project.compile(&[]).program;
    let run = Engine::start_quietly(project, program, Options::default(), Arc::new(NullListener));
    let mut resources = Vec::new();
    for (tool, kind, title, about) in
        [("openspec.list", "Spec", "id", "purpose"), ("adr.list", "Decision", "title", "status")]
    {
        let listed = match run.call_named(tool, json!({})).await {
            Err(failure) if failure.kind == FailureKind::Refused => continue,
            listed => listed.map_err(|failure| ErrorData::internal_error(failure.message, None))?,
        };
        for one in listed.get("specs").unwrap_or(&listed).as_array().into_iter().flatten() {
            let text = |field: &str| one[field].as_str().unwrap_or_default();
            resources.push(json!({
                "uri": format!("specloom:///{}", percent_encoded(text("path"), "/")),
                "name": text("path"),
                "title": format!("{kind}: {}", text(title)),
                "description": shorten(&single_spaced(text(about)), 200),
                "mimeType": MARKDOWN,
            }));
        }
    }
    Ok(resources)
}

pub async fn read(shared: &Shared, uri: &str) -> Result<Value, ErrorData> {
    let listed = list(shared).await?;
    let path = listed.iter().find(|one| one["uri"] == uri).and_then(|one| one["name"].as_str());
    let unknown = || {
        ErrorData::resource_not_found(
            format!("there is no resource `{uri}`"),
            Some(json!({"uri": uri})),
        )
    };
    let text = shared.project().map_err(fault)?.view().peek_text(path.ok_or_else(unknown)?);
    let text = text.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
    Ok(json!({"uri": uri, "mimeType": MARKDOWN, "text": text}))
}
