//! All the roots of a project, and finding a change or a spec among them.

use std::sync::Arc;

use super::{Change, Error, Root, Tree, store};
use crate::config::{Config, FILE_NAME};
use crate::finding::Finding;
use crate::finding::rules::openspec as rule;
use crate::layout::{Packages, ROOT};
use crate::text::date;
use crate::text::format::{nearest, quoted_list, suggest};
use crate::text::glob::Globs;
use crate::workspace::{self, View, path};

pub struct Roots<'a> {
    view: &'a View,
    config: &'a Config,
    packages: Arc<Packages>,
    /// Sorted. The top root is among them whether or not it exists, unless the config leaves it out.
    all: Vec<Member>,
}

struct Member {
    root: Root,
    /// The package's own `specloom.yaml`.
    config: Option<Config>,
}

/// A change or a spec: its root, and its name there.
type Found<'t> = (Tree<'t>, String);

impl<'a> Roots<'a> {
    pub fn find(view: &'a View, config: &'a Config) -> Result<Self, Error> {
        let packages = Packages::find(view, config);
        view.check_cancelled()?;
        let mut all = Vec::new();
        // The top root is read even where the search missed it, so that a fault in it is reported.
        let has_top = config.openspec.chosen_roots.as_ref().is_none_or(|one| one.matches(ROOT));
        if has_top {
            all.push(Member { root: Root::of(""), config: None });
        }
        for package in packages.found.iter().filter(|package| !package.is_empty()) {
            all.push(Member { root: Root::of(package), config: own_config(view, package)? });
        }
        Ok(Self { view, config, packages, all })
    }

