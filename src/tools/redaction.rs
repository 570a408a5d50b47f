//! Where secrets cross between a run and the outside. A run sees only placeholders for the secrets in
//! what other programs return, while files and other programs get the real text.

use serde_json::Value;

use super::{Failure, FailureKind, Tool, ToolContext, ToolOutput, mcp};
use crate::config::{self, Config};
use crate::event::Access;
use crate::redact::{Placeholders, Redactor};

/// Knows the credentials in the environment, and those that the config gives to MCP servers.
pub fn redactor_for(config: &Config, servers: &mcp::Servers) -> Redactor {
    let mut redactor = Redactor::new(config);
    for server in servers.iter() {
        // These are listed whatever they hold, and have been judged with the environment.
        let names = &config.servers[server.name()].env_keys;
        let judged: Vec<String> = names.iter().filter_map(|name| config::variable(name)).collect();
        let given = server.secrets().into_iter().filter(|value| !judged.contains(value));
        redactor.add(server.name(), given);
    }
    redactor
}

/// Has `check` judge the arguments as another program will get them, with their secrets restored.
pub(super) fn judge(
    tool: &dyn Tool,
    arguments: &Value,
    placeholders: &Placeholders,
    check: impl FnOnce(&Value) -> Result<Access, Failure>,
) -> Result<Access, Failure> {
    if !tool.spec().access.is_external() {
        return check(arguments);
    }
    let mut real = arguments.clone();
    // A secret that cannot be restored fails a call that is sent, but not one that is replayed.
    let _ = placeholders.restore(&mut real);
    check(&real).map_err(|mut refusal| {
        placeholders.redactor.redact(&mut refusal.message);
        refusal
    })
}

/// Calls `tool` with the secrets restored in its arguments, and conceals those in what it returns.
pub(super) async fn call(
    tool: &dyn Tool,
    mut arguments: Value,
    call: ToolContext<'_>,
    placeholders: &Placeholders,
) -> Result<ToolOutput, Failure> {
    let access = tool.spec().access;
    if access == Access::Reads {
        return tool.call(arguments, call).await;
    }
    let has_restored = placeholders.restore(&mut arguments).map_err(Failure::refused)?;
    let mut result = tool.call(arguments, call).await;
    // A built-in tool returns the project's own text, which stays as it is unless it echoes a secret
    // that was restored just now.
    if access.is_external() || has_restored {
        match &mut result {
            Ok(ToolOutput { value, text, .. }) => {
                placeholders.conceal_value(value);
                if let Some(text) = text {
                    placeholders.conceal(text);
                }
            }
            Err(failure) => placeholders.conceal(&mut failure.message),
        }
    }
    result
}

/// Makes the placeholders in another program's result restorable, as it may be a recorded one.
pub(super) fn adopt(
    tool: &dyn Tool,
    result: &mut Result<ToolOutput, Failure>,
    placeholders: &Placeholders,
) {
    match result {
        _ if !tool.spec().access.is_external() => {}
        Ok(output) => output.adopt_placeholders(placeholders),
        // A refusal may quote arguments that a model wrote, and is never recorded.
        Err(failure) if failure.kind != FailureKind::Error => {}
        Err(failure) => placeholders.adopt(&failure.message.as_str().into()),
    }
}
