//! Files that look like a spec or a delta, and that are not read as one.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::parse::{Delta, MarkdownFile, Spec};
use super::{Change, Root, Tree, schema, validate};
use crate::finding::Finding;
use crate::finding::rules::audit;
use crate::text::encoding::Decoded;
use crate::workspace::{Error, Kind, path};

/// Editors' backups, such as `spec.md~` and `spec.md.orig`, end in none of these.
const TEXT_ENDINGS: [&str; 6] = ["md", "markdown", "mdown", "mdx", "txt", ""];
/// The stems of files that often quote a requirement.
const NOTES: [&str; 6] = ["readme", "notes", "context", "design", "proposal", "tasks"];
/// Entries directly in `openspec/` that are not searched, because they hold examples or history.
const NOT_SEARCHED: [&str; 6] =
    ["schemas", "templates", "archive", "AGENTS.md", "project.md", "README.md"];

/// Reports the unread files outside the folders of the active `changes`.
pub fn in_project(tree: &Tree, changes: &[Arc<Change>]) -> Result<Arc<Vec<Finding>>, Error> {
    let folders: BTreeSet<&str> = changes.iter().map(|change| change.folder.as_str()).collect();
    let is_skipped = |entry: &str| {
        entry == tree.root.archive
            || path::below(&tree.root.folder, entry)
                .is_some_and(|name| NOT_SEARCHED.contains(&name))
            || folders.contains(entry)
    };
    tree.try_traced("unread files", &folders, |tree| {
        let read = tree.spec_names()?.iter().map(|id| tree.root.spec_path(id)).collect();
        Search { tree, read, change: None }.below(&tree.root.folder, None, &is_skipped)
    })
}

/// Reports the unread files in one change. Archiving the change would move them away unmerged.
pub fn in_change(tree: &Tree, change: &Change) -> Result<Arc<Vec<Finding>>, Error> {
    tree.try_traced(("unread files", &change.id), change.version, |tree| {
        search_change(tree, change)
    })
}

fn search_change(tree: &Tree, change: &Change) -> Result<Vec<Finding>, Error> {
    // Validation already reports a folder that only wraps other changes.
    if !validate::wrapped_changes(tree, change).is_empty() {
        return Ok(Vec::new());
    }
    let deltas = change.deltas.iter().map(|delta| delta.page.path.clone());
    let mut read: HashSet<String> = deltas.collect();
    read.extend(change.unreadable.iter().map(|(path, _)| path.clone()));
    read.extend(validate::misplaced_deltas(tree, change).into_iter().filter_map(|one| one.path));
    // A proposal or a design may draft requirements that the deltas then state.
    let artifacts = change.schema.iter().flat_map(|schema| &schema.artifacts);
    let generated = artifacts.flat_map(|one| schema::matching(&one.generates, &change.files));
    let prose = generated.map(String::as_str).filter(|file| !file.starts_with("specs/"));
    read.extend(
        prose.chain(["proposal.md", "design.md", "tasks.md"]).map(|file| change.path(file)),
    );
    Search { tree, read, change: Some(change) }.below(&change.folder, None, &|_| false)
}

struct Search<'a> {
    tree: &'a Tree<'a>,
    /// The paths that need no warning.
    read: HashSet<String>,
    change: Option<&'a Change>,
}

/// Why a file is not read, and what to do about it.
struct Reason {
    why: String,
    fix: String,
}

fn reason(why: impl Into<String>, fix: impl Into<String>) -> Reason {
    Reason { why: why.into(), fix: fix.into() }
}

