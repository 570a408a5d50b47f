//! Where each coding agent keeps its settings, and what specloom adds to them.

use std::path::Path;

use clap::ValueEnum;
use serde_json::{Value, json};

use crate::cli::args::agent::Agent;

pub const NAME: &str = "specloom";
pub const MCP_ARGUMENTS: [&str; 2] = ["mcp", "--plain-names"];
pub const HOOK_COMMAND: &str = "specloom agent hook";
pub const SKILL: &str = include_str!("skill.md");
/// Every agent but Claude Code reads this folder.
const SHARED_SKILL: &str = ".agents/skills/specloom/SKILL.md";

/// One thing that is added to one file.
#[derive(Clone, PartialEq)]
pub enum Addition {
    /// The entry `specloom` of the JSON object under this key.
    Server {
        key: &'static str,
        entry: Value,
    },
    TomlServer,
    /// An item of the JSON list `hooks.EVENT`.
    Hook {
        event: &'static str,
        item: Value,
    },
    /// The `version` without which Cursor reads no hooks.
    HooksVersion,
    Skill,
}

impl Agent {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    pub fn is_used_in(self, root: &Path) -> bool {
        let signs: &[&str] = match self {
            Self::ClaudeCode => &[".claude", "CLAUDE.md"],
            Self::GeminiCli => &[".gemini", "GEMINI.md"],
            Self::Codex => &[".codex"],
            Self::Cursor => &[".cursor", ".cursorrules"],
            Self::Opencode => &[".opencode", "opencode.json", "opencode.jsonc"],
        };
        signs.iter().any(|sign| root.join(sign).exists())
    }

    /// What is added for this agent, each with the file that it goes in. The server comes first.
    pub fn additions(self, root: &Path) -> Vec<(&'static str, Addition)> {
        let server = Addition::Server {
            key: "mcpServers",
            entry: json!({"command": NAME, "args": MCP_ARGUMENTS}),
        };
        let hook = |event, matcher: Option<&str>| {
            let mut item = Value::from_iter(matcher.map(|matcher| ("matcher", matcher)));
            item["hooks"] = json!([{"type": "command", "command": HOOK_COMMAND}]);
            Addition::Hook { event, item }
        };
        match self {
            Self::ClaudeCode => vec![
                (".mcp.json", server),
                (".claude/settings.json", hook("PostToolUse", Some("Write|Edit|MultiEdit"))),
                (".claude/settings.json", hook("Stop", None)),
                (".claude/skills/specloom/SKILL.md", Addition::Skill),
            ],
            Self::GeminiCli => vec![
                (".gemini/settings.json", server),
                (".gemini/settings.json", hook("AfterTool", Some("write_file|replace"))),
                (".gemini/settings.json", hook("AfterAgent", None)),
                (SHARED_SKILL, Addition::Skill),
            ],
            Self::Codex => vec![
                (".codex/config.toml", Addition::TomlServer),
                (".codex/hooks.json", hook("PostToolUse", Some("apply_patch"))),
                (".codex/hooks.json", hook("Stop", None)),
                (SHARED_SKILL, Addition::Skill),
            ],
            Self::Cursor => vec![
                (".cursor/mcp.json", server),
                (".cursor/hooks.json", Addition::HooksVersion),
                (
                    ".cursor/hooks.json",
                    Addition::Hook {
                        event: "postToolUse",
                        item: json!({"command": HOOK_COMMAND, "matcher": "Write"}),
                    },
                ),
                (
                    ".cursor/hooks.json",
                    Addition::Hook { event: "stop", item: json!({"command": HOOK_COMMAND}) },
                ),
                (SHARED_SKILL, Addition::Skill),
            ],
            Self::Opencode => {
                let file = if root.join("opencode.jsonc").exists() {
                    "opencode.jsonc"
                } else {
                    "opencode.json"
                };
                let entry =
                    json!({"type": "local", "command": [NAME, MCP_ARGUMENTS[0], MCP_ARGUMENTS[1]]});
                vec![
                    (file, Addition::Server { key: "mcp", entry }),
                    (SHARED_SKILL, Addition::Skill),
                ]
            }
        }
    }

    /// What is left for a person to do.
    pub fn next_step(self) -> Option<&'static str> {
        match self {
            Self::ClaudeCode => Some("approve the server when Claude Code asks"),
            Self::GeminiCli => Some("trust this folder when Gemini CLI asks"),
            Self::Codex => Some("trust this project in Codex, and its hooks with `/hooks`"),
            Self::Cursor => Some("turn the server on in Cursor's settings"),
            Self::Opencode => None,
        }
    }
}
