//! Seeded property tests.

use std::rc::Rc;
use std::sync::Arc;

use fastrand::Rng;

use super::archive::merge::merge;
use super::archive::{self, Allow};
use super::fuzz::errors;
use super::parse::{Delta, Keywords, MarkdownFile, Spec};
use super::{Tree, artifacts, audit, validate};
use crate::config::{Config, OpenSpecWords};
use crate::finding::Level;
use crate::workspace::{Author, PathPolicy, ProjectFs, View, Workspace, WriteTarget};

#[rustfmt::skip]
const PIECES: [&str; 44] = [
    "\n", "\n", "\n", "\n\n", "\r", "\r\n", " ", "\t", "\u{3000}", "\u{feff}", "é", "設", "#", "## ", "### ",
    "\n## Purpose\n", "\n## Requirements\n", "\n### Requirement: A\n", "\n### Requirement: B\n",
    "\n#### Scenario: S\nx\n", "\n## ADDED Requirements\n", "\n## MODIFIED Requirements\n",
    "\n## REMOVED Requirements\n", "\n## RENAMED Requirements\n", "\n- FROM: ", "\n- TO: ",
    "### Requirement:", "SHALL", "`", "\n```", "~~~", "<!--", "-->", "---", "- ", "[", "]", "- [x] ",
    "1.", "1", "**", ":", "TODO", "skip_specs: true",
];

fn noise(random: &mut Rng) -> String {
    (0..random.usize(0..30)).map(|_| random.choice(PIECES).unwrap()).collect()
}

fn block(random: &mut Rng, name: &str) -> String {
    let extras = [
        "",
        "\n\nMore, with trailing spaces.  ",
        "\n```\n### Requirement: Fenced\n\n\n\n## No\n```",
        "\n| é | 設 |",
    ];
    let extra = random.choice(extras).unwrap();
    format!(
        "### Requirement: {name}\nIt SHALL do {}.{extra}\n\n#### Scenario: S\n- x",
        random.u32(..)
    )
}

