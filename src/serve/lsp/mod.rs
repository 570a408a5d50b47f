//! specloom as a language server. This file keeps the open documents and routes the requests.
//!
//! Each edit makes a new [`Snapshot`]. Requests and checks run on other threads, each on the
//! snapshot of its moment, so a slow one holds up nothing.

mod actions;
mod completion;
mod diagnostics;
mod edits;
mod following;
mod hover;
mod links;
mod navigation;
mod snapshot;
mod symbols;
mod text;
mod transport;
mod yaml;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsp_server::{ErrorCode, Message, Notification, Request};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::{JoinSet, spawn_blocking};
use url::Url;

use crate::engine::{Engine, real_path};
use crate::text::diff;
use crate::workspace::path;
use navigation::Cursor;
use snapshot::{Document, Refusal, Served, Snapshot};
use text::{Position, Range, Text};
use transport::respond;

/// Gives the engine of the project that a folder is in, if it is in one.
pub type FindProject = Box<dyn Fn(&Path) -> Option<Engine>>;

/// What answers one request. It blocks, so it gets a thread of its own.
type Work = Box<dyn FnOnce() -> Result<Value, Refusal> + Send>;

struct Server {
    find_project: FindProject,
    /// The latest snapshot of each project.
    projects: Vec<watch::Sender<Arc<Snapshot>>>,
    /// The index of each open document's project, and its path there, by its URI.
    open: HashMap<String, (usize, String)>,
    /// None until `initialize`.
    capabilities: Option<Arc<Value>>,
    is_shut_down: bool,
    requests: JoinSet<()>,
}

#[derive(Deserialize)]
struct Change {
    range: Option<Range>,
    text: String,
}

/// Serves until the client says `exit` or goes. Returns whether it had asked for `shutdown`.
pub async fn serve(find_project: FindProject) -> Result<bool, String> {
    let mut server = Server {
        find_project,
        projects: Vec::new(),
        open: HashMap::new(),
        capabilities: None,
        is_shut_down: false,
        requests: JoinSet::new(),
    };
    let mut incoming = transport::incoming();
    while let Some(message) = incoming.recv().await {
        match message.map_err(|cause| format!("the client does not speak LSP: {cause}"))? {
            Message::Request(request) if request.method == "shutdown" => {
                std::mem::take(&mut server.requests).join_all().await;
                server.is_shut_down = true;
                respond(request.id, Ok(Value::Null));
            }
            Message::Request(request) => server.on_request(request),
            Message::Notification(notification) if notification.method == "exit" => break,
            Message::Notification(notification) => drop(server.on_notification(notification)),
            Message::Response(_) => {}
        }
    }
    Ok(server.is_shut_down)
}

fn capabilities() -> Value {
    json!({
        "textDocumentSync": {"openClose": true, "change": 1, "save": true},
        "hoverProvider": true,
        "definitionProvider": true,
        "referencesProvider": true,
        "documentSymbolProvider": true,
        "workspaceSymbolProvider": true,
        "renameProvider": {"prepareProvider": true},
        "completionProvider": {"triggerCharacters": [":", " "]},
        "codeActionProvider": {"codeActionKinds": actions::KINDS, "resolveProvider": true},
        "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}},
    })
}

