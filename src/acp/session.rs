//! One conversation with a coding agent, taken a turn at a time as one with a model is.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::bridge::{Bridge, Call};
use super::connection::{Connection, Pending};
use super::fault::{Fault, Kind};
use super::known::Known;
use super::pool::Lease;
use super::{CodingAgent, DEFAULT_MODEL, permission};
use crate::event::{Tokens, ToolSpec};
use crate::llm::{Message, Reply, Request, ToolCall, Unanswered};
use crate::text::format::{quoted_list, shorten};

const START_TIMEOUT: Duration = Duration::from_secs(60);
/// How many calls are turned away, after the agent was told to answer, before the step fails.
const MOST_LATE_CALLS: usize = 5;

pub struct Session<'a> {
    agent: &'a CodingAgent,
    model: String,
    /// The models that the agent offers, if it says.
    pub models: Vec<String>,
    id: String,
    messages: UnboundedReceiver<Value>,
    tools: Vec<Arc<ToolSpec>>,
    bridge: Option<Bridge>,
    /// The response to the prompt that the agent is working on.
    prompt: Option<Pending>,
    /// Where the result of the last call goes.
    waiting_call: Option<oneshot::Sender<Result<String, String>>>,
    /// What the agent has said since its last call.
    text: String,
    /// The title of each call that it has announced, by id. A request for permission may give only that.
    titles: HashMap<String, String>,
    refused: Vec<String>,
    lease: Lease,
    _folder: TempDir,
}

/// What the agent did next.
pub enum Progress {
    Called(ToolCall),
    /// It has ended its turn. The tokens are those that it reports for the whole prompt.
    Answered(Reply, Option<Tokens>),
}

fn empty_folder() -> Result<TempDir, Fault> {
    let folder = TempDir::with_prefix("specloom-");
    Ok(folder.map_err(|cause| format!("cannot make a folder for the agent: {cause}"))?)
}

fn lease(agent: &CodingAgent, model: &str) -> Result<Lease, Fault> {
    let unstarted = |why| Fault::new(Kind::Unstarted, why);
    let mut program = agent.program().map_err(unstarted)?;
    let fixed_model = (agent.known == Some(Known::Gemini)).then_some(model);
    let launch =
        format!("{:?}", (&program.name, &program.arguments, &program.variables, fixed_model));
    // Only the known agents are known to keep sessions apart that run side by side.
    agent.pool.lease(launch, agent.known.is_some(), || {
        if !program.is_installed() {
            return Err(Fault::new(
                Kind::Missing,
                format!("`{}` is not installed, or not on PATH", program.name),
            ));
        }
        let folder = empty_folder()?;
        program.folder = folder.path().to_owned();
        program.variables.push(("PWD".into(), folder.path().to_string_lossy().into()));
        if let Some(known) = agent.known {
            known.confine(&mut program, model).map_err(unstarted)?;
        }
        Connection::spawn(&program, folder)
    })
}

impl<'a> Session<'a> {
    pub(super) async fn open(
        agent: &'a CodingAgent,
        model: Option<&str>,
        tools: &[Arc<ToolSpec>],
    ) -> Result<Self, Fault> {
        let late = "it did not answer within a minute; check that its `command` and `args` start an ACP agent";
        let opening = timeout(START_TIMEOUT, Self::begin(agent, model, tools));
        opening.await.map_err(|_| Fault::new(Kind::Unstarted, late))?
    }

    async fn begin(
        agent: &'a CodingAgent,
        model: Option<&str>,
        tools: &[Arc<ToolSpec>],
    ) -> Result<Self, Fault> {
        let name = model.unwrap_or(DEFAULT_MODEL);
        let lease = lease(agent, name)?;
        lease.connection.greet().await?;
        let bridge = match tools {
            [] => None,
            _ => Some(
                Bridge::open(tools)
                    .await
                    .map_err(|cause| format!("cannot offer the step's tools: {cause}"))?,
            ),
        };
        // Each session has a folder of its own, as OpenCode shares MCP servers within one.
        let folder = empty_folder()?;
        let servers = Vec::from_iter(bridge.as_ref().map(|bridge| &bridge.server));
        let mut parameters = json!({"cwd": folder.path().to_string_lossy(), "mcpServers": servers});
        if let Some(settings) = agent.known.and_then(Known::session_settings) {
            parameters["_meta"] = settings;
        }
        let opened = lease.connection.ask("session/new", parameters).await?;
        let id = opened["sessionId"].as_str().ok_or_else(|| "it opened no session".to_owned())?;
        let mut session = Self {
            agent,
            model: name.to_owned(),
            models: models_in(&opened),
            id: id.to_owned(),
            messages: lease.connection.follow(id),
            tools: tools.to_vec(),
            bridge,
            prompt: None,
            waiting_call: None,
            text: String::new(),
            titles: HashMap::new(),
            refused: Vec::new(),
            lease,
            _folder: folder,
        };
        if agent.known == Some(Known::Claude) {
            // In its first mode, it would allow itself what it finds harmless.
            session.ask("session/set_mode", json!({"modeId": "default"})).await?;
        }
        if model.is_some() {
            session.choose_model(model_option(&opened)).await?;
        }
        session.lease.is_sound = true;
        Ok(session)
    }

