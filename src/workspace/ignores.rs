//! Git's ignore rules, read as they are needed. They also apply outside a repository.
//!
//! Git is started only to learn what is tracked, once a rule has matched.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use super::git::{self, IgnoreFile, Settings};
use super::{Error, Kind, ProjectFs, lock, path, read_outer_file};

pub struct Ignores {
    disk: Arc<ProjectFs>,
    /// For each folder, the rules of each repository that it lies in, outermost first.
    folders: Mutex<HashMap<String, Arc<Vec<Layer>>>>,
    /// The first path that was left out of a listing only because git could not be asked, and why.
    doubt: OnceLock<String>,
}

/// The project's own repository, or one nested in the project.
struct Repository {
    /// Where git is asked, as a project path.
    folder: String,
    /// None for a project that is in no repository, where nothing is tracked.
    settings: Option<Settings>,
    tracked: OnceLock<Result<BTreeSet<String>, String>>,
}

/// What one repository says about one folder.
#[derive(Clone)]
struct Layer {
    repository: Arc<Repository>,
    /// Whether the folder is ignored, and with it all that it holds.
    is_ignored: bool,
    /// The rules that apply inside it, weakest first.
    rules: Vec<Arc<Rules>>,
}

/// One ignore file. It sees a project path with `base` taken off and `prefix` put on.
struct Rules {
    file: IgnoreFile,
    base: String,
    prefix: String,
}

impl Ignores {
    pub fn new(disk: Arc<ProjectFs>) -> Self {
        Self { disk, folders: Mutex::default(), doubt: OnceLock::new() }
    }

    /// A tracked file is never ignored, and neither is a folder that holds one. Unless the caller
    /// knows that `path` is a folder, the disk is asked when a rule depends on it.
    pub fn is_ignored(&self, path: &str, is_known_folder: bool) -> Result<bool, Error> {
        let verdict = self.judge(path, is_known_folder);
        if let Some(watch_set) = &self.disk.watch_set {
            watch_set.note_ignored(path, is_known_folder, verdict.as_ref().ok().copied());
        }
        verdict
    }

    fn judge(&self, path: &str, is_known_folder: bool) -> Result<bool, Error> {
        // A client chooses for itself what it sends.
        if path.is_empty() || self.disk.is_remote() {
            return Ok(false);
        }
        let is_folder = || {
            let is_real_folder =
                || matches!(self.disk.files.kind(path), Ok(Some((Kind::Folder, _))));
            // To git, a link to a folder is a file.
            (is_known_folder || is_real_folder()) && !self.disk.is_link(path)
        };
        for layer in self.layers(path::split(path).0).iter() {
            if layer.matches(path, &is_folder) && !self.is_tracked(&layer.repository, path)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Like [`Ignores::is_ignored`], for a listing. What git cannot judge is left out, and noted.
    pub fn is_left_out(&self, path: &str, is_known_folder: bool) -> bool {
        self.is_ignored(path, is_known_folder).map_err(|doubt| self.note(doubt)).unwrap_or(true)
    }

    /// Keeps an error of [`Ignores::is_ignored`] for a warning, since a listing passes over errors.
    pub fn note(&self, doubt: Error) -> Error {
        self.doubt.get_or_init(|| doubt.to_string());
        doubt
    }

    pub fn take_doubt_of(&self, other: &Self) {
        if let Some(doubt) = other.doubt.get() {
            self.doubt.get_or_init(|| doubt.clone());
        }
    }

    /// What the user must be told if listings may lack tracked files.
    pub fn doubt(&self) -> Option<String> {
        self.doubt.get().map(|why| format!("files that may be tracked were left out: {why}"))
    }

    /// Tells a watcher of a file, other than the project's own `.gitignore` files, that verdicts
    /// depend on. It need not exist.
    fn note_source(&self, file: PathBuf) {
        if let Some(watch_set) = &self.disk.watch_set {
            watch_set.note_ignore_source(file);
        }
    }

    fn is_tracked(&self, repository: &Repository, path: &str) -> Result<bool, Error> {
        let tracked = self.tracked(repository);
        let tracked =
            tracked.map_err(|cause| Error::TrackingUnknown { path: path.into(), cause })?;
        let path = path::below(&repository.folder, path).unwrap_or(path);
        let inside = format!("{path}/");
        let next = tracked.range(inside.clone()..).next();
        Ok(tracked.contains(path) || next.is_some_and(|file| file.starts_with(&inside)))
    }

    fn tracked<'a>(&self, repository: &'a Repository) -> Result<&'a BTreeSet<String>, String> {
        let tracked = repository.tracked.get_or_init(|| {
            let Some(settings) = &repository.settings else { return Ok(BTreeSet::new()) };
            self.note_source(settings.index_file());
            git::list_tracked(&self.absolute(&repository.folder))
        });
        tracked.as_ref().map_err(String::clone)
    }

