use std::time::Duration;

use serde_json::{Value, json};

use super::console::{self, BOLD, DIM, paint, plain};
use super::session::Session;
use super::{Exit, Invalid, copy};
use crate::acp::DEFAULT_MODEL;
use crate::config::{self, FILE_NAME};
use crate::engine::{Options, Project, Run};
use crate::layout::ROOT;
use crate::text::format::{count, quoted_list};
use crate::text::glob;

const FIRST_WORKFLOW: &str = "house";
const MCP_FILES: [&str; 3] = [".mcp.json", ".vscode/mcp.json", ".cursor/mcp.json"];
/// The variables of each provider's key, and the model to propose for it.
const KEYED_MODELS: [(&[&str], &str); 3] = [
    (&["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"], "anthropic/claude-sonnet-5-6"),
    (&["OPENAI_API_KEY"], "openai/gpt-6.3-astra"),
    (&["GOOGLE_API_KEY", "GEMINI_API_KEY"], "gemini/gemini-flash-latest"),
];
const OLLAMA_TIMEOUT: Duration = Duration::from_secs(1);

struct Found {
    specs: usize,
    changes: usize,
    /// A glob for each OpenSpec root.
    roots: Vec<String>,
    records: u64,
    record_folders: Vec<String>,
    mcp_files: Vec<&'static str>,
    /// Each with why it is proposed, the likeliest first.
    models: Vec<(String, String)>,
    /// A sentence for each coding agent that is installed without its ACP adapter.
    unadapted: Vec<String>,
}

pub async fn init(session: &Session) -> Result<Exit, Invalid> {
    let project = session.open(None, &[])?;
    let options = Options { trigger: None, ..Options::default() };
    let run = session.start(project.clone(), project.compile(&[]).program, options)?;
    let found = Found::search(&project, &run).await;
    found.print();
    let workflow = format!("{}/{FIRST_WORKFLOW}.yaml", project.config.paths.workflows);
    let has_workflows = !project.own_workflows()?.is_empty();
    let files = [
        (FILE_NAME, Some(found.config())),
        (&workflow, (!has_workflows).then(|| found.workflow())),
    ];
    for (path, text) in files {
        let target = session.root.join(path);
        let Some(text) = text.filter(|_| target.symlink_metadata().is_err()) else {
            let kept = if path == FILE_NAME { FILE_NAME } else { "the project's workflows" };
            console::out(&format!("{} {kept}\n", paint(BOLD, "  kept")));
            continue;
        };
        if let Err(cause) = copy::create(&target, &text) {
            return Ok(Exit::failed_with(&format!("cannot write `{path}`: {cause}")));
        }
        console::out(&format!("{} {}\n", paint(BOLD, " wrote"), plain(path)));
    }
    let first = if session.root.join(workflow).exists() { " house" } else { "" };
    console::out(&paint(
        DIM,
        format!("next: `specloom run{first}`, `specloom hook install`, `specloom doctor`\n"),
    ));
    Ok(Exit::Clean)
}

