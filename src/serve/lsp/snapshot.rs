//! A project with the editor's unsaved text, as it was at one moment.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::sync::OnceCell;
use url::Url;

use super::text::{Range, Text};
use crate::config::FILE_NAME;
use crate::engine::{Engine, Overrides, Project};
use crate::finding::Finding;
use crate::serve::link_cache::LinkCache;
use crate::storage::lock;
use crate::text::{FileRange, encoding};
use crate::workspace::{ReadTask, View, WatchSet};

/// Why a request has no answer, in words for the user.
pub struct Refusal(pub String);

impl<E: std::error::Error> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

impl Refusal {
    pub fn of(findings: Vec<Finding>) -> Self {
        Self(Vec::from_iter(findings.iter().map(Finding::as_text)).join("\n"))
    }
}

/// What lasts for as long as a project is served.
pub struct Served {
    pub engine: Arc<Engine>,
    /// The project's root as the client spells it, which may be through a link.
    pub shown_root: PathBuf,
    pub links: Arc<LinkCache>,
    /// The findings that the client has, by path.
    pub published: Mutex<BTreeMap<String, Vec<Finding>>>,
}

#[derive(Clone)]
pub struct Document {
    pub uri: String,
    pub version: Option<i64>,
    pub text: Text,
}

pub struct Snapshot {
    pub served: Arc<Served>,
    /// The open files, by path.
    pub documents: BTreeMap<String, Document>,
    /// The file whose edit led to this snapshot.
    pub edited: Option<String>,
    /// Fixes are slow to work out, and a client asks for them at each move of the cursor.
    pub findings_with_fixes: OnceCell<Vec<Finding>>,
    saved_texts: Mutex<HashMap<String, Text>>,
}

impl Snapshot {
    pub fn new(
        served: Arc<Served>,
        documents: BTreeMap<String, Document>,
        edited: Option<String>,
    ) -> Arc<Self> {
        Arc::new(Self {
            served,
            documents,
            edited,
            findings_with_fixes: OnceCell::new(),
            saved_texts: Mutex::default(),
        })
    }

    /// While the config's unsaved text has errors, the saved one is used, and the errors come with it.
    pub fn open(
        &self,
        watch_set: Option<&Arc<WatchSet>>,
    ) -> Result<(Arc<Project>, Vec<Finding>), Vec<Finding>> {
        let engine = &self.served.engine;
        let open = |left_out: &str| {
            let texts = self.documents.iter().filter(|(path, _)| *path != left_out);
            let texts =
                texts.map(|(path, document)| (path.clone(), Some(document.text.raw.to_string())));
            let files = engine.files()?.watched_by(watch_set.cloned()).with_overlay(texts);
            let files = files
                .map_err(|error| vec![Finding::error("config/unreadable", error.to_string())])?;
            engine.open_on(Arc::new(files), Overrides::default())
        };
        match open("") {
            Ok(project) => Ok((project, Vec::new())),
            Err(errors) => match open(FILE_NAME) {
                Ok(project) => Ok((project, errors)),
                Err(_) => Err(errors),
            },
        }
    }

    pub fn project(&self) -> Result<Arc<Project>, Refusal> {
        Ok(self.open(None).map_err(Refusal::of)?.0)
    }

    /// Runs `work` on a view that reuses the facts of earlier snapshots. It blocks.
    pub fn read<T>(
        &self,
        work: impl FnOnce(&Project, &View) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let project = self.project()?;
        let task = ReadTask::new(&project.view(), false);
        task.job(|view| work(&project, view))()
    }

    /// A file that cannot be read has no text, which puts every position at the start of its line.
    pub fn text(&self, path: &str) -> Text {
        if let Some(document) = self.documents.get(path) {
            return document.text.clone();
        }
        let read = || {
            let bytes = crate::workspace::read_outer_file(&self.served.engine.root.join(path))
                .unwrap_or_default();
            let decoded = encoding::Decoded::new(&bytes);
            Text::new(&if decoded.is_mostly_crlf() {
                decoded.text.replace('\n', "\r\n")
            } else {
                decoded.text
            })
        };
        lock(&self.saved_texts).entry(path.to_owned()).or_insert_with(read).clone()
    }

    pub fn uri(&self, path: &str) -> String {
        match self.documents.get(path) {
            Some(document) => document.uri.clone(),
            None => Url::from_file_path(self.served.shown_root.join(path))
                .map(String::from)
                .unwrap_or_default(),
        }
    }

    pub fn location(&self, path: &str, range: Option<FileRange>) -> Value {
        json!({"uri": self.uri(path), "range": range.map_or_else(Range::default, |range| self.text(path).range(range))})
    }
}
