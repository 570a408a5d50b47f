//! Finds the folders that hold records. A subfolder of one is called an area.

use std::collections::{BTreeMap, BTreeSet};

use super::name::{self, Name};
use super::pointers;
use super::record::Record;
use super::sorting::{Contents, PassedOver, Reach};
use super::vocabulary::words_of;
use crate::config::Config;
use crate::layout::{self, ROOT, holds_changes};
use crate::text::glob::Globs;
use crate::workspace::{Kind, View, path};

const NAMES: [&str; 11] = [
    "adr",
    "adrs",
    "decisions",
    "decision-log",
    "decision-records",
    "design-decisions",
    "architecture-decisions",
    "architecture-decision-record",
    "architecture-decision-records",
    "architectural-decisions",
    "architectural-decision-records",
];
/// The same in other languages and spellings, which are not worth listing to someone who has none.
#[rustfmt::skip]
const RARER_NAMES: &[&str] = &[
    "madr", "decision-record", "decision-logs", "decisionlog", "decisionrecords",
    "entscheidungen", "architekturentscheidungen", "décisions", "decisões", "decisoes", "decisiones",
    "decisioni", "beslissingen", "besluiten", "beslutninger", "beslut", "päätökset", "decyzje",
    "решения", "决策", "决策记录", "架构决策", "架构决策记录", "決策", "意思決定", "意思決定記録", "決定記録",
    "의사결정", "결정기록",
];
/// A folder name that holds records in some projects, and numbered chapters in others.
const SHARED_NAME: &str = "architecture";
/// Where Docusaurus keeps the documents of earlier releases.
const COPIES: &str = "versioned-docs";
/// How many levels below the root, or below a package, a folder is looked for.
const DEPTH: usize = 6;

/// The patterns that are searched, to show to someone whose records were not found.
pub fn searched(config: &Config) -> Vec<String> {
    let folders = NAMES.iter().chain(&[SHARED_NAME]).map(|name| format!("**/{name}"));
    let others = ["**/.adr"].into_iter().chain(pointers::FILES).map(str::to_owned);
    folders.chain(others).chain(config.adr.dirs.iter().cloned()).collect()
}

/// The record folders, for the path policy.
pub fn writable_folders(view: &View, config: &Config) -> Vec<String> {
    let Found { mut folders, mains, .. } = Found::search(view, config);
    folders.extend(mains.into_values());
    // Records at the root must not open the whole project to writes.
    folders.remove("");
    Vec::from_iter(folders)
}

/// The record folders of a project, and the files in them by kind.
#[derive(Default)]
pub struct Found {
    pub folders: BTreeSet<String>,
    /// Folders that hold records among other things, and so do not become writable.
    pub mixed: BTreeSet<String>,
    /// For the root and for a package, the folder that its config or pointer file names first. It
    /// need not exist.
    pub mains: BTreeMap<String, String>,
    pub records: Vec<Record>,
    pub templates: Vec<Record>,
    pub indexes: Vec<Record>,
    pub passed_over: Vec<PassedOver>,
    /// The folders in which most documents are not taken for records, each with how many are not.
    pub mostly_unread: Vec<(String, usize)>,
    /// The entries of `adr.dirs` that match no folder.
    pub absent: Vec<String>,
    /// Pointer files and folders that could not be read, each with the cause.
    pub unreadable: Vec<(String, String)>,
}

/// The folders that may hold records, by why they may.
#[derive(Default)]
struct Candidates {
    named: BTreeSet<String>,
    pointed: BTreeSet<String>,
    linked: Vec<String>,
    shared: BTreeSet<String>,
    /// Each with whether its name speaks of records. If not, a file's name in it does.
    mixed: BTreeMap<String, bool>,
}

impl Found {
    pub fn search(view: &View, config: &Config) -> Self {
        let mut found = Self::default();
        let configured = found.configured(view, &config.adr.dirs);
        let Candidates { named, mut pointed, linked, shared, mixed } = found.walk(view);
        pointed.extend(configured.iter().cloned());
        // Add folders in order of path, so that a folder comes before the areas in it.
        for folder in named.union(&pointed) {
            let reach = if configured.contains(folder) { Reach::Configured } else { Reach::Whole };
            found.add_as(view, config, folder, reach, pointed.contains(folder));
        }
        for folder in &shared {
            if found.add_some(view, config, folder, true) {
                found.folders.insert(folder.clone());
            }
        }
        for (folder, is_named) in mixed.iter().filter(|(folder, _)| !shared.contains(*folder)) {
            if found.add_some(view, config, folder, *is_named) {
                found.mixed.insert(folder.clone());
            }
        }
        // Follow a link only as a last resort, since it usually leads to a folder that was found
        // already.
        if found.folders.is_empty()
            && let Some(folder) = linked.first()
        {
            found.add_as(view, config, folder, Reach::Whole, false);
        }
        found
    }

