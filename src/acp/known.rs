//! The agents whose own tools, instruction files and limits specloom knows how to set aside.

use std::fs;

use serde_json::{Value, json};

use super::DEFAULT_MODEL;
use super::bridge::SERVER_NAME;
use crate::config;
use crate::llm::merge;
use crate::tools::process::Program;

/// It replaces the agent's own system prompt, which is long and about tools that it does not have
/// here. A step's own system prompt is sent with its prompt, so that one process can serve any step.
const SYSTEM_PROMPT: &str = "You do one step of an automated workflow. Follow the instructions in the message. \
    Your working folder is empty: the project can be reached only through the tools that you are given, \
    whose paths are from the project's root. Nobody can answer a question, and your last message is the step's result.";
/// A step's `timeout` is the limit that counts.
const TOOL_TIMEOUT_MS: u64 = 86_400_000;
/// Far above what a step shows a model of one result, so that no agent cuts that again.
pub const RESULT_LIMIT: u64 = 500_000;
/// Denying `*` would deny the MCP tools too.
const GEMINI_TOOLS: [&str; 17] = [
    "activate_skill",
    "enter_plan_mode",
    "glob",
    "google_web_search",
    "grep_search",
    "invoke_agent",
    "list_background_processes",
    "list_directory",
    "read_background_output",
    "read_file",
    "read_many_files",
    "replace",
    "run_shell_command",
    "update_topic",
    "web_fetch",
    "write_file",
    "write_todos",
];
const CODEX_FEATURES: [&str; 9] = [
    "goals",
    "hooks",
    "image_generation",
    "multi_agent",
    "shell_tool",
    "sleep_tool",
    "tool_suggest",
    "unified_exec",
    "view_image",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Known {
    Claude,
    Codex,
    Gemini,
    OpenCode,
}

impl Known {
    /// The agent that a command line starts, by its program or by the package that `npx` is given.
    pub fn among<'a>(words: impl Iterator<Item = &'a String>) -> Option<Self> {
        let mut names =
            words.filter_map(|word| word.rsplit(['/', '\\']).next()?.split(['@', '.']).next());
        names.find_map(|name| match name {
            "claude-agent-acp" | "claude-code-acp" => Some(Self::Claude),
            "codex-acp" => Some(Self::Codex),
            "gemini" | "gemini-cli" => Some(Self::Gemini),
            "opencode" | "opencode-ai" => Some(Self::OpenCode),
            _ => None,
        })
    }

    pub fn package(self) -> &'static str {
        match self {
            Self::Claude => "@agentclientprotocol/claude-agent-acp",
            Self::Codex => "@agentclientprotocol/codex-acp",
            Self::Gemini => "@google/gemini-cli",
            Self::OpenCode => "opencode-ai",
        }
    }

    /// The agent's own program, if it speaks ACP only through an adapter.
    pub fn adapted_program(self) -> Option<&'static str> {
        match self {
            Self::Claude => Some("claude"),
            Self::Codex => Some("codex"),
            Self::Gemini | Self::OpenCode => None,
        }
    }

    pub fn how_to_log_in(self) -> &'static str {
        match self {
            Self::Claude => "run `claude`, and then `/login`",
            Self::Codex => "run `codex login`",
            Self::Gemini => "run `gemini`, and sign in",
            Self::OpenCode => "run `opencode auth login`",
        }
    }

    /// Adds the flags and variables that confine the agent. Files that they name go in its folder.
    pub fn confine(self, program: &mut Program, model: &str) -> Result<(), String> {
        match self {
            Self::Claude => {
                set(program, "ENABLE_TOOL_SEARCH", "false");
                set(program, "MAX_MCP_OUTPUT_TOKENS", RESULT_LIMIT);
                set(program, "MCP_TOOL_TIMEOUT", TOOL_TIMEOUT_MS);
                // By default it tries a refused login again for minutes.
                if value_of(program, "CLAUDE_CODE_MAX_RETRIES").is_none() {
                    set(program, "CLAUDE_CODE_MAX_RETRIES", 3);
                }
                Ok(())
            }
            Self::Codex => confine_codex(program),
            Self::Gemini => confine_gemini(program, model),
            Self::OpenCode => confine_opencode(program),
        }
    }

    /// More parameters for `session/new`.
    pub fn session_settings(self) -> Option<Value> {
        let options = json!({
            "tools": [],
            "settingSources": [],
            "strictMcpConfig": true,
            "allowedTools": [format!("mcp__{SERVER_NAME}")],
            // Otherwise it sends its model any file that the prompt names as `@path`.
            "verbatimPrompts": true,
            "persistSession": false,
            "title": "specloom",
        });
        (self == Self::Claude)
            .then(|| json!({"systemPrompt": SYSTEM_PROMPT, "claudeCode": {"options": options}}))
    }
}

