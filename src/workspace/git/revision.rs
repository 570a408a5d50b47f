//! Lists the files of any commit, so that a run can read the project as it was then.

use std::path::Path;

use super::stored_files::{Listing, StoredFiles};
use super::{commit_of, empty_tree, line, prefix, text};
use crate::workspace::{ProjectFs, path};

impl ProjectFs {
    /// All reads go to the commit that `revision` names from here on. As under `--staged`, a file
    /// can be replaced only if it is the same on the disk. Git's filters, and the list of tracked
    /// files that ignore rules spare, are still those of the working tree.
    pub fn at_revision(mut self, revision: &str) -> Result<Self, String> {
        self.files = Box::new(StoredFiles::of_revision(self.repository(), revision)?);
        self.is_revision = true;
        Ok(self)
    }

    /// The same project at a commit. Files that have not changed since are not parsed again.
    pub fn beside_at(&self, revision: &str) -> Result<Self, String> {
        let opened = Self::open(self.root()).map_err(|cause| cause.to_string())?;
        opened.with_facts(self.facts.clone()).at_revision(revision)
    }
}

impl StoredFiles {
    fn of_revision(root: &Path, revision: &str) -> Result<Self, String> {
        // For `^HEAD`, which excludes a commit, git gives the hash with its `^`.
        let commit = commit_of(root, revision).filter(|hash| !hash.starts_with('^'));
        let Some(commit) = commit else {
            // If git cannot be asked at all, that is the error.
            line(root, &["rev-parse", "--git-dir"])?;
            if revision == empty_tree(root)? {
                return Ok(Self::empty(root, Listing::Revision));
            }
            return Err(format!(
                "there is no commit or branch `{revision}`; check the name, or fetch it"
            ));
        };
        if let Some(path) = obstacle(root, &commit)? {
            return Err(format!(
                "in `{revision}`, `{path}` is a submodule, a link or a file, and not a folder that \
                 holds this project"
            ));
        }
        let mut files = Self::empty(root, Listing::Revision);
        // Git lists only what lies below `root`, and gives the paths from there.
        for row in text(root, &["ls-tree", "-r", "-z", &commit])?.split_terminator('\0') {
            let unknown = || format!("git listed `{row}` in `{revision}`, which is not a file");
            let (head, path) = row.split_once('\t').ok_or_else(unknown)?;
            let [mode, _, blob] = head.split(' ').collect::<Vec<_>>()[..] else {
                return Err(unknown());
            };
            files.add(path, mode, blob);
        }
        Ok(files)
    }
}

