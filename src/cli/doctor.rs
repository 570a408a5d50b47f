use std::sync::Arc;
use std::time::Duration;

use super::args::DoctorArgs;
use super::console::{self, BOLD, DIM, GREEN, RED, YELLOW, paint, plain};
use super::session::Session;
use super::{Exit, Invalid, hook};
use crate::answers::OnMiss;
use crate::config::{FILE_NAME, ProviderKind, STATE_FOLDER};
use crate::engine::{Overrides, Project};
use crate::finding::{self, Finding};
use crate::history::{self, History};
use crate::storage::FileLock;
use crate::text::format::{count, suggest};
use crate::tools::mcp;
use crate::workspace::git;

const CHECK_TIMEOUT: Duration = Duration::from_secs(10);

enum Verdict {
    Ok(String),
    /// Something optional is not set up.
    Off(String),
    /// What is wrong, and how to fix it.
    Wrong(String),
}

/// Prints each verdict as it is added, and counts the problems.
#[derive(Default)]
struct Checklist {
    problems: usize,
}

impl Checklist {
    fn add(&mut self, subject: &str, verdict: Verdict) {
        let (word, style, text) = match &verdict {
            Verdict::Ok(text) => ("ok", GREEN, text),
            Verdict::Off(text) => ("off", YELLOW, text),
            Verdict::Wrong(text) => ("problem", RED, text),
        };
        self.problems += usize::from(matches!(verdict, Verdict::Wrong(_)));
        let text = plain(text).replace('\n', "\n        ");
        console::out(&format!(
            "{} {}: {text}\n",
            paint(style.bold(), format!("{word:>7}")),
            paint(BOLD, subject)
        ));
    }

    fn add_findings(&mut self, subject: &str, findings: &[Finding]) {
        self.add(subject, Verdict::Wrong(count(findings.len(), "error")));
        findings
            .iter()
            .for_each(|finding| console::out(&format!("{}\n", finding::render(finding))));
    }
}

pub async fn doctor(session: &Session, arguments: &DoctorArgs) -> Result<Exit, Invalid> {
    let mut checklist = Checklist::default();
    console::out(&paint(
        DIM,
        format!("specloom {} in {}\n", env!("CARGO_PKG_VERSION"), session.root.display()),
    ));
    checklist.add("git", repository(session));
    match session
        .open_with(Overrides { model: arguments.model.clone(), ..Overrides::default() }, &[])
    {
        Ok(project) => {
            session.interrupt.run_until_cancelled(examine(&project, &mut checklist)).await;
        }
        Err(Invalid(findings)) => checklist.add_findings("config", &findings),
    }
    Ok(if checklist.problems == 0 { Exit::Clean } else { Exit::Findings })
}

fn repository(session: &Session) -> Verdict {
    match git::common_folder(&session.root) {
        Err(message) if git::top(&session.root).is_none() => Verdict::Off(message),
        Err(message) => Verdict::Wrong(message),
        Ok(_) if hook::is_installed(&session.root) => Verdict::Ok("each commit is checked".into()),
        Ok(_) => {
            Verdict::Off("commits are not checked; `specloom hook install` sees to that".into())
        }
    }
}

async fn examine(project: &Arc<Project>, checklist: &mut Checklist) {
    let config = match project.disk.source(FILE_NAME) {
        Ok(Some(_)) => Verdict::Ok(FILE_NAME.into()),
        _ => Verdict::Off(format!(
            "there is no {FILE_NAME}, so the defaults apply; `specloom init` writes one"
        )),
    };
    checklist.add("config", config);
    checklist.add("answers", answers(project));
    if let Err(message) = locks(project) {
        checklist.add("locks", Verdict::Wrong(message));
    }
    checklist.add("history", history(project));
    checklist.add("model", model(project).await);
    let listings =
        project.servers.iter().map(|server| async { (server.name(), server.tools().await) });
    let mut all_are_up = true;
    for (name, listing) in futures_util::future::join_all(listings).await {
        all_are_up &= listing.is_ok();
        let verdict = match listing {
            Ok(tools) => Verdict::Ok(count(tools.len(), "tool")),
            // Another program's server is no fault of this project's, until a workflow names it.
            Err(why) if !mcp::is_wanted("*", name, &project.config) => Verdict::Off(why),
            Err(why) => Verdict::Wrong(why),
        };
        checklist.add(&format!("server {name}"), verdict);
    }
    let (workflows, findings) = match project.own_workflows() {
        Ok(own) if all_are_up => (own.len(), project.compile_connected(&own).await.findings),
        Ok(own) => (own.len(), project.compile(&own).findings),
        Err(finding) => (0, vec![finding]),
    };
    match findings.is_empty() {
        true => checklist.add(
            "workflows",
            Verdict::Ok(format!("{workflows} of the project's own, and the bundled ones")),
        ),
        false => checklist.add_findings("workflows", &findings),
    }
}

