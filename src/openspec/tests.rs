//! Property tests.

use std::cell::Cell;
use std::sync::Arc;

use proptest::array::{uniform3, uniform6, uniform8};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::archive::merge::merge;
use super::archive::{self, Allow};
use super::fuzz::errors;
use super::parse::{Delta, Keywords, MarkdownFile, Spec};
use super::{Root, Tree, artifacts, audit, validate};
use crate::config::{Config, OpenSpecConfig};
use crate::finding::Level;
use crate::text::arbitrary::joined;
use crate::workspace::{PathPolicy, ProjectFs, Transaction, Workspace, WriteTarget};

#[rustfmt::skip]
pub(super) const PIECES: [&str; 44] = [
    "\n", "\n", "\n", "\n\n", "\r", "\r\n", " ", "\t", "\u{3000}", "\u{feff}", "é", "設", "#", "## ", "### ",
    "\n## Purpose\n", "\n## Requirements\n", "\n### Requirement: A\n", "\n### Requirement: B\n",
    "\n#### Scenario: S\nx\n", "\n## ADDED Requirements\n", "\n## MODIFIED Requirements\n",
    "\n## REMOVED Requirements\n", "\n## RENAMED Requirements\n", "\n- FROM: ", "\n- TO: ",
    "### Requirement:", "SHALL", "`", "\n```", "~~~", "<!--", "-->", "---", "- ", "[", "]", "- [x] ",
    "1.", "1", "**", ":", "TODO", "skip_specs: true",
];

/// Stray markup, and where in a text it goes.
type Noise = (Index, String);

fn noise(pieces: std::ops::Range<usize>) -> impl Strategy<Value = Noise> {
    (any::<Index>(), joined(&PIECES, pieces))
}

fn insert(text: &mut String, (place, noise): &Noise) {
    text.insert_str(text.floor_char_boundary(place.index(text.len() + 1)), noise);
}

/// A requirement's text, with its scenario.
fn body() -> impl Strategy<Value = String> {
    let extra = select(vec![
        "",
        "\n\nMore, with trailing spaces.  ",
        "\n```\n### Requirement: Fenced\n\n\n\n## No\n```",
        "\n| é | 設 |",
    ]);
    (any::<u32>(), extra).prop_map(|(number, extra)| {
        format!("It SHALL do {number}.{extra}\n\n#### Scenario: S\n- x")
    })
}

fn block(name: &str, body: &str) -> String {
    format!("### Requirement: {name}\n{body}")
}

#[test]
fn no_project_makes_a_tool_panic() {
    let folder = tempfile::tempdir().unwrap();
    let disk = Arc::new(ProjectFs::open(folder.path()).unwrap());
    let config = Config::default();
    let fence = Arc::new(PathPolicy::new(&config, &[]).unwrap());
    let archived = Cell::new(0);
    let projects = (uniform3(body()), uniform6(option::of(noise(0..30))));
    proptest!(ProptestConfig::with_cases(1_000), |(([spec, modified, added], noises) in projects)| {
        let workspace = Workspace::new(disk.clone(), fence.clone(), WriteTarget::InMemory);
        let view = Transaction::outermost(&workspace);
        let sound = [
            ("specs/x/spec.md", format!("## Purpose\nP\n## Requirements\n{}\n", block("A", &spec))),
            (
                "changes/a/specs/x/spec.md",
                format!("## MODIFIED Requirements\n{}\n", block("A", &modified)),
            ),
            (
                "changes/b/specs/x/spec.md",
                format!("## ADDED Requirements\n{}\n", block("B", &added)),
            ),
            ("changes/a/tasks.md", String::new()),
            ("changes/a/.openspec.yaml", "schema: spec-driven\nretire_capabilities: true\n".into()),
            ("config.yaml", String::new()),
        ];
        for ((path, mut text), noise) in sound.into_iter().zip(noises) {
            if let Some(noise) = noise {
                insert(&mut text, &noise);
            }
            view.write_text(&format!("openspec/{path}"), &text).unwrap();
        }
        let root = Root::of("");
        let tree = Tree::open(&view, &root, &config.openspec).unwrap();
        let change = tree.change("a").unwrap();
        let findings = [
            validate::spec(&tree, "x"),
            validate::change(&tree, &change),
            audit::audit(
                &tree,
                audit::Options { only: None, after_validate: true, findings_only: false, with_fixes: true },
            )
            .unwrap()
            .findings,
        ];
        assert!(
            findings
                .concat()
                .iter()
                .all(|finding| finding.path.is_some() && finding.line > Some(0))
        );
        assert_eq!(artifacts::status(&tree, &change).is_ok(), change.schema.is_ok());
        let allow = Allow { open_tasks: true, replace: false };
        if archive::archive(&tree, &view, &change, &allow).is_ok() {
            archived.update(|count| count + 1);
            let after = Tree::open(&view, &root, &config.openspec).unwrap();
            assert!(
                change.deltas.is_empty() || validate::is_valid(&validate::spec(&after, "x"), false)
            );
        }
    });
    let archived = archived.get();
    assert!(archived > 100, "only {archived} projects were sound enough to archive");
}

