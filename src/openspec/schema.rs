//! An OpenSpec `schema.yaml`: the artifacts of a change, and what each needs first.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;

use super::{Error, user_folder};
use crate::text::format::suggest;
use crate::text::glob::Globs;
use crate::text::schema::Schema as JsonSchema;
use crate::text::yaml;
use crate::workspace::{ProjectFs, View, bundled};

pub const DEFAULT: &str = "spec-driven";
const MAX_ARTIFACTS: usize = 1000;

/// The artifacts that a change should have, and how its tasks are tracked.
#[derive(Deserialize)]
pub struct Schema {
    name: String,
    version: u64,
    /// In dependency order once loaded, and otherwise as declared.
    pub artifacts: Vec<Artifact>,
    pub apply: Option<Apply>,
    #[serde(skip)]
    pub home: Home,
}

#[derive(Deserialize)]
pub struct Artifact {
    pub id: String,
    /// A path or glob below the change's folder.
    pub generates: String,
    pub description: String,
    pub template: String,
    pub instruction: Option<String>,
    #[serde(default)]
    pub requires: Vec<String>,
}

#[derive(Deserialize)]
pub struct Apply {
    pub requires: Vec<String>,
    pub tracks: Option<String>,
    pub instruction: Option<String>,
}

/// The folder that a schema and its templates come from.
#[derive(Default, Clone, Hash)]
pub enum Home {
    Project(String),
    User(PathBuf),
    #[default]
    Bundled,
}

impl Home {
    fn read(&self, view: &View, file: &str) -> Result<Option<String>, Error> {
        let read = match self {
            Self::Project(folder) => view.peek_optional(&format!("{folder}/{file}")),
            Self::User(folder) => {
                view.note_outer_file(&folder.join(file));
                match ProjectFs::open(folder) {
                    Ok(disk) => disk.source(file).map(|source| source.map(|source| source.text)),
                    Err(_) => Ok(None),
                }
            }
            Self::Bundled => Ok(bundled(&format!("templates/{DEFAULT}/{file}")).map(str::to_owned)),
        };
        Ok(read?)
    }
}

impl Schema {
    /// Loads the schema of this name in a root's `folder` of schemas, else the user's, else the
    /// bundled one. They are never mixed.
    pub fn load(view: &View, folder: &str, name: &str) -> Result<Arc<Self>, Error> {
        if !is_safe_path(name) || name.contains(['/', '\\']) {
            return Err(format!("`{name}` is not the name of a schema").into());
        }
        let user = user_folder().map(|folder| Home::User(folder.join("schemas").join(name)));
        let homes = [
            Some(Home::Project(format!("{folder}/{name}"))),
            user,
            (name == DEFAULT).then_some(Home::Bundled),
        ];
        for home in homes.into_iter().flatten() {
            if let Some(text) = home.read(view, "schema.yaml")? {
                let parsed = view.derived(("schema", name, &home), &text, || {
                    let schema = Self::parse(&text)
                        .map_err(|why| format!("the schema `{name}` is invalid: {why}"))?;
                    Ok(Arc::new(Self { home: home.clone(), ..schema }))
                });
                return Result::clone(&parsed);
            }
        }
        let own = view.list(folder).unwrap_or_default();
        let names = own.iter().filter_map(|(path, _)| path.rsplit('/').next()).chain([DEFAULT]);
        Err(format!("there is no schema `{name}`; {}", suggest(name, names)).into())
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let value =
            yaml::to_json(text, JsonSchema::ANY).map_err(|problem| problem.on_line(text))?;
        let mut schema: Self = serde_json::from_value(value).map_err(|error| error.to_string())?;
        if schema.name.is_empty() || schema.version == 0 {
            return Err("it needs a `name`, and a `version` of 1 or more".into());
        }
        if !(1..=MAX_ARTIFACTS).contains(&schema.artifacts.len()) {
            return Err(format!("it needs 1 to {MAX_ARTIFACTS} `artifacts`"));
        }
        let artifacts = &schema.artifacts;
        let paths: Vec<&str> =
            artifacts.iter().flat_map(|one| [&*one.generates, &one.template]).collect();
        if let Some(path) =
            paths.into_iter().chain(schema.tracks()).find(|path| !is_safe_path(path))
        {
            return Err(format!("`{path}` is empty, absolute, or leads out of its folder"));
        }
        for (at, one) in artifacts.iter().enumerate() {
            if one.id.is_empty() || artifacts[..at].iter().any(|earlier| earlier.id == one.id) {
                return Err(format!("the id `{}` is empty, or is given twice", one.id));
            }
        }
        let applied = schema.apply.iter().flat_map(|apply| &apply.requires);
        let mut required = artifacts.iter().flat_map(|one| &one.requires).chain(applied);
        if let Some(id) = required.find(|id| schema.artifact(id).is_none()) {
            return Err(format!("`requires` names `{id}`, which is no artifact"));
        }
        if schema.apply.as_ref().is_some_and(|apply| apply.requires.is_empty()) {
            return Err("`apply.requires` is empty".into());
        }
        schema.artifacts = in_order(schema.artifacts)?;
        Ok(schema)
    }

