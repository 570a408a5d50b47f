//! The decision log: all of a project's records, with the references between them resolved.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::convert::Infallible;
use std::sync::Arc;

use super::folders::Found;
use super::lookup::Lookup;
use super::name::{self, Name};
use super::record::Record;
use super::sequence::{Sequences, root_of_change};
use super::supersession::Reference;
use super::vocabulary::Role;
use super::{Error, Status, date, links};
use crate::config::Config;
use crate::text::format::quoted_list;
use crate::workspace::{self, Kind, View, path};

/// A project's decision records, sorted by path and linked to their successors.
pub struct Log {
    pub(super) found: Found,
    /// The folder that was asked for. Records outside it are read too, as links lead to them.
    pub(super) scope: String,
    /// The package that the command was started in, whose records a number means first.
    pub(super) package: String,
    pub(super) sequences: Sequences,
    lookup: Lookup,
    /// The titles of the project's templates. A record that has one was copied and not filled in.
    pub(super) template_titles: HashSet<String>,
}

impl Log {
    pub fn read(view: &View, config: &Config, dir: Option<&str>) -> Result<Arc<Self>, Error> {
        let scope = dir.map_or(Ok(String::new()), |dir| folder_named(view, config, dir))?;
        match view.info(&scope)? {
            Some((Kind::Folder | Kind::LinkedFolder, _)) => {}
            Some(_) => return Err(workspace::Error::NotAFolder(scope).into()),
            None => {
                return Err(Error::Refused(format!(
                    "the folder `{scope}` does not exist; write `dir` from the project's root, or leave it out"
                )));
            }
        }
        Ok(Self::cached(view, config, dir.map(|_| scope)))
    }

    /// The records of every folder.
    pub fn whole(view: &View, config: &Config) -> Arc<Self> {
        Self::cached(view, config, None)
    }

    fn cached(view: &View, config: &Config, dir: Option<String>) -> Arc<Self> {
        let read = |view: &View| Ok::<_, Infallible>(Self::around(view, config, dir.clone()));
        let Ok(log) = view.traced(&dir, (&config.adr, &config.package), read);
        log
    }

    /// Like `read`, for a folder that need not exist.
    pub(super) fn around(view: &View, config: &Config, dir: Option<String>) -> Self {
        let mut found = Found::search(view, config);
        if let Some(dir) = &dir
            && !found.folders.iter().any(|folder| path::within(dir, folder))
        {
            found.add(view, config, dir);
        }
        Self { package: config.package.clone(), ..Self::new(found, dir.unwrap_or_default()) }
    }

    pub(super) fn new(mut found: Found, scope: String) -> Self {
        found.records.sort_by(|a, b| a.path.cmp(&b.path));
        found.records.dedup_by(|a, b| a.path == b.path);
        let titled = found.templates.iter().filter(|template| template.heading.is_some());
        let template_titles = titled.map(|template| template.title().to_string()).collect();
        found
            .passed_over
            .retain(|file| found.records.binary_search_by(|one| one.path.cmp(&file.path)).is_err());
        found.passed_over.sort_by(|a, b| (&a.path, !a.is_doubtful).cmp(&(&b.path, !b.is_doubtful)));
        found.passed_over.dedup_by(|a, b| a.path == b.path);
        let sequences = Sequences::of(&found, None);
        let (lookup, package) = (Lookup::new(&found, &sequences), String::new());
        let mut log = Self { found, scope, package, sequences, lookup, template_titles };
        log.settle_dates();
        log.join_successors();
        log
    }