/// What `commit` has in the place of the project's folder, or of one above it, if that is no folder.
/// Git would list no files there, as if the project had been empty.
fn obstacle(root: &Path, commit: &str) -> Result<Option<String>, String> {
    for folder in path::upwards(&prefix(root)).filter(|folder| !folder.is_empty()) {
        let row = text(root, &["ls-tree", "--full-tree", commit, "--", folder])?;
        match row.split(' ').nth(1) {
            Some("tree") => break,
            Some(_) => return Ok(Some(folder.to_owned())),
            None => {}
        }
    }
    Ok(None)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use crate::workspace::scratch::{Scratch, listing, text};
    use crate::workspace::{Error, Kind};

    #[test]
    fn files_are_read_as_they_were_committed() {
        let scratch = Scratch::with(&[("a.md", "first"), ("docs/é b.md", "b"), ("empty", "")]);
        scratch.commit();
        scratch.git("tag -a old -m old");
        scratch.git("rm -q -r docs");
        scratch.write("a.md", "second");
        scratch.commit();
        scratch.write("a.md", "edited");
        scratch.write("new.md", "untracked");

        for revision in ["old", "HEAD~1"] {
            let then = scratch.open("").at_revision(revision).unwrap();
            assert_eq!(listing(&then, ""), "a.md:File docs:Folder empty:File");
            assert_eq!(text(&then, "a.md").as_deref(), Some("first"));
            assert_eq!(text(&then, "docs/é b.md").as_deref(), Some("b"));
            assert_eq!(text(&then, "empty").as_deref(), Some(""));
            assert_eq!(text(&then, "new.md"), None);
            assert_eq!(then.kind("a.md").unwrap(), Some((Kind::File, 5)));
            assert!(matches!(then.read("docs"), Err(Error::NotAFile(_))));
            assert_eq!(then.files.stamp("a.md"), None);
        }
        let head = scratch.open("").at_revision("HEAD").unwrap();
        assert_eq!(text(&head, "a.md").as_deref(), Some("second"));
    }

    #[test]
    fn links_are_followed_within_the_commit() {
        let scratch = Scratch::with(&[("docs/a.md", "committed")]);
        for (link, target) in [
            ("file", "docs/a.md"),
            ("folder", "docs"),
            ("broken", "later.md"),
            ("outer", "../a.md"),
            ("circle", "circle"),
        ] {
            scratch.link(link, target);
        }
        scratch.commit();
        scratch.write("docs/a.md", "edited");
        scratch.write("later.md", "untracked");

        let head = scratch.open("").at_revision("HEAD").unwrap();
        assert_eq!(
            listing(&head, ""),
            "broken:Other circle:Other docs:Folder file:File folder:LinkedFolder outer:Other"
        );
        for path in ["file", "folder/a.md"] {
            assert_eq!(text(&head, path).as_deref(), Some("committed"));
        }
        for path in ["broken", "outer", "circle"] {
            assert!(matches!(head.resolve(path), Err(Error::BadLink(_))), "{path}");
        }
    }

    #[test]
    fn a_submodule_is_listed_and_cannot_be_entered() {
        let scratch = Scratch::with(&[("a.md", "a")]);
        scratch.commit();
        scratch.git(&format!("update-index --add --cacheinfo 160000,{},module", "1".repeat(40)));
        scratch.git("commit -q -m module");
        let head = scratch.open("").at_revision("HEAD").unwrap();
        assert_eq!(listing(&head, ""), "a.md:File module:LinkedFolder");
        assert!(matches!(head.resolve("module/a.md"), Err(Error::SubmoduleInRevision(_))));

        scratch.git("rm -q --cached module");
        scratch.write("module/inner/a.md", "a");
        scratch.commit();
        for folder in ["module", "module/inner"] {
            let refusal = scratch.open(folder).at_revision("HEAD~1").err().unwrap();
            assert!(refusal.contains("`module` is a submodule"), "{refusal}");
        }
    }

    #[test]
    fn a_project_in_a_subfolder_sees_only_its_own_files() {
        let scratch = Scratch::with(&[("top.md", "top")]);
        scratch.commit();
        scratch.write("apps/shop/docs/a.md", "a");
        scratch.link("apps/shop/up", "../../top.md");
        scratch.commit();
        let head = scratch.open("apps/shop").at_revision("HEAD").unwrap();
        assert_eq!(listing(&head, ""), "docs:Folder up:Other");
        assert_eq!(text(&head, "docs/a.md").as_deref(), Some("a"));
        let before_it_began = scratch.open("apps/shop").at_revision("HEAD~1").unwrap();
        assert_eq!(listing(&before_it_began, ""), "");
    }

    #[test]
    fn what_names_no_commit_is_refused() {
        let scratch = Scratch::with(&[("a.md", "a")]);
        scratch.commit();
        for revision in ["nope", "", "HEAD~9", "HEAD:a.md", "HEAD..HEAD", "^HEAD", "-h", "--all"] {
            let refusal = scratch.open("").at_revision(revision).err().unwrap();
            assert!(refusal.starts_with("there is no commit or branch"), "{revision}: {refusal}");
        }
        scratch.git("update-ref refs/heads/-x HEAD");
        assert_eq!(listing(&scratch.open("").at_revision("-x").unwrap(), ""), "a.md:File");
    }
}