fn confine_opencode(program: &mut Program) -> Result<(), String> {
    for name in [
        "PURE",
        "DISABLE_PROJECT_CONFIG",
        "DISABLE_CLAUDE_CODE",
        "DISABLE_EXTERNAL_SKILLS",
        "DISABLE_AUTOUPDATE",
        "DISABLE_SHARE",
    ] {
        set(program, &format!("OPENCODE_{name}"), 1);
    }
    // The permissions must be an agent's own, as the user's settings win over those at the top.
    let permission = json!({"*": "deny", format!("{SERVER_NAME}_*"): "allow"});
    let settings = json!({
        "default_agent": "specloom",
        "agent": {
            "title": {"disable": true},
            "specloom": {"mode": "primary", "prompt": SYSTEM_PROMPT, "permission": permission},
        },
        "tool_output": {"max_bytes": RESULT_LIMIT, "max_lines": RESULT_LIMIT},
        "experimental": {"mcp_timeout": TOOL_TIMEOUT_MS},
    });
    add_settings(program, "OPENCODE_CONFIG_CONTENT", &settings)
}

fn confine_gemini(program: &mut Program, model: &str) -> Result<(), String> {
    let policy = format!(
        "[[rule]]\ndecision = \"deny\"\npriority = 900\ntoolName = {}\n",
        json!(GEMINI_TOOLS)
    );
    let write = |name: &str, text: &str| {
        let path = program.folder.join(name);
        fs::write(&path, text)
            .map_err(|cause| format!("cannot write `{}`: {cause}", path.display()))?;
        Ok::<_, String>(path.to_string_lossy().into_owned())
    };
    let (policy, system) = (write("policy.toml", &policy)?, write("system.md", SYSTEM_PROMPT)?);
    set(program, "GEMINI_SYSTEM_MD", system);
    // In a folder that it does not trust, it ignores MCP servers without a word.
    set(program, "GEMINI_CLI_TRUST_WORKSPACE", true);
    let flags = ["--policy", &policy, "--allowed-mcp-server-names", SERVER_NAME, "-e", "none"];
    program.arguments.extend(flags.map(str::to_owned));
    if model != DEFAULT_MODEL {
        program.arguments.push(format!("--model={model}"));
    }
    Ok(())
}

fn confine_codex(program: &mut Program) -> Result<(), String> {
    set(program, "INITIAL_AGENT_MODE", "read-only");
    let settings = json!({
        "developer_instructions": SYSTEM_PROMPT,
        "project_doc_max_bytes": 0,
        "web_search": "disabled",
        "features": Value::from_iter(CODEX_FEATURES.map(|name| (name, false))),
        "tool_output_token_limit": RESULT_LIMIT,
        // Otherwise it begins without a server that is slow to start.
        "mcp_optional_startup_grace_ms": 30_000,
    });
    add_settings(program, "CODEX_CONFIG", &settings)
}

fn set(program: &mut Program, name: &str, value: impl ToString) {
    program.variables.push((name.to_owned(), value.to_string()));
}

fn value_of(program: &Program, name: &str) -> Option<String> {
    let own = program.variables.iter().rfind(|(its_name, _)| its_name == name);
    own.map(|(_, value)| value.clone()).or_else(|| config::variable(name))
}

/// Merges `settings` into the JSON of the variable `name`, which the user may have set too.
fn add_settings(program: &mut Program, name: &str, settings: &Value) -> Result<(), String> {
    let given = value_of(program, name).unwrap_or_else(|| "{}".into());
    let mut all: Value = jsonc_parser::parse_to_serde_value(&given, &Default::default())
        .map_err(|error| format!("{name} is not JSON: {error}"))?;
    for (field, value) in settings.as_object().into_iter().flatten() {
        merge(&mut all, field, value);
    }
    set(program, name, all);
    Ok(())
}