    /// The records within the scope, sorted by path.
    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.found.records.iter().filter(|record| self.covers(&record.path))
    }

    /// The records, templates and indexes within the scope.
    pub(super) fn documents(&self) -> impl Iterator<Item = &Record> {
        let Found { records, templates, indexes, .. } = &self.found;
        records.iter().chain(templates).chain(indexes).filter(|file| self.covers(&file.path))
    }

    pub fn folders(&self) -> Vec<String> {
        let within =
            self.found.folders.union(&self.found.mixed).filter(|folder| self.covers(folder));
        let mut folders: Vec<&str> = within.map(String::as_str).collect();
        if folders.is_empty() && self.found.folder_of(&self.scope).is_some() {
            folders.push(&self.scope);
        }
        folders.into_iter().map(|folder| path::or_dot(folder).to_owned()).collect()
    }

    /// Pointer files and folders that could not be read, each with the cause.
    pub fn obstacles(&self) -> impl Iterator<Item = &(String, String)> {
        self.found.unreadable.iter().filter(|(path, _)| self.covers(path))
    }

    /// The files that are plainly no records, such as indexes and images, each with why it is none.
    pub fn other_files(&self) -> impl Iterator<Item = (&str, &str)> {
        let files = self.found.passed_over.iter();
        files
            .filter(|file| !file.is_doubtful && self.covers(&file.path))
            .map(|one| (&*one.path, one.why))
    }

    pub(super) fn covers(&self, path: &str) -> bool {
        path::within(&self.scope, path)
    }

    pub(super) fn at(&self, path: &str) -> Option<&Record> {
        let records = &self.found.records;
        records.get(records.binary_search_by(|record| record.path.as_str().cmp(path)).ok()?)
    }

    /// The record that an argument names: by path, file name or number.
    pub(super) fn select(&self, written: &str) -> Result<&Record, Error> {
        let paths = [path::join(&self.package, written), written.to_owned()];
        if let Some(record) = paths.iter().find_map(|one| self.at(&path::normalize(one).ok()?)) {
            return Ok(record);
        }
        let mut found = if written.contains('/') {
            let folder = path::normalize(written).unwrap_or_default();
            let is_it =
                |one: &&Record| one.own_folder().is_some() && path::split(&one.path).0 == folder;
            self.records().filter(is_it).collect()
        } else {
            matching(self.records(), written.trim())
        };
        if found.iter().any(|record| path::within(&self.package, &record.path)) {
            found.retain(|record| path::within(&self.package, &record.path));
        }
        drop_copies_in_changes(&mut found);
        match found[..] {
            [record] => Ok(record),
            [] => Err(Error::Refused(format!(
                "no decision record is `{written}`; give a path or a number that `adr.list` shows"
            ))),
            ref several => {
                let paths: Vec<&str> = several.iter().map(|record| &*record.path).collect();
                let paths = quoted_list(&paths);
                Err(Error::Refused(format!("`{written}` could be any of {paths}; give its path")))
            }
        }
    }

    /// The records that a reference could mean. Its link is tried before its words, which vary
    /// more.
    pub(super) fn candidates(&self, from: &Record, reference: &Reference) -> Vec<&Record> {
        let target = reference.target.as_deref().unwrap_or_default();
        if let Some(record) = links::resolve(&from.path, target).and_then(|path| self.at(&path)) {
            return vec![record];
        }
        let file = links::file_of(target);
        // Antora puts a module's name and a colon before a page's.
        let file = file.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
        let stem = name::stem(file.strip_suffix(".html").unwrap_or(file));
        let other = |index: usize| {
            let record = &self.found.records[index];
            (record.path != from.path).then_some(record)
        };
        let mut found: Vec<&Record> =
            self.lookup.with_stem(stem).iter().copied().filter_map(other).collect();
        if found.is_empty() && !links::is_external(target) {
            let root =
                self.sequences.name(self.found.folder_of(&from.folder).unwrap_or(&from.folder));
            let (stem, name) = parse_label(&reference.text);
            let near = self.lookup.sharing_a_label(root, stem, &name);
            found = matching(near.into_iter().filter_map(other), &reference.text);
        }
        let closeness = |record: &Record| {
            (record.folder == from.folder, record.name.series() == from.name.series())
        };
        let closest = found.iter().map(|record| closeness(record)).max();
        found.retain(|record| Some(closeness(record)) == closest);
        drop_copies_in_changes(&mut found);
        found
    }

    /// The records that a record itself names in this role.
    pub(super) fn named_by(&self, record: &Record, role: Role) -> Vec<&Record> {
        let only = |reference| match self.candidates(record, reference)[..] {
            [only] => Some(only),
            _ => None,
        };
        record.named(role).filter_map(only).collect()
    }

    /// Whether `new` itself says that it supersedes `old`.
    pub(super) fn claims(&self, new: &Record, old: &Record) -> bool {
        self.named_by(new, Role::Supersedes).iter().any(|named| named.path == old.path)
    }

    /// Whether `later` replaces `earlier`, directly or through others.
    pub(super) fn succeeds(&self, later: &Record, earlier: &Record) -> bool {
        let mut seen = HashSet::new();
        let mut waiting: Vec<&String> = earlier.superseded_by.iter().collect();
        while let Some(path) = waiting.pop() {
            if *path == later.path {
                return true;
            }
            if seen.insert(path)
                && let Some(record) = self.at(path)
            {
                waiting.extend(&record.superseded_by);
            }
        }
        false
    }

    fn settle_dates(&mut self) {
        let mut written: HashMap<String, Vec<&str>> = HashMap::new();
        for record in &self.found.records {
            let date = record.field(Role::Date).map(|field| field.value.as_str());
            written.entry(record.folder.clone()).or_default().extend(date);
        }
        let orders =
            written.into_iter().map(|(folder, all)| (folder, date::order_of(all.into_iter())));
        let orders: HashMap<_, _> = orders.collect();
        for record in &mut self.found.records {
            let markup = record.dialect().markup;
            let order = orders.get(&record.folder).copied().flatten();
            let field = record.field(Role::Date).or_else(|| record.field(Role::Status));
            let stated =
                field.and_then(|field| date::read(&markup.without_links(&field.value), order));
            record.date = stated.or_else(|| record.name.date.clone());
        }
    }

    /// Fills in `supersedes` and `superseded_by`. Either record may be the only one to mention the
    /// other, but only a record's own text can mark it as superseded.
    fn join_successors(&mut self) {
        let mut older: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        let mut newer = older.clone();
        for record in &self.found.records {
            let forward =
                self.named_by(record, Role::SupersededBy).into_iter().map(|new| (record, new));
            let backward =
                self.named_by(record, Role::Supersedes).into_iter().map(|old| (old, record));
            for (old, new) in forward.chain(backward) {
                older.entry(new.path.clone()).or_default().insert(old.path.clone());
                if matches!(old.status(), Some(Status::Superseded | Status::Deprecated))
                    || old.path == record.path
                {
                    newer.entry(old.path.clone()).or_default().insert(new.path.clone());
                }
            }
        }
        for record in &mut self.found.records {
            record.supersedes = older.remove(&record.path).into_iter().flatten().collect();
            record.superseded_by = newer.remove(&record.path).into_iter().flatten().collect();
        }
    }
}

