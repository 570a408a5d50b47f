//! A model that has followed any edits equals one that is read afresh, and so do the findings.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::adr;
use crate::config::Config;
use crate::openspec::{Root, audit, validate};
use crate::workspace::scratch::Scratch;
use crate::workspace::{FactCache, PathPolicy, ProjectFs, ReadTask, Workspace, WriteTarget};

/// Longer than a tick of the clock that gives files their times.
const SETTLING_TIME: Duration = Duration::from_millis(25);

const FILES: [&str; 18] = [
    "openspec/specs/a/spec.md",
    "openspec/specs/b/spec.md",
    "openspec/specs/b/other.md",
    "openspec/changes/x/specs/a/spec.md",
    "openspec/changes/x/tasks.md",
    "openspec/changes/x/.openspec.yaml",
    "openspec/changes/y/specs/a/spec.md",
    "openspec/changes/y/proposal.md",
    "openspec/changes/archive/2020-01-02-z/specs/a/spec.md",
    "openspec/config.yaml",
    "openspec/.gitignore",
    "docs/adr/0001-one.md",
    "docs/adr/0002-two.md",
    "src/decisions/0001-one.md",
    "src/openspec/specs/a/spec.md",
    "src/openspec/changes/x/specs/a/spec.md",
    "src/openspec/changes/x/tasks.md",
    "src/openspec/config.yaml",
];
const FOLDERS: [&str; 7] = [
    "openspec/specs/a",
    "openspec/specs/c",
    "openspec/changes/x",
    "openspec/changes/w",
    "openspec/changes/archive/2020-01-03-x",
    "docs/adr",
    "elsewhere",
];