    fn walk(&mut self, view: &View) -> Candidates {
        let mut candidates = Candidates::default();
        let mut waiting = vec![(String::new(), 1)];
        while let Some((folder, depth)) = waiting.pop() {
            // Ignore a folder that cannot be listed. If it is named for records, `add` reports it.
            let entries = view.list_where(&folder, may_lead_to_records).unwrap_or_default();
            let is_package = entries.iter().any(|(entry, _)| path::split(entry).1 == ROOT);
            let depth = if is_package { 1 } else { depth };
            for (entry, kind) in entries {
                if kind == Kind::File && pointers::FILES.contains(&path::split(&entry).1) {
                    candidates.pointed.extend(self.follow(view, &entry));
                    continue;
                } else if kind == Kind::File {
                    candidates.mixed.entry(folder.clone()).or_insert(false);
                    continue;
                }
                let name = layout::plain_name(&entry);
                let is_named = NAMES.contains(&&*name)
                    || RARER_NAMES.contains(&&*name)
                    || !name.is_ascii() && RARER_NAMES.contains(&&*words_of(&name).join("-"));
                if kind == Kind::LinkedFolder && is_named {
                    candidates.linked.push(entry);
                } else if kind == Kind::Folder
                    && (!layout::is_foreign(&name) && name != COPIES || holds_changes(&folder))
                {
                    if is_named {
                        candidates.named.insert(entry.clone());
                    } else if name == SHARED_NAME {
                        candidates.shared.insert(entry.clone());
                    } else if speaks_of_records(&name) {
                        candidates.mixed.insert(entry.clone(), true);
                    }
                    if depth < DEPTH {
                        waiting.push((entry, depth + 1));
                    }
                }
            }
        }
        candidates
    }

    /// The folders that `adr.dirs` names.
    fn configured(&mut self, view: &View, dirs: &[String]) -> BTreeSet<String> {
        let mut folders = BTreeSet::new();
        for (index, written) in dirs.iter().enumerate() {
            let pattern = path::normalize(written).unwrap_or_else(|_| written.clone());
            let glob = Globs::new([&pattern]).unwrap_or_default();
            let is_plain = glob.plain_paths().next().is_some();
            if index == 0 && is_plain {
                self.mains.insert(String::new(), pattern.clone());
            }
            let mut matched = Vec::new();
            if view.exists(&pattern) {
                matched.push(pattern);
            } else if !is_plain {
                let inside = Globs::new([format!("{pattern}/**")]).unwrap_or_default();
                let files = view.find(&inside, &Globs::default()).unwrap_or_else(|error| {
                    self.unreadable.push((pattern, error.to_string()));
                    Vec::new()
                });
                let above = files.iter().flat_map(|file| path::upwards(file).skip(1));
                matched.extend(above.filter(|folder| glob.matches(folder)).map(str::to_owned));
            }
            if matched.is_empty() {
                self.absent.push(written.clone());
            }
            folders.extend(matched);
        }
        folders
    }

    fn follow(&mut self, view: &View, pointer: &str) -> Vec<String> {
        let folders = pointers::read(view, pointer).unwrap_or_else(|cause| {
            self.unreadable.push((pointer.to_owned(), cause));
            Vec::new()
        });
        let home = path::split(pointer).0;
        if let Some(first) = folders.first().filter(|one| home.is_empty() || view.exists(one)) {
            self.mains.entry(home.to_owned()).or_insert_with(|| first.clone());
        }
        folders
    }

    /// The record folder that holds `path`. If records lie at the project's root, its subfolders do
    /// not count.
    pub fn folder_of(&self, path: &str) -> Option<&String> {
        let mut above = path::upwards(path).filter(|folder| !folder.is_empty() || path.is_empty());
        above.find_map(|folder| self.folders.get(folder)).or_else(|| self.mixed.get(path))
    }