    async fn ask(&self, method: &str, mut parameters: Value) -> Result<Value, Fault> {
        parameters["sessionId"] = self.id.as_str().into();
        self.lease.connection.ask(method, parameters).await
    }

    async fn choose_model(&self, option: Option<&Value>) -> Result<(), Fault> {
        let chosen = match (self.model.as_str(), option) {
            (DEFAULT_MODEL, _) => {
                return self.check_default(option.and_then(|one| one["currentValue"].as_str()));
            }
            // Its command line has the model.
            _ if self.agent.known == Some(Known::Gemini) => return Ok(()),
            (model, Some(option)) => {
                self.ask(
                    "session/set_config_option",
                    json!({"configId": option["id"], "value": model}),
                )
                .await
            }
            (model, None) => self.ask("session/set_model", json!({"modelId": model})).await,
        };
        match chosen {
            Err(fault @ Fault { kind: Kind::Other, .. }) => Err(Fault::new(
                Kind::UnknownModel,
                format!("the model cannot be chosen, as {}", fault.message),
            )),
            chosen => chosen.map(drop),
        }
    }

    /// With no login, OpenCode would send the project's text to a model that nobody chose.
    fn check_default(&self, current: Option<&str>) -> Result<(), Fault> {
        match current.filter(|model| model.starts_with("opencode/")) {
            Some(model) if self.agent.known == Some(Known::OpenCode) => Err(Fault::new(
                Kind::Login,
                format!(
                    "the agent would use its maker's hosted model, as it does when it is not logged in. \
                     If that is meant, name the model as `{}/{model}`",
                    self.agent.name
                ),
            )),
            _ => Ok(()),
        }
    }

    /// Gives the agent what `request` has gained since the last reply, and waits for its next move.
    pub async fn go_on(&mut self, request: &Request) -> Result<Progress, Unanswered> {
        let progress = match self.pass_on(request) {
            Ok(()) => self.next(request).await,
            Err(fault) => Err(fault),
        };
        self.lease.is_sound &= progress.is_ok();
        progress.map_err(|fault| self.agent.explain(fault, &self.model))
    }

    fn pass_on(&mut self, request: &Request) -> Result<(), Fault> {
        // What it said before the result is no part of its answer.
        while let Ok(message) = self.messages.try_recv() {
            self.take(&message);
        }
        self.text.clear();
        let news = request.messages.rsplit(|one| matches!(one, Message::Assistant(_))).next();
        let (mut texts, mut has_failed) = (Vec::new(), false);
        for message in news.unwrap_or_default() {
            has_failed |= matches!(message, Message::ToolResult { is_error: true, .. });
            if let Message::User(text) | Message::ToolResult { text, .. } = message {
                texts.push(text.as_str());
            }
        }
        let text = texts.join("\n\n");
        if let Some(waiting) = self.waiting_call.take() {
            let has_ended = self.prompt.as_ref().is_some_and(|prompt| !prompt.is_empty());
            if has_ended || waiting.send(if has_failed { Err(text) } else { Ok(text) }).is_err() {
                return Err("the agent went on without waiting for a tool's result"
                    .to_owned()
                    .into());
            }
            return Ok(());
        }
        // The prompt never comes first, as one that starts with a slash would be run as a command.
        let text = match (request.replies(), &request.system) {
            (0, Some(system)) => {
                format!("<instructions>\n{}\n</instructions>\n\n{text}", system.trim_end())
            }
            (0, None) if text.trim_start().starts_with(['/', '$', '!']) => {
                format!("The task:\n\n{text}")
            }
            _ => text,
        };
        let parameters = json!({"sessionId": self.id, "prompt": [{"type": "text", "text": text}]});
        self.prompt = Some(self.lease.connection.request("session/prompt", parameters));
        Ok(())
    }

