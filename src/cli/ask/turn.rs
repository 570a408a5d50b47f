//! One question: a run of the `ask` workflow, and its place in a thread.

use std::sync::Arc;
use std::time::SystemTime;

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::refusal;
use super::stream::Stream;
use crate::cli::args::ask::AskArgs;
use crate::cli::console::{self, BOLD, DIM, paint, plain};
use crate::cli::progress::{Detail, spending};
use crate::cli::session::{Session, sound, warn_of};
use crate::cli::{Exit, Invalid, results};
use crate::context::memory::{Memory, Turn};
use crate::engine::{Compiled, Engine, Options, Overrides, Report, Run, RunStatus, Target};
use crate::text::{date, tokens};
use crate::workspace::git::Scope;

/// For a project's own `ask` workflow that has no default for `tokens`.
const USUAL_TOKENS: u64 = 3000;
const PASSAGES_SHOWN: usize = 5;

/// Asks one question in `thread`. If that is `None`, a new thread starts and its name is put there.
pub async fn take(
    session: &Session,
    arguments: &AskArgs,
    thread: &mut Option<String>,
    question: &str,
    input: &str,
) -> Result<Exit, Invalid> {
    let disk = session.begin(&Scope::default(), None)?;
    let targets = [Target::Named("ask".into())];
    let overrides = Overrides { model: arguments.model.clone(), ..Overrides::default() };
    let project = session.open_with(overrides, &targets)?;
    let Compiled { program, plans, .. } = sound(project.compile(&targets))?;

    let usual = plans[0].spec.input_schema["properties"]["tokens"]["default"].as_u64();
    let budget = arguments.tokens.map(u64::from).or(usual).unwrap_or(USUAL_TOKENS) as usize;
    let input = within_budget(question, input, budget)?;
    let memory = Memory::read(&disk).map_err(refusal)?;
    let earlier = thread.as_ref().and_then(|name| memory.thread(name)).cloned().unwrap_or_default();
    let (older, recent) = earlier.split(budget / 2);
    let transcripts = |turns: &[Turn]| turns.iter().map(Turn::transcript).collect::<Value>();
    let inputs = Map::from_iter([
        ("question".into(), question.into()),
        ("input".into(), input.into()),
        ("tokens".into(), budget.into()),
        ("previous".into(), earlier.subject().into()),
        ("recent".into(), transcripts(recent)),
        ("older".into(), transcripts(older)),
        ("summary".into(), earlier.summary.as_str().into()),
    ]);

    let (stream, has_model) = (Arc::new(Stream::new(session.detail)), project.model.is_some());
    let options =
        Options { refresh: arguments.refresh.then(SystemTime::now), ..Options::default() };
    let (run, recovery) = Engine::start(project, program, options, stream.clone(), None)?;
    warn_of(&recovery);
    let report = run.execute(&plans[0], &inputs, &session.interrupt).await;
    let output = |name: &str| report.outputs.get(name).unwrap_or(&Value::Null);
    stream.finish(output("answer").as_str());
    if session.interrupt.is_cancelled() {
        return Ok(Exit::Interrupted);
    }
    if report.status == RunStatus::Invalid
        && report.findings.iter().any(|one| one.rule != "usage/model")
    {
        return Err(report.findings.into());
    }
    let least = results::least_shown(&run.options, session.detail);
    results::say_findings(&report.findings, least, true);
    let Some(answer) = output("answer").as_str() else {
        return Ok(show_passages(&run, &report, question, budget, has_model).await);
    };

    let turn = Turn {
        date: date::today(),
        question: question.to_owned(),
        input: input.to_owned(),
        answer: answer.to_owned(),
        sources: sources(output("cited"), output("passages")),
        rating: None,
    };
    let kept = Memory::change(&disk, |memory| {
        let kept = memory.resume(thread.as_deref());
        // Another process may have summed the thread up meanwhile.
        if let Some(summary) = output("summary").as_str()
            && kept.summarized == earlier.summarized
        {
            kept.summary = summary.to_owned();
            kept.summarized += older.len();
        }
        kept.turns.push(turn);
        Ok(kept.name.clone())
    });
    let name = match kept {
        Ok(name) => name,
        Err(why) => return Ok(Exit::failed_with(&format!("the answer is in no thread: {why}"))),
    };
    if session.detail > Detail::Quiet {
        let spent = spending(&report.usage).map(|spent| format!("; {spent}")).unwrap_or_default();
        console::say(&paint(DIM, format!("thread {name}{spent}")));
    }
    *thread = Some(name);
    Ok(report.status.into())
}

/// As much of the input as fits. A question is never cut, as the rest could change its sense.
fn within_budget<'a>(question: &str, input: &'a str, budget: usize) -> Result<&'a str, Invalid> {
    let asked = tokens::estimate(question);
    if asked > budget {
        return Err(refusal(format!(
            "the question has about {asked} tokens, and the budget is {budget}; pipe the text in \
             and write a short question after `ask`, or raise `--tokens`"
        )));
    }
    let kept = tokens::head(input, budget);
    if kept.len() < input.len() {
        let whole = tokens::estimate(input);
        console::warn(&format!(
            "only the first {budget} of about {whole} piped tokens are read; raise `--tokens` for more"
        ));
    }
    Ok(kept)
}

/// The files that the answer cites, or else those that it was shown.
fn sources(cited: &Value, passages: &Value) -> Vec<String> {
    let mut paths: IndexSet<&str> = items(cited).filter_map(Value::as_str).collect();
    if paths.is_empty() {
        paths.extend(items(passages).filter_map(|piece| piece["path"].as_str()));
    }
    paths.into_iter().map(str::to_owned).collect()
}

/// Prints the best passages when there is no answer. A step that failed has said why already.
async fn show_passages(
    run: &Run,
    report: &Report,
    question: &str,
    budget: usize,
    has_model: bool,
) -> Exit {
    let mut passages = report.outputs.get("passages").cloned().unwrap_or_default();
    if passages.is_null() {
        let by_words = json!({"query": question, "tokens": budget, "embeddings": false, "git": false, "notes": true, "by_kind": true});
        match run.call_named("context.pack", by_words).await {
            Ok(mut bundle) => passages = bundle["pieces"].take(),
            Err(failure) => console::error(&failure.message),
        }
    }
    let shown = items(&passages).filter(|piece| piece["path"].is_string()).filter_map(|piece| {
        Some(format!(
            "{}\n{}\n",
            paint(BOLD, piece["source"].as_str()?),
            plain(piece["text"].as_str()?)
        ))
    });
    let shown: Vec<String> = shown.take(PASSAGES_SHOWN).collect();
    let why = match has_model {
        true => "there is no answer from the model",
        false => {
            "no model is set (`--model PROVIDER/MODEL`, SPECLOOM_MODEL, or `model` in specloom.yaml)"
        }
    };
    let then =
        if shown.is_empty() { "and no passage matches" } else { "so here are the best passages" };
    console::warn(&format!("{why}, {then}"));
    console::out(&shown.join("\n"));
    if has_model || report.status != RunStatus::Ok { Exit::Failed } else { Exit::Clean }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
