//! The cache of the files that one MCP client has sent.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Reachable;
use crate::workspace::{Error, path};

const MAX_BYTES: usize = 50_000_000;
/// The bytes counted for an entry beside its content, so that a flood of empty files is limited
/// too.
const OVERHEAD: usize = 100;

/// Send the project's files, which this server cannot see. Send what a result `needs`, and send a file again whenever it changes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    #[serde(default)]
    files: Vec<Sent>,
    /// Folders of which `files` names every file, at any depth. One that does not exist has none.
    #[serde(default)]
    folders: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Sent {
    /// From the project's root, with `/`.
    path: String,
    /// Anything that changes when the content does, such as a hash or a time.
    version: Option<Version>,
    /// The text. Leave it out to say only that the file exists in this version.
    content: Option<String>,
    /// In the place of `content`, for a file that is not text.
    base64: Option<String>,
    /// True if there is no such file, or no longer.
    #[serde(default)]
    absent: bool,
}

#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Version {
    Text(String),
    Number(f64),
}

#[derive(Clone)]
pub(super) struct Entry {
    version: Version,
    pub content: Option<Arc<[u8]>>,
}

/// What is known of a client's files. It is cheap to clone, so a run keeps a snapshot while more is
/// sent.
#[derive(Clone, Default)]
pub struct Cache {
    pub(super) files: BTreeMap<String, Entry>,
    pub(super) absent: BTreeSet<String>,
    /// Folders in which every file is known.
    pub(super) listed: BTreeSet<String>,
}

impl Cache {
    /// Applies a whole batch, or none of it on an error. Paths that may not be read are skipped,
    /// and their refusals are returned.
    pub fn take(
        &mut self,
        batch: Batch,
        reachable: &Reachable,
        check_read: impl Fn(&str) -> Result<(), Error>,
    ) -> Result<Vec<String>, String> {
        let mut next = self.clone();
        for folder in &batch.folders {
            let folder = path::normalize(folder)?;
            next.files.retain(|file, _| !path::within(&folder, file));
            next.absent.retain(|file| !path::within(&folder, file));
            next.listed.insert(folder);
        }
        let mut refused = Vec::new();
        for sent in batch.files {
            let path = path::normalize(&sent.path)?;
            match (reachable.check(&path).and_then(|()| check_read(&path)), sent.entry()?) {
                (Err(refusal), _) => {
                    refused.push(refusal.to_string());
                    next.absent.insert(path);
                }
                (Ok(()), None) => {
                    next.files.remove(&path);
                    next.absent.insert(path);
                }
                (Ok(()), Some(entry)) => {
                    let earlier = next.files.get(&path).or(self.files.get(&path));
                    let same = earlier.filter(|earlier| earlier.version == entry.version);
                    let content = entry.content.or_else(|| same?.content.clone());
                    next.absent.remove(&path);
                    next.files.insert(path, Entry { content, ..entry });
                }
            }
        }
        if let Some(file) = next.files.keys().find(|file| next.below(file).next().is_some()) {
            return Err(format!(
                "`{file}` is both a file and a folder; send the one that is gone as `absent`"
            ));
        }
        if next.bytes() > MAX_BYTES {
            return Err(format!(
                "this would take the cache past its limit of {} MB, so none of it was kept; send only what is \
                 asked for, or drop a file's content by sending it as `absent`",
                MAX_BYTES / 1_000_000
            ));
        }
        *self = next;
        Ok(refused)
    }

    /// How many files have their content in the cache.
    pub fn count(&self) -> usize {
        self.files.values().filter(|entry| entry.content.is_some()).count()
    }

    pub fn bytes(&self) -> usize {
        let names = self.files.keys().chain(&self.absent).chain(&self.listed);
        let entries = self.files.values().map(|entry| {
            let version = if let Version::Text(text) = &entry.version { text.len() } else { 0 };
            version + entry.content.as_ref().map_or(0, |bytes| bytes.len())
        });
        names.map(|name| name.len() + OVERHEAD).chain(entries).sum()
    }

    /// The paths of the files below `folder`, relative to it.
    pub(super) fn below(&self, folder: &str) -> impl Iterator<Item = &str> {
        let inside = path::join(folder, "");
        self.files.range(inside.clone()..).map_while(move |(file, _)| file.strip_prefix(&inside))
    }

    pub(super) fn knows_all_in(&self, folder: &str) -> bool {
        self.listed.iter().any(|listed| path::within(listed, folder))
    }
}

impl Sent {
    /// None for a file that is absent.
    fn entry(self) -> Result<Option<Entry>, String> {
        let Self { path, version, content, base64, absent } = self;
        let content = match (content, base64, absent) {
            (None, None, true) => return Ok(None),
            (None, None, false) => None,
            (Some(text), None, false) => Some(text.into_bytes()),
            (None, Some(coded), false) => Some(
                BASE64_STANDARD
                    .decode(coded)
                    .map_err(|why| format!("`{path}` is not base64: {why}"))?,
            ),
            _ => {
                return Err(format!(
                    "`{path}` has more than one of `content`, `base64` and `absent`"
                ));
            }
        };
        let version = version.ok_or_else(|| format!("`{path}` needs a `version`"))?;
        Ok(Some(Entry { version, content: content.map(Arc::from) }))
    }
}