    fn layers(&self, folder: &str) -> Arc<Vec<Layer>> {
        if let Some(known) = lock(&self.folders).get(folder) {
            return known.clone();
        }
        let mut layers =
            if folder.is_empty() { vec![self.root_layer()] } else { self.inherited(folder) };
        let file = path::join(folder, ".gitignore");
        // Git passes over one that is a link or cannot be read, too.
        if let Ok(Some(bytes)) = self.disk.read(&file)
            && !self.disk.is_link(&file)
        {
            for layer in &mut layers {
                layer.add_rules(&bytes, folder, "");
            }
        }
        lock(&self.folders).entry(folder.to_owned()).or_insert(Arc::new(layers)).clone()
    }

    /// The layers of a folder below the root, without its own `.gitignore`.
    fn inherited(&self, folder: &str) -> Vec<Layer> {
        let mut layers = Vec::clone(&self.layers(path::split(folder).0));
        for layer in &mut layers {
            layer.is_ignored = layer.matches(folder, &|| true);
        }
        if self.disk.holds(&path::join(folder, ".git")) {
            // A repository's rules stop at its submodules, but not at any other nested repository.
            layers.retain(|Layer { repository, .. }| {
                let relative = path::below(&repository.folder, folder).unwrap_or(folder);
                !self.tracked(repository).is_ok_and(|tracked| tracked.contains(relative))
            });
            layers.push(self.repository_layer(&self.absolute(folder), folder, ""));
        }
        layers
    }

    fn root_layer(&self) -> Layer {
        let root = self.disk.root();
        let Some(top) = git::top(root) else {
            self.note_source(root.join(".git"));
            return Layer::new("", None);
        };
        let way_down = git::prefix(root);
        let mut layer = self.repository_layer(top, "", &way_down);
        let mut above = String::new();
        for name in way_down.split('/').filter(|name| !name.is_empty()) {
            let prefix = path::below(&above, &way_down).unwrap_or_default();
            self.add_outer_rules(&mut layer, top.join(&above).join(".gitignore"), "", prefix);
            above = path::join(&above, name);
            // A project that an outer repository ignores whole is no part of that repository.
            let rest = &way_down[above.len()..];
            let verdict =
                |rules: &Arc<Rules>| rules.file.verdict(rules.prefix.strip_suffix(rest)?, &|| true);
            if layer.rules.iter().rev().find_map(verdict) == Some(true) {
                layer.rules.clear();
                break;
            }
        }
        layer
    }

    /// The rules that the repository at `top` has apart from its `.gitignore` files.
    fn repository_layer(&self, top: &Path, folder: &str, prefix: &str) -> Layer {
        let settings = Settings::read(top);
        for file in &settings.files {
            self.note_source(file.clone());
        }
        let files = settings.exclude_files();
        let mut layer = Layer::new(folder, Some(settings));
        for file in files {
            self.add_outer_rules(&mut layer, file, folder, prefix);
        }
        layer
    }

    fn add_outer_rules(&self, layer: &mut Layer, file: PathBuf, base: &str, prefix: &str) {
        if let Ok(bytes) = read_outer_file(&file) {
            layer.add_rules(&bytes, base, prefix);
        }
        self.note_source(file);
    }

    fn absolute(&self, folder: &str) -> PathBuf {
        self.disk.root().join(folder)
    }
}

impl Layer {
    fn new(folder: &str, settings: Option<Settings>) -> Self {
        let repository =
            Repository { folder: folder.to_owned(), settings, tracked: OnceLock::new() };
        Self { repository: Arc::new(repository), is_ignored: false, rules: Vec::new() }
    }

    fn add_rules(&mut self, bytes: &[u8], base: &str, prefix: &str) {
        let ignore_case = self.repository.settings.as_ref().is_some_and(Settings::ignores_case);
        let file = IgnoreFile::parse(bytes, ignore_case);
        self.rules.push(Arc::new(Rules { file, base: base.to_owned(), prefix: prefix.to_owned() }));
    }

    /// Whether the rules ignore `path`, which lies directly in this layer's folder.
    fn matches(&self, path: &str, is_folder: &dyn Fn() -> bool) -> bool {
        let verdict = |rules: &Arc<Rules>| {
            let seen = path::join(&rules.prefix, path::below(&rules.base, path)?);
            rules.file.verdict(&seen, is_folder)
        };
        self.is_ignored || self.rules.iter().rev().find_map(verdict).unwrap_or(false)
    }
}
