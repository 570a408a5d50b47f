//! Answers a coding agent's hook: after an edit with what it broke, and at the end of a turn with an
//! order to go on if there are new errors.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::adr::{Log, Scopes};
use crate::cli::session::Session;
use crate::cli::{Exit, console, locate};
use crate::documents::Documents;
use crate::engine::{Engine, Options, Overrides, Project, RunStatus, real_path};
use crate::finding::{Finding, Level};
use crate::text::format::count;
use crate::trace;
use crate::workspace::{ReadTask, git, path};

const MAX_INPUT: u64 = 64 << 20;
/// More would only fill the agent's context.
const MAX_SHOWN: usize = 10;

pub async fn answer(session: &Session, is_root_given: bool) -> Exit {
    let mut bytes = Vec::new();
    let read =
        std::io::stdin().take(MAX_INPUT).read_to_end(&mut bytes).map_err(|cause| cause.to_string());
    let parse = |_| {
        serde_json::from_str(&crate::text::encoding::Decoded::new(&bytes).text)
            .map_err(|error| error.to_string())
    };
    let input: Value = match read.and_then(parse) {
        Ok(input) => input,
        Err(why) => {
            console::error(&format!(
                "a coding agent should start this with a hook's JSON on stdin: {why}"
            ));
            return Exit::Clean;
        }
    };
    let folder = input["cwd"].as_str().or(input["workspace_roots"][0].as_str()).map(Path::new);
    let folder = real_path(folder.filter(|folder| folder.is_dir()).unwrap_or(&session.root));
    let root = if is_root_given { Some(&*session.root) } else { locate::marked_project(&folder) };
    let Some(engine) = root.map(|root| Engine::new(root, &Documents)) else { return Exit::Clean };
    engine.facts.skip_history();
    let event = input["hook_event_name"].as_str().unwrap_or_default();
    let has_blocked = input["stop_hook_active"] == true || input["loop_count"].as_u64() > Some(0);
    let message = match event {
        "Stop" | "SubagentStop" | "AfterAgent" | "stop"
            if !has_blocked && input["status"] != "aborted" =>
        {
            at_end(session, &engine).await
        }
        "PostToolUse" | "AfterTool" | "postToolUse" => {
            after_edit(session, &engine, &edited_files(&input, &folder, &engine.root)).await
        }
        _ => Ok(None),
    };
    // The process is about to end, which frees the facts faster than dropping each would.
    std::mem::forget(engine);
    console::json_line(&match (event, message) {
        (_, Ok(None)) => return Exit::Clean,
        (_, Err(why)) => {
            json!({"systemMessage": format!("specloom could not check the project: {}", console::redacted(&why))})
        }
        // The two events in lower case are Cursor's.
        ("stop", Ok(Some(reason))) => json!({"followup_message": reason}),
        ("postToolUse", Ok(Some(text))) => json!({"additional_context": text}),
        ("PostToolUse" | "AfterTool", Ok(Some(text))) => {
            json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
        }
        (_, Ok(Some(reason))) => json!({"decision": "block", "reason": reason}),
    });
    Exit::Clean
}