impl Search<'_> {
    /// `link` is the linked folder through which `folder` was reached, if any.
    fn below(
        &self,
        folder: &str,
        link: Option<&str>,
        is_skipped: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Finding>, Error> {
        let mut findings = Vec::new();
        for (entry, kind) in self.tree.view.list_unfenced(folder)? {
            if is_skipped(&entry) || self.read.contains(&entry) {
                continue;
            }
            let name = path::split(&entry).1;
            let closed = match kind {
                Kind::Folder | Kind::LinkedFolder if name == "node_modules" => None,
                Kind::Folder if self.has_broken_name(&entry) => Some(not_utf8()),
                // A link within a link is not followed, so that a loop of links ends.
                Kind::LinkedFolder if link.is_some() => None,
                Kind::Folder | Kind::LinkedFolder => {
                    // OpenSpec follows a link at these two places, and at no other.
                    let is_link = kind == Kind::LinkedFolder
                        && ![&self.tree.root.specs, &self.tree.root.changes].contains(&&entry);
                    match self.below(&entry, link.or(is_link.then_some(&entry)), is_skipped) {
                        Ok(found) => findings.extend(found),
                        Err(error) if self.may_hold_specs(&entry) => {
                            let reason = reason(error.to_string(), "make it a readable folder");
                            findings.push(finding(&entry, "may hold specs or deltas", reason));
                        }
                        Err(_) => {}
                    }
                    None
                }
                Kind::Other if !name.contains('.') => Some(reason(
                    "it is a link that is broken, absolute or leaves the project",
                    "put the folder itself here",
                )),
                Kind::File | Kind::Other => {
                    findings.extend(self.file(&entry, link));
                    None
                }
            };
            if let Some(reason) = closed
                && self.may_hold_specs(&entry)
            {
                findings.push(finding(&entry, "may hold specs or deltas", reason));
            }
        }
        Ok(findings)
    }

    fn file(&self, file: &str, link: Option<&str>) -> Option<Finding> {
        let name = path::split(file).1.to_lowercase();
        let (stem, ending) = name.rsplit_once('.').unwrap_or((&name, ""));
        let view = self.tree.view;
        if !TEXT_ENDINGS.contains(&ending) {
            return None;
        }
        // A link to a file that is read under its real name needs no warning.
        if view.real_path(file).is_some_and(|real| real != file && self.is_read(&real, link)) {
            return None;
        }
        let is_among_specs = self.is_among_specs(file);
        let is_named_like_one = ["spec", "specs", "delta"].contains(&stem);
        let looks_like_one = match view.peek_bytes(file) {
            _ if is_among_specs && stem == "spec" => true,
            Ok(Some(bytes)) => {
                let is_note = NOTES.contains(&stem);
                let is_expected = !is_note && (is_among_specs || is_named_like_one);
                self.has_requirements(&bytes, is_expected)
            }
            // The content cannot be read, so judge the file by its name.
            Ok(None) | Err(_) => {
                let is_beside_spec =
                    self.read.contains(&format!("{}/spec.md", path::split(file).0));
                let is_only_page = ending == "md" && !is_beside_spec && !NOTES.contains(&stem);
                is_named_like_one || (is_among_specs && is_only_page)
            }
        };
        let noun = if path::within(&self.tree.root.changes, file) { "a delta" } else { "a spec" };
        looks_like_one
            .then(|| finding(file, &format!("looks like {noun}"), self.reason(file, link)))
    }

    fn is_read(&self, real: &str, link: Option<&str>) -> bool {
        // A link to another active change, or to an archived one, adds nothing to check.
        let is_other_change =
            self.change.is_none() && link.is_some() && path::within(&self.tree.root.changes, real);
        is_other_change || self.read.contains(real)
    }

    /// Whether the text has the sections of a spec or a delta. If `is_expected` says that the file
    /// is likely to be one, a single requirement is enough. Fenced examples never count.
    fn has_requirements(&self, bytes: &[u8], is_expected: bool) -> bool {
        let words = self.tree.words;
        let page = Arc::new(MarkdownFile::new("", &Decoded::new(bytes).text));
        let delta = Delta::parse("", page.clone(), words);
        if !delta.is_empty() {
            return true;
        }
        let mut lines = delta.page.unfenced(delta.page.all());
        lines.any(|(_, line)| words.header_name(line).is_some())
            && (is_expected
                || Spec::parse(page, words).blocks.iter().any(|block| block.has_scenario()))
    }

    /// Whether `entry` is in `openspec/specs`, or in the `specs` of a change.
    fn is_among_specs(&self, entry: &str) -> bool {
        let in_change =
            path::below(&self.tree.root.changes, entry).and_then(|rest| rest.split_once('/'));
        path::within(&self.tree.root.specs, entry)
            || in_change.is_some_and(|(_, rest)| path::within("specs", rest))
    }

    fn may_hold_specs(&self, folder: &str) -> bool {
        self.is_among_specs(folder) || path::split(folder).0 == self.tree.root.changes
    }

    /// A name that is not UTF-8 is listed with replacement characters, under which nothing exists.
    fn has_broken_name(&self, entry: &str) -> bool {
        entry.contains('\u{fffd}') && !self.tree.view.exists(entry)
    }

    fn reason(&self, file: &str, link: Option<&str>) -> Reason {
        let (folder, name) = path::split(file);
        let Root { specs, changes, .. } = self.tree.root;
        let home = match path::below(changes, file).map(|rest| rest.split_once('/')) {
            Some(Some((id, _))) => format!("{changes}/{id}/specs"),
            Some(None) => format!("{changes}/ID/specs"),
            None => specs.clone(),
        };
        let move_it = format!(
            "move it to {home}/CAPABILITY/spec.md; if it is only an example, put it in a code fence"
        );
        if let Some(link) = link {
            let why = format!("`{link}` is a link, and OpenSpec does not enter linked folders");
            return reason(why, "put the folder itself there");
        }
        if self.has_broken_name(file) {
            return not_utf8();
        }
        let in_root = path::below(&self.tree.root.folder, file).unwrap_or(file);
        if let Some(hidden) = in_root.split('/').find(|segment| segment.starts_with('.')) {
            return reason(format!("the name `{hidden}` starts with a dot"), "rename it");
        }
        if path::below(&home, folder).is_none() {
            return reason(format!("it is not in a folder below `{home}`"), move_it);
        }
        if name != "spec.md" && name.eq_ignore_ascii_case("spec.md") {
            return reason("its name is in the wrong letter case", "rename it to `spec.md`");
        }
        if name != "spec.md" {
            return reason("its name is not `spec.md`", move_it);
        }
        // The path policy may deny a folder above the file, and not the file itself.
        for one in path::upwards(file).take_while(|one| !one.is_empty()) {
            if let Err(Error::Fenced { what, .. }) = self.tree.view.check_read(one) {
                let fix = "rename it, change git's ignore rules, or add it to `permissions.read` \
                           in specloom.yaml";
                return reason(format!("`{one}` is {what}"), fix);
            }
        }
        reason("its folder cannot be listed", move_it)
    }
}

fn not_utf8() -> Reason {
    reason("its name is not UTF-8", "rename it")
}

fn finding(entry: &str, likeness: &str, Reason { why, fix }: Reason) -> Finding {
    let message = format!("this {likeness}, but is not read: {why}");
    audit::UNREAD_FILE.finding(message).at(entry, Some(1)).hint(fix)
}
