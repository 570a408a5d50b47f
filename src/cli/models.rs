//! `specloom models`: what each provider offers, and Ollama's downloads and memory.

use std::time::Duration;

use futures_util::future::join_all;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::args::Format;
use super::args::models::{ModelsArgs, ModelsCommand, OllamaModel};
use super::console::{self, plain};
use super::progress::Detail;
use super::session::Session;
use super::table::{table, text};
use super::{Exit, Invalid};
use crate::acp::DEFAULT_MODEL;
use crate::config::{self, ModelName, Provider, ProviderKind};
use crate::engine::Project;
use crate::finding::Finding;
use crate::llm::{Client, Offer, PullProgress};
use crate::text::format::suggest;

const LISTING_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Serialize)]
struct Listing<'a> {
    provider: &'a str,
    /// None if they could not be listed.
    models: Option<Vec<Offer>>,
    error: Option<String>,
}

pub async fn models(session: &Session, arguments: &ModelsArgs) -> Result<Exit, Invalid> {
    let project = session.open(None, &[])?;
    let working = async {
        let (name, done) = match &arguments.command {
            None => return list(&project, &[], arguments.format).await,
            Some(ModelsCommand::List { providers }) => {
                return list(&project, providers, arguments.format).await;
            }
            Some(ModelsCommand::Pull(name)) => (name, "pulled"),
            Some(ModelsCommand::Load(name)) => (name, "loaded"),
            Some(ModelsCommand::Unload(name)) => (name, "unloaded"),
        };
        let (model, client) = in_ollama(&project, name)?;
        let result = match arguments.command {
            Some(ModelsCommand::Pull(_)) => pull(client, &model, session.detail).await,
            Some(ModelsCommand::Load(_)) => client.keep_loaded(&model, true).await,
            _ => client.keep_loaded(&model, false).await,
        };
        match &result {
            Ok(()) => console::out(&plain(format!("{done} {model}\n"))),
            Err(message) => console::error(message),
        }
        Ok(if result.is_ok() { Exit::Clean } else { Exit::Failed })
    };
    session.interrupt.run_until_cancelled(working).await.unwrap_or(Ok(Exit::Interrupted))
}

async fn list(project: &Project, named: &[String], format: Format) -> Result<Exit, Invalid> {
    let config = &project.config;
    if let Some(unknown) = named.iter().find(|name| config.provider(name).is_none()) {
        let hint = suggest(unknown, config.all_providers().map(|(name, _)| name));
        return Err(Finding::error("usage/model", format!("there is no provider `{unknown}`"))
            .hint(hint)
            .into());
    }
    let is_wanted = |name: &str, provider: &Provider| match named {
        [] => {
            config.uses_provider(name)
                || project.model.as_ref().is_some_and(|model| model.provider == name)
                || provider.api_key_env.as_deref().and_then(config::variable).is_some()
        }
        _ => named.iter().any(|one| one == name),
    };
    let providers = config.all_providers().map(|(name, one)| (name, is_wanted(name, &one)));
    // Ollama needs no set-up, so it is asked too. That it is not running is then no failure.
    let asked =
        providers.filter(|(name, is_wanted)| *is_wanted || (named.is_empty() && *name == "ollama"));
    let listings = asked.map(|(provider, is_wanted)| async move {
        let offers = offers(project, provider).await;
        let has_failed = is_wanted && offers.is_err();
        let (error, models) = (offers.as_ref().err().cloned(), offers.ok().flatten());
        (Listing { provider, models, error }, has_failed)
    });
    let (listings, failures): (Vec<Listing>, Vec<bool>) =
        join_all(listings).await.into_iter().unzip();
    match format {
        Format::Json => console::json(&listings),
        Format::Text => print(project, &listings),
    }
    Ok(if failures.contains(&true) { Exit::Failed } else { Exit::Clean })
}

async fn offers(project: &Project, provider: &str) -> Result<Option<Vec<Offer>>, String> {
    if let Some(agent) = project.coding_agents.get(provider) {
        let session = agent.open(None, &[]).await.map_err(|why| why.message)?;
        let others =
            session.models.iter().map(String::as_str).filter(|name| *name != DEFAULT_MODEL);
        let offer = |name: &str| Offer { name: name.into(), tools: Some(true), ..Offer::default() };
        return Ok(Some([DEFAULT_MODEL].into_iter().chain(others).map(offer).collect()));
    }
    let client = project.clients.get(provider)?;
    let Some(mut offers) = client.models(LISTING_TIMEOUT).await? else { return Ok(None) };
    client.add_details(&mut offers, LISTING_TIMEOUT).await;
    Ok(Some(offers))
}

fn print(project: &Project, listings: &[Listing]) {
    let word =
        |answer: Option<bool>| text(answer.map_or("", |is_so| if is_so { "yes" } else { "no" }));
    let mut rows = Vec::new();
    for Listing { provider, models, error } in listings {
        match (models, error) {
            (_, Some(error)) => console::warn(error),
            (None, _) => console::warn(&format!("{provider}: it keeps no list of its models")),
            (Some(models), _) if models.is_empty() => {
                console::warn(&format!("{provider}: it has no model"))
            }
            _ => {}
        }
        for offer in models.iter().flatten() {
            let model = format!("{provider}/{}", offer.name);
            let named = project.config.models.iter();
            let named = named.filter(|(_, one)| {
                [&*model, model.trim_end_matches(":latest")].contains(&&*one.model)
            });
            let names = Vec::from_iter(named.map(|(name, _)| name.as_str())).join(", ");
            let context = offer.context.map(|tokens| tokens.to_string()).unwrap_or_default();
            rows.push([
                text(&model),
                text(context),
                word(offer.tools),
                word(offer.loaded),
                text(names),
            ]);
        }
    }
    if !rows.is_empty() {
        console::out(&table(["MODEL", ">CONTEXT", "TOOLS", "LOADED", "NAMED"], rows));
    }
}

/// Ollama's own names may hold a slash, so one that starts with no provider's name is taken whole.
fn in_ollama<'a>(
    project: &'a Project,
    name: &OllamaModel,
) -> Result<(ModelName, &'a Client), Finding> {
    let config = &project.config;
    let model = config
        .model_name(&name.model)
        .or_else(|_| config.model_name(&format!("ollama/{}", name.model)));
    let model =
        model.map_err(|(message, hint)| Finding::error("usage/model", message).hint(hint))?;
    match project.clients.get(&model.provider) {
        Ok(client) if client.kind() == ProviderKind::Ollama => Ok((model, client)),
        _ => Err(Finding::error("usage/model", format!("`{model}` is not a model of Ollama"))
            .hint("only a provider of `kind: ollama` can pull, load and unload models")),
    }
}

/// Draws a bar on a terminal, and elsewhere prints a line for each stage.
async fn pull(client: &Client, model: &ModelName, detail: Detail) -> Result<(), String> {
    let is_quiet = detail == Detail::Quiet;
    let bar = if console::is_live_terminal() && !is_quiet {
        ProgressBar::new(0)
    } else {
        ProgressBar::hidden()
    };
    if let Ok(style) = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}")
    {
        bar.set_style(style);
    }
    let show = |PullProgress { status, bytes }: PullProgress| {
        let status = plain(status);
        if bar.is_hidden() && !is_quiet && bar.message() != status {
            console::say(&status);
        }
        bar.set_message(status);
        if let Some((completed, total)) = bytes {
            bar.set_length(total);
            bar.set_position(completed);
        }
    };
    let pulled = client.pull(&model.model, show).await;
    bar.finish_and_clear();
    pulled
}
