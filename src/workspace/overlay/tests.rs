use std::fs;

use proptest::collection::btree_map;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::workspace::scratch::{Scratch, listing, text};

fn overlaid(project: ProjectFs, texts: &[(&str, Option<&str>)]) -> Result<ProjectFs, Error> {
    project.with_overlay(texts.iter().map(|(path, text)| ((*path).into(), text.map(Into::into))))
}

fn saved() -> Scratch {
    let scratch = Scratch::with(&[("a", "saved"), ("docs/b", "saved"), ("docs/c", "saved")]);
    scratch.link("to-a", "a");
    scratch.link("to-docs", "docs");
    scratch
}

/// All that can be learnt of `path`.
fn facts(project: &ProjectFs, path: &str) -> String {
    let real = match project.resolve(path) {
        Ok(real) => real,
        Err(error) => return error.to_string(),
    };
    let (kind, content) = (project.kind(&real), project.read(&real));
    let is_held = real.is_empty() || project.files.holds(&real);
    let size = project.files.size(path);
    format!("{real} {kind:?} {content:?} {is_held} {size} {}", listing(project, &real))
}

const EDITED: &[&str] = &["a", "docs/b", "to-docs/c", "docs/d", "docs-e", "new/deep/f"];
const OTHERS: &[&str] = &["", "docs", "docs/c", "new", "new/deep", "to-a", "to-docs", "to-docs/d"];

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn an_overlay_looks_like_the_files_once_it_is_saved(
        edits in btree_map(select(EDITED), proptest::option::of(select(&["", "unsaved"][..])), 0..6),
    ) {
        let (before, after) = (saved(), saved());
        for (path, text) in &edits {
            match text {
                Some(text) => after.write(path, text),
                None => crate::storage::remove_file(&after.path(path)).unwrap(),
            }
        }
        let overlay = overlaid(before.open(""), &Vec::from_iter(edits)).unwrap();
        let after = after.open("");
        for path in EDITED.iter().chain(OTHERS) {
            prop_assert_eq!(facts(&overlay, path), facts(&after, path), "{}", path);
        }
    }
}

#[test]
fn a_folder_can_take_the_place_of_a_deleted_file() {
    let scratch = saved();
    let project = overlaid(scratch.open(""), &[("a/b", Some("new")), ("a", None)]).unwrap();
    assert_eq!(
        listing(&project, ""),
        "a:Folder docs:Folder to-a:LinkedFolder to-docs:LinkedFolder"
    );
    assert_eq!(text(&project, "a/b").as_deref(), Some("new"));
}

#[test]
fn what_could_not_be_saved_is_refused() {
    let scratch = saved();
    scratch.link("outer", "../outside");
    for (texts, refusal) in [
        (&[("docs", Some("x"))][..], "`docs` is not a regular file"),
        (&[("docs", None)], "`docs` is not a regular file"),
        (&[("to-a", None)], "`to-a` is not a regular file"),
        (&[("a/b", Some("x"))], "`a` is not a folder"),
        (&[("new", Some("x")), ("new/b", Some("x"))], "`new` is not a folder"),
        (&[("../a", Some("x"))], "climbs above the root"),
        (&[("outer", Some("x"))], "leads through a link"),
    ] {
        let error = overlaid(scratch.open(""), texts).err().unwrap().to_string();
        assert!(error.contains(refusal), "{error}");
    }
}

/// A folder in which every file has a stamp, however new it is.
struct Stamped(Box<dyn Files>);

impl Files for Stamped {
    fn resolve(&self, path: &str) -> Result<String, Error> {
        self.0.resolve(path)
    }
    fn holds(&self, path: &str) -> bool {
        self.0.holds(path)
    }
    fn is_link(&self, path: &str) -> bool {
        self.0.is_link(path)
    }
    fn kind(&self, real: &str) -> Result<Option<(Kind, u64)>, Error> {
        self.0.kind(real)
    }
    fn read(&self, real: &str) -> Result<Option<Vec<u8>>, Error> {
        self.0.read(real)
    }
    fn entries(&self, folder: &str) -> Result<Vec<(String, Kind)>, Error> {
        self.0.entries(folder)
    }
    fn stamp(&self, _: &str) -> Option<[u8; 32]> {
        Some([1; 32])
    }
}

#[test]
fn an_unsaved_file_has_no_stamp_under_any_of_its_names() {
    let scratch = saved();
    let mut project = scratch.open("");
    project.files = Box::new(Stamped(project.files));
    let project = overlaid(project, &[("docs/b", Some("x")), ("to-a", Some("x"))]).unwrap();
    let stamps = ["a", "to-a", "docs/b", "to-docs/b", "docs/c"].map(|one| project.files.stamp(one));
    assert_eq!(stamps, [None, None, None, None, Some([1; 32])]);
}

#[test]
fn it_lies_over_a_revision_of_a_project_in_a_subfolder() {
    let scratch = Scratch::with(&[("app/a", "committed"), ("app/b", "committed"), ("app/c", "")]);
    scratch.commit();
    scratch.git(&format!("update-index --add --cacheinfo 160000,{},app/module", "1".repeat(40)));
    scratch.git("commit -q -m module");
    scratch.write("app/b", "edited");
    let head = || scratch.open("app").at_revision("HEAD").unwrap();

    let project = overlaid(head(), &[("a", Some("unsaved")), ("c", None), ("d/e", Some(""))]);
    let project = project.unwrap();
    assert_eq!(listing(&project, ""), "a:File b:File d:Folder module:LinkedFolder");
    assert_eq!(text(&project, "a").as_deref(), Some("unsaved"));
    assert_eq!(text(&project, "b").as_deref(), Some("committed"));
    let in_submodule = overlaid(head(), &[("module/a", Some("x"))]);
    assert!(matches!(in_submodule, Err(Error::SubmoduleInRevision(_))));
}

#[test]
fn a_commit_does_not_replace_saved_text_that_the_run_has_not_seen() {
    let scratch = saved();
    let project = overlaid(scratch.open(""), &[("a", Some("unsaved"))]).unwrap();
    let updated = project.update_source("a", || Ok::<_, ()>("written".to_owned()));
    assert!(matches!(updated, Err(Error::ChangedMeanwhile(_))), "{updated:?}");
    assert_eq!(fs::read_to_string(scratch.path("a")).unwrap(), "saved");
}