/// The folder that a `dir` argument names. Inside a package, one of the package's own comes first.
pub(super) fn folder_named(view: &View, config: &Config, dir: &str) -> Result<String, Error> {
    let own = path::normalize(&path::join(&config.package, dir)).ok();
    Ok(own.filter(|own| view.exists(own)).map_or_else(|| path::normalize(dir), Ok)?)
}

/// A change may keep its copy of a record that has gone to the main folder.
fn drop_copies_in_changes(records: &mut Vec<&Record>) {
    let is_in_change = |record: &Record| root_of_change(&record.folder).is_some();
    let outside = records.iter().copied().filter(|record| !is_in_change(record));
    let stems: HashSet<&str> = outside.map(|record| &*record.name.stem).collect();
    records.retain(|record| !is_in_change(record) || !stems.contains(&*record.name.stem));
}

/// Reads a reference's words as a file name: without its ending, and as a number or id.
fn parse_label(text: &str) -> (&str, Name) {
    let stem = name::stem(text);
    let hyphenated = stem.replace('#', "").split_whitespace().collect::<Vec<_>>().join("-");
    (stem, Name::parse(&hyphenated))
}

/// The records that `text` names by file name, or else by number: `7`, `ADR 7` or `007. Queues`.
fn matching<'a>(records: impl Iterator<Item = &'a Record>, text: &str) -> Vec<&'a Record> {
    let (stem, wanted) = parse_label(text);
    let (by_name, rest): (Vec<_>, Vec<_>) = records.partition(|record| record.name.stem == stem);
    if !by_name.is_empty() {
        return by_name;
    }
    let series = wanted.series();
    let fits = |Record { name, .. }: &&Record| {
        let is_same_id = match wanted.number {
            Some(_) => (name.number, name.variant()) == (wanted.number, wanted.variant()),
            None => wanted.has_id() && name.id == wanted.id,
        };
        is_same_id && (matches!(&*series, "" | "adr") || series == name.series())
    };
    rest.into_iter().filter(fits).collect()
}