fn file_of(uri: &Value) -> Option<PathBuf> {
    Url::parse(uri.as_str()?).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

impl Server {
    fn on_request(&mut self, Request { id, method, params }: Request) {
        while self.requests.try_join_next().is_some() {}
        let Some(client) = self.capabilities.clone() else {
            if method != "initialize" {
                return respond(
                    id,
                    Err((ErrorCode::ServerNotInitialized, "send `initialize` first".into())),
                );
            }
            let info = json!({"name": "specloom", "version": env!("CARGO_PKG_VERSION")});
            respond(id, Ok(json!({"capabilities": capabilities(), "serverInfo": info})));
            self.capabilities = Some(Arc::new(params["capabilities"].clone()));
            return self.add_folders(
                params["workspaceFolders"]
                    .as_array()
                    .unwrap_or(&vec![json!({"uri": params["rootUri"]})]),
            );
        };
        if self.is_shut_down || method == "initialize" {
            return respond(
                id,
                Err((ErrorCode::InvalidRequest, format!("it is too late for `{method}`"))),
            );
        }
        let work = match self.work_for(&method, params, client) {
            Ok(Some(work)) => work,
            Ok(None) => return respond(id, Ok(Value::Null)),
            Err(error) => return respond(id, Err(error)),
        };
        self.requests.spawn(async move {
            let result = match spawn_blocking(work).await {
                Ok(result) => {
                    result.map_err(|Refusal(message)| (ErrorCode::RequestFailed, message))
                }
                Err(error) => Err((ErrorCode::InternalError, error.to_string())),
            };
            respond(id, result);
        });
    }

    /// Routes a request. Returns `None` if it is about a document that is in no project.
    fn work_for(
        &mut self,
        method: &str,
        params: Value,
        client: Arc<Value>,
    ) -> Result<Option<Work>, (ErrorCode, String)> {
        if method == "workspace/symbol" {
            let snapshots =
                Vec::from_iter(self.projects.iter().map(|project| project.borrow().clone()));
            let work: Work = Box::new(move || {
                symbols::of_workspace(&snapshots, params["query"].as_str().unwrap_or_default())
            });
            return Ok(Some(work));
        }
        let answer = match method {
            "textDocument/hover" => hover::at,
            "textDocument/definition" => navigation::definition,
            "textDocument/references" => navigation::references,
            "textDocument/documentSymbol" => symbols::of_document,
            "textDocument/prepareRename" => edits::prepare_rename,
            "textDocument/rename" => edits::rename,
            "textDocument/completion" => completion::at,
            "textDocument/codeAction" => actions::list,
            "codeAction/resolve" => actions::resolve,
            _ => return Err((ErrorCode::MethodNotFound, format!("there is no method `{method}`"))),
        };
        let uri = params.pointer("/textDocument/uri").unwrap_or(&params["data"]["uri"]);
        let position = params.get("position").map(Position::deserialize).transpose();
        let (Ok(position), true) = (position, uri.is_string()) else {
            let message = "the document or the position is not valid";
            return Err((ErrorCode::InvalidParams, message.into()));
        };
        let Some((project, path)) = self.place_of(uri) else { return Ok(None) };
        let snapshot = self.projects[project].borrow().clone();
        let cursor =
            Cursor { snapshot, path, position: position.unwrap_or_default(), params, client };
        let work: Work = Box::new(move || answer(&cursor));
        Ok(Some(work))
    }

    /// A notification has no response, so one that is malformed is dropped.
    fn on_notification(&mut self, Notification { method, params }: Notification) -> Option<()> {
        self.capabilities.as_ref()?;
        let given = &params["textDocument"];
        let text = match &*method {
            "workspace/didChangeWorkspaceFolders" => {
                self.add_folders(params["event"]["added"].as_array()?);
                return Some(());
            }
            "textDocument/didOpen" => Some(Text::new(given["text"].as_str()?)),
            "textDocument/didChange" | "textDocument/didSave" | "textDocument/didClose" => None,
            _ => return None,
        };
        let uri = given["uri"].as_str()?.to_owned();
        let (project, path) = if text.is_some() {
            self.place_of(&given["uri"])?
        } else {
            self.open.get(&uri)?.clone()
        };
        let latest = self.projects[project].borrow().clone();
        let mut documents = latest.documents.clone();
        match &*method {
            "textDocument/didClose" => {
                self.open.remove(&uri);
                documents.remove(&path);
            }
            "textDocument/didSave" => latest.served.links.outdate(),
            _ => {
                let mut text = text.or_else(|| Some(documents.get(&path)?.text.clone()))?;
                for change in
                    Vec::<Change>::deserialize(&params["contentChanges"]).unwrap_or_default()
                {
                    let span = change.range.map_or(0..text.raw.len(), |range| {
                        text.offset(range.start)..text.offset(range.end.max(range.start))
                    });
                    text = Text::new(&diff::spliced(&text.raw, vec![(span, change.text)]));
                }
                self.open.insert(uri.clone(), (project, path.clone()));
                documents.insert(
                    path.clone(),
                    Document { uri, version: given["version"].as_i64(), text },
                );
            }
        }
        self.projects[project].send_replace(Snapshot::new(
            latest.served.clone(),
            documents,
            Some(path),
        ));
        Some(())
    }

    fn add_folders(&mut self, folders: &[Value]) {
        for folder in folders.iter().filter_map(|folder| file_of(&folder["uri"])) {
            self.project_of(&folder);
        }
    }

    /// A file's project, and its path there.
    fn place_of(&mut self, uri: &Value) -> Option<(usize, String)> {
        if let Some(known) = self.open.get(uri.as_str()?) {
            return Some(known.clone());
        }
        let file = file_of(uri).filter(|file| !file.is_dir())?;
        let project = self.project_of(file.parent()?)?;
        let root = self.projects[project].borrow().served.engine.root.clone();
        Some((
            project,
            path::normalize(&path::from_system(real_path(&file).strip_prefix(root).ok()?)).ok()?,
        ))
    }

    /// The innermost project that is served and holds `folder`. If there is none, its own is served
    /// from now on.
    fn project_of(&mut self, folder: &Path) -> Option<usize> {
        let real = real_path(folder);
        let roots = self.projects.iter().map(|project| project.borrow().served.engine.root.clone());
        if let Some((_, index)) = roots.zip(0..).filter(|(root, _)| real.starts_with(root)).max() {
            return Some(index);
        }
        let engine = (self.find_project)(&real)?;
        engine.facts.make_long_lived();
        let shown_root = folder
            .ancestors()
            .find(|above| real_path(above) == engine.root)
            .unwrap_or(&engine.root)
            .to_owned();
        let served = Served {
            engine: Arc::new(engine),
            shown_root,
            links: Default::default(),
            published: Default::default(),
        };
        let (project, _) = watch::channel(Snapshot::new(Arc::new(served), BTreeMap::new(), None));
        tokio::spawn(diagnostics::keep_current(project.clone()));
        self.projects.push(project);
        Some(self.projects.len() - 1)
    }
}