    pub fn artifact(&self, id: &str) -> Option<&Artifact> {
        self.artifacts.iter().find(|artifact| artifact.id == id)
    }

    pub fn tracks(&self) -> Option<&str> {
        self.apply.as_ref()?.tracks.as_deref()
    }

    /// The artifact whose checkboxes are the change's progress.
    pub fn task_artifact(&self) -> Option<&Artifact> {
        match self.tracks() {
            Some(tracks) => self.artifacts.iter().find(|artifact| artifact.generates == tracks),
            None => self.artifact("tasks"),
        }
    }

    /// The text of an artifact's template. None if the file is missing.
    pub fn template(&self, view: &View, artifact: &Artifact) -> Result<Option<String>, Error> {
        self.home.read(view, &format!("templates/{}", artifact.template))
    }
}

impl Artifact {
    pub fn is_spec_delta(&self) -> bool {
        self.generates.trim_start_matches("./").starts_with("specs/")
    }
}

/// The `files` of a change that match the `pattern` of a `generates` or `tracks`.
pub fn matching<'a>(pattern: &str, files: &'a [String]) -> Vec<&'a String> {
    let pattern = pattern.trim_start_matches("./");
    // Match this common pattern by hand, because compiling a glob takes longer than reading a
    // change.
    if let Some((folder, ending)) =
        pattern.split_once("/**/*").filter(|(a, b)| !is_glob(a) && !is_glob(b) && !b.contains('/'))
    {
        let prefix = format!("{folder}/");
        return files
            .iter()
            .filter(|file| file.starts_with(&prefix) && file.ends_with(ending))
            .collect();
    }
    let glob = is_glob(pattern).then(|| Globs::new([pattern]).ok()).flatten();
    files
        .iter()
        .filter(|file| *file == pattern || glob.as_ref().is_some_and(|glob| glob.matches(file)))
        .collect()
}

fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?', '[', '{'])
}

fn is_safe_path(path: &str) -> bool {
    let is_absolute = path.starts_with(['/', '\\']) || path.get(1..2) == Some(":");
    !path.is_empty()
        && !is_absolute
        && !path.contains('\0')
        && !path.split(['/', '\\']).any(|part| part == "..")
}

/// Sorts artifacts by dependency, always taking the earliest-declared one that is ready.
fn in_order(mut waiting: Vec<Artifact>) -> Result<Vec<Artifact>, String> {
    let mut ordered = Vec::new();
    let mut placed = std::collections::HashSet::new();
    while let Some(next) =
        waiting.iter().position(|one| one.requires.iter().all(|id| placed.contains(id)))
    {
        placed.insert(waiting[next].id.clone());
        ordered.push(waiting.remove(next));
    }
    match waiting.first() {
        Some(stuck) => Err(format!("what `{}` requires leads in a circle", stuck.id)),
        None => Ok(ordered),
    }
}