    /// The roots that a command is about: those of the package that it was started in, or else all.
    pub fn chosen(&self) -> Result<Vec<Tree<'_>>, Error> {
        self.below(&self.config.package)
    }

    pub fn every(&self) -> Result<Vec<Tree<'_>>, Error> {
        self.below("")
    }

    /// Whether [`Roots::chosen`] leaves any out.
    pub fn is_narrowed(&self) -> bool {
        self.packages.found.iter().any(|package| !path::within(&self.config.package, package))
    }

    pub fn has_packages(&self) -> bool {
        self.all.iter().any(|member| !member.root.is_top())
    }

    pub fn exists(&self, root: &Root) -> bool {
        self.packages.found.contains(&root.package)
    }

    fn below(&self, folder: &str) -> Result<Vec<Tree<'_>>, Error> {
        let members = self.all.iter().filter(|one| path::within(folder, &one.root.package));
        members.map(|member| self.open(member)).collect()
    }

    fn open<'t>(&'t self, Member { root, config }: &'t Member) -> Result<Tree<'t>, Error> {
        let mut tree =
            Tree::open(self.view, root, &config.as_ref().unwrap_or(self.config).openspec)?;
        tree.own_rules = config.as_ref().map(|config| &config.rules);
        for outer in self.all.iter().map(|member| &member.root).filter(|_| !root.is_top()) {
            if let Some(between) = path::below(&outer.package, &root.package)
                && self.view.exists(&outer.spec_folder(between))
            {
                tree.rival_specs.push(outer.spec_folder(between));
            }
        }
        Ok(tree)
    }

    /// The active change with this id, name or path.
    pub fn change(&self, written: &str) -> Result<(Tree<'_>, Arc<Change>), Error> {
        let (tree, name) = self.look_up(Sought::Change, written)?;
        let change = tree.change(&name)?;
        Ok((tree, change))
    }

    /// The latest folder of the archive for a change with this id, unless one is still active.
    pub fn archived_folder(&self, written: &str) -> Option<String> {
        let (tree, name) = self.place_of_change(written).ok()?;
        if tree.change_names().ok()?.contains(&name) {
            return None;
        }
        let folders = tree.folders_in(&tree.root.archive).ok()?;
        let latest = folders.iter().filter(|folder| date::without_date(folder) == name).max()?;
        Some(path::join(&tree.root.archive, latest))
    }

    /// The spec with this id, name or path.
    pub fn spec(&self, written: &str) -> Result<Found<'_>, Error> {
        self.look_up(Sought::Spec, written)
    }

    /// Where the change is, or else where it would be created. A name given inside a package means a
    /// change of that package.
    pub fn place_of_change(&self, written: &str) -> Result<Found<'_>, Error> {
        match self.search(Sought::Change, written, self.chosen()?)? {
            Some(found) => Ok(found),
            None => self.place_of_new_change(written),
        }
    }

    pub fn place_of_new_change(&self, written: &str) -> Result<Found<'_>, Error> {
        let written = written.trim_end_matches('/');
        if written.contains('/') {
            for member in &self.all {
                let name = member.root.name_in(&member.root.changes, written);
                if let Some(name) = name.filter(|name| !name.contains('/')) {
                    return Ok((self.open(member)?, name.to_owned()));
                }
            }
            let (package, name) = path::split(written);
            let ids = self.all.iter().map(|member| member.root.id(name));
            return Err(format!(
                "`{written}` cannot be a change's id, as `{package}` is no package with an `openspec` folder; {}",
                suggest(written, ids)
            )
            .into());
        }
        let mut trees = self.chosen()?;
        if trees.iter().any(|tree| self.exists(tree.root)) {
            trees.retain(|tree| self.exists(tree.root));
        }
        let own = trees.iter().position(|tree| tree.root.package == self.config.package);
        if let Some(index) = own.or((trees.len() == 1).then_some(0)) {
            return Ok((trees.swap_remove(index), written.to_owned()));
        }
        let ids: Vec<String> = trees.iter().map(|tree| tree.root.id(written)).collect();
        if ids.is_empty() {
            return Err(format!("`openspec.roots` in {FILE_NAME} matches no root").into());
        }
        Err(format!("say which root `{written}` belongs to, with one of {}", quoted_list(&ids))
            .into())
    }

    fn look_up(&self, sought: Sought, written: &str) -> Result<Found<'_>, Error> {
        if let Some(found) = self.search(sought, written, self.every()?)? {
            return Ok(found);
        }
        let mut ids = Vec::new();
        let mut remarks = String::new();
        for tree in self.every()? {
            let start =
                if tree.root.is_top() && !self.config.package.is_empty() { "./" } else { "" };
            let names = sought.names(&tree)?;
            ids.extend(names.iter().map(|name| format!("{start}{}", sought.id(&tree, name))));
            if let Some(store) = store::in_place_of(&tree) {
                remarks += &format!("; the store `{store}` is not read");
            }
        }
        let written = written.trim_end_matches('/');
        let written = path::below("openspec/changes", written).unwrap_or(written);
        // A slip in a name is likelier than one in a package's path.
        let names = ids.iter().map(|id| path::split(id).1).filter(|_| self.has_packages());
        let advice = match nearest(written, names) {
            Some(name) => {
                let meant: Vec<&String> =
                    ids.iter().filter(|id| path::split(id).1 == name).collect();
                format!("did you mean {}?", quoted_list(&meant))
            }
            None => suggest(written, &ids),
        };
        Err(format!("there is no {} `{written}`; {advice}{remarks}", sought.noun()).into())
    }

    /// A name in the package that the command was started in comes first, then a full id, and then a
    /// name that only one of the chosen roots has. So a name never leads out of that package.
    fn search<'t>(
        &self,
        sought: Sought,
        written: &str,
        trees: Vec<Tree<'t>>,
    ) -> Result<Option<Found<'t>>, Error> {
        let written = written.trim_end_matches('/');
        let (mut by_id, mut by_name) = (None, Vec::new());
        for tree in trees {
            let names = sought.names(&tree)?;
            let has = |name: &str| names.iter().any(|known| known == name);
            let root = tree.root;
            if root.package == self.config.package {
                let folder = path::below(&root.package, sought.parent(root)).unwrap_or_default();
                let name = path::below(folder, written).unwrap_or(written);
                if has(name) {
                    return Ok(Some((tree, name.to_owned())));
                }
            }
            let is_chosen = path::within(&self.config.package, &root.package);
            // The top root's ids are bare names, which from inside a package need a `./`.
            if !is_chosen && root.is_top() && !written.starts_with("./") {
                continue;
            }
            match tree.root.name_in(sought.parent(tree.root), written).filter(|name| has(name)) {
                Some(name) => by_id = by_id.or(Some((tree, name.to_owned()))),
                None if is_chosen && has(written) => by_name.push(tree),
                None => {}
            }
        }
        if by_id.is_none() && by_name.len() > 1 {
            let ids: Vec<String> = by_name.iter().map(|tree| sought.id(tree, written)).collect();
            let (noun, ids) = (sought.noun(), quoted_list(&ids));
            return Err(
                format!("several roots have a {noun} `{written}`; give one of {ids}").into()
            );
        }
        Ok(by_id.or_else(|| Some((by_name.pop()?, written.to_owned()))))
    }

    /// Takes a package's own rules into account for findings about its decision records, and drops
    /// those of the packages that a command is not about. No level rises, as a run from the top never
    /// used to be bound by a package's rules.
    pub fn sift(&self, findings: &mut Vec<Finding>) {
        let chosen = &self.config.package;
        findings.retain_mut(|finding| {
            let Some(file) = finding.path.clone() else { return true };
            let holders = self.all.iter().filter(|one| path::within(&one.root.package, &file));
            let Some(Member { root, config }) = holders.max_by_key(|one| one.root.package.len())
            else {
                return true;
            };
            let inside = path::below(&root.package, &file);
            let own = config.as_ref().and_then(|config| config.rules.chosen_level(finding, inside));
            if let Some(Some(level)) = own {
                finding.level = finding.level.min(level);
            }
            own != Some(None)
                && (path::within(chosen, &root.package) || path::within(&root.package, chosen))
        });
    }

    /// Warnings of what may hold specs and is not read. `trees` are the roots that are.
    pub fn unread(&self, trees: &[Tree]) -> Vec<Finding> {
        let mut findings = Vec::new();
        for tree in trees {
            let mut stores = store::unread(tree);
            tree.apply_own_rules(&mut stores);
            findings.extend(stores);
        }
        for (folder, cause) in &self.packages.unlisted {
            let message = format!("this folder may hold specs, but is not read: {cause}");
            let finding = rule::UNREAD_ROOT.finding(message).at(path::or_dot(folder), None);
            findings.push(finding.hint("make it a readable folder, or have git ignore all of it"));
        }
        let settings = &self.config.openspec;
        let Some((written, globs)) = settings.roots.as_ref().zip(settings.chosen_roots.as_ref())
        else {
            return findings;
        };
        let of_config = |message: String| rule::UNREAD_ROOT.finding(message).at(FILE_NAME, None);
        for (written, pattern) in written.iter().zip(globs.patterns()) {
            let glob = Globs::new([pattern]).unwrap_or_default();
            if !self.packages.found.iter().any(|package| glob.matches(&path::join(package, ROOT))) {
                let finding = of_config(format!("`{written}` in `openspec.roots` matches no root"));
                let hint = "a root is an `openspec` folder that git does not ignore, with `specs`, \
                            `changes` or `config.yaml` in it";
                findings.push(finding.about(written).hint(hint));
            }
        }
        if !globs.matches(ROOT) && self.view.exists(ROOT) {
            let finding = of_config("`openspec.roots` leaves out the top root, `openspec`".into());
            findings.push(finding.hint("add `.` to the list, or turn this rule off"));
        }
        findings
    }
}

