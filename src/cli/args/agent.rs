use clap::{Args, Subcommand, ValueEnum};

#[derive(Subcommand)]
pub enum AgentCommand {
    /// Give coding agents specloom's MCP server, a skill and hooks
    Install(AgentArgs),
    /// Undo `agent install`
    Uninstall(AgentArgs),
    /// Answer the hook whose JSON is on stdin. Agents call this, and it always exits 0
    Hook,
}

#[derive(Args)]
pub struct AgentArgs {
    /// The agents [default: those that have files in this project]
    #[arg(value_name = "AGENT")]
    pub agents: Vec<Agent>,
    /// Show the diff, and write nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Agent {
    #[value(alias = "claude")]
    ClaudeCode,
    #[value(alias = "gemini")]
    GeminiCli,
    Codex,
    Cursor,
    Opencode,
}