impl Found {
    async fn search(project: &Project, run: &Run) -> Self {
        let call = async |name: &str| {
            let output = run.call_named(name, json!({}));
            output.await.map_err(|failure| console::warn(&failure.message)).unwrap_or_default()
        };
        let (openspec, records) = (call("openspec.list").await, call("adr.lint").await);
        let roots = call("openspec.roots").await;
        let roots = roots.as_array().into_iter().flatten().filter_map(|root| root["glob"].as_str());
        let length = |list: &Value| list.as_array().map_or(0, Vec::len);
        let keyed = KEYED_MODELS.iter().filter_map(|(variables, model)| {
            let variable = variables.iter().find(|name| config::variable(name).is_some())?;
            Some(((*model).to_owned(), format!("{variable} is set")))
        });
        let local = async { project.clients.get("ollama")?.models(OLLAMA_TIMEOUT).await };
        let local = local.await.ok().flatten().into_iter().flatten().map(|offer| offer.name);
        let agents = project
            .config
            .all_providers()
            .filter_map(|(name, _)| Some((name, project.coding_agents.get(name)?)));
        let (installed, absent): (Vec<_>, Vec<_>) =
            agents.partition(|(_, agent)| agent.is_installed());
        let installed = installed.into_iter().map(|(name, _)| {
            (format!("{name}/{DEFAULT_MODEL}"), "that coding agent is on PATH".into())
        });
        let unadapted = absent.into_iter().filter(|(_, agent)| agent.lacks_only_adapter());
        let unadapted = unadapted.map(|(name, agent)| {
            format!(
                "a coding agent, which needs an adapter to be the model {name}/{DEFAULT_MODEL}: {}",
                agent.how_to_install()
            )
        });
        let can_chat = |name: &String| {
            !["embed", "minilm", "bge"].iter().any(|word| name.to_lowercase().contains(word))
        };
        let local = local
            .filter(can_chat)
            .take(3)
            .map(|name| (format!("ollama/{name}"), "it is in your Ollama".into()));
        Self {
            specs: length(&openspec["specs"]),
            changes: length(&openspec["changes"]),
            roots: roots.map(str::to_owned).collect(),
            records: records["records"].as_u64().unwrap_or(0),
            record_folders: serde_json::from_value(records["folders"].clone()).unwrap_or_default(),
            mcp_files: MCP_FILES
                .into_iter()
                .filter(|file| project.disk.root().join(file).is_file())
                .collect(),
            models: keyed.chain(installed).chain(local).collect(),
            unadapted: unadapted.collect(),
        }
    }

    fn print(&self) {
        let mut lines = vec![format!(
            "{} and {}",
            count(self.specs, "spec"),
            count(self.changes, "active change")
        )];
        lines.push(match self.record_folders.is_empty() {
            true => "no decision records".to_owned(),
            false => format!(
                "{} in {}",
                count(self.records, "decision record"),
                quoted_list(&self.record_folders)
            ),
        });
        if !self.mcp_files.is_empty() {
            lines.push(format!("MCP servers in {}", quoted_list(&self.mcp_files)));
        }
        lines.extend(self.models.iter().map(|(model, why)| format!("the model {model}: {why}")));
        if self.models.is_empty() {
            lines.push("no provider's key, no coding agent that speaks ACP, and no model in a local Ollama".to_owned());
        }
        lines.extend(self.unadapted.iter().cloned());
        for line in lines {
            console::out(&format!("{} {}\n", paint(BOLD, " found"), plain(line)));
        }
    }

    fn config(&self) -> String {
        let mut models = self.models.iter().map(|(model, _)| format!("model: {}\n", json!(model)));
        let model = models.next().unwrap_or_else(|| "# model: ollama/llama3.2\n".into());
        let others: String = models.map(|line| format!("# {line}")).collect();
        let servers = match self.mcp_files.is_empty() {
            true => "# import_servers: [.mcp.json]".to_owned(),
            false => format!("import_servers: [{}]", self.mcp_files.join(", ")),
        };
        format!(
            "# specloom's settings. Every key is optional, and `specloom doctor` checks them.\n\n\
             # PROVIDER/MODEL, for model steps. `specloom run` alone needs none.\n{model}{others}\n\
             # The MCP servers that your editor knows. One starts only when a step calls it.\n{servers}\n\n\
             # Commit this folder, and the team and CI reuse each answer that was paid for.\n# answers: .answers\n\n\
             # A rule's level: off, note, warning or error.\n# rules:\n#   audit/overlap: error\n"
        )
    }

    fn workflow(&self) -> String {
        let records = self.record_folders.iter().map(|folder| match folder.as_str() {
            "" | "." => "*.md".to_owned(),
            folder => format!("{}/**/*.md", glob::literal(folder)),
        });
        let has_openspec = self.specs + self.changes > 0 || self.record_folders.is_empty();
        let mut roots: Vec<&str> = self.roots.iter().map(String::as_str).collect();
        if roots.is_empty() {
            roots.push(ROOT);
        }
        let specs = roots.iter().filter(|_| has_openspec).map(|root| format!("{root}/**/*.md"));
        let globs: Vec<String> = specs.chain(records).collect();
        include_str!("first.yaml")
            .replace("GLOBS", &json!(globs).to_string().replace("\",\"", "\", \""))
    }
}
