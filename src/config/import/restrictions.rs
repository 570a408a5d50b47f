//! The restrictions that another program's config file puts on a server. Tool lists are honoured.
//! Any other restriction cannot be enforced, so the server is refused rather than given more access
//! than its owner meant.

use serde_json::Value;

use crate::config::FILE_NAME;
use crate::config::server::ToolList;

/// The keys are compared in lower case and without `_` or `-`. Gemini CLI has `includeTools`,
/// Codex `enabled_tools`, and Copilot `tools`.
const ALLOW_LISTS: [&str; 5] =
    ["tools", "includetools", "enabledtools", "allowedtools", "allowtools"];
/// Gemini CLI has `excludeTools`, and Roo Code, Kiro and Windsurf have `disabledTools`.
const DENY_LISTS: [&str; 5] =
    ["excludetools", "excludedtools", "disabledtools", "blockedtools", "deniedtools"];
/// An unknown key counts as a restriction if it contains one of these words. `alwaysAllow` and
/// `autoApprove` contain none, as they only skip a confirmation.
const RESTRICTING_WORDS: [&str; 15] = [
    "sandbox",
    "deny",
    "denied",
    "disable",
    "disallow",
    "exclude",
    "block",
    "restrict",
    "allowed",
    "allowlist",
    "whitelist",
    "blacklist",
    "permission",
    "filter",
    "readonly",
];

/// Where Gemini CLI's and Claude Code's settings allow or deny servers and tools for the whole
/// file.
const FILE_ALLOWED_SERVERS: [&str; 2] = ["/mcp/allowed", "/allowMCPServers"];
const FILE_DENIED_SERVERS: [&str; 4] =
    ["/mcp/excluded", "/excludeMCPServers", "/disabledMcpjsonServers", "/disabledMcpServers"];
const FILE_DENIED_TOOLS: [&str; 3] = ["/excludeTools", "/tools/exclude", "/permissions/deny"];

/// The lists that limit the tools of the server `name`, or why it cannot be used.
pub fn read(name: &str, entry: &Value, file: &Value) -> Result<Vec<ToolList>, String> {
    let mut lists = lists_in_file(name, file)?;
    for (key, value) in entry.as_object().into_iter().flatten() {
        if value.is_null() {
            continue;
        }
        match key.replace(['_', '-'], "").to_lowercase().as_str() {
            "disabled" if value != false => return Err("it is disabled there".into()),
            "enabled" | "isactive" if value != true => return Err("it is disabled there".into()),
            // VS Code ignores the sandbox rules when the sandbox is turned off.
            "sandbox" if entry["sandboxEnabled"] == false => {}
            "tools" if value.is_object() => {
                for (part, value) in value.as_object().into_iter().flatten() {
                    let key = format!("tools.{part}");
                    match part.as_str() {
                        "include" | "exclude" => lists.push(list(&key, value, part == "include")?),
                        _ => return Err(unenforceable(&key)),
                    }
                }
            }
            known if ALLOW_LISTS.contains(&known) => lists.push(list(key, value, true)?),
            known if DENY_LISTS.contains(&known) => lists.push(list(key, value, false)?),
            other => {
                // An empty allow list forbids everything, so it does not count as unset.
                let is_unset = value == false
                    || (value.as_array().is_some_and(Vec::is_empty) && !other.starts_with("allow"));
                if !is_unset && RESTRICTING_WORDS.iter().any(|word| other.contains(word)) {
                    return Err(unenforceable(key));
                }
            }
        }
    }
    Ok(lists)
}

fn lists_in_file(name: &str, file: &Value) -> Result<Vec<ToolList>, String> {
    let names_at = |pointer: &str| {
        let names = file.pointer(pointer)?.as_array()?;
        Some(names.iter().filter_map(Value::as_str).collect::<Vec<_>>())
    };
    let key_of = |pointer: &str| pointer[1..].replace('/', ".");
    for pointer in FILE_ALLOWED_SERVERS {
        if names_at(pointer).is_some_and(|names| !names.contains(&name)) {
            return Err(format!("it is not among the servers under `{}` there", key_of(pointer)));
        }
    }
    for pointer in FILE_DENIED_SERVERS {
        if names_at(pointer).is_some_and(|names| names.contains(&name)) {
            return Err(format!("it is disabled there, under `{}`", key_of(pointer)));
        }
    }
    // Tool names have the server's name as a prefix, which Gemini CLI may also leave out.
    let prefixes = [format!("mcp__{name}__"), format!("mcp_{name}_"), format!("{name}__")];
    let mut lists = Vec::new();
    for pointer in FILE_DENIED_TOOLS {
        let patterns = names_at(pointer).into_iter().flatten().map(|written| {
            if written == format!("mcp__{name}") || written == "mcp__*" {
                return "*".to_owned();
            }
            let own = prefixes.iter().find_map(|prefix| written.strip_prefix(prefix.as_str()));
            own.unwrap_or(written).to_owned()
        });
        lists.push(ToolList { key: key_of(pointer), allows: false, patterns: patterns.collect() });
    }
    Ok(lists)
}

fn list(key: &str, value: &Value, allows: bool) -> Result<ToolList, String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    // Reject regular expressions, which some programs accept: here they would match and deny
    // nothing.
    let is_name = |text: &&str| {
        !text.contains(".*") && text.chars().all(|c| c.is_alphanumeric() || "_-./*".contains(c))
    };
    let patterns = items.iter().map(|item| item.as_str().filter(is_name).map(str::to_owned));
    let patterns = patterns.collect::<Option<_>>().ok_or_else(|| {
        format!("its `{key}` is not a list of tools' names, with at most `*` as a wildcard")
    })?;
    Ok(ToolList { key: key.to_owned(), allows, patterns })
}

fn unenforceable(key: &str) -> String {
    format!(
        "its `{key}` restricts it there, which specloom cannot enforce; \
         to run it without that, define it under `servers` in {FILE_NAME}"
    )
}