/// The edited files, as paths from `root`. Codex gives a patch, which may name several.
fn edited_files(input: &Value, folder: &Path, root: &Path) -> Vec<String> {
    let arguments = &input["tool_input"];
    let patch = regex!(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$")
        .captures_iter(arguments["command"].as_str().unwrap_or_default());
    let named = patch
        .map(|found| PathBuf::from(&found[1]))
        .chain(arguments["file_path"].as_str().map(PathBuf::from));
    named
        .filter_map(|file| {
            Some(path::from_system(real_path(&folder.join(file)).strip_prefix(root).ok()?))
        })
        .collect()
}

/// What `check --new` finds. With no repository, every finding is new.
async fn new_findings(
    session: &Session,
    project: Result<Arc<Project>, Vec<Finding>>,
    root: &Path,
) -> Result<Vec<Finding>, String> {
    let options = Options {
        only_new: git::top(root).is_some(),
        excuses_untouched: false,
        ..Options::default()
    };
    let obstacles = match project.and_then(|project| Engine::quiet_check(project, options)) {
        Ok(job) => {
            let report = job.execute(&session.interrupt).await;
            if let Some(error) = report.step_errors().next() {
                return Err(error.to_owned());
            }
            if matches!(report.status, RunStatus::Ok | RunStatus::Findings) {
                return Ok(report.findings);
            }
            report
                .findings
                .into_iter()
                .filter(|one| report.status == RunStatus::Invalid || one.rule.starts_with("run/"))
                .collect()
        }
        Err(findings) => findings,
    };
    // A config or a workflow that the agent may have broken is the agent's to mend.
    let changed =
        git::Scope::default().compare(root).map(|compared| compared.files).unwrap_or_default();
    if obstacles.iter().any(|one| changed.iter().any(|file| one.path.as_ref() == Some(&file.path)))
    {
        return Ok(obstacles);
    }
    Err(listed(&obstacles))
}

fn listed(findings: &[Finding]) -> String {
    let mut lines = Vec::from_iter(
        findings
            .iter()
            .take(MAX_SHOWN)
            .map(|one| format!("{} {}", one.level.name(), one.as_text())),
    );
    if findings.len() > MAX_SHOWN {
        lines.push(format!("and {} more", findings.len() - MAX_SHOWN));
    }
    lines.join("\n")
}

async fn at_end(session: &Session, engine: &Engine) -> Result<Option<String>, String> {
    let mut errors = new_findings(session, engine.open(Overrides::default()), &engine.root).await?;
    errors.retain(|finding| finding.level == Level::Error);
    Ok((!errors.is_empty()).then(|| {
        format!(
            "specloom finds {} that the last commit does not have. Mend them before you finish, or tell the user why not. \
             `specloom check --new` lists them, and `--fix` mends some.\n\n{}",
            count(errors.len(), "error"),
            listed(&errors)
        )
    }))
}

async fn after_edit(
    session: &Session,
    engine: &Engine,
    files: &[String],
) -> Result<Option<String>, String> {
    if files.is_empty() {
        return Ok(None);
    }
    let project = engine.open(Overrides::default());
    let mut findings = new_findings(session, project.clone(), &engine.root).await?;
    findings.retain(|finding| {
        finding.level > Level::Note && files.iter().any(|file| may_come_from(finding, file))
    });
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.level));
    let mut parts = Vec::new();
    if !findings.is_empty() {
        parts.push(format!(
            "After this edit, specloom finds what the last commit does not have:\n{}",
            listed(&findings)
        ));
    }
    if let Ok(project) = project {
        parts.extend(decisions(&project, files)?);
    }
    Ok(Some(parts.join("\n\n")).filter(|text| !text.is_empty()))
}

/// Whether an edit of `file` could have caused the finding: it is there or points there, is in the
/// same change or folder of records, or is in a delta of the same spec.
fn may_come_from(finding: &Finding, file: &str) -> bool {
    let Some(own) = finding.path.as_deref() else { return false };
    let shared = |pattern: &regex::Regex| {
        let [a, b] = [own, file].map(|path| pattern.find(path).map(|found| found.as_str()));
        a.is_some() && a == b
    };
    own == file
        || finding.details.related.iter().any(|related| related.path == file)
        || shared(regex!(r"^.*openspec/changes/[^/]+/"))
        || shared(regex!(r"/specs/.+/spec\.md$"))
        || finding.rule.starts_with("adr/")
            && finding.rule != crate::finding::rules::adr::FORBIDDEN.name
            && path::split(own).0 == path::split(file).0
}

fn decisions(project: &Project, files: &[String]) -> Result<Option<String>, String> {
    let task = ReadTask::new(&project.view(), false);
    task.job(|view| {
        let log = Log::whole(view, &project.config);
        let scopes =
            Scopes::read(view, &log, &project.config.adr).map_err(|error| error.to_string())?;
        let sources = files.iter().filter(|file| trace::Sources::is_source(file));
        let texts =
            Vec::from_iter(sources.filter_map(|file| Some((file, view.peek_text(file).ok()?))));
        let rows = trace::decisions_behind(
            &log,
            &scopes,
            &Vec::from_iter(files.iter().map(String::as_str)),
            &Vec::from_iter(texts.iter().map(|(file, text)| (file.as_str(), text.as_str()))),
        );
        let governing = rows.iter().filter(|row| row.in_force && !files.contains(&row.path));
        let lines = Vec::from_iter(governing.map(|row| format!("- {} ({})", row.title, row.path)));
        Ok((!lines.is_empty()).then(|| {
            format!(
                "These decisions govern what you edited. Read any that you have not:\n{}",
                lines.join("\n")
            )
        }))
    })()
}