/// What a delta does to one requirement of the spec.
#[derive(Debug, Clone)]
enum Fate {
    Kept,
    Removed,
    Modified(String),
    Renamed,
}

#[test]
fn a_merge_leaves_untouched_requirements_as_they_were() {
    let words = OpenSpecConfig::default();
    let words = Keywords(&words);
    let fate = prop_oneof![
        3 => Just(Fate::Kept),
        1 => Just(Fate::Removed),
        1 => body().prop_map(Fate::Modified),
        1 => Just(Fate::Renamed),
    ];
    // Each `u8` sorts an entry among the delta's others.
    let cases = (vec((body(), fate, any::<u8>()), 1..8), (body(), any::<u8>()), 1..5usize);
    proptest!(ProptestConfig::with_cases(600), |((requirements, added, gap) in cases)| {
        let mut blocks = Vec::new();
        let mut expected = Vec::new();
        let mut entries = Vec::new();
        for (number, (body, fate, order)) in requirements.into_iter().enumerate() {
            let name = format!("R{number}");
            blocks.push(block(&name, &body));
            match fate {
                Fate::Kept => expected.push(block(&name, &body)),
                Fate::Removed => {
                    let entry = format!("## REMOVED Requirements\n### Requirement: {name}");
                    entries.push((order, entry));
                }
                Fate::Modified(body) => {
                    let new = block(&name, &body);
                    entries.push((order, format!("## MODIFIED Requirements\n{new}")));
                    expected.push(new);
                }
                Fate::Renamed => {
                    let from = format!("FROM: ### Requirement: {name}");
                    let to = format!("TO: ### Requirement: New {name}");
                    entries.push((order, format!("## RENAMED Requirements\n{from}\n{to}")));
                    expected.push(block(&format!("New {name}"), &body));
                }
            }
        }
        let (body, order) = added;
        entries.push((order, format!("## ADDED Requirements\n{}", block("Added", &body))));
        expected.push(block("Added", &body));
        entries.sort();
        let entries: Vec<String> = entries.into_iter().map(|(_, entry)| entry).collect();
        let document = |blocks: &[String], gap: &str| {
            format!(
                "# X\n\n## Purpose\nP\n\n## Requirements\n\nIntro.\n\n{}\n\n## Notes\nKept.\n",
                blocks.join(gap)
            )
        };
        let spec = Spec::parse(
            MarkdownFile::new("", &document(&blocks, &"\n".repeat(gap))),
            words,
        );
        let merged = merge(
            "c",
            &Delta::parse("x", MarkdownFile::new("", &entries.join("\n")), words),
            Some(Arc::new(spec)),
            words,
        );
        assert!(merged.findings.iter().all(|finding| finding.level < Level::Error));
        let page = merged.draft.whole(words).page;
        assert_eq!(page.text(page.all()), document(&expected, "\n\n"));
    });
}

#[test]
fn an_abridged_merge_has_the_errors_of_the_whole() {
    let words = OpenSpecConfig::default();
    let words = Keywords(&words);
    let shortened_with_errors = Cell::new(0);
    let cases = (uniform8(body()), any::<bool>(), vec((0..2usize, noise(1..4)), 0..5));
    proptest!(ProptestConfig::with_cases(3_000), |((bodies, renames, noises) in cases)| {
        let names = ["A", "B", "C", "D", "E", "C", "F", "G"];
        let [a, b, c, d, e, new_c, f, g] = std::array::from_fn(|at| block(names[at], &bodies[at]));
        let mut texts = [
            format!("# X\n## Purpose\nP\n## Requirements\n{a}\n{b}\n{c}\n{d}\n{e}\n## Notes\n"),
            format!("## MODIFIED Requirements\n{new_c}\n## ADDED Requirements\n{f}\n{g}\n"),
        ];
        if renames {
            texts[1].insert_str(
                0,
                "## RENAMED Requirements\nFROM: ### Requirement: D\nTO: ### Requirement: A # #\n",
            );
        }
        for (which, noise) in &noises {
            insert(&mut texts[*which], noise);
        }
        let spec = Spec::parse(MarkdownFile::new("", &texts[0]), words);
        // A dry run does not abridge a spec that has a structural fault.
        if !validate::spec_structure(&spec, words).is_empty() {
            return Ok(());
        }
        let delta = Delta::parse("x", MarkdownFile::new("", &texts[1]), words);
        let draft = merge("c", &delta, Some(Arc::new(spec)), words).draft;
        let abridged = draft.abridged(words);
        let whole = draft.whole(words);
        assert_eq!(errors(&abridged, words), errors(&whole, words));
        let is_shorter = abridged.blocks.len() < whole.blocks.len();
        if is_shorter && !errors(&whole, words).is_empty() {
            shortened_with_errors.update(|count| count + 1);
        }
    });
    let shortened_with_errors = shortened_with_errors.get();
    assert!(shortened_with_errors > 100, "only {shortened_with_errors} put it to the test");
}