    async fn next(&mut self, request: &Request) -> Result<Progress, Fault> {
        let mut late_calls = 0;
        while let Some(prompt) = &mut self.prompt {
            let calls = async { self.bridge.as_mut()?.calls.recv().await };
            tokio::select! {
                // Updates come first, as the response to the prompt follows the last of its text.
                biased;
                Some(message) = self.messages.recv() => self.take(&message),
                response = prompt => {
                    self.prompt = None;
                    while let Ok(message) = self.messages.try_recv() {
                        self.take(&message);
                    }
                    let result = self.lease.connection.result_of(response.ok()).await?;
                    return self.finish(&result);
                }
                Some(Call { tool, arguments, result }) = calls => {
                    if request.may_call_tools {
                        self.waiting_call = Some(result);
                        let id = format!("call_{}", request.replies() + 1);
                        return Ok(Progress::Called(ToolCall { id, name: tool, arguments }));
                    }
                    let _ = result.send(Err("No tool can be called now. Give your final answer.".into()));
                    late_calls += 1;
                    if late_calls > MOST_LATE_CALLS {
                        break;
                    }
                }
            }
        }
        Err("the agent keeps calling tools after it was told to answer".to_owned().into())
    }

    /// Takes in an update, or answers a request for permission.
    fn take(&mut self, message: &Value) {
        let parameters = &message["params"];
        let about = parameters.get("update").unwrap_or(&parameters["toolCall"]);
        let id = about["toolCallId"].as_str().unwrap_or_default();
        if let Some(title) = about["title"].as_str() {
            self.titles.insert(id.to_owned(), title.to_owned());
        }
        if message["method"] == permission::METHOD {
            let title = self.titles.get(id).map_or("", String::as_str);
            let is_allowed = permission::names_our_tool(title, &self.tools);
            self.refused.extend((!is_allowed).then(|| shorten(title, 60).into_owned()));
            let result = permission::answer(&parameters["options"], is_allowed);
            self.lease.connection.send(json!({"id": message["id"], "result": result}));
        } else if about["sessionUpdate"] == "agent_message_chunk" {
            self.text += about["content"]["text"].as_str().unwrap_or_default();
        } else if about["sessionUpdate"] == "tool_call" {
            self.text.clear();
        }
    }

    fn finish(&mut self, result: &Value) -> Result<Progress, Fault> {
        let failure = match result["stopReason"].as_str().unwrap_or("no reason") {
            "end_turn" if self.bridge.as_ref().is_some_and(|bridge| !bridge.is_used()) => {
                "the agent never connected to the step's tools, so its answer cannot rest on them; \
                 check that its settings allow MCP servers"
                    .to_owned()
            }
            "end_turn" => {
                let reply = Reply::of_text(std::mem::take(&mut self.text));
                return Ok(Progress::Answered(reply, tokens_in(result)));
            }
            "max_tokens" => "the reply hit its token limit and was cut off; ask for less".into(),
            "refusal" => format!("the model refused: {}", shorten(self.text.trim(), 200)),
            "cancelled" if !self.refused.is_empty() => {
                format!(
                    "the agent gave up when it was refused {}; only the step's `tools` are allowed",
                    quoted_list(&self.refused)
                )
            }
            reason => {
                format!("the reply ended with `{reason}`, which is not known to mean complete")
            }
        };
        Err(failure.into())
    }
}

/// The option that chooses the model, in the result of `session/new`.
fn model_option(opened: &Value) -> Option<&Value> {
    let mut options = opened["configOptions"].as_array()?.iter();
    options.find(|one| one["category"] == "model" || one["id"] == "model")
}

/// Older agents list their models apart from their options, and an option may list them in groups.
fn models_in(opened: &Value) -> Vec<String> {
    let listed =
        model_option(opened).map_or(&opened["models"]["availableModels"], |one| &one["options"]);
    let entries = listed.as_array().into_iter().flatten();
    let entries = entries
        .flat_map(|one| one["options"].as_array().map_or(std::slice::from_ref(one), Vec::as_slice));
    entries
        .filter_map(|one| Some(one["value"].as_str().or(one["modelId"].as_str())?.to_owned()))
        .collect()
}

fn tokens_in(result: &Value) -> Option<Tokens> {
    let (usage, of_gemini) = (&result["usage"], &result["_meta"]["quota"]["token_count"]);
    let cached =
        ["cachedReadTokens", "cachedWriteTokens"].map(|field| usage[field].as_u64().unwrap_or(0));
    let input = usage["inputTokens"].as_u64().or(of_gemini["input_tokens"].as_u64())?;
    let output = usage["outputTokens"].as_u64().or(of_gemini["output_tokens"].as_u64())?;
    Some(Tokens { input: cached.into_iter().fold(input, u64::saturating_add), output })
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        let (connection, session) = (&self.lease.connection, json!({"sessionId": self.id}));
        if self.prompt.is_some() {
            connection.send(json!({"method": "session/cancel", "params": session}));
            // Nothing waits to see that it has stopped.
            self.lease.is_sound = false;
        }
        drop(connection.request("session/close", session));
        connection.unfollow(&self.id);
    }
}