#[test]
fn no_project_makes_a_tool_panic() {
    let folder = tempfile::tempdir().unwrap();
    let disk = Arc::new(ProjectFs::open(folder.path()).unwrap());
    let config = Config::default();
    let fence = Arc::new(PathPolicy::new(&config, &[]).unwrap());
    let mut random = Rng::with_seed(3);
    let mut archived = 0;
    for _ in 0..1500 {
        let view = View::new(
            &Workspace::new(disk.clone(), fence.clone(), WriteTarget::InMemory),
            None,
            Author::Workflow,
            None,
        );
        let sound = [
            (
                "specs/x/spec.md",
                format!("## Purpose\nP\n## Requirements\n{}\n", block(&mut random, "A")),
            ),
            (
                "changes/a/specs/x/spec.md",
                format!("## MODIFIED Requirements\n{}\n", block(&mut random, "A")),
            ),
            (
                "changes/b/specs/x/spec.md",
                format!("## ADDED Requirements\n{}\n", block(&mut random, "B")),
            ),
            ("changes/a/tasks.md", String::new()),
            ("changes/a/.openspec.yaml", "schema: spec-driven\nretire_capabilities: true\n".into()),
            ("config.yaml", String::new()),
        ];
        for (path, mut text) in sound {
            if random.bool() {
                text.insert_str(
                    text.floor_char_boundary(random.usize(..=text.len())),
                    &noise(&mut random),
                );
            }
            view.write_text(&format!("openspec/{path}"), &text).unwrap();
        }
        let tree = Tree::open(&view, &config.openspec).unwrap();
        let change = tree.change("a").unwrap();
        let findings = [
            validate::spec(&tree, "x"),
            validate::change(&tree, &change),
            audit::audit(
                &tree,
                audit::Options { only: None, after_validate: true, findings_only: false },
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
        if archive::archive(&tree, &change, &Allow { open_tasks: true, replace: false }).is_ok() {
            archived += 1;
            let after = Tree::open(&view, &config.openspec).unwrap();
            assert!(
                change.deltas.is_empty() || validate::is_valid(&validate::spec(&after, "x"), false)
            );
        }
    }
    assert!(archived > 100, "only {archived} projects were sound enough to archive");
}

#[test]
fn a_merge_leaves_untouched_requirements_as_they_were() {
    let words = OpenSpecWords::default();
    let words = Keywords(&words);
    for seed in 0..1000 {
        let mut random = Rng::with_seed(seed);
        let mut blocks = Vec::new();
        let mut expected = Vec::new();
        let mut entries = Vec::new();
        for name in (0..random.usize(1..8)).map(|number| format!("R{number}")) {
            let old = block(&mut random, &name);
            let new = block(&mut random, &name);
            match random.u8(0..6) {
                0 => entries.push(format!("## REMOVED Requirements\n### Requirement: {name}")),
                1 => {
                    entries.push(format!("## MODIFIED Requirements\n{new}"));
                    expected.push(new);
                }
                2 => {
                    entries.push(format!("## RENAMED Requirements\nFROM: ### Requirement: {name}\nTO: ### Requirement: New {name}"));
                    expected.push(old.replacen(&name, &format!("New {name}"), 1));
                }
                _ => expected.push(old.clone()),
            }
            blocks.push(old);
        }
        expected.push(block(&mut random, "Added"));
        entries.push(format!("## ADDED Requirements\n{}", expected.last().unwrap()));
        random.shuffle(&mut entries);
        let document = |blocks: &[String], gap: &str| {
            format!(
                "# X\n\n## Purpose\nP\n\n## Requirements\n\nIntro.\n\n{}\n\n## Notes\nKept.\n",
                blocks.join(gap)
            )
        };
        let spec = Spec::parse(
            MarkdownFile::new("", &document(&blocks, &"\n".repeat(random.usize(1..5)))),
            words,
        );
        let merged = merge(
            "c",
            &Delta::parse("x", MarkdownFile::new("", &entries.join("\n")), words),
            Some(Rc::new(spec)),
            words,
        );
        assert!(merged.findings.iter().all(|finding| finding.level < Level::Error), "seed {seed}");
        let page = merged.draft.whole(words).page;
        assert_eq!(page.text(page.all()), document(&expected, "\n\n"), "seed {seed}");
    }
}

#[test]
fn an_abridged_merge_has_the_errors_of_the_whole() {
    let words = OpenSpecWords::default();
    let words = Keywords(&words);
    let mut shortened_with_errors = 0;
    for seed in 0..5000 {
        let mut random = Rng::with_seed(seed);
        let [a, b, c, d, e, new_c, f, g] =
            ["A", "B", "C", "D", "E", "C", "F", "G"].map(|name| block(&mut random, name));
        let mut texts = [
            format!("# X\n## Purpose\nP\n## Requirements\n{a}\n{b}\n{c}\n{d}\n{e}\n## Notes\n"),
            format!("## MODIFIED Requirements\n{new_c}\n## ADDED Requirements\n{f}\n{g}\n"),
        ];
        if random.bool() {
            texts[1].insert_str(
                0,
                "## RENAMED Requirements\nFROM: ### Requirement: D\nTO: ### Requirement: A # #\n",
            );
        }
        for _ in 0..random.usize(0..5) {
            let text = &mut texts[random.usize(..2)];
            let at = text.floor_char_boundary(random.usize(..=text.len()));
            let pieces = (0..random.usize(1..4)).map(|_| random.choice(PIECES).unwrap());
            text.insert_str(at, &pieces.collect::<String>());
        }
        let spec = Spec::parse(MarkdownFile::new("", &texts[0]), words);
        // A trial goes no further with such a spec.
        if !validate::spec_structure(&spec, words).is_empty() {
            continue;
        }
        let delta = Delta::parse("x", MarkdownFile::new("", &texts[1]), words);
        let draft = merge("c", &delta, Some(Rc::new(spec)), words).draft;
        let abridged = draft.abridged(words);
        let whole = draft.whole(words);
        assert_eq!(errors(&abridged, words), errors(&whole, words), "seed {seed}");
        let is_shorter = abridged.blocks.len() < whole.blocks.len();
        shortened_with_errors += usize::from(is_shorter && !errors(&whole, words).is_empty());
    }
    assert!(shortened_with_errors > 100, "only {shortened_with_errors} put it to the test");
}
