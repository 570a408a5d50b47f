use std::sync::Arc;

use serde_json::{Map, Value};

use super::args::{Format, ToolsCallArgs, ToolsCommand, ToolsListArgs};
use super::console::{self, BOLD, DIM, GREEN, RED, YELLOW, paint, plain};
use super::list::{first_line, parameters};
use super::progress::Detail;
use super::session::{Session, sound};
use super::{Exit, Invalid, login, results, values};
use crate::engine::Options;
use crate::event::ToolSpec;
use crate::finding::Finding;
use crate::text::format::{quoted_list, shorten};
use crate::text::schema::Schema;
use crate::tools::mcp::{self, Server, Status};
use crate::tools::{Failure, FailureKind, whole_server};

pub async fn tools(session: &Session, command: &ToolsCommand) -> Result<Exit, Invalid> {
    let work = async {
        match command {
            ToolsCommand::List(arguments) => list(session, arguments).await,
            ToolsCommand::Call(arguments) => call(session, arguments).await,
            ToolsCommand::Login(arguments) => login::login(session, arguments).await,
            ToolsCommand::Logout(arguments) => login::logout(session, arguments),
        }
    };
    session.interrupt.run_until_cancelled(work).await.unwrap_or(Ok(Exit::Interrupted))
}

/// A server that does not start fails the command, but the other tools are still listed.
async fn list(session: &Session, arguments: &ToolsListArgs) -> Result<Exit, Invalid> {
    let project = session.open(None, &[])?;
    let compiled = project.compile(&project.all_workflows()?);
    if !compiled.findings.is_empty() {
        console::warn("workflows with errors are not listed; `specloom compile` shows them");
    }
    let mut patterns: Vec<String> =
        arguments.patterns.iter().map(|word| whole_server(word)).collect();
    if patterns.is_empty() {
        patterns.push("*".into());
    }
    let options = Options { trigger: None, ..Options::default() };
    let run = session.start(project.clone(), compiled.program, options)?;
    let (specs, failures) = run.registry().matching(&patterns).await;
    if specs.is_empty() && failures.is_empty() {
        let message = format!("no tool that the project allows matches {}", quoted_list(&patterns));
        return Err(Finding::error("usage/unknown-tool", message).into());
    }
    match arguments.format {
        Format::Json => console::json(&specs.iter().map(|spec| spec.to_json()).collect::<Value>()),
        Format::Text => console::out(&as_text(&specs, !arguments.patterns.is_empty())),
    }
    let servers = project.servers.iter();
    for server in
        servers.filter(|one| patterns.iter().any(|pattern| mcp::may_match(pattern, one.name())))
    {
        let status = server.status();
        if session.detail > Detail::Quiet
            || matches!(&status, Status::Error(why) if failures.contains(why))
        {
            console::say(&status_line(server, &status));
        }
    }
    Ok(if failures.is_empty() { Exit::Clean } else { Exit::Failed })
}

fn status_line(server: &Server, status: &Status) -> String {
    let (style, word) = match status {
        Status::Disconnected => (DIM, "disconnected"),
        Status::Connecting => (YELLOW, "connecting"),
        Status::Connected => (GREEN, "connected"),
        Status::Error(why) => return format!("{}: {}", paint(RED.bold(), "error"), plain(why)),
    };
    format!("{}: {}", paint(style, word), plain(format!("server `{}`", server.name())))
}

fn as_text(specs: &[Arc<ToolSpec>], with_arguments: bool) -> String {
    let width = specs.iter().map(|spec| spec.name.chars().count()).max().unwrap_or(0);
    let lines = specs.iter().map(|spec| {
        let name = paint(BOLD, format!("{:width$}", spec.name));
        let access = paint(DIM, format!("{:8}", spec.access.name()));
        let about =
            plain(shorten(first_line(&spec.description), if with_arguments { 400 } else { 100 }));
        let arguments =
            if with_arguments { parameters(&spec.input_schema, 4) } else { String::new() };
        format!("{name}  {access}  {about}{arguments}\n")
    });
    lines.collect()
}

async fn call(session: &Session, arguments: &ToolsCallArgs) -> Result<Exit, Invalid> {
    let mut given: Map<String, Value> = match &arguments.args {
        Some(text) => serde_json::from_str(text).map_err(|error| {
            Finding::error("usage/input", format!("`--args` is not a JSON object: {error}"))
        })?,
        None => Map::new(),
    };
    session.begin(&arguments.flags.scope(arguments.staged), None)?;
    let project = session.open(Some(&arguments.flags), &[])?;
    let program = sound(project.compile_for_call(&arguments.name, &Map::new()))?.program;
    let mut options = arguments.flags.options();
    options.mode = options.mode.with_check(arguments.staged);
    let run = session.start(project, program, options)?;
    let result = match run.find(&arguments.name, &given.clone().into()).await {
        Ok(tool) => {
            values::assign(&mut given, &arguments.values, Schema::new(&tool.spec().input_schema))?;
            run.call(&*tool, given.into()).await
        }
        Err(failure) => Err(failure),
    };
    // Stdout holds only the output, so that it can be piped on.
    let writes = run.writes();
    if run.options.mode.is_preview() && !writes.is_empty() {
        console::say(results::diffs(&writes).trim_end());
    }
    if session.detail > Detail::Quiet {
        results::written(&writes, run.options.mode.is_preview())
            .iter()
            .for_each(|line| console::say(&plain(line)));
    }
    // A checking tool's output has its findings already.
    let findings = match &result {
        Ok(output) if output.value.get("findings").is_some() => &[][..],
        Ok(output) => &output.findings,
        Err(failure) => &failure.findings,
    };
    let least = results::least_shown(&run.options, session.detail);
    results::say_findings(findings, least, session.detail == Detail::Verbose);
    match result {
        Ok(output) => {
            if let Some(text) = output.extra_text() {
                console::say(&plain(text));
            }
            console::json(&output.value)
        }
        Err(Failure { kind: FailureKind::SkippedByMode, message, .. }) => {
            console::warn(&format!("skipped: {message}"));
            console::json(&Value::Null);
        }
        Err(Failure { kind, message, .. }) => {
            console::error(&message);
            return Ok(if kind == FailureKind::Refused { Exit::Invalid } else { Exit::Failed });
        }
    }
    Ok(Exit::Clean)
}
