//! Connects the servers that a run needs, all at once, and checks its external calls before any step.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use super::reachability::{Certainty, ReachableStep};
use crate::engine::Run;
use crate::event::{Event, Origin};
use crate::finding::Finding;
use crate::template::Data;
use crate::text::glob::name_matches;
use crate::text::schema::Schema;
use crate::text::yaml::{Conform, Entry, Kind, Node};
use crate::tools::mcp::{self, Server};
use crate::tools::{Tool, split_name};
use crate::workflow::{Action, Step};

/// A start that takes longer than this is announced.
const NOTICEABLE: Duration = Duration::from_secs(1);

type Listing = Result<Arc<[Arc<dyn Tool>]>, String>;

/// A tool's name or a pattern, with its arguments if the step itself makes the call.
fn wanted(step: &Step) -> Vec<(&str, Option<&Data>)> {
    match &step.action {
        Action::Tool { name, arguments } => vec![(name, Some(arguments))],
        Action::Model(llm) => {
            let offered = match &llm.rules.tools {
                Some(patterns) => patterns.iter().map(|pattern| (pattern.as_str(), None)).collect(),
                None => vec![("*", None)],
            };
            let check = llm.check.iter().map(|check| (check.tool.as_str(), Some(&check.arguments)));
            check.chain(offered).collect()
        }
    }
}

pub async fn check(run: &Run, steps: &[ReachableStep<'_>]) -> Vec<Finding> {
    let config = &run.project.config;
    let needs = |step: &Step, server: &str| {
        wanted(step).iter().any(|(pattern, _)| mcp::is_wanted(pattern, server, config))
    };
    let needed = run
        .project
        .servers
        .iter()
        .filter(|server| steps.iter().any(|one| needs(one.step, server.name())));
    let listings: HashMap<_, _> =
        join_all(needed.map(|server| connect(run, server))).await.into_iter().collect();
    let mut refusals = BTreeMap::new();
    for (server, listing) in &listings {
        let first =
            steps.iter().find(|one| one.certainty > Certainty::Optional && needs(one.step, server));
        if let (Err(why), Some(one)) = (listing, first) {
            refusals
                .insert((&one.plan.path, one.step.line, why.clone()), ("config/server", one.step));
        }
    }
    for one in steps {
        for (name, arguments) in wanted(one.step) {
            let why = match split_name(name).map(|(server, _)| (server, listings.get(server))) {
                Some((_, Some(Ok(tools)))) if name.contains('*') => {
                    let is_idle = !tools.iter().any(|tool| name_matches(name, &tool.spec().name));
                    is_idle.then(|| format!("no tool matches `{name}`"))
                }
                Some((_, Some(Ok(_))) | ("shell" | "http", _))
                    if config.tools.check(name).is_ok() && !name.contains('*') =>
                {
                    check_call(run, one, name, arguments).await.err()
                }
                _ => None,
            };
            refusals.extend(
                why.map(|why| ((&one.plan.path, one.step.line, why), ("workflow/call", one.step))),
            );
        }
    }
    let findings = refusals.into_iter().map(|((path, line, why), (rule, step))| {
        Finding::error(rule, format!("step `{}` cannot run: {why}", step.id)).at(path, Some(line))
    });
    findings.collect()
}

async fn connect<'a>(run: &Run, server: &'a Server) -> (&'a str, Listing) {
    let mut listing = std::pin::pin!(server.tools());
    if let Ok(listing) = tokio::time::timeout(NOTICEABLE, &mut listing).await {
        return (server.name(), listing);
    }
    run.emit(&Origin::default(), &Event::ServerStarting { server: server.name() });
    (server.name(), listing.await)
}

async fn check_call(
    run: &Run,
    one: &ReachableStep<'_>,
    name: &str,
    arguments: Option<&Data>,
) -> Result<(), String> {
    let tool = run.toolbox.registry.find(name).await.map_err(|failure| failure.message)?;
    let Some(arguments) = arguments else { return Ok(()) };
    let schema = Schema::new(&tool.spec().input_schema);
    let mut problems = Vec::new();
    Conform::arguments(&mut problems).check(
        &as_written(arguments),
        schema,
        &format!("`{name}`"),
        &(0..0),
    );
    let problems = problems.into_iter().map(|problem| match problem.hint {
        Some(hint) => format!("{}; {hint}", problem.message),
        None => problem.message,
    });
    if let Some(all) = problems.reduce(|all, next| format!("{all}\n{next}")) {
        return Err(all);
    }
    // A `check` may use the answer, so its arguments are left for the step to verify.
    let is_own_call = matches!(one.step.action, Action::Tool { .. });
    match one
        .settled(arguments, schema)
        .filter(|_| is_own_call && one.certainty == Certainty::Certain)
    {
        Some(mut settled) => {
            run.toolbox.admit(&*tool, &mut settled).map(drop).map_err(|failure| failure.message)
        }
        None => Ok(()),
    }
}

/// The arguments as the YAML tree that the compiler would have checked, had it known the tool.
fn as_written(data: &Data) -> Node {
    let kind = match data {
        Data::Plain(text) => Kind::Plain(text.clone()),
        Data::Template(template) => {
            Kind::Quoted(template.literal().unwrap_or("{{ unknown }}").to_owned())
        }
        Data::List(items) => Kind::List(items.iter().map(as_written).collect()),
        Data::Map(entries) => {
            let entry = |(key, value): &(String, Data)| Entry {
                key: key.clone(),
                key_span: 0..0,
                value: as_written(value),
            };
            Kind::Map(entries.iter().map(entry).collect())
        }
    };
    Node { span: 0..0, kind }
}