fn own_config(view: &View, package: &str) -> Result<Option<Config>, Error> {
    let source = match view.source(&path::join(package, FILE_NAME)) {
        Err(workspace::Error::NotFound(_) | workspace::Error::Fenced { .. }) => return Ok(None),
        source => source?,
    };
    Config::parse(&source).map(Some).map_err(|findings| {
        let faults: Vec<String> = findings.iter().map(Finding::as_text).collect();
        format!("the config of the package `{package}` is invalid\n{}", faults.join("\n")).into()
    })
}

#[derive(Clone, Copy)]
enum Sought {
    Change,
    Spec,
}

impl Sought {
    fn noun(self) -> &'static str {
        match self {
            Self::Change => "change",
            Self::Spec => "spec",
        }
    }

    fn parent(self, root: &Root) -> &str {
        match self {
            Self::Change => &root.changes,
            Self::Spec => &root.specs,
        }
    }

    fn names(self, tree: &Tree) -> Result<Vec<String>, workspace::Error> {
        match self {
            Self::Change => tree.change_names(),
            Self::Spec => tree.spec_names(),
        }
    }

    fn id(self, tree: &Tree, name: &str) -> String {
        match self {
            Self::Change => tree.root.id(name),
            Self::Spec => tree.spec_id(name),
        }
    }
}
