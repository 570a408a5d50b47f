//! A client of `specloom lsp`, which keeps its documents and applies edits as an editor does.

use std::collections::HashMap;
use std::io::{BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use lsp_server::Message;
use serde_json::{Value, json};
use url::Url;

use super::{Output, Project};

pub struct Editor {
    child: Child,
    root: PathBuf,
    inbox: Receiver<Value>,
    sent: i64,
    pub texts: HashMap<String, String>,
    /// The latest diagnostics, by path.
    shown: HashMap<String, Value>,
    pub warnings: Vec<String>,
}

impl Editor {
    pub fn start(project: &Project) -> Self {
        let mut child = project.command(&["lsp"]).stdin(Stdio::piped()).spawn().unwrap();
        let (mut stdout, (sender, inbox)) =
            (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            loop {
                match Message::read(&mut stdout) {
                    Ok(Some(message)) => drop(sender.send(json!(message))),
                    Ok(None) => break,
                    // The crate cannot read a response whose id is null.
                    Err(refusal) => {
                        drop(sender.send(json!({"id": null, "error": refusal.to_string()})))
                    }
                }
            }
        });
        let mut editor = Self {
            child,
            root: project.path(""),
            inbox,
            sent: 0,
            texts: HashMap::new(),
            shown: HashMap::new(),
            warnings: Vec::new(),
        };
        let capabilities = json!({
            "workspace": {"workspaceEdit": {"documentChanges": true, "resourceOperations": ["create", "rename", "delete"]}},
            "textDocument": {
                "codeAction": {"resolveSupport": {"properties": ["edit"]}},
                "documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
            },
        });
        editor.request(
            "initialize",
            json!({"rootUri": editor.uri(""), "capabilities": capabilities}),
        );
        editor
    }

    pub fn uri(&self, path: &str) -> String {
        Url::from_file_path(self.root.join(path)).unwrap().into()
    }

    pub fn path(&self, uri: &Value) -> String {
        let file = Url::parse(uri.as_str().unwrap()).unwrap().to_file_path().unwrap();
        file.strip_prefix(&self.root)
            .unwrap()
            .to_str()
            .unwrap()
            .replace(std::path::MAIN_SEPARATOR, "/")
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.child.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn send(&mut self, body: &str) {
        self.write(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(&json!({"method": method, "params": params}).to_string());
    }

    #[track_caller]
    pub fn receive(&mut self) -> Value {
        let Ok(message) = self.inbox.recv_timeout(Duration::from_secs(60)) else {
            panic!("nothing came after {:#?} and {:?}", self.shown, self.warnings)
        };
        let params = &message["params"];
        if message["method"] == "textDocument/publishDiagnostics" {
            self.shown.insert(self.path(&params["uri"]), params["diagnostics"].clone());
        } else if message["method"] == "window/showMessage" {
            self.warnings.push(params["message"].to_string());
        }
        message
    }

    /// The whole response.
    pub fn try_request(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        let id = self.sent;
        self.send(&json!({"id": id, "method": method, "params": params}).to_string());
        std::iter::repeat_with(|| self.receive()).find(|message| message["id"] == id).unwrap()
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let response = self.try_request(method, params);
        response.get("result").unwrap_or_else(|| panic!("{method}: {response}")).clone()
    }

    pub fn text(&self, path: &str) -> String {
        let saved = || std::fs::read_to_string(self.root.join(path)).unwrap_or_default();
        self.texts.get(path).cloned().unwrap_or_else(saved)
    }

    /// Gives a document this unsaved text, and opens it if it is not open.
    pub fn set(&mut self, path: &str, text: &str) {
        self.sent += 1;
        let document = json!({"uri": self.uri(path), "version": self.sent, "text": text});
        match self.texts.insert(path.to_owned(), text.to_owned()) {
            None => self.notify("textDocument/didOpen", json!({"textDocument": document})),
            Some(_) => self.notify(
                "textDocument/didChange",
                json!({"textDocument": document, "contentChanges": [{"text": text}]}),
            ),
        }
    }

    #[track_caller]
    pub fn replace(&mut self, path: &str, old: &str, new: &str) {
        assert!(self.text(path).contains(old), "{path} lacks {old}");
        self.set(path, &self.text(path).replacen(old, new, 1));
    }

    pub fn close(&mut self, path: &str) {
        self.texts.remove(path);
        self.notify("textDocument/didClose", json!({"textDocument": {"uri": self.uri(path)}}));
    }

    fn find(&self, path: &str, rule: &str) -> Option<Value> {
        self.shown.get(path)?.as_array()?.iter().find(|one| one["code"] == rule).cloned()
    }

    #[track_caller]
    pub fn wait_for(&mut self, path: &str, rule: &str) -> Value {
        loop {
            match self.find(path, rule) {
                Some(diagnostic) => return diagnostic,
                None => drop(self.receive()),
            }
        }
    }

    #[track_caller]
    pub fn wait_until_gone(&mut self, path: &str, rule: &str) {
        while self.find(path, rule).is_some() {
            self.receive();
        }
    }

    /// A request's parameters, with the cursor at the end of the first `words`.
    #[track_caller]
    pub fn at(&self, path: &str, words: &str) -> Value {
        let text = self.text(path);
        let before = &text[..text.find(words).unwrap() + words.len()];
        let character = before.rsplit('\n').next().unwrap().encode_utf16().count();
        let position = json!({"line": before.matches('\n').count(), "character": character});
        json!({"textDocument": {"uri": self.uri(path)}, "position": position, "range": {"start": position, "end": position}})
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str, path: &str, words: &str) -> Value {
        self.request(&format!("textDocument/{method}"), self.at(path, words))
    }

    fn span(&self, path: &str, range: &Value) -> std::ops::Range<usize> {
        let text = self.text(path);
        let offset = |position: &Value| {
            let [line, character] =
                ["line", "character"].map(|key| position[key].as_u64().unwrap() as usize);
            let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
            start
                + String::from_utf16(&Vec::from_iter(text[start..].encode_utf16().take(character)))
                    .unwrap()
                    .len()
        };
        offset(&range["start"])..offset(&range["end"])
    }

    pub fn text_in(&self, path: &str, range: &Value) -> String {
        self.text(path)[self.span(path, range)].to_owned()
    }

    /// Each location as `path: text`.
    pub fn places(&self, locations: &Value) -> Vec<String> {
        let place = |one: &Value| {
            let path = self.path(&one["uri"]);
            format!("{path}: {}", self.text_in(&path, &one["range"]))
        };
        locations.as_array().unwrap().iter().map(place).collect()
    }

    pub fn edit(&mut self, path: &str, edits: &[Value]) {
        let mut text = self.text(path);
        let mut edits = Vec::from_iter(
            edits
                .iter()
                .map(|edit| (self.span(path, &edit["range"]), edit["newText"].as_str().unwrap())),
        );
        edits.sort_by_key(|(span, _)| span.start);
        edits.into_iter().rev().for_each(|(span, new)| text.replace_range(span, new));
        self.set(path, &text);
    }

    pub fn apply(&mut self, edit: &Value) {
        for step in edit["documentChanges"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|step| step["kind"] != "create")
        {
            self.edit(&self.path(&step["textDocument"]["uri"]), step["edits"].as_array().unwrap());
        }
    }

    /// Applies the code action that has `title` in its title.
    #[track_caller]
    pub fn act(&mut self, path: &str, words: &str, title: &str) {
        let actions = self.ask("codeAction", path, words);
        let found = actions
            .as_array()
            .unwrap()
            .iter()
            .find(|one| one["title"].as_str().unwrap().contains(title));
        let mut action = found.unwrap_or_else(|| panic!("{actions}")).clone();
        if action["edit"].is_null() {
            action = self.request("codeAction/resolve", action);
        }
        self.apply(&action["edit"]);
    }

    pub fn end(mut self) -> Output {
        drop(self.child.stdin.take());
        Output::of(self.child)
    }
}