fn history(project: &Project) -> Verdict {
    if history::is_off() {
        return Verdict::Off(history::Error::Off.to_string());
    }
    match History::read(project.disk.root()) {
        Ok(_) => Verdict::Ok("it can be read".into()),
        Err(error) => Verdict::Wrong(error.to_string()),
    }
}

/// Without file locks nothing can be written, sent or paid for.
fn locks(project: &Project) -> Result<(), String> {
    for folder in [project.disk.root(), &project.answers] {
        // A file with no name, so that looking leaves nothing behind.
        if let Ok(probe) = tempfile::tempfile_in(folder)
            && let Err(cause) = FileLock::try_on(probe)
        {
            return Err(format!("cannot lock a file in `{}`: {cause}", folder.display()));
        }
    }
    Ok(())
}

fn answers(project: &Project) -> Verdict {
    let root = project.disk.root();
    let folder = project.answers.strip_prefix(root).unwrap_or(&project.answers);
    let (shown, answers) = (folder.to_string_lossy(), project.answers(OnMiss::Skip, None));
    // Only where it exists, so that looking leaves nothing behind.
    let usable = if project.answers.exists() { answers.prepare() } else { Ok(()) };
    match usable.and_then(|()| answers.inventory()) {
        Err(message) => Verdict::Wrong(message),
        Ok(_)
            if !folder.starts_with(STATE_FOLDER)
                && git::is_ignored(root, &format!("{shown}/any.json")) =>
        {
            Verdict::Off(format!(
                "git ignores `{shown}`, so the team and CI do not share them; take it out of .gitignore"
            ))
        }
        Ok(stored) => Verdict::Ok(format!("{} in `{shown}`", stored.len())),
    }
}

async fn model(project: &Project) -> Verdict {
    let Some(model) = &project.model else {
        return Verdict::Off(format!(
            "none is set, which only model steps need; add `model: PROVIDER/MODEL` to {FILE_NAME}"
        ));
    };
    if model.is_sampled() {
        return Verdict::Off(
            "it is an MCP client's, so model steps run only under `specloom mcp`".into(),
        );
    }
    if let Some(agent) = project.coding_agents.get(&model.provider) {
        return match agent.check(&model.model).await {
            Ok(()) => Verdict::Ok(format!("{model} starts, and is logged in")),
            Err(why) => Verdict::Wrong(why.message),
        };
    }
    let listed = async {
        let client = project.clients.get(&model.provider)?;
        Ok::<_, String>((client.kind(), client.models(CHECK_TIMEOUT).await?))
    };
    let (kind, names) = match listed.await {
        Ok((kind, Some(offers))) => (kind, Vec::from_iter(offers.into_iter().map(|one| one.name))),
        Ok((_, None)) => {
            return Verdict::Off(format!(
                "`{}` answers but keeps no list of models, so the key and `{}` are not checked",
                model.provider, model.model
            ));
        }
        Err(message) => return Verdict::Wrong(message),
    };
    // Lists spell out Ollama's default tag, and the date that a vendor's alias leaves out.
    let is_meant = |name: &String| {
        let rest = name.strip_prefix(model.model.trim_start_matches("models/"));
        rest.is_some_and(|rest| matches!(rest, "" | ":latest") || rest.starts_with("-20"))
    };
    match kind {
        _ if names.iter().any(is_meant) => Verdict::Ok(format!("{model} is on offer")),
        ProviderKind::Ollama => Verdict::Wrong(format!(
            "Ollama has no `{0}`; run `ollama pull {0}`\n{1}",
            model.model,
            suggest(&model.model, names)
        )),
        // Such a server often answers to any name.
        ProviderKind::OpenaiChat if names.len() <= 1 => Verdict::Ok(format!(
            "`{}` answers, though it does not list `{}`",
            model.provider, model.model
        )),
        _ => Verdict::Wrong(format!(
            "`{}` does not list `{}`; {}",
            model.provider,
            model.model,
            suggest(&model.model, names)
        )),
    }
}