#[derive(Debug, Clone)]
enum Edit {
    /// The number picks one of the texts that suit the file.
    Write(&'static str, usize),
    Delete(&'static str),
    Move(&'static str, &'static str),
    /// Moves a file or a folder, and leaves a link to it in its place.
    Link(&'static str, &'static str),
    Commit,
}

fn edit() -> impl Strategy<Value = Edit> {
    let (file, folder) = (|| select(&FILES[..]), || select(&FOLDERS[..]));
    prop_oneof![
        8 => (file(), 0..12usize).prop_map(|(file, text)| Edit::Write(file, text)),
        1 => file().prop_map(Edit::Delete),
        1 => (folder(), folder()).prop_map(|(from, to)| Edit::Move(from, to)),
        1 => (folder(), folder()).prop_map(|(from, to)| Edit::Link(from, to)),
        1 => (file(), Just("docs/moved.md")).prop_map(|(from, to)| Edit::Link(from, to)),
        1 => Just(Edit::Commit),
    ]
}

/// Many of the texts have the same length, so that only its time shows that a file has changed.
fn text_for(file: &str, number: usize) -> String {
    let name = ["A", "A", "a", "B"][number % 4];
    let block =
        format!("### Requirement: {name}\nIt SHALL do {}.\n#### Scenario: S\n- x\n", number % 3);
    let operation = ["MODIFIED", "MODIFIED", "ADDED"][number / 4];
    match file.rsplit('/').next().unwrap() {
        "tasks.md" => format!("## 1. Work\n- [{}] 1.{} Do\n", ["x", " "][number % 2], number / 2),
        ".openspec.yaml" => format!("schema: spec-driven\ncreated: 2020-01-0{}\n", number % 4),
        "config.yaml" => format!("schema: {}\n", ["spec-driven", "spec-drivel"][number % 2]),
        ".gitignore" => ["y/\n", "b/\n", "#/\n"][number % 3].to_owned(),
        _ if file.contains("/changes/") => format!("## {operation} Requirements\r\n{block}"),
        _ if file.starts_with("openspec") => format!("## Purpose\nP\n## Requirements\n{block}"),
        _ => format!("# 1. {name}\n\n## Status\n\nSuperseded by [2](000{}-two.md)\n", number % 3),
    }
}

/// An edit that does not fit the project as it is, such as a move of nothing, does nothing.
fn apply(project: &Scratch, edit: &Edit) {
    let make_room = |path: &str| fs::create_dir_all(project.path(path).parent().unwrap());
    let rename = |from: &str, to: &str| {
        make_room(to).and_then(|()| fs::rename(project.path(from), project.path(to)))
    };
    let _ = match *edit {
        Edit::Write(file, number) => {
            make_room(file).and_then(|()| fs::write(project.path(file), text_for(file, number)))
        }
        Edit::Delete(file) => fs::remove_file(project.path(file)),
        Edit::Move(from, to) => rename(from, to),
        Edit::Link(from, to) => rename(from, to).and_then(|()| {
            std::os::unix::fs::symlink(
                crate::workspace::path::relative(from, to),
                project.path(from),
            )
        }),
        Edit::Commit => {
            project.git("add --all");
            project.git("commit --quiet --allow-empty --message edit");
            Ok(())
        }
    };
}

/// A step's view in a new run on `disk`, which has these `facts`.
fn step_view(disk: ProjectFs, facts: &Arc<FactCache>) -> Arc<View> {
    let disk = Arc::new(disk.with_facts(facts.clone()));
    let fence = Arc::new(PathPolicy::new(&Config::default(), &[]).unwrap());
    View::new(&Workspace::new(disk, fence, WriteTarget::OnDisk), None)
}

fn in_a_run<T>(disk: ProjectFs, facts: &Arc<FactCache>, work: impl FnOnce(&View) -> T) -> T {
    let task = ReadTask::new(&step_view(disk, facts), false);
    task.job(work)()
}

fn long_lived() -> Arc<FactCache> {
    let facts = FactCache::trusting_after(SETTLING_TIME);
    facts.make_long_lived();
    Arc::new(facts)
}

/// The nodes and the findings, one to a line.
fn describe(view: &View) -> Vec<String> {
    let config = Config::default();
    let mut lines = match ProjectModel::read(view, &config) {
        Ok(model) => {
            let line = |node: &Node| format!("{} {:?} {}", node.id, node.range(), node.text());
            model
                .nodes()
                .map(line)
                .chain(model.gaps.iter().map(|(_, cause)| cause.clone()))
                .collect()
        }
        Err(error) => vec![error.to_string()],
    };
    let check = || -> Result<_, Error> {
        let options = audit::Options {
            only: None,
            after_validate: false,
            findings_only: false,
            with_fixes: true,
        };
        let mut findings = Vec::new();
        for tree in Roots::find(view, &config)?.every()? {
            findings.extend(audit::audit(&tree, options)?.findings);
            findings.extend(tree.changes()?.iter().flat_map(|one| validate::change(&tree, one)));
            findings.extend(tree.spec_names()?.iter().flat_map(|id| validate::spec(&tree, id)));
        }
        Ok(findings)
    };
    match check() {
        Ok(findings) => lines.extend(findings.iter().map(|finding| format!("{finding:?}"))),
        Err(error) => lines.push(error.to_string()),
    }
    lines.extend(
        adr::lint(view, &Log::whole(view, &Config::default()))
            .iter()
            .map(|finding| format!("{finding:?}")),
    );
    lines
}

fn sound_project() -> Scratch {
    let project = Scratch::with(&[]);
    for (file, number) in [(0, 0), (3, 1), (4, 1), (8, 5), (11, 2)] {
        project.write(FILES[file], &text_for(FILES[file], number));
    }
    project.commit();
    project
}

#[test]
fn an_updated_model_equals_a_fresh_one() {
    let rounds = vec((vec(edit(), 1..3), any::<bool>()), 1..8);
    proptest!(ProptestConfig::with_cases(40), |(rounds in rounds)| {
        let project = sound_project();
        let facts = long_lived();
        for (edits, waits) in &rounds {
            // After a wait the stamps are trusted, and without one the files are read again.
            if *waits {
                std::thread::sleep(2 * SETTLING_TIME);
            }
            in_a_run(project.open(""), &facts, describe);
            for edit in edits {
                apply(&project, edit);
            }
            let fresh = in_a_run(project.open(""), &Arc::default(), describe);
            prop_assert_eq!(in_a_run(project.open(""), &facts, describe), fresh);
        }
    });
}

#[test]
fn a_model_that_is_updated_for_unsaved_text_equals_a_fresh_one() {
    let unsaved = vec((proptest::sample::select(&FILES[..]), 0..8usize), 0..3);
    proptest!(ProptestConfig::with_cases(40), |(rounds in vec((unsaved, vec(edit(), 0..2)), 1..8))| {
        let (project, facts) = (sound_project(), long_lived());
        for (unsaved, edits) in &rounds {
            edits.iter().for_each(|edit| apply(&project, edit));
            std::thread::sleep(2 * SETTLING_TIME);
            let texts = unsaved.iter().map(|(file, number)| (file.to_string(), Some(text_for(file, *number))));
            let open = || project.open("").with_overlay(texts.clone());
            let (Ok(one), Ok(other)) = (open(), open()) else { continue };
            prop_assert_eq!(in_a_run(one, &facts, describe), in_a_run(other, &Arc::default(), describe));
        }
    });
}

#[test]
fn an_edit_leaves_the_facts_of_other_files_as_they_are() {
    let project = sound_project();
    let (facts, config) = (long_lived(), Config::default());
    let read = || {
        in_a_run(project.open(""), &facts, |view| {
            let root = Root::of("");
            let tree = Tree::open(view, &root, &config.openspec).unwrap();
            (
                tree.spec("a").unwrap().unwrap(),
                tree.change("x").unwrap(),
                Log::whole(view, &Config::default()),
            )
        })
    };
    let (spec, change, log) = read();
    apply(&project, &Edit::Write(FILES[0], 1));
    let (new_spec, new_change, new_log) = read();
    assert!(!Arc::ptr_eq(&spec, &new_spec));
    assert!(Arc::ptr_eq(&change, &new_change) && Arc::ptr_eq(&log, &new_log));
}

#[test]
fn a_link_to_the_same_text_outdates_a_fact() {
    let project = sound_project();
    project.write(".gitignore", "hidden/\n");
    let facts = long_lived();
    std::thread::sleep(2 * SETTLING_TIME);
    in_a_run(project.open(""), &facts, describe);
    apply(&project, &Edit::Link(FILES[0], "hidden/spec.md"));
    let lines = in_a_run(project.open(""), &facts, describe);
    assert!(lines[0].contains("is ignored by git"), "{lines:?}");
}

#[test]
fn a_cancelled_run_leaves_no_fact_behind() {
    let project = sound_project();
    let facts = long_lived();
    let task = ReadTask::new(&step_view(project.open(""), &facts), false);
    let job = task.job(|view| Log::whole(view, &Config::default()).records().count());
    drop(task);
    assert_eq!(job(), 0);
    assert_eq!(
        in_a_run(project.open(""), &facts, |view| Log::whole(view, &Config::default())
            .records()
            .count()),
        1
    );
}

#[test]
fn unsaved_text_gives_the_model_that_saving_it_would() {
    let project = sound_project();
    let (facts, config) = (long_lived(), Config::default());
    let ids = |view: &View| {
        let model = ProjectModel::read(view, &config).unwrap();
        model.nodes().map(|node| (node.id.clone(), node.range())).collect::<Vec<_>>()
    };
    let saved = in_a_run(project.open(""), &facts, ids);
    let texts = [(FILES[0].to_owned(), Some(text_for(FILES[0], 3)))];
    let unsaved = in_a_run(project.open("").with_overlay(texts).unwrap(), &facts, ids);
    assert_eq!(in_a_run(project.open(""), &facts, ids), saved);
    apply(&project, &Edit::Write(FILES[0], 3));
    assert_eq!(in_a_run(project.open(""), &facts, ids), unsaved);
    assert_ne!(saved, unsaved);
}
