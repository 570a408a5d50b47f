//! The fuzzer's target: properties that must hold for any source file, JUnit report and link file.

use std::sync::Arc;

use super::tags::{self, Tags};
use super::{Kind, Unit, junit, merge_link_files, units};
use crate::text::merge::Versions;

const ENDINGS: [&str; 8] = ["cs", "go", "java", "kt", "py", "rs", "swift", "ts"];

/// The input is two texts, parted by a form feed. They are read as a source file and its report, and
/// as two link files.
pub fn links(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let (first, second) = input.split_once('\x0c').unwrap_or((&*input, ""));
    for ending in ENDINGS {
        source(&format!("tests/loans_test.{ending}"), first, second);
    }
    assert!(tags::decisions_in(first).all(|number| number < 1_000_000));
    assert!(tags::change_ids_in(first).all(|id| id.contains('-')));
    link_files(first, second);
}

fn source(path: &str, text: &str, report: &str) {
    let units: Vec<Arc<Unit>> = units::of(path, text).into_iter().map(Arc::new).collect();
    let tags = Tags::new(&[]);
    for unit in &units {
        assert!(unit.line >= 1 && unit.spans(unit.line));
        assert!(!unit.fingerprint().is_empty() && tags.in_unit(unit).is_empty());
    }
    let Ok(report) = roxmltree::Document::parse(report) else { return };
    let by_name = junit::tests_by_name(&units);
    for case in report.descendants().filter(|node| node.has_tag_name("testcase")) {
        let tests = junit::tests_of(case, &by_name, &units);
        assert!(tests.into_iter().all(|index| units[index].kind == Kind::Test));
    }
}

fn link_files(ours: &str, theirs: &str) {
    let Some(merged) = merge_link_files(Versions { base: "", ours, theirs }) else { return };
    let swapped = merge_link_files(Versions { base: "", ours: theirs, theirs: ours });
    assert_eq!(swapped.as_ref(), Some(&merged));
    // What was written is read back whole, and already has each link of a side.
    let again = merge_link_files(Versions { base: "", ours, theirs: merged.as_str() });
    assert_eq!(again.as_ref(), Some(&merged));
    let dropped = merge_link_files(Versions { base: merged.as_str(), ours, theirs: "" });
    assert_eq!(dropped.map(|text| text.lines().count()), Some(1));
}
