//! Which tools may be called: the project's `tools` policy, then a team's `deny`, then an agent's.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Config, FILE_NAME};
use crate::text::Problem;
use crate::text::format::suggest;
use crate::text::glob::name_matches;
use crate::text::yaml::Node;

/// Tools that took over a job in a bundled workflow, each with the tool that did it before. A pattern
/// for the older one covers the newer too, so that an upgrade neither breaks nor widens a policy.
const SUCCESSORS: [(&str, &str); 6] = [
    ("adr.scopes", "adr.list"),
    ("openspec.links", "openspec.requirements"),
    ("context.citations", "core.value"),
    ("context.split", "core.value"),
    ("fs.write_section", "fs.write_file"),
    ("openspec.tick", "fs.write_file"),
];

/// Bundled workflows have come to need these tools, which only name folders and check archives. An
/// `allow` list from before then must still let them run.
const ALLOWED_UNLESS_DENIED: [&str; 2] = ["openspec.roots", "openspec.audit_archive"];

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolPolicy {
    /// Tool names, with `*` for any run of characters.
    pub allow: Vec<String>,
    /// Tool names to refuse even though `allow` matches them.
    pub deny: Vec<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Team {
    /// Tools that none of its agents may call, with `*` as a wildcard.
    pub deny: Vec<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    /// A team whose `deny` applies to it too.
    pub team: Option<String>,
    /// Put before the system prompt of each of its steps. It is not a template.
    pub system: Option<String>,
    /// Tools that it may not call, with `*` as a wildcard.
    pub deny: Vec<String>,
}

impl Default for ToolPolicy {
    fn default() -> Self {
        Self { allow: vec!["*".into()], deny: Vec::new() }
    }
}

impl ToolPolicy {
    /// Checks a tool against the project's policy. The error names the setting to change.
    pub fn check(&self, tool: &str) -> Result<(), String> {
        if let Some(pattern) = self.deny.iter().find(|pattern| covers(pattern, tool)) {
            return Err(format!(
                "`{tool}` is refused by `{pattern}` under `tools.deny` in {FILE_NAME}"
            ));
        }
        if !ALLOWED_UNLESS_DENIED.contains(&tool)
            && !self.allow.iter().any(|pattern| covers(pattern, tool))
        {
            return Err(format!("`{tool}` is not under `tools.allow` in {FILE_NAME}"));
        }
        Ok(())
    }
}

fn covers(pattern: &str, tool: &str) -> bool {
    name_matches(pattern, tool)
        || SUCCESSORS.iter().any(|(newer, older)| *newer == tool && name_matches(pattern, older))
}

impl Config {
    /// Checks a tool against the project's policy and the agent's. The error names the team or
    /// agent, and the setting, that refuses it.
    pub fn permit(&self, tool: &str, agent: Option<&str>) -> Result<(), String> {
        self.tools.check(tool)?;
        let Some((name, agent)) = agent.and_then(|name| self.agents.get_key_value(name)) else {
            return Ok(());
        };
        let team = agent.team.as_ref().and_then(|team| self.teams.get_key_value(team));
        let of_team = team.map(|(name, team)| ("team", name, &team.deny));
        let of_agent = ("agent", name, &agent.deny);
        for (level, name, deny) in of_team.into_iter().chain([of_agent]) {
            if let Some(pattern) = deny.iter().find(|pattern| covers(pattern, tool)) {
                return Err(format!(
                    "`{tool}` is refused to the {level} `{name}`, by `{pattern}` under `{level}s.{name}.deny` in {FILE_NAME}"
                ));
            }
        }
        Ok(())
    }

    /// Every pattern that decides which tools may be called.
    pub fn tool_patterns(&self) -> impl Iterator<Item = &String> {
        let teams = self.teams.values().flat_map(|team| &team.deny);
        let agents = self.agents.values().flat_map(|agent| &agent.deny);
        self.tools.allow.iter().chain(&self.tools.deny).chain(teams).chain(agents)
    }

    pub(super) fn check_agents(&self, root: &Node, problems: &mut Vec<Problem>) {
        for (name, agent) in &self.agents {
            if let Some(team) = agent.team.as_ref().filter(|team| !self.teams.contains_key(*team)) {
                let problem = Problem::new(
                    "unknown-team",
                    root.span_at(&["agents", name, "team"]),
                    format!("there is no team `{team}`"),
                );
                problems.push(problem.hint(suggest(team, self.teams.keys())));
            }
        }
    }
}
