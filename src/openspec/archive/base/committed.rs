//! What git holds of the OpenSpec files. It is kept from run to run, until `HEAD` or a branch moves.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::location::{DeltaFile, Location};
use super::snapshots::{Cache, RevisionCaches};
use crate::openspec::archive::base_file::BaseFile;
use crate::openspec::parse::Delta;
use crate::openspec::{Change, Tree};
use crate::workspace::git::history::{Graph, HistoryError};
use crate::workspace::{Version, git};

pub struct Committed {
    pub version: Version,
    pub location: Location,
    pub graph: Graph,
    /// The delta files of every commit and of the active changes, by path.
    pub files: BTreeMap<String, Arc<DeltaFile>>,
    /// The same files by the id of their spec, and by the id of their change.
    pub files_by_spec: HashMap<String, Vec<Arc<DeltaFile>>>,
    pub files_by_change: HashMap<String, Vec<Arc<DeltaFile>>>,
    pub caches: RevisionCaches,
    /// By blob.
    pub deltas: Cache<String, Arc<Delta>>,
    pub base_files: Cache<String, Arc<BaseFile>>,
    /// By blob and name. Whole specs are too large to keep in every version.
    pub requirements: Cache<(String, String), Option<Arc<str>>>,
}

/// A commit graph that must not be cached, because git may give a better one next time.
enum NotKept {
    Failed(HistoryError),
    Partial(Graph),
}

impl Committed {
    /// None outside a repository, and in one with no commit yet.
    pub fn load(tree: &Tree, changes: &[Arc<Change>]) -> Result<Option<Arc<Self>>, HistoryError> {
        let Some(location) = Location::find(tree, changes) else {
            // Tells a watcher that `git init` would change the result.
            tree.view.repository();
            return Ok(None);
        };
        let Location { top, folder, in_project, linked_specs, deltas } = &location;
        // Only the project's own repository is followed, so a submodule's history is always read.
        let is_followed = git::top(tree.view.root()) == Some(top);
        let inputs = (top, folder, linked_specs, (!is_followed).then(Version::new));
        let read = tree.view.traced_from_git(("commit graph", in_project), inputs, |view| {
            view.repository();
            let linked: Vec<String> = linked_specs.values().cloned().collect();
            match Graph::read(top, folder, &linked).map_err(NotKept::Failed)? {
                Some(graph) if graph.is_partial => Err(NotKept::Partial(graph)),
                graph => Ok((Version::new(), graph)),
            }
        });
        let read = match read {
            Ok(read) => read,
            Err(NotKept::Partial(graph)) => Arc::new((Version::new(), Some(graph))),
            Err(NotKept::Failed(error)) => return Err(error),
        };
        let (version, Some(graph)) = &*read else { return Ok(None) };
        let deleted = graph.uncommitted_sources_of(deltas)?;
        let inputs = (*version, &location, &deleted, tree.words);
        let committed = tree.view.traced_from_git(("committed files", in_project), inputs, |_| {
            let mut graph = graph.clone();
            graph.track_sources_of(deltas, &deleted)?;
            Ok(Self::new(location.clone(), graph))
        });
        committed.map(Some)
    }

    fn new(location: Location, graph: Graph) -> Self {
        let mut files = BTreeMap::new();
        for file in graph.paths().chain(location.deltas.iter().map(String::as_str)) {
            let mut folders = graph.folders.iter();
            if let Some(parsed) = folders.find_map(|one| DeltaFile::parse(file, one, &location)) {
                files.insert(file.to_owned(), Arc::new(parsed));
            }
        }
        for file in &graph.outside_files {
            files.insert(file.clone(), Arc::new(DeltaFile::outside(file, &location)));
        }
        let mut files_by_spec: HashMap<String, Vec<_>> = HashMap::new();
        let mut files_by_change: HashMap<String, Vec<_>> = HashMap::new();
        for file in files.values() {
            files_by_spec.entry(file.spec.clone()).or_default().push(file.clone());
            files_by_change.entry(file.change.clone()).or_default().push(file.clone());
        }
        Self {
            version: Version::new(),
            location,
            graph,
            files,
            files_by_spec,
            files_by_change,
            caches: RevisionCaches::default(),
            deltas: Cache::default(),
            base_files: Cache::default(),
            requirements: Cache::default(),
        }
    }
}