    /// Reads a folder that a call names, and its areas.
    pub fn add(&mut self, view: &View, config: &Config, folder: &str) {
        self.mixed.remove(folder);
        self.add_as(view, config, folder, Reach::Whole, true);
    }

    /// Unless `is_declared`, the folder counts only if it holds records, a template or just an index.
    fn add_as(
        &mut self,
        view: &View,
        config: &Config,
        folder: &str,
        reach: Reach,
        is_declared: bool,
    ) {
        if self.folder_of(folder).is_some() || matches!(view.info(folder), Ok(None)) {
            return;
        }
        let mut contents = Contents::read(view, &config.adr, folder, reach);
        let holds_only_an_index = contents.files == 1 && contents.indexes.len() == 1;
        let counts = is_declared
            || holds_only_an_index
            || !contents.records.is_empty()
            || !contents.templates.is_empty();
        let doubtful = contents.passed_over.iter().filter(|file| file.is_doubtful).count();
        // Source code and agents' skills have folders of these names too.
        let is_meant_for_records = counts || 2 * doubtful > contents.files && !is_an_agents(folder);
        if !is_meant_for_records {
            contents.passed_over.clear();
        } else if doubtful > contents.records.len() {
            self.mostly_unread.push((folder.to_owned(), doubtful));
        }
        if counts {
            self.folders.insert(folder.to_owned());
        }
        self.take(contents);
    }

    /// Takes from a folder of many things only the files that are plainly records, and says whether
    /// there are any. Unless the folder `is_named` for records, their names or titles must say `ADR`.
    fn add_some(&mut self, view: &View, config: &Config, folder: &str, is_named: bool) -> bool {
        // The folder of one record, such as `adr-0007-queues`, is read with the folder above it.
        let is_taken = |record: &Record| {
            record.own_folder().is_some() && path::split(&record.path).0 == folder
        };
        if self.folder_of(folder).is_some() || self.records.iter().any(is_taken) {
            return false;
        }
        let reach = if is_named { Reach::Top } else { Reach::NumberedFiles };
        let mut contents = Contents::read(view, &config.adr, folder, reach);
        let is_plain = |record: &Record| {
            let Record { name, heading, .. } = record;
            let says_adr = |text: &str| words_of(text).iter().any(|word| word.starts_with("adr"));
            if is_named && name.series().contains("adr") {
                return true;
            }
            let is_tagged = says_adr(&name.prefix)
                || heading.as_ref().is_some_and(|title| says_adr(&title.lead));
            let has_id = name.has_id() || name.stem.to_lowercase().starts_with("adr-");
            (is_tagged || is_named && has_id) && record.reads_like_one()
        };
        for record in contents.records.extract_if(.., |record| !is_plain(record)) {
            let why = "in a folder of other documents too, a record needs a number, and a status or \
                       the usual sections";
            contents.passed_over.push(PassedOver { path: record.path, why, is_doubtful: false });
        }
        contents.passed_over.iter_mut().for_each(|file| file.is_doubtful = false);
        let has_records = !contents.records.is_empty();
        if has_records {
            self.take(contents);
        }
        has_records
    }

    fn take(&mut self, contents: Contents) {
        self.records.extend(contents.records);
        self.templates.extend(contents.templates);
        self.indexes.extend(contents.indexes);
        self.passed_over.extend(contents.passed_over);
        self.unreadable.extend(contents.unlisted);
    }
}

fn may_lead_to_records(entry: &str, kind: Kind) -> bool {
    let file = path::split(entry).1;
    kind != Kind::File || pointers::FILES.contains(&file) || is_numbered_file(file)
}

/// Whether a file's name is like `adr-7-queues.md` or `007-queues.md`.
pub(super) fn is_numbered_file(file: &str) -> bool {
    let Some((stem, _)) = name::split_ending(file) else { return false };
    if stem.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("adr")) {
        let name = Name::parse(stem);
        return name.has_id() && name.series() == "adr";
    }
    stem.starts_with('0') && stem.bytes().take_while(u8::is_ascii_digit).count() >= 3
}

/// Whether a folder's name is like `platform-adrs` or `09-architecture-decisions`.
fn speaks_of_records(name: &str) -> bool {
    name.split('-').any(|word| matches!(word, "adr" | "adrs" | "decision" | "decisions"))
}

fn is_an_agents(folder: &str) -> bool {
    folder.split('/').any(|name| matches!(name, "skills" | "commands" | "prompts" | "agents"))
}
